// Package network defines the forecasting networks as graphs for the tensor engine.
//
// An encoder (ginar.go, timefound.go, raft.go) maps a window of bars to a latent matrix. A recipe gives it inputs,
// heads and a loss. The published one (published.go) is that of the encoders' own designs. In the default one
// (quantiles.go) a direct path (direct.go) corrects a baseline's quantiles, and the encoder corrects what that leaves.
package network

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/shared/market"
)

// Sizes are an encoder's dimensions by name. Every encoder has a "history": the bars it reads at once.
type Sizes map[string]int

// An encoder maps a window of bars to a latent matrix.
type encoder struct {
	// named holds its published size under its own name, and any others. Tiny ones are for exact comparison.
	named map[string]Spec
	// build is nil for a network that has only its direct path.
	build func(s scope, batch Batch, size Sizes) tensor
	// buildJoint, if set, maps bars of [history, series, channels] to a latent with a row for each series.
	buildJoint func(s scope, bars tensor, size Sizes) tensor
	// check, if set, refuses sizes that do not fit together.
	check func(size Sizes) error
	// headPerHorizon gives it a head for the coming bars at each horizon, not only the longest.
	headPerHorizon bool
	// masked adds feature selection (STFS): four more heads, in training only, that see the latent
	// through a random mask of units, one of channels, and the two complements.
	masked bool
	// coupling is what trains it while an agent learns.
	coupling  Coupling
	published PublishedAgent
}

// PublishedAgent is what differs among the published agents of the encoders.
type PublishedAgent struct {
	Director bool
	Discount float64
}

// Coupling is what trains an encoder in an agent's offline stage.
type Coupling int

// The couplings.
const (
	// Frozen is an encoder that stays as it is.
	Frozen Coupling = iota
	// HeadsOnly is one that goes on learning from its forecast heads.
	HeadsOnly
	// Joint is one that learns from its heads, the actor and the critics.
	Joint
)

// encoders is where a new one is registered.
var encoders = map[string]encoder{"linear": linearModel, "ginar": ginar, "timefound": timefound, "raft": raft}

// Spec is all that decides a network's shape.
type Spec struct {
	Encoder string `json:"encoder"`
	Sizes   Sizes  `json:"sizes"`
	// Horizons are the bars ahead of the return forecasts, ascending.
	Horizons []int `json:"horizons"`
	// Recipe is Quantiles, or empty for the published one. The rest are only for Quantiles.
	Recipe string `json:"recipe,omitempty"`
	// Extra names the outside inputs.
	Extra []string `json:"extra,omitempty"`
	// Nodes are the series that a joint network sees together.
	Nodes []market.Series `json:"nodes,omitempty"`
	// Members counts the networks of an ensemble. Zero stands for one.
	Members int `json:"members,omitempty"`

	// pruned is set where the encoder need not run, since it changes no forecast.
	pruned bool
}

// named is every encoder's named networks.
var named = func() map[string]Spec {
	all := map[string]Spec{}
	for key, e := range encoders {
		for name, spec := range e.named {
			spec.Encoder = key
			all[name] = spec
		}
	}
	return all
}()

// Names lists the named networks.
func Names() []string { return slices.Sorted(maps.Keys(named)) }

// These bounds lie far above any useful network. They keep a graph small enough to be built and planned in seconds.
// Whether its values fit in memory is for the device to say, from that plan.
const (
	maxSize    = 4096
	maxRepeats = 256
)

// repeatSizes are those that repeat a part of the graph.
var repeatSizes = []string{"cells", "layers", "blocks", "iterations", directLayers}

// Named gives a named network under the published recipe, with any sizes and horizons replaced.
func Named(name string, sizes Sizes, horizons []int) (Spec, error) {
	return namedUnder("", name, sizes, horizons)
}

