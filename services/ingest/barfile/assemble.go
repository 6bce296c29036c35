package barfile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// A part is a segment in its series.
type part struct {
	*segment
	// timeframe is that of its own rows, which may be finer than the series'.
	timeframe market.Timeframe
	grid      grid
	// toPoints turns its spreads from their unit into the points of a Bar.
	spreadUnit spreadUnit
	toPoints   float64
}

// assemble makes series of the segments' rows within a span, and checks them.
func assemble(segments []*segment, reading settings.Reading, span settings.Span) ([]*Series, error) {
	var parts []part
	for _, s := range segments {
		if err := s.survey(span); err != nil {
			return nil, err
		}
		if s.kind.ticks() && s.rhythm.times > 0 {
			parts = append(parts, part{segment: s, timeframe: market.Minute})
		} else if s.rhythm.times > 0 {
			parts = append(parts, part{segment: s, timeframe: s.rhythm.timeframe()})
		}
	}
	if parts == nil && segments != nil {
		return nil, fmt.Errorf("%s has no bars between --from and --until", segments[0].name)
	}
	borrowTimeframes(parts)

	var all []*Series
	known := map[market.Series]*Series{}
	for _, p := range parts {
		if err := p.settleTimeframe(reading.Timeframe); err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		id := market.Series{Symbol: p.symbol, Timeframe: p.timeframe}
		if reading.Timeframe != 0 {
			id.Timeframe = reading.Timeframe
		}
		if known[id] == nil {
			known[id] = &Series{reading: reading, span: span, opened: time.Now()}
			known[id].Listing = market.Listing{Series: id, Zone: p.clock.zoneName}
			all = append(all, known[id])
		}
		if err := known[id].join(p); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, func(a, b *Series) int { return a.Compare(b.Series) })
	for _, series := range all {
		if err := series.summarise(); err != nil {
			return nil, err
		}
	}
	noteLookalikes(all)
	return all, nil
}

// borrowTimeframes lets a part with too few rows to show its timeframe take that of its symbol, or else of its table.
func borrowTimeframes(parts []part) {
	const enough = 10
	bySymbol := map[string]part{}
	byTable := map[int]part{}
	for _, p := range parts {
		if known, ok := bySymbol[p.symbol]; !ok || p.rhythm.times > known.rhythm.times {
			bySymbol[p.symbol] = p
		}
		if known, ok := byTable[p.table]; !ok || p.rhythm.times > known.rhythm.times {
			byTable[p.table] = p
		}
	}
	for i := range parts {
		p := &parts[i]
		for _, longest := range []part{bySymbol[p.symbol], byTable[p.table]} {
			// A few bars of another usual timeframe are a series of their own, but three days are a weekend.
			weekend := longest.timeframe == market.Day && p.timeframe > market.Day && p.timeframe < market.Week
			sparse := longest.table == p.table && longest.timeframe != 0 && p.timeframe%longest.timeframe == 0
			if p.timeframe == 0 || p.rhythm.times < enough && (weekend || sparse) {
				p.timeframe = longest.timeframe
			}
		}
	}
}

// settleTimeframe weighs the timeframe that a part's rows show against the one that the user asks for, if any.
func (p *part) settleTimeframe(asked market.Timeframe) error {
	const enough = 20
	switch {
	case p.kind.ticks():
		return nil
	case asked == 0 && p.timeframe == 0:
		return errors.New("one bar does not show its timeframe: set --timeframe")
	case asked == 0:
		if coarse, found := p.rhythm.coarseStretch(p.timeframe); found {
			return fmt.Errorf("its bars are %s, but %s from %s to %s: leave those out with --from or --until, "+
				"or set --timeframe to %[2]s to merge the others, or to %[1]s to take them all as they are",
				p.timeframe, coarse.timeframe, dateOf(coarse.from), dateOf(coarse.until))
		}
	case p.timeframe == 0:
		p.timeframe = asked
	case asked < p.timeframe:
		if p.rhythm.times >= enough && p.rhythm.shortest() > asked {
			return fmt.Errorf("its bars are %s apart, and cannot be made %s", p.timeframe, asked)
		}
		p.timeframe = asked
	}
	p.grid = p.rhythm.grid(p.timeframe)
	return nil
}

func dateOf(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.DateOnly) }

// join adds a part, and keeps the parts in order of time.
func (s *Series) join(p part) error {
	if len(s.segments) > 0 {
		first := s.segments[0]
		if (s.Zone == "") != (p.clock.zoneName == "") || first.kind.ticks() != p.kind.ticks() {
			return fmt.Errorf("%s and %s cannot be one series: only one states its time zone, or only one holds ticks",
				first.name, p.name)
		}
	}
	s.Files = append(s.Files, p.name)
	at := len(s.segments)
	for at > 0 && s.segments[at-1].rhythm.first > p.rhythm.first {
		at--
	}
	s.segments = slices.Insert(s.segments, at, p)
	return nil
}
