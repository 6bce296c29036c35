package trading

import (
	"fmt"
	"testing"
	"time"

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

// buyWithin has its stop and its target at the same distance.
func buyWithin(lots, distance float64) Order {
	return Order{Side: Buy, Lots: LotsOf(lots), Stop: PriceOf(distance), Target: PriceOf(distance)}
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
			buyWithin(9, 0.1), []bar{{1.1, 1.1, 1.094, 1.094}}, "1.1001 1.094 stop_out -5490.00",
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
		b.Place(series, buyWithin(lots, 90))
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
						broker.Place(series, buyWithin(0.01, 1))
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
