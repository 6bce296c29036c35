package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// checkLength refuses a series that is too short for a single scored forecast.
func (r spec) checkLength(history archive.History) error {
	needed := r.model.WarmUp(r.Run) + 1 + r.Horizons[0]
	if history.Count() < needed && !r.HasOwnSignals() {
		return fmt.Errorf("%s has %d bars, and %s needs at least %d", history.Series, history.Count(), r.Name, needed)
	}
	if r.given != nil && !r.trains() && history.Last() < int64(r.given.SeenUntil) {
		return fmt.Errorf("%s ends at %s, and %s has seen bars until %s: it forecasts only later ones",
			history.Series, market.Stamp(history.Last()), r.given.ID, market.Stamp(int64(r.given.SeenUntil)))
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

// resolveInputs does what must come before any training. It checks the policy's name, completes the series'
// listings, stores the outside inputs, the given checkpoint and trajectories, and fixes the cut-off.
func (c *Client) resolveInputs(ctx context.Context, series []archive.History, r spec) (spec, error) {
	if _, err := policies.Find(r.Policy); err != nil {
		return r, fault.Permanent(err)
	}
	if !r.HasOldTerms() {
		if err := completeListings(ctx, c.store, series); err != nil {
			return r, err
		}
	}
	r, err := c.storeExtra(ctx, series, r)
	if err != nil {
		return r, err
	}
	if r.given != nil {
		for _, history := range series {
			if err := r.given.Reads(history.Listing); err != nil {
				return r, err
			}
		}
		if err := r.given.Save(ctx, c.store, checkpoint.Folder(r.given.ID)); err != nil {
			return r, err
		}
	}
	for id, data := range r.files {
		if err := c.store.Put(ctx, agent.Key(id), data); err != nil {
			return r, err
		}
	}
	if err := c.resolveOutside(ctx, series, &r); err != nil {
		return r, err
	}
	if !r.trains() || r.TrainUntil != 0 {
		return r, nil
	}
	cutOff, err := twoThirds(ctx, c.store, series)
	r.TrainUntil = cutOff
	return r, err
}

// validate refuses a run that could not be traded or scored.
func (r spec) validate(run bus.Run) error {
	terms, err := trading.NewTerms(run.Listings(), r.Account)
	if err != nil {
		return err
	}
	if !run.Follows {
		for _, history := range run.Series {
			if err := r.checkLength(history); err != nil {
				return err
			}
		}
	}
	switch {
	case r.signals != nil && run.Follows:
		return errors.New("a file has no rows for the bars to come: use a --plugin for a run that goes on")
	case r.Remote() && !run.Live:
		return errors.New("only `barcast trade` uses a real broker")
	case r.Remote() && terms.RoughRate:
		return fmt.Errorf("the account is kept in %s, and no rate from %s is known: set --rates %[2]s=VALUE",
			terms.Currency, terms.Instruments[0].Quote)
	case policies.NeedsAgent(r.Policy) && !r.endsWithAgent():
		return errors.New("--policy agent needs the offline stage, or a checkpoint that has an agent")
	default:
		return nil
	}
}
