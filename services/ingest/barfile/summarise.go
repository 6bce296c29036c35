package barfile

import (
	"errors"
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// errEnough ends a pass early.
var errEnough = errors.New("enough")

// summarise reads the series through, so that any fault shows before a bar is used.
func (s *Series) summarise() error {
	if err := s.measureUnit(); err != nil {
		return err
	}
	if s.adjustable() || s.reading.Jumps == "split" || len(s.reading.Splits) > 0 {
		search := pass{Series: s, searching: true}
		if err := search.run(func(market.Bar) error { return nil }); err != nil {
			return s.firstCause(&search, err)
		}
		s.splits = search.found
	}
	if err := s.findPrecision(); err != nil {
		return err
	}

	digest := newDigest()
	var last int64
	whole := pass{Series: s}
	err := whole.run(func(bar market.Bar) error {
		if s.Bars == 0 {
			s.First = market.Stamp(bar.Time)
			s.FirstBar = Prices{bar.Open, bar.High, bar.Low, bar.Close}
		}
		s.Bars++
		s.CloseSum += bar.Close
		last = bar.Time
		digest.add(bar)
		return nil
	})
	if err != nil {
		return s.firstCause(&whole, err)
	}
	s.digest = digest
	s.SHA256 = digest.String()
	s.Last = market.Stamp(last)
	return s.report(&whole)
}

// firstCause prefers a fault in the rows to what went wrong in a pass, which may only follow from it.
func (s *Series) firstCause(p *pass, err error) error {
	rows := 0
	for _, each := range p.segments {
		rows += int(each.records.count)
	}
	if _, cause := s.checkRejects(rows); cause != nil {
		return cause
	}
	return err
}

// measureUnit finds the precision of the first rows as they are written.
func (s *Series) measureUnit() error {
	var first []market.Bar
	err := s.inOrder(func(r *record) error {
		first = append(first, r.bar)
		if len(first) == market.WarmUp {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	digits, tick := market.Precision(first)
	s.neededDigits = digits
	s.unit = max(tick, math.Pow10(-digits))
	s.writtenPrice = first[0].Close
	return nil
}

// fewBars are too few for their prices to show how many digits the market has.
const fewBars = 10

// findPrecision sets the series' digits and tick, and with them the scale of its spreads.
func (s *Series) findPrecision() error {
	var first []market.Bar
	head := pass{Series: s}
	err := head.run(func(bar market.Bar) error {
		first = append(first, bar)
		if len(first) == market.WarmUp {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return s.firstCause(&head, err)
	}
	s.FirstPrice = first[0].Close
	s.Digits, s.Tick = market.Precision(first)
	tick := max(s.Tick, math.Pow10(-s.Digits))
	fileDigits := s.fileDigits(len(first) < fewBars)
	rescaled := head.adjusted || len(s.splits) > 0
	if rescaled {
		tick = max(tick, significant(s.unit*s.FirstPrice/s.writtenPrice, 2))
		s.Digits = max(s.Digits, market.Decimals(tick))
	} else {
		s.Digits = max(s.Digits, fileDigits)
	}
	s.Tick = 0
	if len(first) >= fewBars && tick > 1.5*math.Pow10(-s.Digits) {
		s.Tick = tick
	}

	barDigits := trading.Digits(s.Listing)
	// Where a few round prices, or the noise of a calculation, hide the file's digits, its points are the usual ones.
	if !rescaled && (len(first) < fewBars || fileDigits < barDigits-1 || fileDigits > barDigits+2) {
		fileDigits = barDigits
	}
	for i := range s.segments {
		p := &s.segments[i]
		p.spreadUnit = p.spreads.unit(fileDigits)
		p.toPoints = spreadScale(p.spreadUnit, fileDigits, barDigits)
	}
	return nil
}

// fileDigits is how many decimals the file's prices have. Many files pad their prices with zeros, so those count only
// where they must: in a file of a few bars, or beside a spread that is counted in the last of them.
func (s *Series) fileDigits(short bool) int {
	const mostPadding = 2
	written := 0
	counted := false
	for _, p := range s.segments {
		written = max(written, p.writtenDigits)
		counted = counted || len(p.spreads.values) > 0
	}
	usual := trading.Digits(market.Listing{Series: s.Series})
	padded := written > s.neededDigits+mostPadding || usual > 0 && usual == s.neededDigits
	if padded || !short && !counted {
		return s.neededDigits
	}
	return max(written, s.neededDigits)
}
