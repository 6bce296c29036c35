package agent

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
)

const tuesdayMorning, atr = 1704787200, 0.00125

func newMarket(t testing.TB, bars []market.Bar) *Market {
	s := settings.Defaults[settings.Run]()
	terms := Must(trading.NewTerms([]market.Listing{
		{Series: market.Series{Symbol: "EURUSD", Timeframe: market.Hour}},
	}, s.Account))(t)
	var contexts []market.Context
	for _, bar := range bars {
		contexts = append(contexts, market.Context{Bar: bar, ATR: atr})
	}
	return NewMarket(terms, Rules{
		Scale:    NewScale(s.Agent, s.Limits),
		Limits:   s.Limits,
		Reach:    3,
		Discount: 0.5,
	}, contexts)
}

// through is bars that go straight from each close to the next, given in points above 1.1.
func through(t *testing.T, closes ...float64) *Market {
	var bars []market.Bar
	for i, points := range closes {
		from := 1.1 + closes[max(i-1, 0)]/1e5
		to := 1.1 + points/1e5
		bars = append(bars, market.Bar{
			Time:  tuesdayMorning + 3600*int64(i),
			Open:  from,
			High:  max(from, to),
			Low:   min(from, to),
			Close: to,
		})
	}
	return newMarket(t, bars)
}

// These are a tenth of a lot, with 1,000 points to the stop and to the target. A point is then a thousandth of the
// budget.
var long, short = network.Action{1, 1, 1, 0, 0, 0}, network.Action{0, 0, 0, 1, 1, 1}

func TestTheRewardIsFromTheVeryNextBarToTheLongestHorizon(t *testing.T) {
	e := through(t, -500, 0, 100, 300, 700, 0).Flat(1)
	Near(t, "a long's reward", e.Reward(long), (100-10+200.0/2+400.0/4)/1000, 1e-9)
	Near(t, "a short's reward", e.Reward(short), (-100-10-200.0/2-400.0/4)/1000, 1e-9)
	Near(t, "half a long's reward", e.Reward(network.Action{0.75, 1, 1, 0.25, 0, 0}), e.Reward(long)/2, 1e-9)
	Equal(t, e.Reward(network.Action{0.5, 1, 1, 0.5, 1, 1}), 0)
	Near(t, "one bar's reward", e.Step(long), 0.09, 1e-9)
}

func TestBothSidesPayTheSpread(t *testing.T) {
	e := through(t, 0, 0, 0, 0, 0).Flat(0)
	Equal(t, []float64{e.Reward(long), e.Reward(short)}, []float64{-0.01, -0.01})
}

func TestTheOracleReadsTheFutureForwards(t *testing.T) {
	for name, c := range map[string]struct {
		closes    []float64
		buy, sell float32
	}{
		"up, then further down":   {[]float64{0, 0, 200, -100, -300}, 1, 0},
		"down, then further up":   {[]float64{0, 0, -200, 100, 300}, 0, 1},
		"only the past has moved": {[]float64{-900, 0, 0, 0, 0}, 0, 0},
		"less than the spread":    {[]float64{0, 0, 5, 8, 9}, 0, 0},
		"beyond the horizon":      {[]float64{0, 0, 0, 0, 0, 900}, 0, 0},
	} {
		if action := through(t, c.closes...).Oracle(1); action[size] != c.buy || action[sideValues+size] != c.sell {
			t.Errorf("%s: the oracle says %v", name, action)
		}
	}
}

func TestNoActionBeatsTheOracle(t *testing.T) {
	m := newMarket(t, simulate.Market{Bars: 500, Seed: 1}.Generate())
	Property(t, func(t *rapid.T) {
		at := rapid.IntRange(0, 490).Draw(t, "bar")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		e := m.Flat(at)
		best := e.Reward(m.Oracle(at))
		for range 200 {
			action := network.Action{
				0, random.Float32() / 3, random.Float32() / 3, 0, random.Float32() / 3, random.Float32() / 3,
			}
			action[sideValues*random.IntN(2)] = min(2*random.Float32(), 1)
			// Spreads change within a trade and lots come in steps, which the oracle does not exploit.
			if reward := e.Reward(action); reward > 1.03*best+0.005 {
				t.Fatalf("%v earns %g, and the oracle's %v earns %g", action, reward, m.Oracle(at), best)
			}
		}
	})
}

func TestSampledAccountsAreOfOrderOne(t *testing.T) {
	m := newMarket(t, simulate.Market{Bars: 9000, Seed: 1}.Generate())
	random := rand.New(rand.NewPCG(1, 1))
	var squares [network.AccountValues]float64
	for at := range m.Bars {
		for i, value := range m.Sampled(at, random).Observe() {
			squares[i] += float64(value*value) / float64(len(m.Bars))
		}
	}
	for i, square := range squares {
		if spread := math.Sqrt(square); !(spread > 0.01 && spread < 1.5) {
			t.Errorf("value %d has a root mean square of %g", i, spread)
		}
	}
}

func TestATradersDealsCountFromTheNextOpen(t *testing.T) {
	at := func(hours float64) int64 { return tuesdayMorning + int64(3600*hours) }
	steps := through(t, 0, 0, 0, 0, 0, 0, 0, 0, 0).Follow([]Trade{
		{Symbol: "EURUSD.m", Side: trading.Buy, Lots: 2, Open: at(1.5), Close: at(4), Stop: 1.095},
		{Symbol: "EURUSD", Side: trading.Sell, Lots: 1, Open: at(5), Close: at(5)},
		{Symbol: "GBPUSD", Side: trading.Sell, Lots: 9, Open: at(1), Close: at(7)},
	})
	var got []float32
	for _, step := range steps {
		got = append(got, step.Action[size]-step.Action[sideValues+size])
	}
	Equal(t, got, []float32{1, 1, 0, -0.5, 0})
	Equal(t, steps[0].Time, at(1))
	Equal(t, steps[0].Action, network.Action{1, 0.25, 0.5, 0, 0.25, 0.5})
	AtLeast(t, "the long size that the second step sees", steps[1].Account[longSize], 0.01)
}

func BenchmarkOracle(b *testing.B) {
	m := newMarket(b, simulate.Market{Bars: 5000, Seed: 1}.Generate())
	for b.Loop() {
		for at := range m.Bars {
			m.Oracle(at)
		}
	}
}
