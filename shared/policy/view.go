package policy

import (
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// Past is the account at a series' previous bar. It is zero before the first.
type Past struct{ Balance, Equity trading.Money }

// Record is what the account remembers of a series for its policy. Snapshots store its fields by name.
type Record struct {
	// Decided is when the last bar that the policy decided on opened.
	Decided int64
	// Stopped is when a stop, a target or the broker last closed a position, or zero. Only a policy with OwnSignals
	// has it, and only a run with a volatility target has Volatility.
	Stopped    int64
	Volatility Volatility
}

// View is what a policy sees at the close of one series' bar. Its fields are copies, and its methods only read.
// Distances and prices that are floats are in the series' own prices.
type View struct {
	// Series is the series' place in the run.
	Series int
	// Now is when the bar closed.
	Now int64
	// Row has the bar, its ATR and its forecast. The forecast counts only if Row.Usable reports true.
	Row    market.Calibrated
	Equity trading.Money
	Past   Past
	// Record is not a copy, and must only be read.
	Record *Record

	books *trading.Broker
	// timeframes lists, for each series, all the series that have its symbol.
	timeframes [][]int
}

// NewView makes a view of an account. Its owner sets the fields for each decision.
func NewView(books *trading.Broker) *View {
	bySymbol := map[string][]int{}
	for series := range books.Instruments {
		symbol := books.Instruments[series].Symbol
		bySymbol[symbol] = append(bySymbol[symbol], series)
	}
	view := &View{books: books, Record: &Record{}}
	for series := range books.Instruments {
		view.timeframes = append(view.timeframes, bySymbol[books.Instruments[series].Symbol])
	}
	return view
}

// Instrument is the terms on which the series trades.
func (v *View) Instrument() trading.Instrument { return v.books.Instruments[v.Series] }

// Position is the series' position, if it has one.
func (v *View) Position() (_ trading.Position, open bool) {
	p := v.books.Books[v.Series].Position
	if p == nil {
		return trading.Position{}, false
	}
	return *p, true
}

// HeldElsewhere reports whether the account has a position or an order in the symbol at another timeframe.
func (v *View) HeldElsewhere() bool {
	for _, other := range v.timeframes[v.Series] {
		book := &v.books.Books[other]
		if other != v.Series && (book.Position != nil || book.Opening != nil) {
			return true
		}
	}
	return false
}

// RateRefusal says why the series' profit cannot be converted to the account's currency now, or is empty.
func (v *View) RateRefusal() string { return v.books.RateRefusal(v.Series) }

// Spread is the least spread that a fill at the next open will pay.
func (v *View) Spread() float64 {
	return v.books.Instruments[v.Series].PriceFloat(v.books.NextSpread(v.Series, v.Now))
}

// RoundTripCost is the move of the price that pays the spread, slippage, commission and fees of a trade.
func (v *View) RoundTripCost() float64 { return v.books.RoundTripCost(v.Series, v.Now) }

// Order is an order of no size yet, with its stop and its target at some distances from the fill.
func (v *View) Order(side trading.Side, toStop, toTarget float64) trading.Order {
	stop := v.books.Distance(v.Series, toStop)
	target := v.books.Distance(v.Series, toTarget)
	return trading.Order{Side: side, Stop: stop, Target: target}
}

// Size rounds some lots down to a size that can be traded, which may be zero.
func (v *View) Size(lots float64) trading.Lots { return v.books.Instruments[v.Series].Size(lots) }

// SizeByRisk is the size at which an order loses a share of the equity at its stop.
func (v *View) SizeByRisk(order trading.Order, share float64) trading.Lots {
	return v.Size(share * v.Equity.Float() / v.books.RiskPerLot(v.Series, order.Side, order.Stop))
}

// SizeByValue is the size at which a position is worth a share of the equity.
func (v *View) SizeByValue(share float64) trading.Lots {
	return v.Size(share * v.Equity.Float() / v.books.PerLot(v.Series, v.books.Books[v.Series].Bid))
}

// Tradable rounds a difference of two sizes down to one that can be traded, which may be zero.
func (v *View) Tradable(lots trading.Lots) trading.Lots {
	return v.Size(v.books.Instruments[v.Series].LotsFloat(lots))
}

// Level puts a stop or a target on the series' ticks. It rounds in the direction in which the price must move to reach
// it, so that the same bars reach it, and no fill lies between two ticks.
func (v *View) Level(price float64, direction trading.Side) trading.Price {
	const noise = 0.02 // of a tick
	in := &v.books.Instruments[v.Series]
	tick := v.books.Tick(v.Series)
	nearest := v.books.Distance(v.Series, price)
	if float64(direction)*float64(in.Price(price)-nearest) > noise*float64(tick) {
		return nearest + trading.Price(direction)*tick
	}
	return nearest
}

// Closes is when the series' bar that opened at a time closes.
func (v *View) Closes(opened int64) int64 { return v.books.Instruments[v.Series].Closes(opened) }

// Books is the whole account, for code that a policy shares with its training. It is not a copy, so it must only be
// read. The suite of policies checks that.
func (v *View) Books() *trading.Broker { return v.books }