func namedUnder(recipe, name string, sizes Sizes, horizons []int) (Spec, error) {
	spec, ok := named[name]
	if !ok {
		return Spec{}, fmt.Errorf("unknown network %q: use one of %s", name, strings.Join(Names(), ", "))
	}
	spec.Recipe = recipe
	spec.Sizes = maps.Clone(spec.Sizes)
	if spec.hasHiddenLayers() {
		maps.Copy(spec.Sizes, directSizes(name))
	}
	known := slices.Sorted(maps.Keys(spec.Sizes))
	for i := range min(sizes["blocks"], maxRepeats) {
		known = append(known, fmt.Sprint("units", i+1), fmt.Sprint("channels", i+1))
	}
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		if !slices.Contains(known, key) {
			return Spec{}, fmt.Errorf("%s has no size %q: it has %s", name, key, strings.Join(known, ", "))
		}
		spec.Sizes[key] = sizes[key]
	}
	if len(horizons) > 0 {
		spec.Horizons = horizons
	}
	return spec, spec.Validate()
}

// Validate refuses a spec that cannot be built.
func (s Spec) Validate() error {
	e, ok := encoders[s.Encoder]
	if !ok {
		return fmt.Errorf("unknown encoder %q", s.Encoder)
	}
	if err := s.checkSizes(); err != nil {
		return fmt.Errorf("%s: %w", s.Encoder, err)
	}
	if !s.hasValidHorizons() {
		return fmt.Errorf("%s needs ascending horizons from 1 to %d, not %v", s.Encoder, maxSize, s.Horizons)
	}
	if err := s.checkRecipe(); err != nil {
		return err
	}
	if e.check != nil {
		if err := e.check(s.Sizes); err != nil {
			return fmt.Errorf("%s: %w", s.Encoder, err)
		}
	}
	return nil
}

// checkSizes holds to its bounds each size that is given, and each that every such network needs. Only the numbered
// sizes of blocks may be missing.
func (s Spec) checkSizes() error {
	keys := slices.Sorted(maps.Keys(s.Sizes))
	for key := range named[s.Encoder].Sizes {
		if !strings.ContainsAny(key, "0123456789") {
			keys = append(keys, key)
		}
	}
	if s.hasHiddenLayers() {
		keys = append(keys, directWidth, directLayers)
	}
	for _, key := range keys {
		limit := maxSize
		if slices.Contains(repeatSizes, key) {
			limit = maxRepeats
		}
		if n := s.Sizes[key]; n < 1 || n > limit {
			return fmt.Errorf("size %s is %d, outside 1 to %d", key, n, limit)
		}
	}
	return nil
}

func (s Spec) hasValidHorizons() bool {
	previous := 0
	for _, horizon := range s.Horizons {
		if horizon <= previous || horizon > maxSize {
			return false
		}
		previous = horizon
	}
	return len(s.Horizons) > 0
}

// Parameters lists the weights that a forecast needs.
func (s Spec) Parameters() []*graph.Tensor {
	g := s.Inference(false).Graph
	if !s.Published() {
		g.Parameter(comingWeights, graph.Init{}, s.comingShape()...)
	}
	return g.Leaves(graph.Parameter)
}

// Recurrent reports whether a forecast depends on the stream's memory.
func (s Spec) Recurrent() bool { return len(s.Inference(false).Graph.Leaves(graph.Memory)) > 0 }

// Coupling says what trains this encoder while an agent learns.
func (s Spec) Coupling() Coupling {
	if s.Published() {
		return encoders[s.Encoder].coupling
	}
	return Frozen
}

// PublishedAgent describes the agent that was published with this encoder.
func (s Spec) PublishedAgent() PublishedAgent { return encoders[s.Encoder].published }

// Latent is the shape of the encoder's result.
func (s Spec) Latent() []int { return s.Inference(true).Outputs[LatentOutput].Value.Shape }

// History is the number of bars that the network reads at once.
func (s Spec) History() int {
	if s.Published() {
		return s.Sizes["history"]
	}
	return max(s.Sizes["history"], directBars)
}

// Reach is the longest horizon.
func (s Spec) Reach() int { return s.Horizons[len(s.Horizons)-1] }
