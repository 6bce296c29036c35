package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
	"github.com/barcast/barcast/shared/sweep/findings"
)

// SweepOptions are the settings that a sweep's trials have in common, and what it varies.
type SweepOptions struct {
	// Output's Seeds tries each combination with that many, and its Trials counts the searches on these bars so far.
	settings.Output
	settings.Sweep
	settings.Reading
	settings.Compute
	settings.Run
	// Grid has KEY=VALUES for each setting to vary, such as min_z=0.05:0.5:0.05 or size.width=8,16.
	Grid []string
}

// SweepResults are what a sweep wrote into its folder.
type SweepResults struct {
	Summary findings.Summary
	// Page is the path of the report.
	Page string
}

// Sweep does a sweep on a running system, and writes the results into the options' Out. The series are stored ones, or
// files. It tells started the sweep's name, which comes from its bars and settings if none is given. If this is
// interrupted the sweep goes on, and the same call finds it again.
func (c *Client) Sweep(
	ctx context.Context, name string, series []string, options SweepOptions, started func(name string),
) (SweepResults, error) {
	s, err := newSearch(ctx, options)
	if err != nil {
		return SweepResults{}, err
	}
	defer s.close()
	if name != "" {
		if err := bus.CheckName(name); err != nil {
			return SweepResults{}, err
		}
	}
	if err := s.resolve(ctx, c.bus, c.store, c.Progress); err != nil {
		return SweepResults{}, err
	}
	ctx, stopPlugins := context.WithCancel(ctx)
	defer stopPlugins()
	if err := s.servePlugins(ctx, c.bus); err != nil {
		return SweepResults{}, err
	}
	p, err := c.planSweep(ctx, s, c.gatherOnce(series))
	if err != nil {
		return SweepResults{}, err
	}
	run, err := p.plan.Save(ctx, c.store, name)
	if err != nil {
		return SweepResults{}, err
	}
	return s.inFolder(ctx, s.identity([]string{run.Sweep.Plan}), func(*workspace) (findings.Summary, error) {
		if err := p.submit(ctx, run); err != nil {
			return findings.Summary{}, err
		}
		started(run.Name)
		return p.collect(ctx, run, nil)
	})
}

// gatherOnce ingests any files among some arguments once for each way of reading them.
func (c *Client) gatherOnce(args []string) seriesFinder {
	gathered := map[string][]market.Series{}
	return func(ctx context.Context, r *resolution) ([]market.Series, error) {
		key := fmt.Sprint(r.readingKey(), r.spec.Columns)
		if series, found := gathered[key]; found {
			return series, nil
		}
		histories, err := c.gather(ctx, args, r.spec, r.reading)
		if err != nil {
			return nil, err
		}
		for _, history := range histories {
			gathered[key] = append(gathered[key], history.Series)
		}
		return gathered[key], nil
	}
}

// readingKey is equal for trials that take the same series from the files.
func (r *resolution) readingKey() string {
	return fmt.Sprint(r.reading.Timeframe, " ", r.reading.Symbol)
}

// identity is that of the sweep's folder, given what stands for its bars.
func (s *search) identity(bars []string) identity {
	o := &s.options
	id := identity{Format: store.Format, Bars: bars}
	id.Settings = identitySettings{Run: o.Run, Compute: o.Compute, WriteBars: o.WriteBars, Trials: o.Trials}
	until, _ := o.SelectUntil.MarshalText() // It never fails.
	id.Settings.Sweep = fmt.Sprintf("%s, random=%d, seeds=%d, select_until=%s, rank=%s",
		strings.Join(o.Grid, " "), o.Random, o.Seeds, until, o.Rank)
	// The names of outside files and programs now carry the hashes of their content.
	for _, r := range slices.Compact(slices.Clone(s.resolutions)) {
		outside := fmt.Sprint(r.spec.Checkpoint, r.spec.External, r.spec.Extra, r.spec.Trajectories)
		if !slices.Contains(id.Bars, outside) {
			id.Bars = append(id.Bars, outside)
		}
	}
	return id
}

// inFolder claims the sweep's folder, and does the sweep unless that has its results already.
func (s *search) inFolder(
	ctx context.Context, id identity, do func(*workspace) (findings.Summary, error),
) (SweepResults, error) {
	out := s.options.Out
	results := SweepResults{Page: filepath.Join(out, report.PageName)}
	w, err := openWorkspace(out)
	if err != nil {
		return results, err
	}
	defer w.unlock()
	if err := w.claim(ctx, id, &barfile.Set{}, s.options.Force); err != nil {
		return results, err
	}
	results.Summary, err = store.GetJSON[findings.Summary](ctx, store.Directory(out), report.SummaryName)
	if !errors.Is(err, fs.ErrNotExist) {
		return results, err
	}
	results.Summary, err = do(w)
	if err != nil {
		return results, errors.Join(err, w.tidy(err))
	}
	return results, errors.Join(w.tidy(nil), w.clear())
}

