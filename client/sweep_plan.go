package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/sweep"
	"github.com/barcast/barcast/shared/sweep/findings"
)

// A seriesFinder pins the bars that some settings read, and stores them if need be. The caller may change the result.
type seriesFinder func(context.Context, *resolution) ([]archive.History, error)

// A planner makes a plan of a search that has been resolved.
type planner struct {
	*search
	client *Client
	find   seriesFinder
	plan   sweep.Plan
	// sources has what came of each that has been prepared, by its key.
	sources map[string]plannedSource
	// forecasters has the place of the first source that makes each kind of forecast, by its key.
	forecasters map[string]int
	// cutOffs has the default --train-until of each way of reading the bars, once a source has needed it.
	cutOffs map[string]settings.Time
	// begins is when the last of the sources may begin to trade.
	begins settings.Time
}

type plannedSource struct {
	// place is among the plan's sources, unless err is set.
	place int
	err   error
}

// planSweep prepares each source. One that is refused fails its trials, and the sweep only if that leaves it none.
func (c *Client) planSweep(ctx context.Context, s *search, find seriesFinder) (*planner, error) {
	p := &planner{search: s, client: c, find: find, sources: map[string]plannedSource{}}
	p.forecasters = map[string]int{}
	p.cutOffs = map[string]settings.Time{}
	p.plan.Keys = s.keys
	for trial, values := range s.values {
		source := p.sourceOf(ctx, trial)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		planned := sweep.Trial{Values: values, Source: source.place}
		if source.err != nil {
			planned.Error = source.err.Error()
		}
		p.plan.Trials = append(p.plan.Trials, planned)
	}
	if len(p.plan.Sources) == 0 {
		return nil, fault.Permanent(errors.New(p.plan.Trials[0].Error))
	}
	if err := p.storeColumns(ctx); err != nil {
		return nil, err
	}
	p.plan.Scored = len(p.plan.Sources) > 1 || p.rank() == findings.ByScore
	return p, p.split(ctx)
}

func (p *planner) rank() string { return findings.RankFor(p.options.Rank, &p.plan, p.varier.Targets) }

// sourceOf prepares a trial's source, unless an earlier trial has.
func (p *planner) sourceOf(ctx context.Context, trial int) plannedSource {
	resolved := p.resolutions[trial]
	if resolved.err != nil {
		return plannedSource{err: resolved.err}
	}
	wanted := decidesSource
	if tradesItself(resolved.spec) {
		wanted = sweep.Every
	}
	key := p.sourceKey(trial, wanted)
	source, found := p.sources[key]
	if !found {
		source.place = len(p.plan.Sources)
		source.err = p.addSource(ctx, trial)
		p.sources[key] = source
	}
	return source
}

// tradesItself reports whether a policy needs more than a pass over the archive of forecasts gives it.
func tradesItself(r spec) bool {
	return policies.NeedsAgent(r.Policy) || r.Policy == policies.FromPlugin
}

func (p *planner) addSource(ctx context.Context, trial int) error {
	own, err := p.specOf(trial)
	if err != nil {
		return err
	}
	r := p.resolutions[trial].spec
	r.PositionColumn = own.PositionColumn // The file need have no column of the default name.
	if tradesItself(r) {
		r = own
	}
	if err := r.Check(); err != nil {
		return err
	}
	var run bus.Run
	run.Series, err = p.find(ctx, p.resolutions[trial])
	if err != nil {
		return err
	}
	r, err = p.prepare(ctx, run, r, p.resolutions[trial].readingKey())
	if err != nil {
		return err
	}
	source := sweep.Source{Run: r.specify(run), Trades: tradesItself(r), Forecaster: len(p.plan.Sources)}
	if !source.Trades {
		source.Forecaster = p.forecasterOf(trial, source.Forecaster)
	}
	p.plan.Sources = append(p.plan.Sources, source)
	if r.trains() || r.plugin.fits {
		p.begins = max(p.begins, r.TrainUntil)
	}
	if r.given != nil {
		p.begins = max(p.begins, r.given.SeenUntil)
	}
	return nil
}

// prepare is the client's, but goes through the bars of a reading only once to find their cut-off.
func (p *planner) prepare(ctx context.Context, run bus.Run, r spec, reading string) (spec, error) {
	if !r.trains() || r.TrainUntil != 0 {
		return p.client.prepare(ctx, run, r)
	}
	r.TrainUntil = p.cutOffs[reading]
	r, err := p.client.prepare(ctx, run, r)
	p.cutOffs[reading] = r.TrainUntil
	return r, err
}

// forecasterOf is the first source that differs from a trial's only in calibration. That may be its own.
func (p *planner) forecasterOf(trial, own int) int {
	key := p.sourceKey(trial, decidesForecasts)
	if _, found := p.forecasters[key]; !found {
		p.forecasters[key] = own
	}
	return p.forecasters[key]
}

// split fixes the end of the selection span. By default that has two thirds of the bars that all trials may trade.
func (p *planner) split(ctx context.Context) error {
	var traded []archive.History
	var ends settings.Time
	for _, source := range p.plan.Sources {
		p.begins = max(p.begins, source.Run.Settings.TradeFrom)
	}
	for _, history := range p.plan.Sources[0].Run.Series {
		if history.Last() < int64(p.begins) {
			continue
		}
		history, err := history.Within(ctx, p.client.store, int64(p.begins), 0)
		if err != nil {
			return err
		}
		traded = append(traded, history)
		ends = max(ends, settings.Time(history.Last()))
	}
	if len(traded) == 0 {
		return fault.Permanent(fmt.Errorf("no bars are left to trade after %s", market.Stamp(int64(p.begins))))
	}
	p.plan.SelectUntil = p.options.SelectUntil
	if p.plan.SelectUntil == 0 {
		until, err := twoThirds(ctx, p.client.store, traded)
		p.plan.SelectUntil = until
		return err
	}
	first := slices.MinFunc(traded, func(a, b archive.History) int { return cmp.Compare(a.First(), b.First()) })
	if p.plan.SelectUntil <= settings.Time(first.First()) || p.plan.SelectUntil >= ends {
		return fault.Permanent(fmt.Errorf("--select-until must lie among the bars that are traded, which go from %s "+
			"to %s; a network trades only after --train-until", market.Stamp(first.First()), market.Stamp(int64(ends))))
	}
	return nil
}
