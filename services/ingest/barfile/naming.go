package barfile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// finish names the segments, and hands those that are wanted to the reader.
func (p *parser) finish() error {
	clock, err := p.times.clock(p.Reading)
	if err != nil {
		return err
	}
	segments, err := p.chosen(p.segments)
	if err != nil {
		return err
	}
	segments, err = withRecords(segments)
	if err != nil {
		return err
	}
	for _, s := range segments {
		s.clock = clock
		s.table = p.tables
		s.symbolName = p.nameOf(s)
		s.owner = s.symbol
		if p.Symbol != "" {
			s.symbolName = symbolName{symbol: p.Symbol}
		}
		if p.billionths {
			s.notes = append(s.notes, "Its prices are whole numbers of billionths, and were divided by 1e9.")
		}
		if err := errors.Join(market.CheckSymbol(s.symbol), s.records.finish()); err != nil {
			return err
		}
	}
	p.tables++
	p.reader.segments = append(p.reader.segments, segments...)
	return nil
}

// chosen applies --symbol to the segments of one file. Where they are of several symbols, it picks one.
func (r *reader) chosen(segments []*segment) ([]*segment, error) {
	other := slices.IndexFunc(segments, func(s *segment) bool { return s.owner != segments[0].owner })
	if r.Symbol == "" || other < 0 {
		return segments, nil
	}
	at := slices.IndexFunc(segments, func(s *segment) bool { return s.owner == r.Symbol })
	if at < 0 {
		at = slices.IndexFunc(segments, func(s *segment) bool { return trading.SamePair(s.owner, r.Symbol) })
	}
	if at < 0 {
		return nil, fmt.Errorf("it holds several symbols, such as %q and %q, and none is %q: "+
			"set --symbol to one, or leave it out", segments[0].owner, segments[other].owner, r.Symbol)
	}
	owner := segments[at].owner
	return slices.DeleteFunc(slices.Clone(segments), func(s *segment) bool { return s.owner != owner }), nil
}

// chooseAfter applies --symbol to the segments after the first few, which came from the tables of one file.
func (r *reader) chooseAfter(earlier int) error {
	if r.general != nil {
		return nil
	}
	kept, err := r.chosen(r.segments[earlier:])
	r.segments = append(r.segments[:earlier], kept...)
	return err
}

// withRecords leaves out the segments that have no usable row. The first that has one answers for their faults.
func withRecords(segments []*segment) ([]*segment, error) {
	var kept []*segment
	var rejects []reject
	for _, s := range segments {
		if s.records.count > 0 {
			kept = append(kept, s)
		} else {
			rejects = append(rejects, s.rejects...)
		}
	}
	switch {
	case kept != nil:
		kept[0].rejects = append(kept[0].rejects, rejects...)
		return kept, nil
	case rejects != nil:
		return nil, errors.New(rejects[0].String())
	}
	return nil, errors.New("it holds no bars")
}

// nameOf takes the symbol from the table or the file's name. For a table's only series, a name that is
// not in a column of symbols must look like one, and say something that the file's name does not.
func (p *parser) nameOf(s *segment) symbolName {
	if s.owner != "" && (len(p.segments) > 1 || p.shared[symbol] != absent) {
		return symbolName{symbol: s.owner}
	}
	fromFile := symbolIn(p.src.hints)
	if p.src.symbol != "" {
		s.owner = p.src.symbol
	}
	samePair := fromFile.isPair && trading.SamePair(s.owner, fromFile.symbol)
	if samePair {
		return fromFile
	}
	if p.src.symbol != "" || isTicker(s.owner) && (!allDigits(s.owner) || fromFile.vague) && !isNoise(s.owner) {
		return symbolName{symbol: s.owner}
	}
	if p.src.key != "" {
		fromFile.fullName += "_" + p.src.key
	}
	return fromFile
}
