// Package broker is the seam between an account and whoever fills its orders. The simulated broker fills them from the
// bars. A real one lies behind a remote.Gateway. Package brokers has the table of implementations.
package broker

import (
	"context"
	"log/slog"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Broker carries out the orders that wait in an account's books. Its methods are called on one goroutine, and none of
// them waits for a network.
//
// A recovery repeats the calls of Advance and Liquidate, so what those do depends on the books alone. It never
// repeats Send or Poll: it applies the reports that are in the ledger.
type Broker interface {
	// Advance shows the broker the bars that close at one time, and brings the books' prices up to date. Orders that
	// it fills from those bars are filled in the order of the list.
	Advance(bars []trading.Arrival)
	// Liquidate closes a series' position for an operator, or orders that, without waiting for a bar. It is called
	// again and again while the series is not flat.
	Liquidate(series int)
	// Send is given the entries of the ledger as they are committed, and when work on them began. It acts on their
	// orders at most once.
	Send(committed []trading.Entry, decided time.Time)
	// Poll reports to the account whatever has happened since the last call.
	Poll(now time.Time)
	// Trouble says what keeps the broker from working, or is empty.
	Trouble() string
}

// Account is what a broker that reports knows of the account, beside its books.
type Account interface {
	// Exposed lists the series that have a position or an order. The list is valid until the next call.
	Exposed() []int
	// Standing is how a series stands at the broker, by the reports so far.
	Standing(series int) Standing
	// LastTransaction is the broker's id of the latest transaction in the ledger, or zero.
	LastTransaction() int64
	// SeriesOf is the series that an entry of the ledger concerns, or NoSeries.
	SeriesOf(e *trading.Entry) int
	// Report writes an entry about a series, or about NoSeries, to the ledger, and applies it to the books.
	Report(series int, e trading.Entry)
}

// NoSeries stands for the account as a whole.
const NoSeries = -1

// Standing is how a series stands at a real broker.
type Standing struct {
	// Trades make up the series' position, oldest first. A broker keeps each addition as a trade of its own.
	Trades []Trade
	// InDoubt says that an order may or may not have been carried out.
	InDoubt bool
	Hold    Hold
	// Mismatched says that the series differs from the broker's, and Halted that it may only reduce its position.
	Mismatched, Halted bool
}

// Trade is one of a broker's trades. Its Stop and Target are prices.
type Trade struct {
	ID int64
	trading.Position
}

// Hold tells of a series' orders that were not carried out, and that wait to be sent again.
type Hold struct {
	// Opening and Closing say why each is held, such as "market_halted". They are empty for one that is not.
	Opening, Closing string
	// Retries counts how often the order to open has been sent again.
	Retries int64
}

// UnderWay reports which of a book's orders wait for a broker's answer. A held one has had its answer.
func (h Hold) UnderWay(book *trading.Book) (opening, closing bool) {
	return book.Opening != nil && h.Opening == "", book.Closing > 0 && h.Closing == ""
}

// Setup is what a broker is made from.
type Setup struct {
	Run     bus.Run
	Access  settings.Brokers
	Books   *trading.Broker
	Account Account
	// Wake asks for a call of Poll. It may be called on any goroutine.
	Wake func()
	Log  *slog.Logger
}

// Kind is a row of the table of brokers.
type Kind struct {
	// New makes the broker of one run. The context ends when the run's executor stops.
	New func(ctx context.Context, setup Setup) (Broker, error)
	// Prepare, if set, refuses a new run that could not work at this broker, and puts the broker's terms into its
	// settings. adds says that the run's policy may add to a position.
	Prepare func(ctx context.Context, access settings.Brokers, run *bus.Run, adds bool) error
	// CloseAll, if set, closes a run's trades at the broker with no executor, and counts them.
	CloseAll func(ctx context.Context, access settings.Brokers, run bus.Run) (closed int, _ error)
}
