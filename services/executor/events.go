package executor

import (
	"cmp"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/trading"
)

// An "event" is whatever reaches an account other than by its bars: an operator's command, the clock, a
// broker's report. Each is an entry of the ledger, whose Step says after how many bars it came. So a recovery
// applies it at the same point, and asks neither the clock nor the broker again.

// find is the series that an entry concerns, or -1.
func (d *desk) find(e trading.Entry) int {
	return slices.IndexFunc(d.broker.Instruments, func(in trading.Instrument) bool { return in.Symbol == e.Symbol && in.Timeframe.String() == e.Timeframe })
}

// about fills in the series of an event.
func (d *desk) about(series int, e trading.Entry) trading.Entry {
	in := &d.broker.Instruments[series]
	e.Symbol, e.Timeframe = in.Symbol, in.Timeframe.String()
	return e
}

// apply records an event, and does all that follows from it.
func (d *desk) apply(e trading.Entry) {
	e.Step, d.Cursor = d.Taken+1, max(d.Cursor, e.Transaction)
	d.broker.Ledger = append(d.broker.Ledger, e)
	switch series := d.find(e); e.Kind {
	case trading.Ticked:
		d.Clock = e.Time
	case trading.Skipped, trading.Rejoined:
		d.Clock, d.Heads[series].Skipped = e.Time, e.Kind == trading.Skipped
		d.settle()
	case trading.Halted:
		if d.Serial = max(d.Serial, e.Count); series >= 0 {
			d.Heads[series].Halt = e.Detail
		} else {
			d.Guard.Halt, d.Guard.CloseAll = byOperator, d.Guard.CloseAll || e.Detail == bus.CloseAll
		}
	case trading.Resumed:
		d.Serial = e.Count
		d.resume()
	default:
		d.reflect(series, e)
	}
	if e.Kind != trading.Rejected { // a closing that was refused waits for the next bar
		d.closeAll()
	}
}

// replay applies the recorded events that came at this point.
func (d *desk) replay() {
	for len(d.events) > 0 && d.events[0].Step == d.Taken+1 {
		e := d.events[0]
		d.events = d.events[1:]
		d.apply(e)
	}
}

// obey applies an operator's command, if it is new.
func (d *desk) obey(command bus.Command, now int64) {
	if command.Serial > d.Serial {
		kind := cmp.Or(map[string]trading.EntryKind{bus.Resume: trading.Resumed}[command.Action], trading.Halted)
		d.apply(trading.Entry{Time: now, Kind: kind, Reason: byOperator, Detail: command.Action, Count: command.Serial})
	}
}

// closeAll closes whatever is open while an operator wants that. The simulated broker does so at the latest price.
func (d *desk) closeAll() {
	for series := range d.Account.Books {
		if book := &d.Account.Books[series]; !d.Guard.CloseAll {
			return
		} else if !d.broker.Remote {
			d.broker.Clear(series, trading.ByOperator)
		} else if book.Position != nil && book.Closing == 0 {
			d.broker.PlaceClose(series, book.Position.Lots, trading.ByOperator)
		}
	}
}
