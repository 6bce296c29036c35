package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

const (
	defaultHorizon = 3
	defaultSteps   = 1000
	// checkpointFolder is where a run's --out has the checkpoint that it used.
	checkpointFolder = "checkpoint"
)

// findCheckpoint takes a run's --out, a checkpoint's folder or a file in it, or an id in the store, if there is one.
func findCheckpoint(ctx context.Context, s store.Store, name string) (*checkpoint.Checkpoint, error) {
	if _, err := os.Stat(name); err == nil {
		for _, folder := range []string{filepath.Join(name, checkpointFolder), name, filepath.Dir(name)} {
			if _, err := os.Stat(filepath.Join(folder, checkpoint.ManifestName)); err == nil {
				return checkpoint.Load(ctx, store.Directory(folder), ".")
			}
		}
	}
	if s != nil {
		if ids, err := checkpoint.List(ctx, s); err != nil {
			return nil, err
		} else if slices.Contains(ids, name) {
			return checkpoint.Load(ctx, s, checkpoint.Folder(name))
		}
	}
	return nil, fmt.Errorf("checkpoint %s: there is no such checkpoint, nor a folder that holds one", name)
}

// A recipe is a run's settings, with every default that depends on the model filled in.
type recipe struct {
	settings.Run
	// given is the checkpoint to start from, or nil.
	given *checkpoint.Checkpoint
}

func newRecipe(ctx context.Context, from store.Store, s settings.Run) (r recipe, err error) {
	r.Run = s
	if s.Checkpoint != "" {
		err = r.adopt(ctx, from)
	} else if r.Name = cmp.Or(s.Name, market.GP); r.Forecaster().IsNetwork() {
		err = r.fresh()
	} else {
		err = r.untrained()
	}
	if err != nil {
		return r, err
	}
	if r.RetrainEvery > 0 && !r.trains() {
		return r, errors.New("--retrain-every needs a network that trains: name one with --model, or give a checkpoint --steps")
	}
	return r, r.Check()
}

func (r *recipe) untrained() error {
	if len(r.Horizons) == 0 {
		r.Horizons = []int{defaultHorizon}
	}
	if len(r.Horizons) != 1 || len(r.Size) > 0 {
		return fmt.Errorf("%s takes one horizon and no sizes", r.Name)
	}
	return nil
}

func (r *recipe) fresh() error {
	if !slices.Contains(network.Names(), r.Name) {
		return fmt.Errorf("unknown model %q: use naive, gp, %s", r.Name, strings.Join(network.Names(), ", "))
	}
	spec, err := network.Named(r.Name, r.Size, r.Horizons)
	r.Size, r.Horizons, r.Steps = spec.Sizes, spec.Horizons, cmp.Or(r.Steps, defaultSteps)
	return err
}

func (r *recipe) adopt(ctx context.Context, from store.Store) (err error) {
	if r.given, err = findCheckpoint(ctx, from, r.Checkpoint); err != nil {
		return err
	}
	spec := r.given.Network
	for key, size := range r.Size {
		if spec.Sizes[key] != size {
			return fmt.Errorf("checkpoint refused: %s does not have %s=%d", r.given.ID, key, size)
		}
	}
	if len(r.Horizons) == 0 {
		r.Horizons = spec.Horizons
	}
	r.Name, r.Size, r.Checkpoint = cmp.Or(r.Name, r.given.Model), spec.Sizes, r.given.ID
	return r.given.Fits(r.Forecaster())
}

func (r recipe) trains() bool { return r.Forecaster().IsNetwork() && r.Steps > 0 }

// admit refuses a series that is too short for a single scored forecast.
func (r recipe) admit(history archive.History) error {
	series, bars, last := history.Series, history.Count(), history.Last()
	needed := market.WarmUp + 1 + r.Horizons[0]
	if r.Name == market.GP {
		needed = r.Window + 2 + 2*r.Horizons[0]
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

// settle does what must come before any training: it stores the given checkpoint, and fixes the cut-off.
func (sys system) settle(ctx context.Context, series []archive.History, r recipe) (_ recipe, err error) {
	if r.given != nil {
		for _, history := range series {
			if err := r.given.Reads(history.Listing); err != nil {
				return r, err
			}
		}
		err = r.given.Save(ctx, sys.store, checkpoint.Folder(r.given.ID))
	}
	if err == nil && r.trains() && r.TrainUntil == 0 {
		r.TrainUntil, err = twoThirds(ctx, sys.store, series)
	}
	return r, err
}

// fit does any training, and returns settings that name the checkpoint to use.
func (sys system) fit(ctx context.Context, series []archive.History, r recipe) (settings.Run, error) {
	r, err := sys.settle(ctx, series, r)
	if err == nil && r.trains() {
		r.Checkpoint, err = sys.train(ctx, series, r.Run)
	}
	return r.Run, err
}

// start checks a run, trains its network if need be, and announces it.
func (sys system) start(ctx context.Context, run bus.Run, r recipe) (_ bus.Run, err error) {
	_, err = trading.NewTerms(run.Listings(), r.Account)
	for _, history := range run.Series {
		if err == nil && !run.Follows {
			err = r.admit(history)
		}
	}
	if err != nil {
		return run, fault.Permanent(err)
	}
	if run.Settings, err = sys.fit(ctx, run.Series, r); err != nil {
		return run, err
	}
	if run.Schedule, err = sys.walkForward(ctx, run, r); err != nil {
		return run, err
	}
	if run, err = named("replay", run); err != nil {
		return run, err
	}
	return run, sys.bus.Start(ctx, run)
}