// submit hands the sweep to the services, unless they have it already.
func (p *planner) submit(ctx context.Context, run bus.Run) error {
	earlier, revision, err := p.client.bus.Runs.Get(ctx, run.Name)
	if err != nil {
		return err
	}
	run.Sweep.Jobs = p.options.Jobs
	if revision != 0 && earlier.Sweep != nil {
		run.Sweep.Jobs = earlier.Sweep.Jobs // It changes no result.
	}
	return fault.Permanent(p.client.bus.Plan(ctx, run))
}

// collect waits for the sweep, has the winner run in full, and writes the results. The notes are about the bars.
func (p *planner) collect(ctx context.Context, run bus.Run, notes []string) (findings.Summary, error) {
	if err := p.client.awaitSweep(ctx, run); err != nil {
		return findings.Summary{}, err
	}
	outcomes, scores, err := p.plan.Outcomes(ctx, p.client.store, run)
	if err != nil {
		return findings.Summary{}, err
	}
	found, err := findings.New(&p.plan, outcomes, scores, p.rank())
	if err != nil {
		return findings.Summary{}, fault.Permanent(err)
	}
	tests := found.Test(p.options.Trials)
	winner, err := p.runWinner(ctx, found.Winner().Trial-1, tests.WinnerTrials, notes)
	if err != nil {
		return findings.Summary{}, fmt.Errorf("the winner, %s: %w", found.Describe(found.Winner()), err)
	}
	summary := found.Summarise(tests, &winner)
	return summary, found.Write(ctx, store.Directory(p.options.Out), &summary)
}

func (c *Client) awaitSweep(ctx context.Context, run bus.Run) error {
	meter := c.meter("Sweeping", "trials", int64(run.Sweep.Trials), "the executor service")
	defer meter.close()
	_, err := c.bus.Await(ctx, run.Name, []string{run.ScheduleKey()}, func(status bus.Status) {
		meter.trouble(status)
		var sweeping schedule.Sweeping
		if json.Unmarshal(status.Detail, &sweeping) != nil {
			return
		}
		meter.trouble(bus.Status{Key: "A run of the sweep", Error: sweeping.Trouble})
		meter.set(status.Count, sweeping.String())
	})
	return err
}

func (s *search) winnerOutput(trials int) settings.Output {
	output := s.options.Output
	output.Out = filepath.Join(output.Out, findings.WinnerFolder)
	output.Seeds = 1
	output.Trials = trials
	return output
}

// runWinner replays a trial as any run, which is judged as one of some trials, and writes its settings beside it.
func (p *planner) runWinner(ctx context.Context, trial, trials int, notes []string) (report.Summary, error) {
	if err := p.writeSettings(ctx, trial, trials); err != nil {
		return report.Summary{}, err
	}
	r, err := p.specOf(trial)
	if err != nil {
		return report.Summary{}, err
	}
	c := &Client{bus: p.client.bus, store: p.client.store, Progress: io.Discard}
	run := bus.Run{Series: p.plan.Sources[p.plan.Trials[trial].Source].Run.Series}
	var result replayed
	result.run, err = c.start(ctx, run, r)
	if err != nil {
		return report.Summary{}, err
	}
	result.summary, err = c.awaitEnd(ctx, result.run)
	if err != nil {
		return report.Summary{}, err
	}
	result.summary.Notes = notes
	output := p.winnerOutput(trials)
	if err := os.RemoveAll(output.Out); err != nil { // An earlier attempt may have been interrupted.
		return report.Summary{}, err
	}
	result.tables, err = report.WriteTables(ctx, report.Source{Store: c.store}, result.run, output)
	if err != nil {
		return report.Summary{}, err
	}
	return c.write(ctx, output, result)
}

func (p *planner) writeSettings(ctx context.Context, trial, trials int) error {
	s, err := p.settingsOf(trial, sweep.Every)
	if err != nil {
		return err
	}
	text, err := s.File()
	if err != nil {
		return err
	}
	text = fmt.Appendf(text, "# The sweep amounted to this many independent trials.\ntrials: %d\n", trials)
	return store.Directory(p.options.Out).Put(ctx, findings.SettingsName, text)
}
