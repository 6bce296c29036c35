package trading

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/simulate"
)

// walk makes hourly bars of trades on a grid. The true price moves by some ticks in a bar, and each trade is at the
// tick below it or the one above.
func walk(random *rand.Rand, count int, start, tick, ticksInBar float64) []market.Bar {
	const tradesInBar = 8
	bars := make([]market.Bar, count)
	ticks := start / tick
	last := math.Round(ticks) * tick
	for i := range bars {
		b := flat(last).at(tuesdayMorning + int64(i)*hour)
		for range tradesInBar {
			ticks += ticksInBar * random.NormFloat64() / math.Sqrt(tradesInBar)
			last = (math.Floor(ticks) + float64(random.IntN(2))) * tick
			b.High = max(b.High, last)
			b.Low = min(b.Low, last)
		}
		b.Close = last
		bars[i] = b
	}
	return bars
}

// listingOf is what a reader makes of some bars.
func listingOf(symbol string, bars []market.Bar) market.Listing {
	listing := hourly(symbol)[0]
	listing.Digits, listing.Tick = market.Precision(bars)
	listing.FirstPrice = bars[0].Close
	listing.Provisional = len(bars) < market.WarmUp
	return listing
}

// fade bets 5,000 against each move after the warm-up, for one bar. It returns the trades.
func fade(b *Broker, bars []market.Bar, distance float64) []Entry {
	in := &b.Instruments[0]
	for i, bar := range bars {
		b.Advance([]Arrival{{Bar: bar}})
		if p := b.Books[0].Position; p != nil {
			b.PlaceClose(0, p.Lots, ByHorizon)
		}
		if i >= market.WarmUp && bar.Close != bar.Open {
			side := Side(math.Copysign(1, bar.Open-bar.Close))
			lots := in.Size(5000 / b.PerLot(0, b.Books[0].Bid))
			b.Place(0, Order{Side: side, Lots: lots, Stop: b.Distance(0, distance), Target: b.Distance(0, distance)})
		}
	}
	var trades []Entry
	for _, e := range b.Ledger {
		if e.Kind == Closed {
			trades = append(trades, e)
		}
	}
	return trades
}

func totalProfit(trades []Entry) Money {
	var total Money
	for _, trade := range trades {
		total += trade.Profit
	}
	return total
}

func eachPrice(bars []market.Bar, change func(price float64) float64) {
	for i := range bars {
		b := &bars[i]
		for _, price := range []*float64{&b.Open, &b.High, &b.Low, &b.Close} {
			*price = change(*price)
		}
	}
}

func TestBidAskBounceDoesNotPay(t *testing.T) {
	for name, disguise := range map[string]func(bars []market.Bar){
		"as it is": func([]market.Bar) {},
		"in single precision": func(bars []market.Bar) {
			eachPrice(bars, func(price float64) float64 { return float64(float32(price)) })
		},
		"with a stray print": func(bars []market.Bar) { bars[10].High += 0.0001 },
		"adjusted for dividends": func(bars []market.Bar) {
			for end := 63; end < len(bars); end += 63 {
				eachPrice(bars[:end], func(price float64) float64 { return price * 0.9999 })
			}
		},
		"after a finer tick": func(bars []market.Bar) {
			copy(bars, walk(rand.New(rand.NewPCG(2, 2)), 30, 8, 0.0001, 10))
		},
	} {
		t.Run(name, func(t *testing.T) {
			bars := walk(rand.New(rand.NewPCG(1, 1)), 2000, 8, 0.01, 0.3)
			disguise(bars)
			profit := func(instruments string) Money {
				account := accountWith(t, instruments)
				account.Deposit = 1e6
				return totalProfit(fade(newBroker(t, account, listingOf("F", bars)), bars, 1))
			}
			AtLeast(t, "the profit with no spread", profit("{F: {spread_floor: 0}}"), MoneyOf(1000))
			AtMost(t, "the profit", profit(""), MoneyOf(-1000))
		})
	}
}

func TestPricesThatMoveFreelyShowNoStep(t *testing.T) {
	bars := simulate.Market{Bars: 50000, Seed: 1}.Generate()
	b := newBroker(t, accountWith(t, ""), listingOf("X", bars))
	for i, bar := range bars {
		b.Advance([]Arrival{{Bar: bar}})
		if least := b.Books[0].Grid.leastSpread(); i >= 10 && least != PriceOf(1e-5) {
			t.Fatalf("at bar %d the least spread is %d", i, least)
		}
	}
}

