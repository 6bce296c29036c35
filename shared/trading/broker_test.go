package trading

import (
	"fmt"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func hourly(symbols ...string) []market.Listing {
	var listings []market.Listing
	for _, symbol := range symbols {
		series := market.Series{Symbol: symbol, Timeframe: market.Hour}
		listings = append(listings, market.Listing{Series: series, Digits: 2})
	}
	return listings
}

// accountWith is the default account, with the instruments setting as its flag takes it.
func accountWith(t testing.TB, instruments string) settings.Account {
	var account settings.Account
	for _, f := range settings.Fields(&account) {
		if f.Key() == "instruments" {
			Check(t, f.Set(instruments))
		}
	}
	return account
}

func newBroker(t testing.TB, account settings.Account, listings ...market.Listing) *Broker {
	terms := Must(NewTerms(listings, account))(t)
	return &Broker{Terms: terms, Account: new(terms.Open())}
}

func at(text string) int64 {
	parsed, _ := time.Parse(time.DateTime, text+":00")
	return parsed.Unix()
}

var tuesdayMorning = at("2024-01-09 08:00")

// A bar is its open, high, low, close and spread.
type bar [5]float64

func flat(price float64) bar { return bar{price, price, price, price} }

func (p bar) at(time int64) market.Bar {
	return market.Bar{Time: time, Open: p[0], High: p[1], Low: p[2], Close: p[3], Spread: p[4]}
}

// play starts on a Tuesday morning with a flat bar, places the order in the first series, plays the bars an hour apart,
// and closes what is left. It returns the last entry.
func play(b *Broker, price float64, order Order, bars ...bar) Entry {
	b.Advance([]Arrival{{Bar: flat(price).at(tuesdayMorning)}})
	b.Place(0, order)
	for i, p := range bars {
		b.Advance([]Arrival{{Bar: p.at(tuesdayMorning + int64(i+1)*hour)}})
	}
	b.Clear(0, ByEnd)
	return b.Ledger[len(b.Ledger)-1]
}

// outcome is an entry's open price, close price, reason and profit.
func outcome(e Entry) string {
	return fmt.Sprint(e.Scale.PriceText(e.OpenPrice), " ", e.Scale.PriceText(e.Price), " ", e.Reason, " ", e.Profit)
}

// orderWithin has its stop and its target at the same distance.
func orderWithin(side Side, lots, distance float64) Order {
	return Order{Side: side, Lots: LotsOf(lots), Stop: PriceOf(distance), Target: PriceOf(distance)}
}

func TestFills(t *testing.T) {
	order := func(side Side, lots float64) Order {
		return Order{Side: side, Lots: LotsOf(lots), Stop: PriceOf(0.002), Target: PriceOf(0.003)}
	}
	for name, c := range map[string]struct {
		order Order
		bars  []bar
		want  string
	}{
		"a long pays the floor at the next open": {
			order(Buy, 1), []bar{{1.101, 1.102, 1.1, 1.1015}}, "1.1011 1.1015 end 40.00",
		},
		"a short exits on the ask": {
			order(Sell, 1), []bar{{1.101, 1.102, 1.1, 1.1015}}, "1.101 1.1016 end -60.00",
		},
		"a wider recorded spread counts": {
			order(Buy, 1), []bar{{1.1, 1.1, 1.1, 1.1, 30}}, "1.1003 1.1 end -30.00",
		},
		"so does the previous bar's": {
			order(Sell, 1), []bar{{1.1, 1.1, 1.1, 1.1, 30}, flat(1.1)}, "1.1 1.1003 end -30.00",
		},
		"the target is live on the entry bar": {
			order(Buy, 0.5), []bar{{1.1, 1.104, 1.1, 1.1}}, "1.1001 1.1031 target 150.00",
		},
		"the stop wins where both are touched": {
			order(Buy, 1), []bar{{1.1, 1.11, 1.09, 1.1}}, "1.1001 1.0981 stop -200.00",
		},
		"a short's stop is hit by the ask": {
			order(Sell, 1), []bar{{1.1, 1.1019, 1.1, 1.1}}, "1.1 1.102 stop -200.00",
		},
		"a short's target needs the ask": {
			order(Sell, 1), []bar{{1.1, 1.1, 1.097, 1.1}}, "1.1 1.1001 end -10.00",
		},
		"a gap through the stop fills at the open": {
			order(Buy, 1), []bar{flat(1.1), {1.09, 1.1, 1.08, 1.1}}, "1.1001 1.09 stop -1010.00",
		},
		"a gap through the target fills at the target": {
			order(Buy, 1), []bar{flat(1.1), {1.11, 1.11, 1.08, 1.1}}, "1.1001 1.1031 target 300.00",
		},
		"too little margin refuses the order": {
			order(Buy, 9.1), []bar{flat(1.1)}, "0 0 margin 0.00",
		},
		"a stop inside the spread is refused": {
			order(Buy, 1), []bar{{1.1, 1.1, 1.1, 1.1, 200}}, "0 0 stops_in_spread 0.00",
		},
		"a stop-out closes the position": {
			orderWithin(Buy, 9, 0.1), []bar{{1.1, 1.1, 1.094, 1.094}}, "1.1001 1.094 stop_out -5490.00",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, accountWith(t, ""), hourly("EURUSD")...)
			e := play(b, 1.1, c.order, c.bars...)
			Equal(t, outcome(e), c.want)
			Equal(t, b.Balance, MoneyOf(10000)+e.Profit)
		})
	}
}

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
			Equal(t, outcome(play(b, c.price, orderWithin(Buy, c.lots, c.price/2), flat(c.price))), c.want)
		})
	}
}

