package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// admit refuses a series that is too short for a single scored forecast.
func (r recipe) admit(history archive.History) error {
	series, bars, last := history.Series, history.Count(), history.Last()
	needed := market.WarmUp + 1 + r.Horizons[0]
	if r.Name == market.GP {
		needed = r.Window + r.Lags + 1 + 2*r.Horizons[0]
	}
	if bars < needed {
		return fmt.Errorf("%s has %d bars, and %s needs at least %d", series, bars, r.Name, needed)
	}
	if r.given != nil && !r.trains() && last < int64(r.given.SeenUntil) {
		return fmt.Errorf("%s ends at %s, and %s has seen bars until %s: it forecasts only later ones", series, market.Stamp(last), r.given.ID, market.Stamp(int64(r.given.SeenUntil)))
	}
	return nil
}

// twoThirds is the time before which two thirds of all the bars open.
func twoThirds(ctx context.Context, s store.Store, series []archive.History) (settings.Time, error) {
	var times []int64
	for _, history := range series {
		for bars, err := range history.After(ctx, s, math.MinInt64) {
			if err != nil {
				return 0, err
			}
			for _, bar := range bars {
				times = append(times, bar.Time)
			}
		}
	}
	slices.Sort(times)
	return settings.Time(times[len(times)*2/3]), nil
}

// completeListings adds what a run's terms need to the listings that lack it: those that 0.1.0 stored, and those whose
// first bars are left out.
func completeListings(ctx context.Context, s store.Store, series []archive.History) error {
	for i := range series {
		history := &series[i]
		if history.Span == nil && history.Count() < market.WarmUp {
			history.Provisional = true
		}
		if history.Span == nil && history.FirstPrice != 0 {
			continue
		}
		for bars, err := range history.After(ctx, s, math.MinInt64) {
			if err != nil {
				return err
			}
			if len(bars) > 0 {
				history.FirstPrice = bars[0].Close
				break
			}
		}
	}
	return nil
}

// settle does what must come before any training: it stores the given checkpoint and trajectories, and fixes the cut-off.
func (sys system) settle(ctx context.Context, series []archive.History, r recipe) (_ recipe, err error) {
	if !r.Original() {
		if err := completeListings(ctx, sys.store, series); err != nil {
			return r, err
		}
	}
	if r.given != nil {
		for _, history := range series {
			if err := r.given.Reads(history.Listing); err != nil {
				return r, err
			}
		}
		err = r.given.Save(ctx, sys.store, checkpoint.Folder(r.given.ID))
	}
	for id, data := range r.files {
		err = errors.Join(err, sys.store.Put(ctx, agent.Key(id), data))
	}
	if err == nil && r.trains() && r.TrainUntil == 0 {
		r.TrainUntil, err = twoThirds(ctx, sys.store, series)
	}
	return r, err
}

// admits refuses a run that could not be traded or scored.
func (r recipe) admits(run bus.Run) error {
	terms, err := trading.NewTerms(run.Listings(), r.Account)
	if err == nil && terms.RoughRate && r.Remote() {
		err = fmt.Errorf("the account is kept in %s, and no rate from %s is known: set --rates %[2]s=VALUE",
			terms.Currency, terms.Instruments[0].Quote)
	}
	for _, history := range run.Series {
		if err == nil && !run.Follows {
			err = r.admit(history)
		}
	}
	if err == nil && r.Remote() && !run.Live {
		err = errors.New("only `barcast trade` uses a real broker")
	}
	if err == nil && r.Policy == "agent" && !r.endsWithAgent() {
		err = errors.New("--policy agent needs the offline stage, or a checkpoint that has an agent")
	}
	return fault.Permanent(err)
}

// start checks a run, trains its network if need be, and announces it.
func (sys system) start(ctx context.Context, run bus.Run, r recipe) (_ bus.Run, err error) {
	if err := r.admits(run); err != nil {
		return run, err
	}
	if r, err = sys.settle(ctx, run.Series, r); err != nil {
		return run, err
	}
	if run.Settings = r.Run; r.trains() {
		job, err := sys.train(ctx, run.Series, r.Run)
		if err != nil {
			return run, err
		}
		run.Origin, run.Settings.Checkpoint, run.Rollouts = r.Checkpoint, job.Checkpoint, job.Rollouts
	}
	if r.Policy == "agent" {
		run.Latent = graph.Count(r.spec.Latent())
	}
	if run.Schedule, err = sys.walkForward(ctx, run, r); err != nil {
		return run, err
	}
	if run.Live {
		run.Settings.TradeFrom = max(r.TradeFrom, settings.Time(time.Now().Unix()))
	}
	if run, err = run.Named("replay"); err == nil && r.Remote() {
		err = sys.bus.Hold(ctx, run)
	}
	if err != nil {
		return run, err
	}
	return run, sys.bus.Start(ctx, run)
}
