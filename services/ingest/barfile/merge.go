package barfile

import (
	"fmt"
	"math"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// A merger makes ticks or finer bars into bars of the series' timeframe, and leaves out a last one that has not closed.
type merger struct {
	*pass
	emit func(market.Bar) error
	// bar is being made of a number of rows, of which the latest came from a part, and ended at a time.
	bar   market.Bar
	made  int
	from  *part
	ended int64
	// emitted counts the bars before it, of which the last opened at previous.
	emitted  int
	previous int64
	// earliestEnd is the longest time before its close that the rows of any merged bar have ended.
	earliestEnd int64
}

func (m *merger) take(r *record) error {
	from := &m.segments[r.segment]
	if from.toPoints != 1 && !from.kind.ticks() {
		r.bar.Spread = min(math.Round(r.bar.Spread*from.toPoints*1e3)/1e3, 1e9)
	}
	opened := r.bar.Time
	if m.merges(from) {
		r.bar.Time = m.start(r)
		// A change of the clocks within a long bar moves its start by an hour.
		moved := m.Timeframe > 2*market.Hour && r.bar.Time-m.bar.Time <= int64(market.Hour)
		if m.made > 0 && (r.bar.Time <= m.bar.Time || moved) {
			m.merge(&r.bar)
			m.ended = opened + int64(from.timeframe)
			return nil
		}
	}
	if err := m.flush(); err != nil {
		return err
	}
	m.bar = r.bar
	m.made = 1
	m.from = from
	m.ended = opened + int64(from.timeframe)
	return nil
}

func (m *merger) merges(from *part) bool { return from.kind.ticks() || from.timeframe < m.Timeframe }

// start is when the bar opens that a record falls in. Bars begin on the file's own clock, and weeks on Sunday.
func (m *merger) start(r *record) int64 {
	wall := r.bar.Time + int64(r.offset)
	if m.Timeframe%market.Month == 0 {
		year, month, _ := time.Unix(wall, 0).UTC().Date()
		month -= (month - 1) % time.Month(m.Timeframe/market.Month)
		return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Unix() - int64(r.offset)
	}
	if m.Timeframe%market.Week == 0 {
		wall += 4 * secondsInDay // 1970 began on a Thursday.
	}
	return r.bar.Time - market.Phase(wall, int64(m.Timeframe))
}

// merge keeps the lowest spread of bars, as MetaTrader does, and adds up those of ticks for their mean.
func (m *merger) merge(next *market.Bar) {
	b := &m.bar
	b.High = max(b.High, next.High)
	b.Low = min(b.Low, next.Low)
	b.Close = next.Close
	b.Volume += next.Volume
	if m.from.kind.ticks() {
		b.Spread += next.Spread
	} else {
		b.Spread = min(b.Spread, next.Spread)
	}
	m.made++
}

func (m *merger) flush() error {
	if m.made == 0 {
		return nil
	}
	if m.merges(m.from) {
		m.earliestEnd = max(m.earliestEnd, m.Closes(m.bar.Time)-m.ended)
		if m.from.kind.ticks() {
			m.bar.Spread = min(math.Round(m.bar.Spread/float64(m.made)*m.from.toPoints), 1e9)
		}
		if err := m.bar.Check(); err != nil {
			return fmt.Errorf("%s: the bar at %s: %w", m.from.name, market.Stamp(m.bar.Time), err)
		}
	}
	m.emitted++
	m.previous = m.bar.Time
	return m.emit(m.bar)
}

func (m *merger) finish() error {
	if m.emitted > 0 {
		m.unclosed = m.whyUnclosed()
	}
	if m.unclosed != "" {
		return nil
	}
	return m.flush()
}

// whyUnclosed says why the bar that is being made is not known to have closed, or nothing if it is.
func (m *merger) whyUnclosed() string {
	const enoughBars = 3
	opened := m.bar.Time
	written := m.from.written
	// A file that seems older than its own last bar has a date that means nothing.
	forming := !m.HasClosed(opened, written) && opened <= written.Unix()+market.MostAhead
	future := m.CheckClosed(opened, m.opened) != nil && m.CheckClosed(m.previous, m.opened) == nil
	cutShort := !m.from.kind.ticks() && m.merges(m.from) && m.emitted >= enoughBars &&
		m.Closes(opened)-m.ended > m.earliestEnd
	why := ""
	switch {
	case forming && m.Zone == "":
		why = "it may not have closed when the file was written (--timezone would tell)"
	case forming || future:
		why = "it had not closed when the file was written"
	case cutShort:
		why = "the file ends before it has closed"
	default:
		return ""
	}
	return fmt.Sprintf("The last bar, at %s, was left out: %s.", market.Stamp(opened), why)
}
