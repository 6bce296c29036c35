package inferencer

import (
	"slices"
	"time"

	"github.com/barcast/barcast/shared/join"
)

// lateness lets a live join go on without a series. That depends on the clock, so each decision is an entry of the log
// of frames, and a recovery applies those in place of asking the clock again.
type lateness struct {
	*joiner
	patience join.Patience
	// stored is when each series' last bar opened, of those that it had when the run began.
	stored []int64
	// recorded is the events that a recovery has yet to apply.
	recorded []joinEntry
}

// recover keeps the events among the entries that were committed after the snapshot.
func (l *lateness) recover(committed []joinEntry) {
	l.recorded = slices.DeleteFunc(committed, func(entry joinEntry) bool { return entry.Kind == framed })
}

// repeat applies the recorded events that came after as many rows as have now been taken.
func (l *lateness) repeat(out []joinEntry) []joinEntry {
	for len(l.recorded) > 0 && l.recorded[0].Step == l.Taken+1 {
		out = l.apply(l.recorded[0], out)
		l.recorded = l.recorded[1:]
	}
	return out
}

// look takes back the series that may have a bar again, and skips those that have kept the others waiting too long.
func (l *lateness) look(hasRow func(series int) bool, now time.Time, out []joinEntry) []joinEntry {
	// A join that has caught up waits for every series at each bar. Otherwise the first bar of a market that opens
	// again would race the others, and might miss the frame that a replay gives it.
	idle := !l.order.OthersWait(hasRow)
	sinceFrame := now.Sub(time.Unix(l.Closed, 0)).Seconds()
	for series := range l.Series {
		caughtUp := idle && sinceFrame < l.length(series).Seconds()+l.patience.Deadline
		if l.Series[series].Skipped && (caughtUp || hasRow(series)) {
			out = l.apply(joinEntry{Time: now.Unix(), Kind: rejoined, Series: int64(series)}, out)
		}
	}
	for {
		late := l.patience.Late(&l.order, hasRow, l.length, now)
		if late < 0 || l.hasStoredBarsLeft(late) {
			return out
		}
		out = l.apply(joinEntry{Time: now.Unix(), Kind: skipped, Series: int64(late)}, out)
	}
}

// hasStoredBarsLeft reports whether a series is still on its way through its history, however slowly.
func (l *lateness) hasStoredBarsLeft(series int) bool {
	s := &l.Series[series]
	return s.Seen == 0 || s.Row.Time < l.stored[series]
}
