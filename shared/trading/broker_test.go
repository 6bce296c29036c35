package trading

import (
	"testing"
	"time"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func hourly(symbols ...string) (listings []market.Listing) {
	for _, symbol := range symbols {
		listings = append(listings, market.Listing{Series: market.Series{Symbol: symbol, Timeframe: market.Hour}, Digits: 2})
	}
	return listings
}

func newBroker(t *testing.T, account settings.Account, listings ...market.Listing) *Broker {
	terms := Must(NewTerms(listings, account))(t)
	return &Broker{Terms: terms, Account: new(terms.Open())}
}

func at(text string) int64 {
	parsed, _ := time.Parse(time.DateTime, text+":00")
	return parsed.Unix()
}

// A bar is its open, high, low, close and spread.
type bar [5]float64

// play starts on a Tuesday morning with a flat bar, places the order, and plays the bars an hour apart. It returns the last entry.
func play(b *Broker, price float64, order Order, bars ...bar) Entry {
	for i, p := range append([]bar{{price, price, price, price}}, bars...) {
		b.Advance([]Arrival{{0, market.Bar{Time: at("2024-01-09 08:00") + int64(i)*hour, Open: p[0], High: p[1], Low: p[2], Close: p[3], Spread: p[4]}}})
		if i == 0 {
			b.Place(0, order)
		}
	}
	b.Clear(0, ByEnd)
	return b.Ledger[len(b.Ledger)-1]
}

func TestFills(t *testing.T) {
	defaults := settings.Defaults[settings.Account]()
	costly := defaults
	costly.Commission, costly.Slippage = 3.5, 2
	order := func(side Side, lots float64) Order {
		return Order{Side: side, Lots: LotsOf(lots), Stop: PriceOf(0.002), Target: PriceOf(0.003)}
	}
	for name, c := range map[string]struct {
		account settings.Account
		order   Order
		bars    []bar
		want    string // open price, close price, reason, profit
	}{
		"a long pays the floor at the next open": {defaults, order(Buy, 1), []bar{{1.101, 1.102, 1.1, 1.1015}}, "1.1011 1.1015 end 40.00"},
		"a short exits on the ask":               {defaults, order(Sell, 1), []bar{{1.101, 1.102, 1.1, 1.1015}}, "1.101 1.1016 end -60.00"},
		"a wider recorded spread counts":         {defaults, order(Buy, 1), []bar{{1.1, 1.1, 1.1, 1.1, 30}}, "1.1003 1.1 end -30.00"},
		"so does the previous bar's":             {defaults, order(Sell, 1), []bar{{1.1, 1.1, 1.1, 1.1, 30}, {1.1, 1.1, 1.1, 1.1}}, "1.1 1.1003 end -30.00"},
		"the target is live on the entry bar":    {defaults, order(Buy, 0.5), []bar{{1.1, 1.104, 1.1, 1.1}}, "1.1001 1.1031 target 150.00"},
		"the stop wins where both are touched":   {defaults, order(Buy, 1), []bar{{1.1, 1.11, 1.09, 1.1}}, "1.1001 1.0981 stop -200.00"},
		"a short's stop is hit by the ask":       {defaults, order(Sell, 1), []bar{{1.1, 1.1019, 1.1, 1.1}}, "1.1 1.102 stop -200.00"},
		"a short's target needs the ask":         {defaults, order(Sell, 1), []bar{{1.1, 1.1, 1.097, 1.1}}, "1.1 1.1001 end -10.00"},
		"a gap through the stop fills at the open": {
			defaults, order(Buy, 1), []bar{{1.1, 1.1, 1.1, 1.1}, {1.09, 1.1, 1.08, 1.1}}, "1.1001 1.09 stop -1010.00",
		},
		"a gap through the target fills at the target": {
			defaults, order(Buy, 1), []bar{{1.1, 1.1, 1.1, 1.1}, {1.11, 1.11, 1.08, 1.1}}, "1.1001 1.1031 target 300.00",
		},
		"commission and slippage count on both sides": {costly, order(Buy, 2), []bar{{1.1, 1.1, 1.1, 1.1}}, "1.10012 1.09998 end -42.00"},
		"too little margin refuses the order":         {defaults, order(Buy, 9.1), []bar{{1.1, 1.1, 1.1, 1.1}}, "0 0 margin 0.00"},
		"a stop inside the spread is refused":         {defaults, order(Buy, 1), []bar{{1.1, 1.1, 1.1, 1.1, 200}}, "0 0 stops_in_spread 0.00"},
		"a stop-out closes the position": {
			defaults, Order{Side: Buy, Lots: LotsOf(9), Stop: PriceOf(0.1), Target: PriceOf(0.1)}, []bar{{1.1, 1.1, 1.094, 1.094}}, "1.1001 1.094 stop_out -5490.00",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, c.account, hourly("EURUSD")...)
			e := play(b, 1.1, c.order, c.bars...)
			Equal(t, e.OpenPrice.String()+" "+e.Price.String()+" "+e.Reason+" "+e.Profit.String(), c.want)
			Equal(t, b.Balance, MoneyOf(10000)+e.Profit)
		})
	}
}

