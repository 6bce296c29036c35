package client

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
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

const (
	// publishedSteps are those of the published recipe, which does not stop by itself.
	publishedSteps  = 1000
	defaultRollouts = 4
	defaultDiscount = 0.5
)

func (r spec) startsWithAgent() bool { return r.given != nil && r.given.Agent != nil }

// endsWithAgent is false where the encoder is trained and the agent is not: the old one could not read it.
func (r spec) endsWithAgent() bool {
	return r.Has(settings.Offline) || r.startsWithAgent() && !r.Has(settings.Encoder)
}

// resolveStages decides which stages run, and refuses any that lack what they start from.
func (r *spec) resolveStages() error {
	if !r.model.Trained {
		if policies.NeedsAgent(r.Policy) || len(r.Stages) > 0 || len(r.Trajectories) > 0 || r.Rollouts > 0 {
			return fmt.Errorf("an agent and its stages need a network as --model, not %s", r.Name)
		}
		if r.Ensemble > 1 {
			return fmt.Errorf("--ensemble needs a network as --model, not %s", r.Name)
		}
		return nil
	}
	wanted := slices.Clone(r.Stages)
	if len(wanted) == 0 {
		wanted = r.defaultStages()
	}
	if r.Rollouts > 0 {
		wanted = append(wanted, settings.Collect)
	}
	unwanted := func(stage string) bool { return !slices.Contains(wanted, stage) }
	r.Stages = slices.DeleteFunc(slices.Clone(settings.Stages), unwanted)
	if err := r.checkStages(); err != nil {
		return err
	}
	if r.Has(settings.Encoder) && r.network.Published() {
		r.Steps = cmp.Or(r.Steps, publishedSteps)
	}
	if r.Has(settings.Collect) {
		r.Rollouts = cmp.Or(r.Rollouts, defaultRollouts)
	}
	return r.shapeAgent()
}

// defaultStages are all that the policy needs and the checkpoint lacks.
func (r spec) defaultStages() (stages []string) {
	if r.Steps > 0 || r.given == nil {
		stages = append(stages, settings.Encoder)
	}
	lacksAgent := r.Steps > 0 || !r.startsWithAgent()
	if len(r.Trajectories) > 0 || policies.NeedsAgent(r.Policy) && lacksAgent {
		stages = append(stages, settings.Offline, settings.Online)
	}
	return stages
}

func (r spec) checkStages() error {
	switch {
	case r.given == nil && !r.Has(settings.Encoder):
		return errors.New("without the encoder stage, training needs a --checkpoint to start from")
	case r.Joint && r.NeedsAgent():
		return errors.New("an agent takes each series alone: leave out --joint, or use --policy gate")
	case r.NeedsAgent() && !r.endsWithAgent():
		return errors.New("the online and collect stages need an agent: " +
			"add the offline stage, or start from a checkpoint that has one")
	case len(r.Trajectories) > 0 && !r.Has(settings.Offline):
		return errors.New("--trajectories needs the offline stage")
	default:
		return nil
	}
}

// shapeAgent fills in the defaults that depend on the encoder. An agent that is already there keeps its shape and its
// scale.
func (r *spec) shapeAgent() error {
	if r.startsWithAgent() {
		was := r.given.Agent.Settings
		if len(r.AgentSize) > 0 && !maps.Equal(r.AgentSize, was.AgentSize) {
			return fmt.Errorf("checkpoint refused: the agent of %s has other sizes than --agent-size", r.given.ID)
		}
		r.AgentSize = was.AgentSize
		r.ActionScale = was.ActionScale
		r.MinSize = was.MinSize
		r.Director = was.Director
		r.Discount = cmp.Or(r.Discount, was.Discount)
	}
	published := r.network.PublishedAgent()
	if r.Director == "auto" {
		r.Director = "off"
		if published.Director {
			r.Director = "on"
		}
	}
	if r.Preset == "published" {
		r.Discount = cmp.Or(r.Discount, published.Discount)
	}
	r.Discount = cmp.Or(r.Discount, defaultDiscount)
	_, err := network.NewDecider(r.AgentSize)
	return err
}

// readTrajectories replaces each file's name by the id that its content will have in the store.
func (r *spec) readTrajectories(ctx context.Context, from store.Store, reading settings.Reading) error {
	r.Trajectories = slices.Clone(r.Trajectories)
	r.files = map[string][]byte{}
	for i, name := range r.Trajectories {
		id, err := r.readTrajectory(ctx, from, name, reading)
		if err != nil {
			return fmt.Errorf("trajectories %s: %w", name, err)
		}
		r.Trajectories[i] = id
	}
	return nil
}

// readTrajectory takes the name of a file, or else an id in the store.
func (r *spec) readTrajectory(
	ctx context.Context, from store.Store, name string, reading settings.Reading,
) (id string, err error) {
	file, err := os.ReadFile(name)
	if err != nil && from != nil && agent.IsID(name) {
		_, err := from.Get(ctx, agent.Key(name))
		return name, err
	}
	if err != nil {
		return "", err
	}
	id, data, err := convertTrajectories(ctx, file, reading)
	r.files[id] = data
	return id, err
}

// convertTrajectories gives a file of roll-outs or of deals as the store keeps it, with its id there.
func convertTrajectories(ctx context.Context, file []byte, reading settings.Reading) (string, []byte, error) {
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