func exact(t *rapid.T, text string) *big.Rat {
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		t.Fatalf("%q is not a number", text)
	}
	return value
}

func TestFillsLieOnTicksAndMoneyIsExactAtAnyPrice(t *testing.T) {
	type grid struct{ start, tick string }
	grids := []grid{
		{"2e-9", "1e-13"}, {"9e-6", "1e-9"}, {"3e-5", "5e-11"}, {"0.05", "1e-6"}, {"8", "0.01"}, {"5000", "0.25"},
		{"38000", "5"}, {"2.5e7", "0.01"}, {"1.6e9", "1000"}, {"1.6e9", "0.01"},
	}
	Property(t, func(r *rapid.T) {
		g := rapid.SampledFrom(grids).Draw(r, "grid")
		start, _ := exact(r, g.start).Float64()
		tick, _ := exact(r, g.tick).Float64()
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
		bars := walk(random, 160, start, tick, 0.003*start/tick)
		b := newBroker(t, accountWith(t, "{coin: {slippage: 1}}"), listingOf("COINUSDT", bars))

		trades := fade(b, bars, 0.01*start)
		AtLeast(t, "the count of trades", len(trades), 20)
		Equal(t, b.Balance, MoneyOf(10000)+totalProfit(trades))
		for _, e := range trades {
			price := func(p Price) *big.Rat { return exact(r, e.Scale.PriceText(p)) }
			for _, p := range []Price{e.OpenPrice, e.Price, e.StopLoss, e.TakeProfit} {
				if ticks := new(big.Rat).Quo(price(p), exact(r, g.tick)); !ticks.IsInt() {
					r.Fatalf("%s is not on a tick of %s", e.Scale.PriceText(p), g.tick)
				}
			}
			move := price(Price(e.Side) * (e.Price - e.OpenPrice))
			gross := move.Mul(move, exact(r, e.Scale.LotsText(e.Lots)))
			Equal(t, exact(r, (e.Profit-e.Commission).String()).String(), exact(r, gross.FloatString(2)).String())
			Near(t, "a trade's value", e.Value.Float(), 5000, 25)
			Near(t, "its fee", e.Commission.Float(), -10, 0.2)
		}
	})
}

func TestTradesDoNotDependOnHowManyBarsARunBeganWith(t *testing.T) {
	bars := walk(rand.New(rand.NewPCG(1, 1)), 300, 120, 0.05, 10)
	bars[0] = flat(120).at(bars[0].Time)
	for i := range bars {
		bars[i].Spread = 15
	}
	tradesFrom := func(first []market.Bar) []Entry {
		return fade(newBroker(t, accountWith(t, "{X: {slippage: 5}}"), listingOf("X", first)), bars, 1)
	}
	want := tradesFrom(bars)
	AtLeast(t, "the count of trades", len(want), 100)
	Equal(t, tradesFrom(bars[:1]), want)
}

func TestTheTickOwesNothingToLaterBars(t *testing.T) {
	const cut = 70
	coarse := walk(rand.New(rand.NewPCG(1, 1)), 100, 8, 0.05, 1)
	finer := slices.Concat(coarse[:cut], walk(rand.New(rand.NewPCG(2, 2)), 100, 8, 0.001, 50)[cut:])
	ticksAt := func(bars []market.Bar, count int) Price {
		b := newBroker(t, accountWith(t, ""), listingOf("X", bars))
		for _, bar := range bars[:count] {
			b.Advance([]Arrival{{Bar: bar}})
		}
		return b.Tick(0)
	}
	Equal(t, []Price{ticksAt(coarse, cut), ticksAt(finer, cut)}, []Price{PriceOf(0.05), PriceOf(0.05)})
	Equal(t, ticksAt(finer, 100), PriceOf(0.001))
}

func TestAPriceBeyondItsScaleIsNotTraded(t *testing.T) {
	b := newBroker(t, accountWith(t, ""), hourly("X")...)
	Equal(t, outcome(play(b, 1e10, buyWithin(1e-6, 1e9), flat(1e10))), "0 0 price_range 0.00")
}