func TestTheCostOfARoundTripIsWhatItBooks(t *testing.T) {
	b := newBroker(t, accountWith(t, "{coin: {commission: 0.5, slippage: 3}}"), hourly("SOLUSDT")...)
	e := play(b, 100, orderWithin(Buy, 10, 50), flat(100))
	Near(t, "the cost of ten lots", 10*b.RoundTripCost(0, tuesdayMorning), -e.Profit.Float(), 0.01)
}

func TestOrdersOfOneOpenShareTheMargin(t *testing.T) {
	b := newBroker(t, accountWith(t, ""), hourly("A", "B", "C")...)
	arrive := func(time int64, price float64, order ...int) {
		var arrivals []Arrival
		for _, series := range order {
			arrivals = append(arrivals, Arrival{Series: series, Bar: flat(price).at(time)})
		}
		b.Advance(arrivals)
	}
	arrive(tuesdayMorning, 100, 0, 1, 2)
	for series, lots := range []float64{80, 70, 100} {
		b.Place(series, orderWithin(Buy, lots, 90))
	}
	b.Ledger = nil
	arrive(tuesdayMorning+hour, 100, 2, 1, 0)
	arrive(tuesdayMorning+2*hour, 52, 0, 1, 2) // An equity of 1,838 holds the 1,820 of margin that B needs, by half.

	var got []string
	for _, e := range b.Ledger {
		got = append(got, fmt.Sprint(e.Symbol, " ", e.Kind, " ", e.Reason))
	}
	Equal(t, got, []string{"C open ", "B open ", "A rejection margin", "C close stop_out"})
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
		return play(newBroker(t, account, hourly(symbol)...), price, orderWithin(Buy, 1, 1), bars...)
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
			b.Place(0, orderWithin(Buy, 0.1, 1))
		}
	}
	for _, e := range b.Ledger {
		booked = append(booked, e.Profit.Float())
	}
	AtLeast(t, "the profit factor with a flat floor of 5 points", profitFactor(apparent), 2)
	AtMost(t, "the profit factor at the broker", profitFactor(booked), 0.999)
}

// BenchmarkBroker has every series open a position at one bar and close it at the next. Its time for a bar should not
// grow with the number of series.
func BenchmarkBroker(b *testing.B) {
	for _, count := range []int{1, 50, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			broker := newBroker(b, accountWith(b, ""), hourly(manyShares(count)...)...)
			broker.Quiet = true
			arrivals := make([]Arrival, count)
			now := tuesdayMorning
			for b.Loop() {
				now += hour
				for series := range arrivals {
					arrivals[series] = Arrival{Series: series, Bar: bar{100, 100.03, 99.98, 100.01}.at(now)}
				}
				broker.Advance(arrivals)
				for series := range arrivals {
					if p := broker.Books[series].Position; p != nil {
						broker.PlaceClose(series, p.Lots, ByHorizon)
					} else {
						broker.Place(series, orderWithin(Buy, 0.01, 1))
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/bar")
		})
	}
}

// BenchmarkIdleBar is what a bar costs an account that does not trade.
func BenchmarkIdleBar(b *testing.B) {
	broker := newBroker(b, accountWith(b, ""), hourly("EURUSD")...)
	arrivals := []Arrival{{Bar: bar{1.1, 1.10031, 1.09982, 1.10011, 7}.at(tuesdayMorning)}}
	for b.Loop() {
		arrivals[0].Bar.Time += 60
		broker.Advance(arrivals)
	}
}
