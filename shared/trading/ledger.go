package trading

// EntryKind says what an Entry records.
type EntryKind string

// The kinds of entry that any run has.
const (
	// Ordered is an order: to open or add, or with a Reason to close or to move stops.
	Ordered EntryKind = "order"
	// Rejected says that the broker did not fill an order, which is given up.
	Rejected EntryKind = "rejection"
	// Opened is a fill that opened a position or added to it.
	Opened EntryKind = "open"
	// Closed is a fill that closed a position or a part of it. Each is a trade.
	Closed EntryKind = "close"
	// Halted says that only orders which reduce exposure pass from here on, until an entry of kind Resumed.
	Halted  EntryKind = "halt"
	Resumed EntryKind = "resume"
	// Refused says that Count forecasts since the last statement were not traded, for a Reason.
	Refused EntryKind = "refusals"
	// Cut says that Count orders since the last statement were made smaller by the limit that Reason names.
	Cut EntryKind = "cuts"
	// Statement is the account at the end of a day, or of the run.
	Statement EntryKind = "account"
)

// The kinds of entry that only a live run has.
const (
	// Ticked is the time, where it decides whether a bar is on time.
	Ticked EntryKind = "clock"
	// Skipped says that the account goes on without a series, and Rejoined that it has the series back.
	Skipped  EntryKind = "skip"
	Rejoined EntryKind = "rejoin"
	// Unknown says that an order may or may not have been carried out.
	Unknown EntryKind = "unknown"
	// Held says that a broker did not carry out an order, which still stands. Retried sends it again.
	Held    EntryKind = "held"
	Retried EntryKind = "retry"
	// Moved says that a broker has set a trade's stop or target.
	Moved EntryKind = "moved"
	// Financed says that a broker has charged or paid a trade's swap or dividend.
	Financed EntryKind = "swap"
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
	// ByBroker also stands for a closing by hand, in the broker's own terminal.
	ByBroker = "broker"
)

// Move is the Reason of an order that sets a position's stop and target, which it gives as prices.
const Move = "move"

// Late is the Reason of a fill that came after its order had been given up.
const Late = "late"

// Ruined is the Reason of a refusal where the account has lost so much that it cannot place the order.
const Ruined = "ruined"

// Done is the Detail of an order that asks nothing of the broker. It tells whoever mirrors the orders what the account
// has done without one: it has met a stop, a target or a stop-out, for example, or had an order rejected.
const Done = "done"

// The Detail of an entry of kind Rejected, Held or Retried says which of a series' two orders it concerns.
const (
	Opening = "open"
	Closing = "close"
)

// Entry is a row of an account's ledger. Fields that do not apply to its kind are zero.
type Entry struct {
	Time              int64
	Kind              EntryKind
	Symbol, Timeframe string
	Reason            string
	// Ticket is shared by an order and its fill, and by all else that concerns the position that it opened.
	Ticket int64
	// BarTime names the forecast that the order came from.
	BarTime int64
	Side    Side
	Lots    Lots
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
	// Value is what the lots of a fill were worth at their opening price.
	Value Money
	// Drawdowns are those of the equity so far.
	Drawdowns Drawdowns
	Count     int64
	Detail    string
	// Step is set for what came from outside the bars: it is one more than the bars that had been taken.
	Step int64
	// Trade and Transaction are a real broker's ids.
	Trade, Transaction int64
	// Action is an agent's, in an entry of kind Acted.
	Action ActionValues
}

// IsEvent reports whether an entry came from outside the bars, as a command, the clock or a broker's report does.
func (e *Entry) IsEvent() bool { return e.Step > 0 }

// IsAnnouncement reports whether an entry is an order that only tells what the account has already done.
func (e *Entry) IsAnnouncement() bool { return e.Kind == Ordered && e.Detail == Done }
