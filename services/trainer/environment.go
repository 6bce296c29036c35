package trainer

import (
	"context"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// An environment is where an agent is trained and scored: a simulated market for each series of a dataset. An
// agent.Episode is one account in one of those markets.
type environment struct {
	data     *dataset
	settings settings.Run
	networks network.Agent
	markets  []*agent.Market
}

// newEnvironment first waits for the dataset.
func newEnvironment(d *dataset, s settings.Run, networks network.Agent) (*environment, error) {
	if err := d.wait(); err != nil {
		return nil, err
	}
	var listings []market.Listing
	for _, span := range d.spans {
		listings = append(listings, span.Listing)
	}
	terms, err := trading.NewTerms(listings, s.Account)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	// A market has one series, so the rates at which it converts currencies are fixed at the others' last closes.
	lastClose := func(series int) float64 {
		if bars := d.contexts[series]; len(bars) > 0 {
			return bars[len(bars)-1].Close
		}
		return 1
	}
	rules := agent.Rules{
		Scale:    agent.NewScale(s.Agent, s.Limits),
		Limits:   s.Limits,
		Reach:    d.spec.Reach(),
		Discount: s.Discount,
	}
	env := &environment{data: d, settings: s, networks: networks}
	for series, bars := range d.contexts {
		env.markets = append(env.markets, agent.NewMarket(terms.Alone(series, lastClose), rules, bars))
	}
	return env, nil
}

// locate finds the market of a row of the dataset, and the row's place among that market's bars.
func (env *environment) locate(row int32) (*agent.Market, int) {
	series, at := env.data.locate(row)
	return env.markets[series], at
}

// episodeAt is the previous episode if that has come to a row and can go on. Otherwise it is a new, flat account there.
func (env *environment) episodeAt(row int32, previous *agent.Episode) *agent.Episode {
	m, at := env.locate(row)
	if !previous.CanTrade(m, at) {
		return m.Flat(at)
	}
	return previous
}

// criticTarget is the value that a critic should give to a reward. A loss counts more than a gain, and unit is the
// reward whose value is 1.
func (env *environment) criticTarget(reward, unit float64) float32 {
	const limit = 8 // A gap through a stop must not rule a step.
	weighted := min(reward, reward*env.settings.LossWeight)
	return float32(min(max(weighted/unit, -limit), limit))
}

// newActor compiles the actor for some accounts at a time, and gives it its weights.
func (env *environment) newActor(programs *programSet, accounts int, w weights) (*agent.Actor, error) {
	actor, err := agent.NewActor(programs, env.networks, accounts)
	if err != nil {
		return nil, err
	}
	return actor, backend.SetWeights(actor, w)
}

// latentOf finds one sample's latent among the outputs of an encoder's forward pass.
func latentOf(encoder backend.Program, outputs []float32, sample int) []float32 {
	layout := encoder.Plan().Outputs
	return layout.Slots[network.LatentOutput].Of(outputs[sample*layout.Size:])
}

// encodeSequence runs the encoder over some rows one after another, as the inferencer does. It shows visit each one's
// place among the rows, and its latent.
func (env *environment) encodeSequence(
	ctx context.Context, programs *programSet, w weights, rows []int32, visit func(i int, latent []float32) error,
) error {
	const chunkRows = 256
	spec := env.data.spec
	streams := chunkRows // With no memory, rows do not depend on each other and go side by side.
	if spec.Recurrent() {
		streams = 1
	}
	encoder, err := programs.Compile(spec.Inference(true), backend.Config{Batch: streams})
	if err != nil {
		return err
	}
	if err := backend.SetWeights(encoder, w); err != nil {
		return err
	}
	visited := 0
	for chunk := range slices.Chunk(rows, chunkRows) {
		data := spec.Excerpt(env.data.table, chunk)
		if err := encoder.Load(data); err != nil {
			return err
		}
		outputs, err := encoder.Run(0, len(chunk)/data.Active(streams))
		if err != nil {
			return err
		}
		for i := range chunk {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := visit(visited, latentOf(encoder, outputs, i)); err != nil {
				return err
			}
			visited++
		}
	}
	return nil
}