func TestProfitIsConverted(t *testing.T) {
	account, order := settings.Defaults[settings.Account](), Order{Side: Buy, Lots: LotsOf(1), Stop: PriceOf(9), Target: PriceOf(9)}
	move := bar{149.99, 151, 149.99, 151}
	Equal(t, play(newBroker(t, account, hourly("USDJPY")...), 150, order, move).Profit.String(), "662.25") // 100,000 yen at 151

	cross := newBroker(t, account, hourly("EURJPY")...)
	Equal(t, cross.Currency, "USD")
	_, err := NewTerms(hourly("EURJPY", "EURUSD"), account)
	Fails(t, err, "JPY (for EURJPY)")

	both := newBroker(t, account, hourly("EURJPY", "USDJPY")...)
	both.Books[1].Bid = PriceOf(100)
	both.Books[1].Bar.Time = at("2024-01-09 08:00")
	Equal(t, play(both, 150, order, bar{149.985, 151, 149.985, 151}).Profit.String(), "1000.00") // a floor of one basis point
	account.Rates = map[string]float64{"JPY": 0.005}
	Equal(t, play(newBroker(t, account, hourly("EURJPY")...), 150, order, bar{149.985, 151, 149.985, 151}).Profit.String(), "500.00")
}

func TestInstruments(t *testing.T) {
	account := settings.Defaults[settings.Account]()
	account.Instruments = map[string]settings.Instrument{"US500": {Digits: new(1), ContractSize: new(10.0)}}
	type terms struct {
		digits          int
		contract, floor float64
		quote           string
		inferred        bool
	}
	for symbol, want := range map[string]terms{
		"EURUSD": {5, 1e5, 10, "USD", false}, "usd/jpy": {3, 1e5, 10, "JPY", false}, "GBPUSD.pro": {5, 1e5, 10, "USD", false}, "EURGBP": {5, 1e5, 0, "GBP", false},
		"GOLD": {2, 100, 20, "USD", false}, "BTCUSDT": {2, 1, 0, "USDT", true}, "SPX": {2, 1, 0, "USD", true}, "US500": {1, 10, 0, "USD", false},
	} {
		in := newBroker(t, account, hourly(symbol)...).Instruments[0]
		Equal(t, terms{in.Digits, in.ContractSize, in.SpreadFloor, in.Quote, in.Inferred}, want)
	}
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

func TestSwapIsChargedForEachNight(t *testing.T) {
	account := settings.Defaults[settings.Account]()
	account.SwapLong = -7
	bars := make([]bar, 48) // from Tuesday to Thursday morning
	for i := range bars {
		bars[i] = bar{1.1, 1.1, 1.1, 1.1}
	}
	e := play(newBroker(t, account, hourly("EURUSD")...), 1.1, Order{Side: Buy, Lots: LotsOf(1), Stop: PriceOf(1), Target: PriceOf(1)}, bars...)
	Equal(t, []Money{e.Swap, e.Spread, e.Profit}, []Money{-2800, -1000, -3800})
}

// The bid sags at rollover and recovers after it. With recorded spreads alone that looks like an edge.
func TestBuyingAfterRolloverEarnsNothing(t *testing.T) {
	listing := market.Listing{Series: market.Series{Symbol: "GBPUSD", Timeframe: 5 * market.Minute}}
	bars := reference.Bars(t, "GBPUSD_M5_2023_2024.csv.gz")
	factor := func(profits []float64) float64 {
		var won, lost float64
		for _, profit := range profits {
			won, lost = won+max(profit, 0), lost-min(profit, 0)
		}
		return won / lost
	}
	var apparent, booked []float64
	b := newBroker(t, settings.Defaults[settings.Account](), listing)
	for i, bar := range bars[:len(bars)-1] {
		if bar.Time%day == hour {
			apparent = append(apparent, bars[i+1].Open-bar.Open-max(bar.Spread, 5)*1e-5)
		}
		bar.Spread = 0 // the floor alone must do it, since many files record no spread
		if b.Advance([]Arrival{{0, bar}}); b.Books[0].Position != nil {
			b.PlaceClose(0, b.Books[0].Position.Lots, ByHorizon)
		} else if listing.Closes(bar.Time)%day == hour {
			b.Place(0, Order{Side: Buy, Lots: LotsOf(0.1), Stop: PriceOf(1), Target: PriceOf(1)})
		}
	}
	for _, e := range b.Ledger {
		booked = append(booked, e.Profit.Float())
	}
	if !(factor(apparent) > 2 && factor(booked) < 1) {
		t.Errorf("the profit factor is %.2f with a flat 5-point floor, and %.2f at the broker", factor(apparent), factor(booked))
	}
}
