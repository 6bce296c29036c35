package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

const defaultRollouts = 4

func (r recipe) startsWithAgent() bool { return r.given != nil && r.given.Agent != nil }

// endsWithAgent is false where the encoder is trained and the agent is not: the old one could not read it.
func (r recipe) endsWithAgent() bool {
	return r.Has(settings.Offline) || r.startsWithAgent() && !r.Has(settings.Encoder)
}

// plan settles which stages run, and refuses any that lack what they start from.
func (r *recipe) plan() error {
	if !r.Forecaster().IsNetwork() {
		if r.Policy == "agent" || len(r.Stages)+len(r.Trajectories)+r.Rollouts > 0 {
			return fmt.Errorf("an agent and its stages need a network as --model, not %s", r.Name)
		}
		return nil
	}
	wanted := r.Agent
	if len(wanted.Stages) == 0 && r.Steps > 0 {
		wanted.Stages = []string{settings.Encoder}
	}
	if len(r.Stages) == 0 && (len(r.Trajectories) > 0 || r.Policy == "agent" && (r.Steps > 0 || !r.startsWithAgent())) {
		wanted.Stages = append(wanted.Stages, settings.Offline, settings.Online)
	}
	r.Stages = slices.DeleteFunc(slices.Clone(settings.Stages), func(stage string) bool {
		return !wanted.Has(stage) && (stage != settings.Collect || r.Rollouts == 0)
	})
	switch {
	case r.given == nil && !r.Has(settings.Encoder):
		return errors.New("without the encoder stage, training needs a --checkpoint to start from")
	case r.NeedsAgent() && !r.endsWithAgent():
		return errors.New("the online and collect stages need an agent: add the offline stage, or start from a checkpoint that has one")
	case len(r.Trajectories) > 0 && !r.Has(settings.Offline):
		return errors.New("--trajectories needs the offline stage")
	case r.Has(settings.Encoder):
		r.Steps = cmp.Or(r.Steps, defaultSteps)
	}
	if r.Has(settings.Collect) {
		r.Rollouts = cmp.Or(r.Rollouts, defaultRollouts)
	}
	return r.shapeAgent()
}

// shapeAgent fills in the defaults that depend on the encoder. An agent that is already there keeps its shape and its scale.
func (r *recipe) shapeAgent() error {
	if r.startsWithAgent() {
		was := r.given.Agent.Settings
		if len(r.AgentSize) > 0 && !maps.Equal(r.AgentSize, was.AgentSize) {
			return fmt.Errorf("checkpoint refused: the agent of %s has other sizes than --agent-size", r.given.ID)
		}
		r.AgentSize, r.ActionScale, r.MinSize, r.Director = was.AgentSize, was.ActionScale, was.MinSize, was.Director
		r.Discount = cmp.Or(r.Discount, was.Discount)
	}
	if r.Director == "auto" {
		r.Director = map[bool]string{true: "on", false: "off"}[r.spec.Encoder == "timefound"]
	}
	if r.Preset == "published" && r.spec.Encoder != "raft" {
		r.Discount = cmp.Or(r.Discount, 0.2)
	}
	r.Discount = cmp.Or(r.Discount, 0.5)
	_, err := network.NewDecider(r.AgentSize)
	return err
}

// readTrajectories replaces each file's name by the id that its content will have in the store.
func (r *recipe) readTrajectories(ctx context.Context, from store.Store, reading settings.Reading) error {
	r.Trajectories, r.files = slices.Clone(r.Trajectories), map[string][]byte{}
	for i, name := range r.Trajectories {
		data, err := os.ReadFile(name)
		if err != nil && from != nil && agent.IsID(name) {
			_, err = from.Get(ctx, agent.Key(name))
		} else if err == nil {
			r.Trajectories[i], data, err = convertTrajectories(ctx, data, reading)
			r.files[r.Trajectories[i]] = data
		}
		if err != nil {
			return fmt.Errorf("trajectories %s: %w", name, err)
		}
	}
	return nil
}

func convertTrajectories(ctx context.Context, file []byte, reading settings.Reading) (id string, data []byte, err error) {
	if bytes.HasPrefix(file, []byte("PAR1")) {
		steps, err := agent.Rollouts.Decode(ctx, file)
		if err != nil {
			return "", nil, err
		}
		return agent.Rollouts.Encode(steps)
	}
	trades, err := barfile.ReadDeals(bytes.NewReader(file), reading)
	if err != nil {
		return "", nil, err
	}
	return agent.Deals.Encode(trades)
}
