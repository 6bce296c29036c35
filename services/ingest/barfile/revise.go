package barfile

import (
	"fmt"
	"math"

	"github.com/barcast/barcast/shared/market"
)

// A reviser keeps the latest form of each bar, drops rows that are off the grid, and repairs highs and lows.
type reviser struct {
	*pass
	next stage
	held record
	// rivals had another row's time without being a form of its bar, and strangers had quite other prices too.
	rivals, strangers tally
	// misses had an open or a close outside their range by over a hundredth.
	misses tally
	// firstRepair is the place of the first bar that was repaired.
	firstRepair string
	seen        int
}

func (v *reviser) take(r *record) error {
	if v.seen > 0 {
		if r.bar.Time == v.held.bar.Time {
			v.revise(r)
			return nil
		}
		if v.segments[r.segment].grid.isStray(v.held.bar.Time, r.bar.Time) {
			v.strays.add(func() string { return fmt.Sprintf("%s, at %s", v.place(r), market.Stamp(r.bar.Time)) })
			return nil
		}
		if err := v.release(); err != nil {
			return err
		}
	}
	v.held = *r
	v.seen++
	return nil
}

// grewFrom reports whether a bar could be a later form of another.
func grewFrom(later, earlier market.Bar) bool {
	wider := later.High >= earlier.High && later.Low <= earlier.Low
	return later.Open == earlier.Open && wider && !(later.Volume < earlier.Volume)
}

// revise lets the later of two rows win, unless it is plainly an earlier form of the bar.
func (v *reviser) revise(r *record) {
	if r.bar.Same(v.held.bar) {
		v.counts.Duplicates++
		v.held = *r
		return
	}
	v.counts.Conflicts++
	switch {
	case grewFrom(r.bar, v.held.bar):
	case grewFrom(v.held.bar, r.bar):
		return
	default:
		v.rivals.add(func() string { return v.place(r) })
		if math.Abs(r.bar.Open/v.held.bar.Open-1) > 0.05 {
			v.strangers.add(func() string { return v.place(r) })
		}
	}
	v.held = *r
}

func (v *reviser) release() error {
	b := &v.held.bar
	if b.High < b.Open || b.High < b.Close || b.Low > b.Open || b.Low > b.Close {
		written := *b
		enclose(b)
		v.counts.Repaired++
		if v.firstRepair == "" {
			v.firstRepair = v.place(&v.held)
		}
		if b.High > 1.01*written.High || b.Low < 0.99*written.Low {
			v.misses.add(func() string { return v.place(&v.held) })
		}
	}
	return v.next.take(&v.held)
}

func (v *reviser) finish() error {
	if err := v.release(); err != nil {
		return err
	}
	if err := v.check(); err != nil {
		return err
	}
	return v.next.finish()
}

// check refuses what would be harmless in a few rows, where it is the rule.
func (v *reviser) check() error {
	const repeatedHour = 60 // A clock that goes back repeats this many bars of a minute.
	rivals := v.rivals.count
	if rivals > repeatedHour && 100*rivals > v.seen || 4*rivals > v.seen || v.strangers.count > 2 {
		return fmt.Errorf("%s has the time of an earlier row and other values, as %d rows do: is this more than one "+
			"series? Give each its own symbol, in a column called symbol or in its file's name",
			v.rivals.examples[0], rivals)
	}
	if v.strays.count > 2+v.seen/10 {
		return fmt.Errorf("%s is off the grid of the other bars, as %d rows are: keep one timeframe in a file, "+
			"or merge them with a longer --timeframe", v.strays.examples[0], v.strays.count)
	}
	if v.misses.count > 2+v.seen/20 || v.seen >= 10 && 10*v.counts.Repaired > 6*v.seen {
		return fmt.Errorf("%s: the open or the close lies outside the high and the low, as in %d of %d bars: "+
			"some of the prices seem adjusted for dividends or splits and others not, so export all four alike",
			v.firstRepair, v.counts.Repaired, v.seen)
	}
	return nil
}
