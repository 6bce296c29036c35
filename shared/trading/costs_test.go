package trading

import (
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

func TestEachClassPaysItsOwnCosts(t *testing.T) {
	for name, c := range map[string]struct {
		symbol, instruments string
		price, lots         float64
		want                string
	}{
		"a coin pays 10 bp a side":        {"SOLUSDT", "", 100, 10, "100.01 100 end -2.10"},
		"a share pays at least a tick":    {"F", "", 8, 100, "8.01 8 end -1.00"},
		"or else a basis point":           {"MSFT", "", 400, 10, "400.04 400 end -0.40"},
		"a share needs half its value":    {"MSFT", "", 400, 51, "0 0 margin 0.00"},
		"an index needs a twentieth":      {"US500", "", 5000, 39, "5000.5 5000 end -19.50"},
		"a user may go under a tick":      {"F", "{F: {spread_floor: 0}}", 8, 100, "8 8 end 0.00"},
		"but not by basis points":         {"F", "{share: {spread_bps: 2}}", 8, 100, "8.01 8 end -1.00"},
		"slippage is rounded up to ticks": {"X", "{X: {tick: 0.25, slippage: 1}}", 100, 1, "100.5 99.75 end -0.75"},
		"commission and slippage count on both sides": {
			"EURUSD", "{currency: {commission: 3.5, slippage: 2}}", 1.1, 2, "1.10012 1.09998 end -42.00",
		},
		"a symbol's terms beat its class's": {
			"SOLUSDT", "{coin: {fee_bps: 50, commission: 1}, SOLUSDT: {fee_bps: 0}}", 100, 10, "100.01 100 end -20.10",
		},
		"no position opens outside the given sessions": {
			"F", "{F: {sessions: Mon-Fri 09:30-16:00 UTC}}", 8, 100, "0 0 market_closed 0.00",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, accountWith(t, c.instruments), hourly(c.symbol)...)
			Equal(t, outcome(play(b, c.price, buyWithin(c.lots, c.price/2), flat(c.price))), c.want)
		})
	}
}

func TestTheCostOfARoundTripIsWhatItBooks(t *testing.T) {
	b := newBroker(t, accountWith(t, "{coin: {commission: 0.5, slippage: 3}}"), hourly("SOLUSDT")...)
	e := play(b, 100, buyWithin(10, 50), flat(100))
	Near(t, "the cost of ten lots", 10*b.RoundTripCost(0, tuesdayMorning), -e.Profit.Float(), 0.01)
}

func TestRollover(t *testing.T) {
	zoned := Clock{Zoned: true}
	for when, wide := range map[string]bool{
		"2024-01-09 21:44": false, "2024-01-09 21:45": true, "2024-01-09 23:14": true, "2024-01-09 23:15": false,
		"2024-07-09 20:45": true, "2024-07-09 22:15": false,
	} {
		if zoned.Wide(at(when)) != wide {
			t.Errorf("at %s wide should be %v", when, wide)
		}
	}
	Equal(t, zoned.Nights(at("2024-01-10 12:00"), at("2024-01-11 12:00"), "Wednesday"), 3)
	Equal(t, zoned.Nights(at("2024-01-12 12:00"), at("2024-01-15 12:00"), "Wednesday"), 1)

	// With no zone, weeks that begin at 22:00 show the rollover, and one late start does not move it.
	var unknown Clock
	in := &Instrument{Listing: hourly("EURUSD")[0]}
	unknown.See(in, at("2023-12-15 21:00"), at("2023-12-17 22:05"))
	unknown.See(in, at("2023-12-22 21:00"), at("2023-12-26 07:00"))
	Equal(t, unknown.Offset, 22*hour)
}

func TestOnlyIntradayCurrenciesAndMetalsPayForRollover(t *testing.T) {
	for series, want := range map[string]Price{
		"EURUSD:H1": 5, "XAUUSD:M5": 5, "EURUSD:D1": 1, "XAUUSD:W1": 1,
		"BTCUSDT:H1": 1, "AAPL:H1": 1, "US500:H1": 1, "ES1!:H1": 1,
	} {
		b := newBroker(t, accountWith(t, ""), market.Listing{Series: Must(market.ParseSeries(series))(t), Digits: 2})
		b.Advance([]Arrival{{Bar: flat(1000).at(tuesdayMorning)}})
		got := b.NextSpread(0, at("2024-01-10 00:00")) / b.NextSpread(0, at("2024-01-10 12:00"))
		if got != want {
			t.Errorf("%s pays %d times its spread at midnight, want %d", series, got, want)
		}
	}
}

func TestSwapIsChargedForEachNight(t *testing.T) {
	account := accountWith(t, "{coin: {swap_long: -1}}")
	account.SwapLong = -7
	hold := func(symbol string, price float64, days int) Entry {
		bars := make([]bar, 24*days)
		for i := range bars {
			bars[i] = flat(price)
		}
		return play(newBroker(t, account, hourly(symbol)...), price, buyWithin(1, 1), bars...)
	}
	e := hold("EURUSD", 1.1, 2) // Wednesday night counts three times.
	Equal(t, []Money{e.Swap, e.Spread, e.Profit}, []Money{-2800, -1000, -3800})
	Equal(t, hold("SOLUSDT", 100, 5).Swap, -5) // A coin pays for Saturday, and once for Wednesday.
}

func profitFactor(profits []float64) float64 {
	var won, lost float64
	for _, profit := range profits {
		won += max(profit, 0)
		lost -= min(profit, 0)
	}
	return won / lost
}

// The bid sags at rollover and recovers after it. With recorded spreads alone that looks like an edge.
func TestBuyingAfterRolloverEarnsNothing(t *testing.T) {
	listing := market.Listing{Series: market.Series{Symbol: "GBPUSD", Timeframe: 5 * market.Minute}}
	bars := reference.Bars(t, "GBPUSD_M5_2023_2024.csv.gz")
	var apparent, booked []float64
	b := newBroker(t, accountWith(t, ""), listing)
	for i, bar := range bars[:len(bars)-1] {
		if bar.Time%day == hour {
			apparent = append(apparent, bars[i+1].Open-bar.Open-max(bar.Spread, 5)*1e-5)
		}
		bar.Spread = 0 // The floor alone must do it, since many files record no spread.
		b.Advance([]Arrival{{Bar: bar}})
		if p := b.Books[0].Position; p != nil {
			b.PlaceClose(0, p.Lots, ByHorizon)
		} else if listing.Closes(bar.Time)%day == hour {
			b.Place(0, buyWithin(0.1, 1))
		}
	}
	for _, e := range b.Ledger {
		booked = append(booked, e.Profit.Float())
	}
	AtLeast(t, "the profit factor with a flat floor of 5 points", profitFactor(apparent), 2)
	AtMost(t, "the profit factor at the broker", profitFactor(booked), 0.999)
}
