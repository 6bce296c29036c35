package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// A spec is a run's settings, with every default that depends on the model filled in.
type spec struct {
	settings.Run
	// model is the forecaster's entry in its table.
	model forecast.Model
	// given is the checkpoint to start from, or nil.
	given *checkpoint.Checkpoint
	// network is that of a trained model.
	network network.Spec
	// files are the trajectories that came from files, by id.
	files map[string][]byte
	outsideInputs
	// signals is the file of positions or of forecasts, or nil.
	signals *external.File
	plugin  runPlugin
}

func resolveSpec(ctx context.Context, from store.Store, s settings.Run, reading barfile.Options) (spec, error) {
	r := spec{Run: s}
	if err := r.resolveFiles(ctx, reading); err != nil {
		return r, err
	}
	if s.Checkpoint != "" {
		if err := r.adopt(ctx, from); err != nil {
			return r, err
		}
	}
	var err error
	r.outsideInputs, err = resolveExtra(ctx, from, &r.Run, r.given, reading)
	if err != nil {
		return r, err
	}
	if err := r.resolveModel(); err != nil {
		return r, err
	}
	if err := r.Check(); err != nil {
		return r, err
	}
	if err := r.resolveStages(); err != nil {
		return r, err
	}
	if err := r.resolveRetraining(); err != nil {
		return r, err
	}
	err = r.readTrajectories(ctx, from, reading.Reading)
	return r, err
}

// resolveModel finds the model in its table. Unless a checkpoint has fixed them, it fills in its horizons and sizes.
func (r *spec) resolveModel() (err error) {
	r.model, err = forecast.Find(r.Name)
	if err != nil || r.given != nil {
		return err
	}
	r.Name = r.model.Name
	if err := r.model.Resolve(&r.Model); err != nil || !r.model.Trained {
		return err
	}
	r.network, err = network.Configure(r.Model, r.Channels())
	return err
}

func (r *spec) resolveRetraining() error {
	if r.RetrainTrial == 0 {
		const hour = settings.Period(market.Hour)
		r.RetrainTrial = r.RetrainEvery / 2 / hour * hour
	}
	if r.RetrainEvery > 0 && r.Plugin == "" && len(r.Again().Stages) == 0 {
		return errors.New("--retrain-every needs a network that trains: " +
			"name one with --model, or give a checkpoint --steps")
	}
	return nil
}

// adopt takes the model, its horizons and its sizes from the checkpoint, and refuses settings that contradict it.
func (r *spec) adopt(ctx context.Context, from store.Store) (err error) {
	r.given, err = findCheckpoint(ctx, from, r.Checkpoint)
	if err != nil {
		return err
	}
	r.network = r.given.Network
	for key, size := range r.Size {
		if r.network.Sizes[key] != size {
			return fmt.Errorf("checkpoint refused: %s does not have %s=%d", r.given.ID, key, size)
		}
	}
	if len(r.Horizons) == 0 {
		r.Horizons = r.network.Horizons
	}
	r.Name = cmp.Or(r.Name, r.given.Model)
	r.Size = r.network.Sizes
	r.Checkpoint = r.given.ID
	return r.adoptRecipe()
}

func (r spec) trains() bool { return len(r.Stages) > 0 }
