package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/barcast/barcast/services/calibrator"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// defaultReach is how many bars ahead Forecast looks, unless the settings or a checkpoint say.
const defaultReach = 24

// ForecastOptions are the settings of Forecast. The Connection says where stored series are.
type ForecastOptions struct {
	settings.Question
	settings.Reading
	settings.Compute
	settings.Run
	settings.Connection
	// Progress, if set, is told how the work is going.
	Progress io.Writer
}

// Forecast gives the forecasts from the last bar of some files, folders, or stored series such as EURUSD:H1. They are
// those that a run makes at that bar. The default model is naive. It needs no running system, and leaves nothing
// behind.
func Forecast(ctx context.Context, sources []string, s ForecastOptions) (report.Outlook, error) {
	question, err := parseQuestion(s.Question)
	if err != nil {
		return report.Outlook{}, err
	}
	wanted := s.Horizons
	files, stored := splitSources(sources)
	var system store.Store
	isStored := func(name string) bool { return name != "" && !exists(name) }
	if len(stored) > 0 || slices.ContainsFunc(append([]string{s.Checkpoint, s.Calendar}, s.With...), isStored) {
		system, err = store.Open(ctx, s.Store, s.S3Settings)
		if err != nil {
			return report.Outlook{}, err
		}
	}
	l, err := openLocal(ctx, system, files, s.runOptions())
	if err != nil {
		return report.Outlook{}, err
	}
	defer l.close()
	if err := checkHorizons(wanted, l.spec.Horizons); err != nil {
		return report.Outlook{}, err
	}

	folder, err := os.MkdirTemp("", "barcast-forecast-")
	if err != nil {
		return report.Outlook{}, err
	}
	defer os.RemoveAll(folder)
	w := &workspace{state: folder, unsynced: true}
	c := &Client{store: w.store(), Progress: l.settings.Progress}
	if err := copyHistories(ctx, system, c.store, stored); err != nil {
		return report.Outlook{}, err
	}
	if err := l.prepare(ctx, c, w); err != nil {
		return report.Outlook{}, err
	}
	defer c.bus.Close()

	var run bus.Run
	var rows []market.Calibrated
	l.services.ForecastsOnly = true
	err = l.whileServing(ctx, c, func(ctx context.Context) (err error) {
		run, err = c.startForecast(ctx, append(stored, seriesOf(l.files)...), l.spec)
		if err != nil {
			return err
		}
		rows, err = c.awaitLastRows(ctx, run)
		return err
	})
	if err != nil {
		return report.Outlook{}, err
	}
	outlook, err := c.outlook(ctx, run, run.Series, rows, question, wanted)
	outlook.Notes = append(l.files.Notes(), outlook.Notes...)
	return outlook, err
}

// runOptions are those of a run that makes the forecasts, and trades none.
func (s ForecastOptions) runOptions() RunOptions {
	s.Policy = "none"
	isOutside := s.Plugin != "" || s.Forecasts != "" // Such a model has its own name and horizons.
	if s.Checkpoint != "" {
		s.Horizons = nil // A network makes all of its own, and the wanted ones are picked from those.
	} else if !isOutside {
		s.Name = cmp.Or(s.Name, market.Naive)
	}
	if s.Checkpoint == "" && !isOutside && len(s.Horizons) == 0 {
		for horizon := range defaultReach {
			s.Horizons = append(s.Horizons, horizon+1)
		}
	}
	return RunOptions{
		Reading:    s.Reading,
		Compute:    s.Compute,
		Run:        s.Run,
		S3Settings: s.S3Settings,
		Progress:   s.Progress,
	}
}

// splitSources tells files from the names of stored series.
func splitSources(sources []string) (files []string, stored []market.Series) {
	for _, source := range sources {
		series, notSeries := market.ParseSeries(source)
		if notSeries == nil && !exists(source) {
			stored = append(stored, series)
		} else {
			files = append(files, source)
		}
	}
	return files, stored
}

func seriesOf(files *barfile.Set) (all []market.Series) {
	for _, read := range files.Series {
		all = append(all, read.Series)
	}
	return all
}

func copyHistories(ctx context.Context, from, to store.Store, series []market.Series) error {
	histories, err := (&Client{store: from}).histories(ctx, series, settings.Span{})
	if err != nil {
		return err
	}
	for _, history := range histories {
		if _, err := archive.Merge(ctx, to, history.Listing, history.After(ctx, from, math.MinInt64)); err != nil {
			return err
		}
		columns, err := extra.OfSeries(from, history.Series).Read(ctx)
		if err != nil {
			return err
		}
		if err := extra.OfSeries(to, history.Series).Add(ctx, columns); err != nil {
			return err
		}
	}
	return nil
}

// startForecast starts a run that has no account, and so needs no terms of trade and no bar to be scored on.
func (c *Client) startForecast(ctx context.Context, series []market.Series, r spec) (run bus.Run, err error) {
	run.Name = "forecast"
	run.Series, err = c.histories(ctx, series, r.Span)
	if err != nil {
		return run, err
	}
	needed := r.model.WarmUp(r.Run) + 1
	for _, history := range run.Series {
		if history.Count() < needed {
			const problem = "%s has %d bars, and %s needs at least %d"
			return run, fmt.Errorf(problem, history.Series, history.Count(), r.Name, needed)
		}
	}
	r, err = c.resolveInputs(ctx, run.Series, r)
	if err != nil {
		return run, err
	}
	return c.startPrepared(ctx, run, r)
}

// awaitLastRows gives the last calibrated row of each series.
func (c *Client) awaitLastRows(ctx context.Context, run bus.Run) ([]market.Calibrated, error) {
	last := make([]market.Calibrated, len(run.Series))
	group, ctx := fault.WithContext(ctx)
	for i, history := range run.Series {
		group.Go(func() (err error) {
			last[i], err = calibrator.LastRow(ctx, c.bus, run, history.Series)
			return err
		})
	}
	return last, group.Wait()
}

// Forecast gives the latest forecasts of a run on the system: of some series such as EURUSD:H1, or of all that it has.
// Horizons picks from the run's own.
func (c *Client) Forecast(
	ctx context.Context, runName string, series []string, horizons []int, asked settings.Question,
) (report.Outlook, error) {
	question, err := parseQuestion(asked)
	if err != nil {
		return report.Outlook{}, err
	}
	run, err := c.findWithAccount(ctx, runName)
	if err != nil {
		return report.Outlook{}, err
	}
	chosen, err := chooseSeries(run, series)
	if err := errors.Join(err, checkHorizons(horizons, run.Settings.Horizons)); err != nil {
		return report.Outlook{}, err
	}
	rows := make([]market.Calibrated, len(chosen))
	group, reading := fault.WithContext(ctx)
	group.SetLimit(historiesAtOnce)
	for i := range chosen {
		group.Go(func() (err error) {
			rows[i], err = c.latestRow(reading, run, chosen[i].Series)
			if err != nil || !run.Follows {
				return err
			}
			chosen[i], err = archive.ReadHistory(reading, c.store, chosen[i].Series)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return report.Outlook{}, err
	}
	return c.outlook(ctx, run, chosen, rows, question, horizons)
}
