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

// runFunc does one run into a folder.
type runFunc func(settings.Output, recipe) (report.Summary, error)

// eachSeed does a run and prints its summary, or does one for each seed and reports their spread.
func eachSeed(ctx context.Context, output settings.Output, r recipe, w io.Writer, run runFunc) error {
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
		if summary.IsFormat1() { // the folder held it already
			data, err := report.ReadData(ctx, own.Out)
			if err != nil {
				return err
			}
			summary = data.Summary
		}
		summaries = append(summaries, summary)
		folders = append(folders, own.Out)
	}
	text := summaries[0].Text()
	if output.Seeds > 1 {
		spread := report.NewSpread(summaries)
		if err := writeSeeds(ctx, output.Out, spread, folders); err != nil {
			return err
		}
		text = spread.Text()
	}
	page := filepath.Join(output.Out, report.PageName)
	_, err := fmt.Fprintf(w, "%s\nResults are in %s; open %s\n", text, output.Out, page)
	return err
}

func writeSeeds(ctx context.Context, out string, spread report.Spread, folders []string) error {
	if err := store.PutJSON(ctx, store.Directory(out), report.SeedsName, spread); err != nil {
		return err
	}
	runs, err := readFolders(ctx, folders)
	if err != nil {
		return err
	}
	return report.WritePage(out, 1, runs...)
}
