package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
)

// Replay does a run on a running system, or one for each of output's seeds, and writes the results into output's
// folder. It tells started each run's name. All the seeds are submitted at once, and go on if this is interrupted.
func (c *Client) Replay(
	ctx context.Context, request Request, output settings.Output, started func(name string),
) (Results, error) {
	if output.Out == "" {
		return Results{}, errors.New("a replay's results need --out DIR")
	}
	if err := refuseOwnInputs(output, append(namedFiles(request.Settings), request.Series...)...); err != nil {
		return Results{}, err
	}
	proposed, r, err := c.propose(ctx, request, false, output)
	if err != nil {
		return Results{}, err
	}
	r, err = c.prepare(ctx, proposed, r)
	if err != nil {
		return Results{}, err
	}
	runs := map[uint32]bus.Run{}
	for own, seeded := range seeds(output, r) {
		if err := refuseResults(own.Out); err != nil && !output.Force {
			return Results{}, err
		}
		run := proposed
		if output.Seeds > 1 && run.Name != "" {
			run.Name = fmt.Sprint(run.Name, "-", seeded.Seed)
		}
		run, err = c.submit(ctx, run, seeded)
		if err != nil {
			return Results{}, err
		}
		runs[seeded.Seed] = run
		started(run.Name)
	}
	results, err := eachSeed(ctx, output, r, func(own settings.Output, seeded spec) (report.Summary, error) {
		return c.collect(ctx, runs[seeded.Seed], own)
	})
	if err != nil {
		return results, err
	}
	return results, discardBesideSeeds(output, r)
}

// collect waits for a run that has been submitted, and writes its results.
func (c *Client) collect(ctx context.Context, run bus.Run, output settings.Output) (report.Summary, error) {
	run, err := c.awaitStart(ctx, run)
	if err != nil {
		return report.Summary{}, err
	}
	summary, err := c.awaitEnd(ctx, run)
	if err != nil {
		return report.Summary{}, err
	}
	if output.Force {
		if err := discardRun(output.Out); err != nil {
			return report.Summary{}, err
		}
	}
	// The tables wait for the end, so that a client that is killed while it waits leaves nothing in the folder.
	tables, err := report.WriteTables(ctx, report.Source{Store: c.store}, run, output)
	if err != nil {
		return report.Summary{}, err
	}
	return c.write(ctx, output, replayed{run: run, summary: summary, tables: tables})
}

// awaitEnd waits for a run that has been started, and returns what its services have to say.
func (c *Client) awaitEnd(ctx context.Context, run bus.Run) (report.Summary, error) {
	meter := c.meter("Replaying", "bars", int64(run.Bars()), "the services; see `barcast status`")
	defer meter.close()
	statuses, err := c.bus.Await(ctx, run.Name, bus.Keys(run.Topics()), func(status bus.Status) {
		meter.trouble(status)
		if status.Key == run.Account(bus.Ledger).Key() {
			meter.set(status.Count, "")
		}
	})
	if err != nil {
		return report.Summary{}, err
	}
	return summarise(run, statuses)
}

// summarise starts a summary from the statuses of a run.
func summarise(run bus.Run, statuses map[string]bus.Status) (summary report.Summary, err error) {
	for _, history := range run.Series {
		calibrator := statuses[run.Topic(bus.Calibrated, history.Series).Key()].Detail
		forecaster := statuses[run.Topic(bus.Forecasts, history.Series).Key()].Detail
		if len(calibrator) == 0 || len(forecaster) == 0 {
			return summary, fmt.Errorf("run %s has no forecasts of %s yet", run.Name, history.Series)
		}
		var horizons []scores.Horizon
		if err := json.Unmarshal(calibrator, &horizons); err != nil {
			return summary, err
		}
		var inference inferencer.Detail
		if err := json.Unmarshal(forecaster, &inference); err != nil {
			return summary, err
		}
		summary.Calibration = append(summary.Calibration, horizons...)
		summary.Device = inference.Device
		if inference.Checkpoint != "" {
			summary.Checkpoint = &checkpoint.Manifest{ID: inference.Checkpoint}
		}
	}
	return summary, nil
}

// lastCheckpoint loads the one that a summary names, and fills in its manifest. It is nil if the summary names none.
func (c *Client) lastCheckpoint(ctx context.Context, summary *report.Summary) (*checkpoint.Checkpoint, error) {
	if summary.Checkpoint == nil {
		return nil, nil
	}
	last, err := checkpoint.Load(ctx, c.store, checkpoint.Folder(summary.Checkpoint.ID))
	if err != nil {
		return nil, err
	}
	summary.Checkpoint = &last.Manifest
	return last, nil
}
