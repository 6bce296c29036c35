package network

import (
	"errors"
	"fmt"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// The values of --recipe. In a Spec, and in the settings of a run of format 1, the published one is empty.
const (
	Quantiles = "quantiles"
	Published = "published"
)

// maxMembers bounds an ensemble, as its setting does.
const maxMembers = 32

// Configure gives the network that some resolved settings describe. A joint one has no Nodes until Over gives it some.
func Configure(s settings.Model, extra []string) (Spec, error) {
	recipe := s.Recipe
	if recipe == Published {
		recipe = ""
	}
	spec, err := namedUnder(recipe, s.Name, s.Size, s.Horizons)
	if err != nil {
		return Spec{}, err
	}
	spec.Extra = extra
	if s.Ensemble > 1 {
		spec.Members = s.Ensemble
	}
	if s.Joint {
		if err := spec.checkJoint(); err != nil {
			return Spec{}, err
		}
	}
	return spec, spec.Validate()
}

// Over makes a network joint, with some series as its nodes.
func (s Spec) Over(series []market.Series) (Spec, error) {
	s.Nodes = series
	return s, s.Validate()
}

func (s Spec) checkRecipe() error {
	switch {
	case s.Recipe != "" && s.Recipe != Quantiles:
		return fmt.Errorf("unknown recipe %q: use %s or %s", s.Recipe, Quantiles, Published)
	case s.Published() && !s.hasEncoder():
		return fmt.Errorf("%s has no published recipe: add --recipe %s", s.Encoder, Quantiles)
	case s.Published() && (len(s.Extra) > 0 || s.Members > 0):
		return fmt.Errorf("the published recipe takes no outside inputs and no --ensemble: add --recipe %s", Quantiles)
	case s.Members < 0 || s.Members > maxMembers:
		return fmt.Errorf("an ensemble has 1 to %d members, not %d", maxMembers, s.Members)
	case !s.Joint():
		return nil
	case len(s.Nodes) < 2 || len(s.Nodes) > maxSize:
		return fmt.Errorf("--joint needs 2 to %d series, and there are %d", maxSize, len(s.Nodes))
	default:
		return s.checkJoint()
	}
}

func (s Spec) checkJoint() error {
	if s.Published() {
		return errors.New("the published recipe takes each series alone: for --joint, add --recipe " + Quantiles)
	}
	if s.hasEncoder() && encoders[s.Encoder].buildJoint == nil {
		return fmt.Errorf("%s takes each series alone: for --joint, use linear, ginar or timefound", s.Encoder)
	}
	return nil
}

// Published reports whether the network has the published inputs, heads and loss.
func (s Spec) Published() bool { return s.Recipe == "" }

// Joint reports whether it sees several series together.
func (s Spec) Joint() bool { return len(s.Nodes) > 0 }

// NodeCount is how many series it sees at once.
func (s Spec) NodeCount() int { return max(len(s.Nodes), 1) }

// MemberCount is how many networks are averaged.
func (s Spec) MemberCount() int { return max(s.Members, 1) }

// ReadsLike reports whether two networks read the same rows, so that one can take over from the other.
func (s Spec) ReadsLike(other Spec) bool {
	return s.Recipe == other.Recipe && slices.Equal(s.Horizons, other.Horizons) &&
		slices.Equal(s.Extra, other.Extra) && slices.Equal(s.Nodes, other.Nodes)
}

func (s Spec) hasEncoder() bool { return encoders[s.Encoder].build != nil }
