package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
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
