package executor

import (
	"github.com/barcast/barcast/shared/trading"
)

// In a recovery the engine starts from a snapshot, and takes again the rows that it took after that. It must write
// the very entries that are already committed, though the policy, the allocator or barcast itself may have changed.
// So whatever was a decision, or came from outside the bars, is taken from the ledger. Only what follows from those
// is worked out again: the simulated broker's fills, the halts at the loss limits, and the statements.

// recorded is the part of the ledger that was committed after the snapshot, sorted for a recovery's use.
type recorded struct {
	// orders has the policy's orders by their closing times, each list in the order of placing.
	orders map[int64][]trading.Entry
	// events are those that have yet to be applied.
	events []trading.Entry
	// counts has the refusals and cuts before each statement. Its last list is of a statement still to come.
	counts [][]trading.Entry
	// announced has the orders that only inform mirrors. A ledger of format 1 has none.
	announced map[announcement]bool
	// actions are an agent's.
	actions map[actionKey]trading.Entry
}

type actionKey struct {
	symbol, timeframe string
	bar               int64
}

type announcement struct {
	ticket, time int64
	reason       string
}

func announcementOf(order *trading.Entry) announcement {
	return announcement{order.Ticket, order.Time, order.Reason}
}

func sortRecorded(committed []trading.Entry) *recorded {
	r := &recorded{
		orders:    map[int64][]trading.Entry{},
		counts:    [][]trading.Entry{nil},
		announced: map[announcement]bool{},
		actions:   map[actionKey]trading.Entry{},
	}
	for i := range committed {
		r.add(&committed[i])
	}
	return r
}

func (r *recorded) add(entry *trading.Entry) {
	switch kind := entry.Kind; {
	case entry.IsEvent():
		r.events = append(r.events, *entry)
	case entry.IsAnnouncement():
		r.announced[announcementOf(entry)] = true
	case kind == trading.Ordered && entry.Reason != trading.ByOperator: // An operator's follow from the command.
		r.orders[entry.Time] = append(r.orders[entry.Time], *entry)
	case kind == trading.Refused || kind == trading.Cut:
		last := len(r.counts) - 1
		r.counts[last] = append(r.counts[last], *entry)
	case kind == trading.Acted:
		r.actions[actionKey{entry.Symbol, entry.Timeframe, entry.BarTime}] = *entry
	case kind == trading.Statement:
		r.counts = append(r.counts, nil)
	}
}

// nextCounts gives the entries that come before the next statement.
func (r *recorded) nextCounts() []trading.Entry {
	if len(r.counts) == 0 {
		return nil
	}
	counts := r.counts[0]
	r.counts = r.counts[1:]
	return counts
}

func isExit(order *trading.Entry) bool    { return order.Reason != "" }
func isOpening(order *trading.Entry) bool { return order.Reason == "" }

// repeatOrders places some of the recorded orders of a closing time. It leaves those of a series whose bar of that
// time has not been played, since a late one is played after the others.
func (e *engine) repeatOrders(closes int64, wanted func(*trading.Entry) bool) {
	orders := e.recorded.orders[closes]
	left := orders[:0]
	for _, order := range orders {
		series := e.SeriesOf(&order)
		played := e.books.Instruments[series].Closes(e.Account.Books[series].Bar.Time) == closes
		switch {
		case !played || !wanted(&order):
			left = append(left, order)
		case isOpening(&order):
			e.placeOpening(series, order.Order())
		default:
			e.books.Repeat(series, order)
			e.track(series)
		}
	}
	if orders != nil {
		e.recorded.orders[closes] = left
	}
}

// repeatEvents applies the recorded events that came after as many bars as have now been taken.
func (e *engine) repeatEvents() {
	for r := e.recorded; r != nil && len(r.events) > 0 && r.events[0].Step == e.Taken+1; {
		event := r.events[0]
		r.events = r.events[1:]
		e.apply(event)
	}
}
