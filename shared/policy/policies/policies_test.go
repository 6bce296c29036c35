package policies

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/barcast/barcast/examples/toypolicy"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/policy/actor"
	"github.com/barcast/barcast/shared/policy/positions"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// untrainedAgent stands in for a checkpoint. Its actor takes the latent for its action.
func untrainedAgent(_ context.Context, setup policy.Setup) (policy.Policy, error) {
	act := func(_ network.Account, latent []float32) (network.Action, error) { return network.Action(latent), nil }
	scale := agent.NewScale(setup.Run.Settings.Agent, setup.Run.Settings.Limits)
	return actor.New(setup.Run, func(string) (actor.Network, error) {
		return actor.Network{Act: act, Close: func() {}, Scale: scale, Reach: 2}, nil
	}), nil
}

// randomPositions stands in for a file or a plug-in.
func randomPositions(context.Context, policy.Setup) (policy.Policy, error) {
	var track external.Track
	random := rand.New(rand.NewPCG(3, 4))
	for _, bar := range (simulate.Market{Bars: 300, Seed: 1}).Generate() {
		share := float64(random.IntN(5) - 2)
		track.Add(bar.Time, share, bar.Close*(1-0.01*share), math.NaN())
	}
	return positions.New([]external.Track{track}, 0), nil
}

// TestPoliciesConform holds every policy in the table, and the manual's, to the contract of policy.Policy.
func TestPoliciesConform(t *testing.T) {
	Table["toy"] = toypolicy.Kind
	defer delete(Table, "toy")
	for name, kind := range Table {
		if kind.NeedsAgent {
			kind.New = untrainedAgent
		}
		if kind.OwnSignals {
			kind.New = randomPositions
		}
		if kind.New == nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			intents := trade(t, kind, "EURUSD")
			Equal(t, trade(t, kind, "GBPUSD"), intents)
		})
	}
	_, err := Find("gat")
	Fails(t, err, "must be one of agent, gate, none, plugin, positions, toy")
}

// trade acts on a policy's intents over some random forecasts, checks each, and lists them.
func trade(t *testing.T, kind policy.Kind, symbol string) (intents []policy.Intent) {
	run := bus.Run{Settings: settings.Defaults[settings.Spec](), Latent: len(network.Action{})}
	run.Settings.Horizons = []int{2}
	listing := market.Listing{Series: market.Series{Symbol: symbol, Timeframe: market.Hour}, Digits: 5}
	run.Series = []archive.History{{Listing: listing}}
	terms := Must(trading.NewTerms(run.Listings(), run.Settings.Account))(t)
	books := &trading.Broker{Terms: terms, Account: new(terms.Open())}
	newPolicy := func() policy.Policy {
		p := Must(kind.New(t.Context(), policy.Setup{Run: run}))(t)
		t.Cleanup(p.Close)
		return p
	}
	p := newPolicy()
	view := policy.NewView(books)
	random := rand.New(rand.NewPCG(1, 2))
	for _, bar := range (simulate.Market{Bars: 300, Seed: 1}).Generate() {
		books.Advance([]trading.Arrival{{Bar: bar}})
		view.Now = listing.Closes(bar.Time)
		view.Row = randomRow(bar, random)
		view.Equity = books.Equity()

		before := Must(store.Seal(books.Account))(t)
		intent := Must(p.Decide(view))(t)
		Equal(t, Must(store.Seal(books.Account))(t), before)
		// A policy that has just been started, as after a restart, decides the same.
		restarted := Must(newPolicy().Decide(view))(t)
		Equal(t, essentials(restarted), essentials(intent))
		intents = append(intents, essentials(intent))

		books.PlaceExit(0, intent.Exit)
		if intent.Open.Side != 0 && intent.Open.Lots > 0 {
			checkOrder(t, kind, intent, &books.Books[0])
			books.Place(0, intent.Open)
		}
	}
	AtLeast(t, "orders", books.Tickets, 20)
	return intents
}

// essentials drops the strength of an intent that has no order, and an agent's action. Either may be no number.
func essentials(intent policy.Intent) policy.Intent {
	intent.Action = nil
	if intent.Open.Side == 0 {
		intent.Strength = 0
	}
	return intent
}

func checkOrder(t *testing.T, kind policy.Kind, intent policy.Intent, book *trading.Book) {
	t.Helper()
	Equal(t, intent.Refusal, "")
	AtLeast(t, "the strength", intent.Strength, 0)
	AtMost(t, "the strength", intent.Strength, math.MaxFloat64)
	AtLeast(t, "the distance of the stop", intent.Open.Stop, 1)
	if !kind.Adds {
		Equal(t, book.Staying(), 0)
	}
	if book.Staying() > 0 {
		Equal(t, intent.Open.Side, book.Position.Side)
	}
}

// randomRow is a usable forecast. In one of ten, the numbers that a model makes are not numbers.
func randomRow(bar market.Bar, random *rand.Rand) market.Calibrated {
	flaw := 0.0
	if random.IntN(10) == 0 {
		flaw = math.NaN()
	}
	row := market.Calibrated{Forecast: market.Forecast{Context: market.Context{Bar: bar, ATR: 0.001}, Made: true}}
	row.Horizons = make([]market.Distribution, 1)
	row.Horizons[0].Moments = market.Moments{Mean: 0.0005*random.NormFloat64() + flaw, Variance: 1e-6}
	for range len(network.Action{}) {
		row.Latent = append(row.Latent, random.Float32()+float32(flaw))
	}
	return row
}
