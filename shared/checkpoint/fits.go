package checkpoint

import (
	"fmt"
	"slices"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// Fits refuses a checkpoint that cannot stand in for a run's model.
func (m Manifest) Fits(model market.Model) error {
	if m.Model != model.Name || !slices.Equal(m.Network.Horizons, model.Horizons) {
		return refuse("%s is %s with horizons %v, and the run has %s with %v",
			m.ID, m.Model, m.Network.Horizons, model.Name, model.Horizons)
	}
	if model.Latent > 0 && (m.Agent == nil || graph.Count(m.Network.Latent()) != model.Latent) {
		return refuse("the run trades by an agent over %d latent values, and %s has no such agent", model.Latent, m.ID)
	}
	return nil
}

// Serves is Fits for a run's resolved settings. It also refuses a checkpoint that reads other inputs than the run has.
func (m Manifest) Serves(s settings.Run, latent int) error {
	if err := m.Fits(market.Model{Name: s.Name, Horizons: s.Horizons, Latent: latent}); err != nil {
		return err
	}
	switch {
	case m.Network.Published() && s.Recipe == network.Quantiles:
		return refuse("%s has the published recipe, and the run has --recipe %s", m.ID, s.Recipe)
	case !m.Network.Published() && s.Recipe != network.Quantiles:
		return refuse("the run has the published recipe, and %s was trained without --recipe published", m.ID)
	case m.Network.Joint() && !s.Joint:
		return refuse("%s is a joint network, and the run takes each series alone", m.ID)
	case !m.Network.Joint() && s.Joint:
		return refuse("%s was trained without --joint", m.ID)
	case !slices.Equal(m.Network.Extra, s.Channels()):
		return refuse("%s needs the outside inputs %q, and the run has %q", m.ID, m.Network.Extra, s.Channels())
	default:
		return nil
	}
}

func refuse(format string, args ...any) error {
	return fault.Permanent(fmt.Errorf("checkpoint refused: "+format, args...))
}

// Reads refuses a series that a joint network does not know.
//
// It also refuses bars on another clock than the one that the network learned the time of day from. Bars that
// are merely labelled UTC pass for a network whose clock is unknown, since brokers' bars often carry that label.
func (m Manifest) Reads(listing market.Listing) error {
	known := slices.ContainsFunc(m.Series, func(s Span) bool { return s.Zone != "" })
	unknown := slices.ContainsFunc(m.Series, func(s Span) bool { return s.Zone == "" })
	switch {
	case m.Network.Joint() && !slices.Contains(m.Network.Nodes, listing.Series):
		return refuse("%s is a joint network of %d series, and %s is not among them: leave it out, or train again",
			m.ID, len(m.Network.Nodes), listing.Series)
	case listing.Zone == "" && known && !unknown:
		return refuse("%s learned from times in UTC, and %s states no time zone: set --timezone", m.ID, listing.Series)
	case listing.Zone != "" && listing.Zone != market.Labelled && unknown:
		return refuse("%s learned from bars with no time zone, and %s has one: train it with --timezone",
			m.ID, listing.Series)
	default:
		return nil
	}
}
