package executor

import "github.com/barcast/barcast/shared/trading"

// A program may mirror the account by following the ledger's orders alone. But a position also changes without one: at
// its stop, for example, or when the broker rejects an order that the mirror has already acted on. The engine
// announces each such change as an order whose Detail is trading.Done. So in each series, the orders that open less
// the orders that close always add up to the position, once the waiting ones are filled.

// rejected is the Reason of the announcement that takes back an order to open.
const rejected = "rejected"

// announce looks through the ledger's latest entries, from the first that a broker's action may have added.
func (e *engine) announce(first int) {
	for i, end := first, len(e.books.Ledger); i < end; i++ {
		if e.ownSignals {
			e.noteStop(&e.books.Ledger[i])
		}
		order := e.mirrorOrderFor(&e.books.Ledger[i])
		if order.Lots == 0 {
			continue
		}
		if e.recorded == nil || e.recorded.announced[announcementOf(&order)] {
			e.books.Ledger = append(e.books.Ledger, order)
		}
	}
}

// mirrorOrderFor is the order that a mirror lacks to follow an entry. It has no lots if there is none.
func (e *engine) mirrorOrderFor(entry *trading.Entry) trading.Entry {
	order := trading.Entry{
		Time:      entry.Time,
		Kind:      trading.Ordered,
		Detail:    trading.Done,
		Symbol:    entry.Symbol,
		Timeframe: entry.Timeframe,
		Scale:     entry.Scale,
		Ticket:    entry.Ticket,
		BarTime:   entry.BarTime,
		Side:      -entry.Side,
	}
	switch {
	case entry.Kind == trading.Rejected:
		order.Lots = entry.Lots
		order.Reason = rejected
	case entry.Kind == trading.Closed:
		closing := &e.index.closing[e.SeriesOf(entry)]
		ordered := min(*closing, entry.Lots)
		*closing -= ordered
		order.Lots = entry.Lots - ordered
		order.Reason = entry.Reason
	case entry.Kind == trading.Opened && entry.Reason == trading.Late:
		order.Lots = entry.Lots
		order.Side = entry.Side
	}
	return order
}
