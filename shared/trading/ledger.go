package trading

// EntryKind says what an Entry records.
type EntryKind string

// The kinds of entry.
const (
	Ordered   EntryKind = "order"     // an order was placed: to open or add, or with a Reason to close or to move stops
	Rejected  EntryKind = "rejection" // the broker did not fill an order
	Opened    EntryKind = "open"      // a fill that opened a position or added to it
	Closed    EntryKind = "close"     // a fill that closed one or a part of it: a trade
	Halted    EntryKind = "halt"      // only orders that reduce exposure pass from here on
	Resumed   EntryKind = "resume"
	Refused   EntryKind = "refusals" // Count forecasts since the last statement were not traded, for a Reason
	Cut       EntryKind = "cuts"     // Count orders since the last statement were made smaller by the limit in Reason
	Statement EntryKind = "account"  // the account at the end of a day, or of the run

	// Only a live run has these.
	Ticked   EntryKind = "clock"   // the time, where it decides whether a bar is on time
	Skipped  EntryKind = "skip"    // the account goes on without a series
	Rejoined EntryKind = "rejoin"  // and has it back
	Unknown  EntryKind = "unknown" // an order may or may not have been carried out
	Held     EntryKind = "held"    // a broker did not carry out an order, which still stands
	Retried  EntryKind = "retry"   // a held order is sent again
	Moved    EntryKind = "moved"   // a broker has set a trade's stop or target
	Financed EntryKind = "swap"    // a broker has charged or paid a trade's swap
)

// Why a position was closed.
const (
	ByStop     = "stop"
	ByTarget   = "target"
	ByHorizon  = "horizon"
	ByStopOut  = "stop_out"
	ByEnd      = "end"
	ByAgent    = "agent"
	ByOperator = "operator"
	ByBroker   = "broker" // or by hand, in the broker's own terminal
)

// Move is the Reason of an order that sets a position's stop and target, which it gives as prices.
const Move = "move"

// Done is the Detail of an order that asks nothing of the broker. It tells whoever mirrors the orders to close what
// the account has lost without one: to a stop, a target, a stop-out or a rejection, for example.
const Done = "done"

// Ruined is the Reason of a refusal where the account has lost so much that it cannot place the order.
const Ruined = "ruined"

// Entry is a row of an account's ledger. Fields that do not apply to its kind are zero.
type Entry struct {
	Time              int64
	Kind              EntryKind
	Symbol, Timeframe string
	Reason            string
	// Ticket is shared by an order and its fill, and by all else that concerns the position that it opened. BarTime names the forecast that it came from.
	Ticket, BarTime int64
	Side            Side
	Lots            Lots
	// In an order to open, StopLoss and TakeProfit are distances from the fill, and for a real broker OpenPrice is
	// the expected price and Price the bound.
	Price, StopLoss, TakeProfit Price
	OpenTime                    int64
	OpenPrice                   Price
	// Scale gives the units of the entry's prices and lots.
	Scale Scale
	// Costs are negative, and Profit is net of them. Spread and Slippage are already in the prices.
	Spread, Slippage, Commission, Swap, Profit Money
	Balance, Equity                            Money
	// Value is what a closed position was worth at its opening price.
	Value Money
	// Drawdowns are those of the equity so far.
	Drawdowns Drawdowns
	Count     int64
	Detail    string
	// Step is set for what came from outside the bars: it is one more than the bars that had been taken.
	Step int64
	// Trade and Transaction are a real broker's ids.
	Trade, Transaction int64
}
