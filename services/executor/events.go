package executor

import (
	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/trading"
)

// An "event" is whatever reaches an account other than by its bars: an operator's command, the clock, or a broker's
// report. Each is an entry of the ledger, whose Step is one more than the bars taken before it, and is zero for all
// that is no event. So a recovery applies it at the same point, and asks neither the clock nor the broker again.

// Report implements broker.Account. The engine's own events about a series take this way too.
func (e *engine) Report(series int, event trading.Entry) {
	if series != broker.NoSeries {
		in := &e.books.Instruments[series]
		event.Symbol = in.Symbol
		event.Timeframe = in.Timeframe.String()
		event.Scale = in.Scale
	}
	e.apply(event)
}

// apply records an event, and does all that follows from it.
func (e *engine) apply(event trading.Entry) {
	event.Step = e.Taken + 1
	e.Cursor = max(e.Cursor, event.Transaction)
	e.books.Ledger = append(e.books.Ledger, event)
	series := e.SeriesOf(&event)
	switch event.Kind {
	case trading.Ticked:
		e.Clock = event.Time
	case trading.Skipped, trading.Rejoined:
		e.Clock = event.Time
		e.series[series].Skipped = event.Kind == trading.Skipped
		if !e.series[series].Waiting {
			e.enqueue(series)
		}
		e.playReady()
	case trading.Halted:
		e.Serial = max(e.Serial, event.Count) // The Count of a command's entry is its serial number.
		if series == broker.NoSeries {
			e.haltForOperator(event.Detail == bus.CloseAll)
		} else {
			e.series[series].Halt = event.Detail
		}
	case trading.Resumed:
		if event.Reason == byOperator {
			e.Serial = event.Count
			e.resume()
		} else {
			e.countLossesAfresh(event.Reason)
		}
	default:
		e.applyReport(series, event)
	}
	// In a ledger of format 1 a closing could be rejected. It was then ordered again only at the next bar.
	if event.Kind != trading.Rejected {
		e.liquidate()
	}
}

// obey applies the commands of an operator's log that the account has not yet had, in order.
func (e *engine) obey(log bus.Command, now int64) {
	for _, command := range log.Since(e.Serial) {
		event := trading.Entry{Time: now, Kind: trading.Halted, Reason: byOperator}
		event.Detail = command.Action
		event.Count = command.Serial
		if command.Action == bus.Resume {
			event.Kind = trading.Resumed
			if limit := e.lossHaltIfResumed(); limit != "" {
				e.apply(trading.Entry{Time: now, Kind: trading.Resumed, Reason: limit})
			}
		}
		e.apply(event)
	}
}

// earlyBy is how many seconds the clock of whoever makes the bars may be ahead of ours.
const earlyBy = 10

// mistiming says what is wrong with a series' waiting bar at some time, if anything is. It is late if it closed more
// than its own length before. One that has not closed yet is on the wrong clock, and may be hours old.
func (e *engine) mistiming(series int, now int64) string {
	in := &e.books.Instruments[series]
	age := now - in.Closes(e.series[series].Latest.Time)
	switch {
	case age > int64(in.Timeframe):
		return "late_bar"
	case age < -earlyBy:
		return "early_bar"
	}
	return ""
}

// noteTime records the time, but only where that changes the timing of the bar being taken, or of one that waits.
func (e *engine) noteTime(taking int) {
	now := e.wall().Unix()
	matters := func(series int) bool { return e.mistiming(series, now) != e.mistiming(series, e.Clock) }
	changed := matters(taking)
	if now != e.index.timesChecked {
		e.index.timesChecked = now
		for series := range e.order.Held() {
			changed = changed || matters(series)
		}
	}
	if changed {
		e.apply(trading.Entry{Time: now, Kind: trading.Ticked})
	}
}
