package barfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
)

// inOrder gives the series' records by time, and within a time as the files have them. It streams
// files that ascend and do not overlap, and sorts any others in memory.
func (s *Series) inOrder(visit func(*segment, *record) error) error {
	segments, streams, total := slices.Clone(s.segments), true, int64(0)
	slices.SortStableFunc(segments, func(a, b *segment) int { return cmp.Compare(a.first, b.first) })
	for i, seg := range segments {
		streams, total = streams && seg.ascending && (i == 0 || segments[i-1].last <= seg.first), total+seg.count
	}
	if !streams && total > maxUnsorted {
		return fmt.Errorf("%s: %d rows are out of order, and the limit for that is %d: sort them, oldest first", segments[0].name, total, maxUnsorted)
	}
	type held struct {
		*segment
		record
	}
	var all []held
	for _, seg := range segments {
		start := len(all)
		err := seg.each(func(r *record) error {
			if streams {
				return visit(seg, r)
			}
			all = append(all, held{seg, *r})
			return nil
		})
		if err != nil {
			return err
		}
		if seg.backwards && seg.ticks {
			slices.Reverse(all[start:])
		}
	}
	slices.SortStableFunc(all, func(a, b held) int { return cmp.Compare(a.bar.Time, b.bar.Time) })
	for i := range all {
		if err := visit(all[i].segment, &all[i].record); err != nil {
			return err
		}
	}
	return nil
}

// cleaner drops repeated rows, and merges ticks or finer bars into the series' timeframe.
type cleaner struct {
	Counts
	timeframe market.Timeframe
	emit      func(market.Bar) error

	rows     int
	previous market.Bar
	conflict string // the first
	closest  market.Timeframe
	// bar is being merged, from a number of rows.
	bar   market.Bar
	parts int
	from  *segment
}

func (s *Series) clean(emit func(market.Bar) error) (Counts, error) {
	c := cleaner{timeframe: s.Timeframe, emit: emit, closest: math.MaxInt64}
	err := s.inOrder(c.take)
	if err == nil {
		err = c.flush()
	}
	switch {
	case err != nil:
	case c.Conflicts > 60 && c.Conflicts*100 > c.rows || c.Conflicts*4 > c.rows:
		err = fmt.Errorf("%s has the time of an earlier row and other values, as %d rows do: is this more than one series?", c.conflict, c.Conflicts)
	case !c.from.ticks && c.rows >= 20 && c.closest > s.Timeframe:
		err = fmt.Errorf("%s: its bars are %s apart, and cannot be made %s", c.from.name, c.closest, s.Timeframe)
	}
	return c.Counts, err
}

func (c *cleaner) take(seg *segment, r *record) error {
	if c.rows > 0 && !seg.ticks {
		gap := wholeDays(market.Timeframe(r.bar.Time - c.previous.Time))
		switch {
		case r.bar.Same(c.previous):
			c.Duplicates++
			return nil
		case gap == 0:
			c.Conflicts++
			c.conflict = cmp.Or(c.conflict, fmt.Sprintf("%s: line %d", seg.name, r.line))
			return nil
		case gap < c.timeframe && seg.timeframe >= c.timeframe:
			return fmt.Errorf("%s: line %d comes %s after the bar before it, and the first bars are %s apart: keep one timeframe in a file, or set a longer --timeframe",
				seg.name, r.line, gap, seg.timeframe)
		}
		c.closest = min(c.closest, gap)
	}
	c.rows, c.previous = c.rows+1, r.bar

	bar := r.bar
	if seg.ticks || seg.timeframe != 0 && seg.timeframe < c.timeframe {
		// Bars begin on the file's own clock, and weeks on Sunday.
		const thursday = 4 * int64(market.Day)
		length, wall := int64(c.timeframe), bar.Time+int64(r.offset)
		if c.timeframe%market.Week == 0 {
			wall += thursday
		}
		bar.Time -= market.Phase(wall, length)
		// A change of the clocks within a long bar moves its start by an hour.
		if c.parts > 0 && (bar.Time <= c.bar.Time || c.timeframe > 2*market.Hour && bar.Time-c.bar.Time <= int64(market.Hour)) {
			c.merge(bar)
			return nil
		}
	}
	err := c.flush()
	c.bar, c.parts, c.from = bar, 1, seg
	return err
}

// merge keeps the lowest spread of bars, as MetaTrader does, and adds up those of ticks for their mean.
func (c *cleaner) merge(next market.Bar) {
	b := &c.bar
	b.High, b.Low, b.Close, b.Volume = max(b.High, next.High), min(b.Low, next.Low), next.Close, b.Volume+next.Volume
	if c.parts++; c.from.ticks {
		b.Spread += next.Spread
	} else {
		b.Spread = min(b.Spread, next.Spread)
	}
}

func (c *cleaner) flush() error {
	if c.parts == 0 {
		return nil
	}
	if c.from.ticks {
		c.bar.Spread = min(math.Round(c.bar.Spread/float64(c.parts)*powersOfTen[c.from.tickDigits]), 1e9)
	}
	return c.emit(c.bar)
}

// summarise reads the series once, so that any fault shows before a bar is used.
func (s *Series) summarise() (err error) {
	hash, last := sha256.New(), int64(0)
	var bytes []byte
	s.Counts, err = s.clean(func(bar market.Bar) error {
		if s.Bars++; s.Bars == 1 {
			s.First, s.FirstBar = market.Stamp(bar.Time), Prices{bar.Open, bar.High, bar.Low, bar.Close}
		}
		if s.Bars <= market.WarmUp {
			s.Digits = max(s.Digits, bar.Digits())
		}
		s.CloseSum, last = s.CloseSum+bar.Close, bar.Time
		for _, value := range [...]float64{float64(bar.Time), bar.Open, bar.High, bar.Low, bar.Close, bar.Volume, bar.Spread} {
			bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(value))
		}
		if len(bytes) > 1<<14 {
			hash.Write(bytes)
			bytes = bytes[:0]
		}
		return nil
	})
	hash.Write(bytes)
	s.Last, s.SHA256, s.Layout, s.Notes = market.Stamp(last), fmt.Sprintf("%x", hash.Sum(nil)), s.segments[0].description, []string{}
	for _, seg := range s.segments {
		s.Files, s.Digits = append(s.Files, seg.name), max(s.Digits, seg.tickDigits)
		s.Skipped, s.Repaired = s.Skipped+seg.Skipped, s.Repaired+seg.Repaired
		if seg.note != "" && !slices.Contains(s.Notes, seg.note) {
			s.Notes = append(s.Notes, seg.note)
		}
	}
	return err
}
