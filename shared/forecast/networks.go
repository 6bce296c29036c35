package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/network/predictors"
	"github.com/barcast/barcast/shared/settings"
)

// networks has a model for each name in package network.
func networks() (all []Model) {
	for _, name := range network.Names() {
		all = append(all, Model{
			Name:        name,
			ReadsInputs: true,
			Trained:     true,
			Levels:      len(network.Levels),
			Resolve:     resolveNetwork,
			WarmUp:      featuresWarmUp,
			Open: func(ctx context.Context, setup Setup) (Forecaster, error) {
				return openNetwork(ctx, setup, []market.Listing{setup.Listing})
			},
			OpenJoint: func(ctx context.Context, setup Setup) (Joint, error) {
				return openNetwork(ctx, setup, setup.Listings)
			},
		})
	}
	return all
}

func resolveNetwork(s *settings.Model) error {
	s.Recipe = cmp.Or(s.Recipe, network.Quantiles)
	spec, err := network.Configure(*s, nil)
	s.Size = spec.Sizes
	s.Horizons = spec.Horizons
	return err
}

// A pastRow is what turns the outputs for an earlier row of the table into forecasts.
type pastRow struct {
	// Time is when its bar opened. For a joint network it is the last second before its bars closed.
	Time int64
	// Units has those of each node's bar, and is empty for a node that has none.
	Units [][]float64
	// Volatility is what format 1 had in place of the Units.
	Volatility float64
}

// networkState is what a networkForecaster saves.
type networkState struct {
	// Table and Past are the last usable rows. A new checkpoint runs over them before it forecasts.
	Table network.Table
	Past  []pastRow
	// Predictors has the state of each node.
	Predictors []predictors.State
	// Checkpoint is the one in use. It is Warm once it has run over the past rows. Only a saved state has its Memory.
	Checkpoint string
	Warm       bool
	Memory     []float32
	// Earlier has each node's forecasts from those rows, until its next bar takes them to the calibrator.
	Earlier [][]float64
}

// networkForecaster runs a checkpoint over one series, or a joint one over all of a run's.
type networkForecaster struct {
	setup Setup
	state networkState
	// nodes gives the network's node for each of the listings.
	listings []market.Listing
	nodes    []int
	// current is the checkpoint in use, and prepared is nil or one that may soon replace it.
	current, prepared *loadedNetwork
}

func openNetwork(ctx context.Context, setup Setup, listings []market.Listing) (*networkForecaster, error) {
	f := &networkForecaster{setup: setup, listings: listings}
	f.state.Checkpoint = setup.Settings.Checkpoint
	err := restore(setup.Saved, &f.state)
	if err != nil {
		return nil, err
	}
	f.current, err = loadNetwork(ctx, setup, f.state.Checkpoint)
	if err != nil {
		return nil, err
	}
	if err := f.start(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// start completes a state that is new or has been restored.
func (f *networkForecaster) start() error {
	spec := f.spec()
	f.nodes = make([]int, len(f.listings))
	if spec.Joint() {
		for i, listing := range f.listings {
			if err := f.current.manifest.Reads(listing); err != nil {
				return err
			}
			f.nodes[i] = slices.Index(spec.Nodes, listing.Series)
		}
	}
	if f.state.Predictors == nil {
		f.state.Predictors = make([]predictors.State, spec.NodeCount())
		f.state.Earlier = make([][]float64, spec.NodeCount())
		for i, past := range f.state.Past {
			f.state.Past[i].Units = [][]float64{spec.PublishedUnits(past.Volatility)}
		}
	}
	if !f.state.Warm {
		return nil
	}
	memory := f.state.Memory
	f.state.Memory = nil
	return f.current.program.restoreMemory(memory)
}

func (f *networkForecaster) spec() network.Spec { return f.current.manifest.Network }

func (f *networkForecaster) Checkpoint() string { return f.state.Checkpoint }

func (f *networkForecaster) Device() string { return f.current.device.Name() }

func (f *networkForecaster) Prepare(ctx context.Context, id string) (err error) {
	if f.prepared != nil && f.prepared.manifest.ID == id {
		return nil
	}
	f.prepared.close()
	f.prepared, err = loadNetwork(ctx, f.setup, id)
	if err != nil || f.prepared.manifest.Network.ReadsLike(f.spec()) {
		return err
	}
	f.prepared.close()
	f.prepared = nil
	return fault.Permanent(fmt.Errorf("checkpoint refused: %s joins other series than %s does", id, f.state.Checkpoint))
}

func (f *networkForecaster) Switch(ctx context.Context, id string) error {
	if err := f.Prepare(ctx, id); err != nil {
		return err
	}
	f.current.close()
	f.current = f.prepared
	f.prepared = nil
	f.state.Checkpoint = id
	f.state.Warm = false
	return nil
}

func (f *networkForecaster) Save() (saved []byte, err error) {
	state := f.state
	state.Memory, err = f.current.program.readMemory()
	if err != nil {
		return nil, err
	}
	return save(&state)
}

func (f *networkForecaster) Close() {
	f.current.close()
	f.prepared.close()
}
