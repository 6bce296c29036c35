package barfile

import (
	"fmt"
	"math"

	"github.com/barcast/barcast/shared/market"
)

// A screen drops bad prints, and stops at a jump that looks like a split. It holds a row until it has seen the next.
type screen struct {
	*pass
	next stage
	held record
	// previous is the last row that was passed on. It counts only if passed is over zero.
	previous record
	passed   int
	// usual is the recent mean of a bar's true range, as a share of its price.
	usual float64
}

// noticeable is the least move, as a ratio, that is looked at more closely.
const noticeable = 1.02

func (s *screen) take(r *record) error {
	if s.rows > 0 {
		if err := s.release(&r.bar); err != nil {
			return err
		}
	}
	s.held = *r
	s.rows++
	return nil
}

func (s *screen) finish() error {
	// Nothing shows whether a last close comes back, but none rises eightfold in one bar.
	var after market.Bar
	setPrices(&after, s.held.bar.Close)
	if s.passed > 0 && s.held.bar.Close > 8*s.previous.bar.Close && s.held.bar.Open < 2*s.previous.bar.Close {
		after = s.previous.bar
	}
	if err := s.release(&after); err != nil {
		return err
	}
	if s.badPrints.count > max(smallShare(s.rows), 1) {
		return fmt.Errorf("%s is far off and comes straight back, as %d of %d rows do: is this more than one series? "+
			"If the moves are real, set --jumps real", s.badPrints.examples[0], s.badPrints.count, s.rows)
	}
	return s.next.finish()
}

// release judges the held row, given the bar after it.
func (s *screen) release(after *market.Bar) error {
	r := &s.held
	before := s.previous.bar.Close
	if s.passed == 0 {
		before = r.bar.Open
	}
	top, bottom := r.bar.High, r.bar.Low
	if before > top {
		top = before
	} else if before < bottom {
		bottom = before
	}
	move := top/bottom - 1
	if move > noticeable-1 {
		if s.reading.Jumps != "real" && s.isBadPrint(before, after) {
			s.badPrints.add(func() string { return s.place(r) })
			return nil
		}
		if err := s.lookForSplit(); err != nil {
			return err
		}
		move = min(move, 4*s.usual+0.1) // One crash must not hide what follows it.
	}
	if s.searching && s.passed > 0 && r.factor != s.previous.factor {
		if ratio := usualSplit(r.factor / s.previous.factor); ratio != 0 {
			s.found = append(s.found, split{time: r.bar.Time, ratio: ratio, inPrices: true})
		}
	}
	const memory = 50
	s.passed++
	if s.passed < memory {
		s.usual += (move - s.usual) / float64(s.passed)
	} else {
		s.usual += (move - s.usual) * (1.0 / memory)
	}
	s.previous = *r
	return s.next.take(r)
}

// beyondTicks reports whether two prices differ by more than a few ticks. A price of one tick doubles with the next.
func (s *screen) beyondTicks(a, b float64) bool { return math.Abs(a-b) > 3.5*s.unit*s.held.factor }

// isBadPrint reports whether the held row has a price far off both the close before it and what comes after.
func (s *screen) isBadPrint(before float64, after *market.Bar) bool {
	b := s.held.bar
	usual := s.usual
	if s.passed < 5 {
		usual = max(usual, 0.03)
	}
	// comesBack takes a distance in logarithms.
	comesBack := func(price, back, farOff float64) bool {
		nearest := min(max(price, min(before, back)), max(before, back))
		off := math.Abs(math.Log(price / nearest))
		return off > farOff && math.Abs(math.Log(back/before)) < off/4 && s.beyondTicks(price, nearest)
	}
	// A market trades its way back from a real spike, so a close from which the next bar gaps back need not be as far
	// off. Lone prices show no such difference.
	leastClose := 0.05
	if b.High == b.Low {
		leastClose = 0.2
	}
	if comesBack(b.Close, after.Open, max(leastClose, min(15*usual, math.Log(4)), 8*usual)) {
		return true
	}
	farWick := max(math.Log(1.9), min(40*usual, math.Log(4)), 8*usual)
	farTwoBars := max(math.Log(4), 8*usual)
	return comesBack(b.High, after.Open, farWick) || comesBack(b.Low, after.Open, farWick) ||
		comesBack(b.Close, after.Close, farTwoBars)
}

// lookForSplit explains the gap before the held row by the settings or by the file's column, or else stops at it if
// it looks like a split.
func (s *screen) lookForSplit() error {
	if s.passed == 0 {
		return nil
	}
	r := &s.held
	fall := s.previous.bar.Close / r.bar.Open
	if fall < noticeable && 1/fall < noticeable {
		return nil
	}
	date := dateOf(r.bar.Time + int64(r.offset))
	stated, given := s.reading.Splits[date]
	if given && stated == 1 {
		return nil
	}
	if !given {
		stated = significant(float64(r.split), 6)
	}
	ratio := 0.0
	if s.searching {
		ratio = shownSplit(stated, fall)
	}
	if ratio == 0 {
		if s.reading.Jumps == "real" || !s.looksLikeSplit(fall) {
			return nil
		}
		ratio = usualSplit(fall)
		if !s.searching || s.reading.Jumps != "split" {
			return fmt.Errorf("%s: %s jumps from %v to %v on %s, which looks like a split: "+
				"set --splits %[5]s=%.6[6]g if it is one, or --splits %[5]s=1 if the move is real "+
				"(--jumps split or --jumps real settles all such jumps)",
				s.place(r), s.Symbol, s.previous.bar.Close, r.bar.Open, date, ratio)
		}
	}
	s.found = append(s.found, split{time: r.bar.Time, ratio: ratio})
	return nil
}

// looksLikeSplit reports whether the price gaps by a usual ratio and stays there. Up to a doubling or a halving, the
// market may well have done that itself: after a long pause, in a bar that is far wilder than those before it, or in a
// file whose own columns would have told of a split.
func (s *screen) looksLikeSplit(fall float64) bool {
	b := s.held.bar
	before := s.previous.bar
	size := math.Abs(math.Log(fall))
	stays := math.Abs(math.Log(b.Close/b.Open)) < size/2
	ordinary := size < 6*s.usual && size < math.Log(4)
	if usualSplit(fall) == 0 || !stays || ordinary || !s.beyondTicks(before.Close, b.Open) {
		return false
	}
	if size > math.Log(2.5) {
		return true
	}
	from := &s.segments[s.held.segment]
	vouched := from.adjustable && s.previous.segment == s.held.segment
	paused := b.Time-before.Time > 30*secondsInDay+int64(from.timeframe)
	wild := s.passed >= 5 && b.High/b.Low-1 > max(4*s.usual, 0.08)
	return !vouched && !paused && !wild
}
