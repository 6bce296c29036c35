package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// The names of what an --out folder has beside the report's files.
const (
	// CheckpointFolder has the checkpoint that the run used last.
	CheckpointFolder = "checkpoint"
	// RolloutsName has an agent's trajectories, if any were collected.
	RolloutsName = "rollouts.parquet"
)

// Results are what was written into an --out folder.
type Results struct {
	// Summaries has one for each seed.
	Summaries []report.Summary
	// Page is the path of the report.
	Page string
}

// Text says in a few lines what the run showed, or how its seeds differ.
func (r Results) Text() string {
	if len(r.Summaries) > 1 {
		return report.NewSpread(r.Summaries).Text()
	}
	return r.Summaries[0].Text()
}

func checkOutput(output settings.Output, r spec) error {
	if output.WriteBars && !r.model.Trained {
		return fmt.Errorf("--write-bars needs a network: %s forecasts only returns", r.Name)
	}
	if output.Seeds > 1 && (!r.trains() || output.Out == "") {
		return errors.New("--seeds needs a network that trains, and --out")
	}
	_, err := report.ParseLevels(output.Quantiles)
	return err
}

// seeds gives each seed's output and settings. One of several has a folder of its own.
func seeds(output settings.Output, r spec) iter.Seq2[settings.Output, spec] {
	return func(yield func(settings.Output, spec) bool) {
		for range max(output.Seeds, 1) {
			own := output
			if output.Seeds > 1 {
				own.Out = filepath.Join(output.Out, fmt.Sprint("seed-", r.Seed))
			}
			if !yield(own, r) {
				return
			}
			r.Seed++
		}
	}
}

// runFunc does one run into a folder.
type runFunc func(settings.Output, spec) (report.Summary, error)

// eachSeed does a run, or does one for each seed and reports their spread.
func eachSeed(ctx context.Context, output settings.Output, r spec, run runFunc) (Results, error) {
	results := Results{Page: filepath.Join(output.Out, report.PageName)}
	var folders []string
	for own, seeded := range seeds(output, r) {
		summary, err := run(own, seeded)
		if err != nil {
			return results, err
		}
		if summary.IsFormat1() { // The folder held it already.
			data, err := report.ReadData(ctx, own.Out)
			if err != nil {
				return results, err
			}
			summary = data.Summary
		}
		results.Summaries = append(results.Summaries, summary)
		folders = append(folders, own.Out)
	}
	if len(folders) == 1 {
		return results, nil
	}
	return results, writeSeeds(ctx, output.Out, report.NewSpread(results.Summaries), folders)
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

// replayed is a run that has ended, and whose tables are written.
type replayed struct {
	run     bus.Run
	summary report.Summary
	tables  report.Tables
}

// write puts the rest of a finished run's results beside its tables.
func (c *Client) write(ctx context.Context, output settings.Output, result replayed) (report.Summary, error) {
	out := store.Directory(output.Out)
	last, err := c.lastCheckpoint(ctx, &result.summary)
	if err != nil {
		return report.Summary{}, err
	}
	if last != nil {
		if err := last.Save(ctx, out, CheckpointFolder); err != nil {
			return report.Summary{}, err
		}
	}
	if result.run.Rollouts != "" {
		rollouts, err := c.store.Get(ctx, agent.Key(result.run.Rollouts))
		if err != nil {
			return report.Summary{}, err
		}
		if err := out.Put(ctx, RolloutsName, rollouts); err != nil {
			return report.Summary{}, err
		}
	}
	if err := c.writeAgent(ctx, output.Out, &result); err != nil {
		return report.Summary{}, err
	}
	return result.tables.Write(ctx, output, result.summary)
}
