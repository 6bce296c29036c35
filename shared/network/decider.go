package network

import (
	"fmt"

	"github.com/barcast/barcast/kernels/graph"
)

// Decider is the shape of an agent's networks. Each reads a short vector against the market's latent.
type Decider struct {
	Width  int `json:"width"`
	Layers int `json:"layers"`
	Hidden int `json:"hidden"`
	// PositionOnly hides the first wholeAccountValues of an Account. Other series move those too, and
	// training has one series to an account.
	PositionOnly bool `json:"position_only,omitempty"`
}

// wholeAccountValues is how many values of an Account are about all its series.
const wholeAccountValues = 4

// visible is the part of an account that the networks read.
func (d Decider) visible(account tensor) tensor {
	if !d.PositionOnly {
		return account
	}
	return account.Slice(1, wholeAccountValues, AccountValues-wholeAccountValues)
}

const deciderHeads = 4

// NewDecider is the published shape, with any of its sizes replaced.
func NewDecider(sizes Sizes) (Decider, error) {
	d := Decider{Width: 32, Layers: 3, Hidden: 256}
	fields := map[string]*int{"width": &d.Width, "layers": &d.Layers, "hidden": &d.Hidden}
	for name, size := range sizes {
		if fields[name] == nil {
			return d, fmt.Errorf("an agent has no size %q: it has width, layers and hidden", name)
		}
		*fields[name] = size
	}
	return d, d.Validate()
}

// Validate refuses a shape that cannot be built.
func (d Decider) Validate() error {
	const maxWidth, maxLayers = 256, 16
	within := func(size, limit int) bool { return size >= 1 && size <= limit }
	fits := within(d.Width, maxWidth) && within(d.Layers, maxLayers) && within(d.Hidden, maxSize)
	if !fits || d.Width%deciderHeads != 0 {
		return fmt.Errorf("an agent needs a width that is a multiple of %d up to %d, 1 to %d layers "+
			"and 1 to %d hidden units, not %+v", deciderHeads, maxWidth, maxLayers, maxSize, d)
	}
	return nil
}

// A view is what a Decider sees of the market.
type view struct {
	latent tensor
	// outlook, if set, is the forecast from that latent: each horizon's mean over its spread, and the log spread.
	outlook tensor
}

// withOutlook adds the outlook to a latent. Attention pools the latent's rows without telling them apart, and
// takes far longer than the return head to find a faint signal in them.
func (spec Spec) withOutlook(latent tensor) view {
	const strong = 0.2 // A mean of this many sigmas counts as 1.
	mean, logStd := spec.forecastFrom(latent.Detach())
	sigmas := mean.Mul(logStd.Scale(-1).Exp())
	return view{latent, graph.Join(1, sigmas.Scale(1/strong), logStd)}
}

func (d Decider) decide(s scope, vector tensor, market view, outputs int) tensor {
	x := linear(s.in("embed"), vector, d.Width)
	if market.outlook != nil {
		x = x.Add(market.outlook.TimesT(s.in("outlook").matrix(market.outlook.Dim(1), d.Width)))
	}
	for i := range d.Layers {
		x = crossLayer(s.in("layers").at(i), x, market.latent, deciderHeads, d.Width)
	}
	s = s.in("decide")
	return linear(s.at(4), perceptron(s, x, d.Hidden, d.Hidden, tensor.Tanh).Softplus(), outputs)
}

// act is the actor: an account to an action.
func (d Decider) act(s scope, account tensor, market view) tensor {
	return d.decide(s, d.visible(account), market, ActionValues).Sigmoid()
}

// evaluate is a critic or the director: an account and an action to a reward or to a logit.
func (d Decider) evaluate(s scope, account, action tensor, market view) tensor {
	return d.decide(s, graph.Join(1, d.visible(account), action), market, 1)
}
