// Package remote makes a broker of any Venue: a real broker's API, in the fewest calls that an account needs. The
// Gateway does all that is the same for every venue, so a venue only translates.
//
// An order is sent only after it is committed to the ledger, and once. What became of it is taken from a refusal, or
// from the venue's history, and from nothing else. An order with no answer is "in doubt". If it has left no trace
// some time after it expired, it has "lapsed". An order that was not carried out but still stands is "held". It is
// sent again only from a new entry in the ledger, so an executor that has been replaced cannot send it.
package remote

import (
	"context"
	"errors"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/trading"
)

// Venue is an account at a real broker. Series are numbered as in the run. Its methods may be called at the same time.
// One that changes the account makes one request, and never repeats it. It returns a *Refusal if the request is known
// not to have been carried out. After any other error, its fate is unknown.
type Venue interface {
	// Open opens a trade at the market, with its stop and its target. It never reduces another. Each fill of a part of
	// the order is a trade of its own, and the rest lapses.
	Open(ctx context.Context, order Order) error
	// Close closes some of a trade's lots at the market.
	Close(ctx context.Context, series int, trade int64, lots trading.Lots) error
	// Move sets the prices of a trade's stop and target. Zero is none.
	Move(ctx context.Context, series int, trade int64, stop, target trading.Price) error
	// Trades lists the open trades in the run's series, whoever opened them, as they stood after a transaction.
	Trades(ctx context.Context) (_ []Trade, asOf int64, _ error)
	// History reports the transactions after one, in order. It also gives the id of the last that it has read, which
	// may have needed no report. Ids rise.
	History(ctx context.Context, after int64) (_ []Report, last int64, _ error)
	// Tradeable reports whether a series' market takes orders now.
	Tradeable(ctx context.Context, series int) (bool, error)
	// Watch calls changed whenever the history may have grown, until it fails or the context ends. It only makes the
	// gateway quicker, so it may just wait for the context.
	Watch(ctx context.Context, changed func()) error
}

// Pool is a Venue that keeps positions, and no trade for each fill, so that it must work the trades out. Its Close and
// Move are called once for a series' whole position, with no trade's id. Each call of History follows one of Trades.
type Pool interface {
	Venue
	// Resume comes before any other call. It gives each series' trades as the ledger has them after a transaction.
	Resume(trades [][]broker.Trade, after int64)
}

// ErrDeclined marks a failure that may be a closed market or a requote, but may also hide a fill. The order is in doubt
// like any other with no answer. If it lapses, it is held.
var ErrDeclined = errors.New("the broker declined the order, or did not answer")

// Refusal says that a request was not carried out.
type Refusal struct {
	// Reason is a word for the ledger, such as insufficient_margin.
	Reason string
}

func (r *Refusal) Error() string { return "the broker refused: " + r.Reason }

// MarketClosed is the Reason for which a venue refuses an order while its market is closed. The order is then held.
const MarketClosed = "market_halted"

// Order asks to open a trade.
type Order struct {
	// ClientID comes back in the reports of the order, and with its trade.
	ClientID string
	Series   int
	Side     trading.Side
	Lots     trading.Lots
	// Expected is the price that the account expects, and Bound is the worst that it will pay.
	Expected, Bound trading.Price
	// The stop lies StopDistance from the fill, or else at the price Stop. Target is a price. Zero is none.
	StopDistance, Stop, Target trading.Price
	// Staying is how much the account expects to hold in the series before this order is filled.
	Staying trading.Lots
}

// StopAt is the price of the order's stop, given that of its fill.
func (o Order) StopAt(fill trading.Price) trading.Price {
	if o.StopDistance == 0 {
		return o.Stop
	}
	return trading.Level(fill, -o.Side, o.StopDistance)
}

// Trade is a trade that is open at the venue.
type Trade struct {
	ID       int64
	ClientID string
	// Own says that it is the run's, whatever has become of its client id.
	Own     bool
	Series  int
	Lots    trading.Lots
	HasStop bool
}

// Report is what a transaction did to one order or one trade. Costs are negative.
type Report struct {
	// Kind is Opened, Closed, Rejected, Moved or Financed.
	Kind              trading.EntryKind
	Transaction, Time int64
	// ClientID is set in a report of kind Opened or Rejected.
	ClientID string
	// Own says that an opening is the run's, whatever has become of its client id.
	Own bool
	// Series is set in a report of kind Opened, and Trade in any but one of kind Rejected.
	Series int
	Trade  int64
	// Side, Lots and Price describe a fill. Only one that opens needs the side.
	Side  trading.Side
	Lots  trading.Lots
	Price trading.Price
	// Stop and Target are the prices that were set, or zero for one that was not. They are plain numbers, since such
	// a transaction may not say which series it concerns.
	Stop, Target float64
	// NoTarget says that the trade's target has been taken away.
	NoTarget bool
	// Reason is why an order was rejected. For a closing it is ByStop, ByTarget, ByStopOut or empty.
	Reason string
	// Profit is that of a closing, before its commission and its swap.
	Spread, Commission, Swap, Profit trading.Money
}
