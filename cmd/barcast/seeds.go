package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// withSeeds gives a recipe for each of some seeds.
func (r recipe) withSeeds(count int) (recipes []recipe) {
	for range count {
		recipes = append(recipes, r)
		r.Seed++
	}
	return recipes
}

// eachSeed does a run and prints its summary, or does one for each seed and reports their spread.
func eachSeed(ctx context.Context, output settings.Output, r recipe, w io.Writer, run func(settings.Output, recipe) (report.Summary, error)) error {
	var summaries []report.Summary
	var folders []string
	for _, seeded := range r.withSeeds(output.Seeds) {
		own := output
		if output.Seeds > 1 {
			own.Out = filepath.Join(output.Out, fmt.Sprint("seed-", seeded.Seed))
		}
		summary, err := run(own, seeded)
		if err != nil {
			return err
		}
		summaries, folders = append(summaries, summary), append(folders, own.Out)
	}
	text := summaries[0].Text()
	if output.Seeds > 1 {
		spread := report.NewSpread(summaries)
		if err := store.PutJSON(ctx, store.Directory(output.Out), report.SeedsName, spread); err != nil {
			return err
		}
		dossiers, err := readDossiers(ctx, folders)
		if err == nil {
			err = report.WritePage(output.Out, 1, dossiers...)
		}
		if err != nil {
			return err
		}
		text = spread.Text()
	}
	_, err := fmt.Fprintf(w, "%s\nResults are in %s; open %s\n", text, output.Out, filepath.Join(output.Out, report.PageName))
	return err
}
