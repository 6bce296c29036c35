package executor

import (
	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/trading"
)

// state is all that the engine remembers. A snapshot holds it, with the names of its fields, so those never change.
type state struct {
	// Account has the balance, and each series' position and waiting orders.
	Account trading.Account
	// Heads is the state of each series, and Guard that of the loss limits. The engine calls them series and risk.
	Heads []seriesState
	Guard riskState
	// Now is the closing time of the last bars that were played.
	Now int64
	// Trading says that a usable forecast has been seen. Days before that have no statement.
	Trading bool
	// Stated is the Now of the last statement.
	Stated int64
	// Since the last statement, Refusals counts the forecasts that were not traded, by reason, and Cuts the orders
	// that were made smaller, by limit.
	Refusals, Cuts map[string]int64
	// Taken counts the bars that have been taken, of all series.
	Taken int64
	// Clock is the wall time of the ledger's last clock, skip or rejoin entry. Serial numbers its latest command, and
	// Cursor its latest transaction at the broker.
	Clock, Serial, Cursor int64
	// Recent has the times of the orders that added exposure in the last minute of bar time, oldest first.
	Recent []int64
	// Previewed is the state of a policy that takes rows in bulk, as it was at the last snapshot.
	Previewed []byte
}

// seriesState is what the engine remembers of one series, beside its book.
type seriesState struct {
	// Latest is the last row that was taken. Waiting says that it has not yet been played.
	Latest  market.Calibrated
	Waiting bool
	// Row takes the place of Latest in a snapshot of format 1, and is nil once that has been restored.
	Row *market.CalibratedFormat1
	// Ended says that no row will follow. Skipped says that a live account does not wait for the next.
	Ended, Skipped bool
	// Past is the account at the series' last bar.
	Past   policy.Past
	Record policy.Record

	// The rest are for a real broker. Halt says how the series differs from the broker's, if it does.
	Halt   string
	Trades []broker.Trade
	// Doubt says that one of its orders may or may not have been carried out.
	Doubt bool
	Hold  broker.Hold
}

// riskState is what the loss limits remember.
type riskState struct {
	// Highest is the equity's peak, and Peak is that since a drawdown halt was last lifted. DayStart is the equity as
	// the day began.
	Highest, Peak, DayStart trading.Money
	// Day is the rollover at which the current day began.
	Day       int64
	Drawdowns trading.Drawdowns
	// Halt says why the account may only reduce its positions. Beneath is a loss limit's halt that an operator's hides.
	Halt, Beneath string
	// CloseAll is set from an operator's command to close everything until the resume.
	CloseAll bool
}
