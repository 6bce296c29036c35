package trainer

import (
	"context"
	"errors"
	"math"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// practice is the markets of a data set, on which an agent is trained and judged.
type practice struct {
	*dataset
	settings.Run
	networks network.Agent
	markets  []*agent.Market
}

func newPractice(d *dataset, s settings.Run, networks network.Agent) (*practice, error) {
	var listings []market.Listing
	for _, span := range d.spans {
		listings = append(listings, span.Listing)
	}
	terms, err := trading.NewTerms(listings, s.Account)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	lastClose := func(series int) float64 {
		if bars := d.contexts[series]; len(bars) > 0 {
			return bars[len(bars)-1].Close
		}
		return 1
	}
	p := &practice{dataset: d, Run: s, networks: networks}
	rules := agent.Rules{Scale: agent.NewScale(s.Agent, s.Limits), Limits: s.Limits, Reach: d.spec.Reach(), Discount: s.Discount}
	for series, bars := range d.contexts {
		p.markets = append(p.markets, agent.NewMarket(terms.Alone(series, lastClose), rules, bars))
	}
	return p, nil
}

func (p *practice) find(row int32) (*agent.Market, int) {
	series, at := p.locate(row)
	return p.markets[series], at
}

// follow is an episode at a row: the one given if it has come there and can go on, or else a new one.
func (p *practice) follow(e *agent.Episode, row int32) *agent.Episode {
	if m, at := p.find(row); e == nil || e.Market != m || e.At != at || e.Ruined() {
		return m.Flat(at)
	}
	return e
}

// value is what a critic should make of a reward.
func (p *practice) value(reward, unit float64) float32 {
	const limit = 8 // a gap through a stop must not rule a step
	return float32(min(max(min(reward, reward*p.LossWeight)/unit, -limit), limit))
}

func (p *practice) newActor(k *kit, batch int) *agent.Actor {
	return own(k, func() (*agent.Actor, error) { return agent.NewActor(k.device, p.networks, batch) })
}

// latent is the one of some sample among the outputs of an encoder's forward pass.
func latent(encoder backend.Program, outputs []float32, sample int) []float32 {
	layout := encoder.Plan().Outputs
	return layout.Slots[network.LatentOutput].Of(outputs[sample*layout.Size:])
}

// sharpe adds up the rewards of single bars.
type sharpe struct{ count, sum, squares float64 }

func (s *sharpe) add(reward float64) {
	s.count, s.sum, s.squares = s.count+1, s.sum+reward, s.squares+reward*reward
}

// loss is minus their mean over their root mean square, and 0 for an account that stayed flat.
func (s sharpe) loss() float64 {
	if s.squares == 0 {
		return 0
	}
	return -s.sum / math.Sqrt(s.squares*s.count)
}

// examiner lets an agent trade the validation span, with an account for each stretch of it.
type examiner struct {
	*practice
	encoder *validator
	actor   *agent.Actor
}

func (p *practice) newExaminer(k *kit) examiner {
	return examiner{p, newValidator(k, p.dataset, p.spec.Inference(true), false), p.newActor(k, validationStreams)}
}

func (x examiner) score(w weights) (float64, error) {
	v := x.encoder
	outputs, err := v.run(w)
	if err == nil {
		err = backend.SetWeights(x.actor, w)
	}
	var record sharpe
	episodes := make([]*agent.Episode, v.streams)
	for step := 0; step < v.steps && err == nil; step++ {
		for stream := range episodes {
			episodes[stream] = x.follow(episodes[stream], v.data.At(stream, v.runIn+step))
			x.actor.Ask(episodes[stream].Observe(), latent(v, outputs, step*v.streams+stream))
		}
		var actions []network.Action
		if actions, err = x.actor.Answer(); err == nil {
			for stream, action := range actions {
				record.add(episodes[stream].Step(action))
			}
		}
	}
	return record.loss(), err
}

// stroll runs an encoder over some rows one after another, as the inferencer does, and shows each one's latent.
func (p *practice) stroll(ctx context.Context, k *kit, w weights, rows []int32, visit func(i int, latent []float32) error) error {
	const chunk = 256
	streams := chunk
	if p.spec.Recurrent() {
		streams = 1
	}
	encoder := k.compile(p.spec.Inference(true), backend.Config{Batch: streams})
	if k.err != nil {
		return k.err
	}
	err := backend.SetWeights(encoder, w)
	for first := 0; first < len(rows) && err == nil; first += chunk {
		part := rows[first:min(first+chunk, len(rows))]
		data := p.spec.Excerpt(p.table, part)
		var outputs []float32
		if err = errors.Join(ctx.Err(), encoder.Load(data)); err == nil {
			outputs, err = encoder.Run(0, len(part)/data.Active(streams))
		}
		for i := 0; i < len(part) && err == nil; i++ {
			err = visit(first+i, latent(encoder, outputs, i))
		}
	}
	return err
}
