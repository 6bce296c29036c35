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
	"time"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/shared/agent"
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
	rolloutsName     = "rollouts.parquet"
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
	// spec is the network, if the model is one.
	spec network.Spec
	// files are the trajectories that came from files, by id.
	files map[string][]byte
}

func newRecipe(ctx context.Context, from store.Store, s settings.Run, reading settings.Reading) (r recipe, err error) {
	r.Run = s
	if s.Checkpoint != "" {
		err = r.adopt(ctx, from)
	} else if r.Name = cmp.Or(s.Name, market.GP); r.Forecaster().IsNetwork() {
		err = r.fresh()
	} else {
		err = r.untrained()
	}
	if err = cmp.Or(err, r.Check()); err == nil {
		err = r.plan()
	}
	if err != nil {
		return r, err
	}
	if r.RetrainTrial = cmp.Or(r.RetrainTrial, r.RetrainEvery/2/settings.Period(market.Hour)*settings.Period(market.Hour)); r.RetrainEvery > 0 && len(r.Again().Stages) == 0 {
		return r, errors.New("--retrain-every needs a network that trains: name one with --model, or give a checkpoint --steps")
	}
	return r, r.readTrajectories(ctx, from, reading)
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

func (r *recipe) fresh() (err error) {
	if !slices.Contains(network.Names(), r.Name) {
		return fmt.Errorf("unknown model %q: use naive, gp, %s", r.Name, strings.Join(network.Names(), ", "))
	}
	r.spec, err = network.Named(r.Name, r.Size, r.Horizons)
	r.Size, r.Horizons, r.Steps = r.spec.Sizes, r.spec.Horizons, cmp.Or(r.Steps, defaultSteps)
	return err
}

func (r *recipe) adopt(ctx context.Context, from store.Store) (err error) {
	if r.given, err = findCheckpoint(ctx, from, r.Checkpoint); err != nil {
		return err
	}
	r.spec = r.given.Network
	for key, size := range r.Size {
		if r.spec.Sizes[key] != size {
			return fmt.Errorf("checkpoint refused: %s does not have %s=%d", r.given.ID, key, size)
		}
	}
	if len(r.Horizons) == 0 {
		r.Horizons = r.spec.Horizons
	}
	r.Name, r.Size, r.Checkpoint = cmp.Or(r.Name, r.given.Model), r.spec.Sizes, r.given.ID
	return r.given.Fits(r.Forecaster())
}

func (r recipe) trains() bool { return len(r.Stages) > 0 }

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

// settle does what must come before any training: it stores the given checkpoint and trajectories, and fixes the cut-off.
func (sys system) settle(ctx context.Context, series []archive.History, r recipe) (_ recipe, err error) {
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
	_, err := trading.NewTerms(run.Listings(), r.Account)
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
