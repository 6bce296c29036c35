package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// system is a client's view of the services, whether they run in this process or elsewhere.
type system struct {
	bus   *bus.Bus
	store store.Store
	// log is where progress goes.
	log io.Writer
}

// withSystem connects a client command.
func withSystem(s *settings.Connection, do func(c *cobra.Command, sys system, args []string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) (err error) {
		sys := system{log: c.ErrOrStderr()}
		if sys.store, err = store.Open(c.Context(), s.Store, s.S3Settings); err != nil {
			return err
		}
		if sys.bus, err = bus.Connect(c.Context(), s.Bus); err != nil {
			return err
		}
		defer sys.bus.Close()
		return do(c, sys, args)
	}
}

func (sys system) upload(ctx context.Context, series *barfile.Series) (added int64, err error) {
	defer sys.hint("the ingest service")()
	return ingest.Upload(ctx, sys.bus, series.Listing, series.Batches())
}

// histories pins the stored bars of some series.
func (sys system) histories(ctx context.Context, all []market.Series, span settings.Span) (histories []archive.History, err error) {
	slices.SortFunc(all, market.Series.Compare)
	for _, series := range slices.Compact(all) {
		history, err := archive.ReadHistory(ctx, sys.store, series)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the store has no bars of %s: ingest them, and give this command the same --store as the services", series)
		} else if err == nil {
			history, err = history.Within(ctx, sys.store, int64(span.From), int64(span.Until))
		}
		if err != nil {
			return nil, err
		}
		histories = append(histories, history)
	}
	return histories, nil
}

// readNamed is for bars that go into a lasting store, where those without a symbol would be mixed up.
func readNamed(ctx context.Context, files []string, reading settings.Reading, s3 store.S3Settings) (*barfile.Set, error) {
	set, err := barfile.Read(ctx, files, reading, s3)
	if err != nil {
		return nil, err
	}
	for _, series := range set.Series {
		if series.Symbol == barfile.Unnamed {
			set.Close()
			return nil, fmt.Errorf("%s shows no symbol: set --symbol", series.Files[0])
		}
	}
	return set, nil
}

// gather takes arguments that are files, or stored series such as EURUSD:H1.
func (sys system) gather(ctx context.Context, args []string, span settings.Span, reading settings.Reading, s3 store.S3Settings) ([]archive.History, error) {
	var files []string
	var stored []market.Series
	for _, arg := range args {
		series, err := market.ParseSeries(arg)
		if _, missing := os.Stat(arg); err == nil && missing != nil {
			stored = append(stored, series)
		} else {
			files = append(files, arg)
		}
	}
	set, err := readNamed(ctx, files, reading, s3)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	for _, series := range set.Series {
		if _, err := sys.upload(ctx, series); err != nil {
			return nil, err
		}
		stored = append(stored, series.Series)
	}
	return sys.histories(ctx, stored, span)
}

// train has a trainer take some series through the stages that the settings name.
func (sys system) train(ctx context.Context, series []archive.History, s settings.Run) (bus.Job, error) {
	run, err := sys.bus.Submit(ctx, bus.Training(series, s))
	if err != nil {
		return bus.Job{}, err
	}
	meter := sys.meter("Training "+s.Name+" until "+market.Stamp(int64(s.TrainUntil)), "steps", 1, "the ingest, features and trainer services")
	defer meter.close()
	return sys.bus.AwaitJob(ctx, run, func(status bus.Status, job bus.Job) {
		if meter.trouble(status); status.Key == run.JobKey() && status.Total > 0 {
			meter.resize(status.Total)
			meter.set(status.Count, fmt.Sprintf("(%s) on %s", job.Stage, job.Device))
		}
	})
}

// replay waits for a run that has been started, and returns what its services have to say.
func (sys system) replay(ctx context.Context, run bus.Run) (report.Summary, error) {
	meter := sys.meter("Replaying", "bars", int64(run.Bars()), "the services; see `barcast status`")
	defer meter.close()
	statuses, err := sys.bus.Await(ctx, run.Name, bus.Keys(run.Topics()), func(status bus.Status) {
		if meter.trouble(status); status.Key == run.Account(bus.Ledger).Key() {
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
		var horizons []scores.Horizon
		var inference inferencer.Detail
		if err := errors.Join(
			json.Unmarshal(statuses[run.Topic(bus.Calibrated, history.Series).Key()].Detail, &horizons),
			json.Unmarshal(statuses[run.Topic(bus.Forecasts, history.Series).Key()].Detail, &inference),
		); err != nil {
			return summary, fmt.Errorf("run %s has no forecasts of %s yet: %w", run.Name, history.Series, err)
		}
		summary.Calibration, summary.Device = append(summary.Calibration, horizons...), inference.Device
		if inference.Checkpoint != "" {
			summary.Checkpoint = &checkpoint.Manifest{ID: inference.Checkpoint}
		}
	}
	return summary, nil
}

// lastCheckpoint loads the one that a summary names, if any, and fills in its manifest.
func (sys system) lastCheckpoint(ctx context.Context, summary *report.Summary) (c *checkpoint.Checkpoint, err error) {
	if summary.Checkpoint != nil {
		if c, err = checkpoint.Load(ctx, sys.store, checkpoint.Folder(summary.Checkpoint.ID)); err == nil {
			summary.Checkpoint = &c.Manifest
		}
	}
	return c, err
}
