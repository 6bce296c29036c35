package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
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
// interrupted the sweep goes on, and the same call finds it again, unless its plug-in has been started anew.
func (c *Client) Sweep(
	ctx context.Context, name string, series []string, options SweepOptions, started func(name string),
) (SweepResults, error) {
	s, err := newSearch(ctx, options, c.s3)
	if err != nil {
		return SweepResults{}, err
	}
	defer s.close()
	if len(series) == 0 {
		return SweepResults{}, errors.New("sweep needs a series, or a file of bars")
	}
	if key := s.rereadingKey(); key != "" {
		return SweepResults{}, fmt.Errorf("a system keeps one history of each series, so %s can be swept only "+
			"over files in this process: add --local", key)
	}
	if name != "" {
		if err := bus.CheckName(name); err != nil {
			return SweepResults{}, err
		}
	}
	if err := s.resolve(ctx, c.bus, c.store, c.Progress); err != nil {
		return SweepResults{}, err
	}
	if err := c.refuseEarlierPlugin(ctx, name, s.resolutions[0].spec); err != nil {
		return SweepResults{}, err
	}
	ctx, stopPlugins := context.WithCancel(ctx)
	defer stopPlugins()
	if err := s.servePlugins(ctx, c.bus); err != nil {
		return SweepResults{}, err
	}
	p, run, err := c.planOrResume(ctx, s, name, series)
	if err != nil {
		return SweepResults{}, err
	}
	return s.inFolder(ctx, s.identity([]string{run.Sweep.Plan}), func(w *workspace) (findings.Summary, error) {
		if err := p.submit(ctx, run); err != nil {
			return findings.Summary{}, err
		}
		begun := begunSweep{Format: store.Format, Name: run.Name, Series: series, Sweep: *run.Sweep}
		if err := store.PutJSON(ctx, store.Directory(w.state), begunName, begun); err != nil {
			return findings.Summary{}, err
		}
		started(run.Name)
		return p.collect(ctx, run)
	})
}

// begunName is the file, in the state of a sweep's folder, that holds a begunSweep.
const begunName = "sweep.json"

// A begunSweep is one that a folder waits for on a running system.
type begunSweep struct {
	Format int       `json:"format"`
	Name   string    `json:"name"`
	Series []string  `json:"series"`
	Sweep  bus.Sweep `json:"sweep"`
}

// planOrResume plans a sweep, unless its folder still waits for one on the same stored series. Those may have gained
// bars since, and would give another plan. The folder's identity then checks that the settings are the same.
func (c *Client) planOrResume(ctx context.Context, s *search, name string, series []string) (*planner, bus.Run, error) {
	out := s.options.Out
	// A folder that has no such file, or a damaged one, names no series.
	begun, _ := store.GetJSON[begunSweep](ctx, store.Directory(filepath.Join(out, StateFolder)), begunName)
	waits := !s.options.Force && !exists(filepath.Join(out, report.SummaryName))
	isSame := slices.Equal(begun.Series, series) && cmp.Or(name, begun.Name) == begun.Name
	if waits && isSame && !slices.ContainsFunc(series, exists) {
		run, _, err := c.bus.Runs.Get(ctx, begun.Name)
		if err != nil {
			return nil, run, err
		}
		if run.Sweep != nil && run.Sweep.Plan == begun.Sweep.Plan {
			plan, err := sweep.ReadPlan(ctx, c.store, run)
			return &planner{search: s, client: c, plan: *plan}, run, err
		}
	}
	p, err := c.planSweep(ctx, s, c.gatherOnce(series))
	if err != nil {
		return nil, bus.Run{}, err
	}
	run, err := p.plan.Save(ctx, c.store, name)
	return p, run, err
}

// gatherOnce ingests any files among some arguments once for each way of reading them.
func (c *Client) gatherOnce(args []string) seriesFinder {
	gathered := map[string][]archive.History{}
	return func(ctx context.Context, r *resolution) ([]archive.History, error) {
		key := fmt.Sprint(r.readingKey(), r.spec.Columns)
		if histories, found := gathered[key]; found {
			return slices.Clone(histories), nil
		}
		histories, err := c.gather(ctx, args, r.spec, r.reading)
		if err != nil {
			return nil, err
		}
		gathered[key] = histories
		return slices.Clone(histories), nil
	}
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
		id.hasPlugin = id.hasPlugin || r.spec.Plugin != ""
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
