package barfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

// parser turns one table's rows into records.
type parser struct {
	*layout
	*segment
	record record
	// impossible holds, for each order of day and month, the first date that rules it out.
	// ambiguous is the first date that the two read differently.
	impossible [2]string
	ambiguous  string
	// dotted dates, as in 01.02.2024, have their day first wherever they are in use.
	dotted   bool
	ticker   string
	bid, ask float64
}

func (r *reader) parse(src source, l *layout, sample []row, next func() (row, error)) error {
	p := parser{layout: l, segment: &segment{name: src.name, description: l.String(), spool: r.spool, start: r.spool.count, ticks: l.ticks()}}
	if p.Skipped = l.start; l.header != nil {
		p.Skipped--
	}
	for sample = sample[l.start:]; ; {
		var current row
		var err error
		if len(sample) > 0 {
			current, sample = sample[0], sample[1:]
		} else if current, err = next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := p.row(current); err != nil {
			return fmt.Errorf("line %d: %w", current.line, err)
		}
	}
	if p.count == 0 {
		return errors.New("it holds no bars")
	}
	if err := p.chooseOrder(r.DateOrder); err != nil {
		return err
	}
	p.symbol = cmp.Or(r.Symbol, p.ticker, symbolIn(src.hints), Unnamed)
	if err := market.CheckSymbol(p.symbol); err != nil {
		return err
	}
	p.chooseZone(r)
	r.segments = append(r.segments, p.segment)
	return p.survey()
}

func (p *parser) chooseOrder(choice string) error {
	switch {
	case choice != "auto":
		p.order = map[string]int{"dmy": dayFirst, "mdy": monthFirst}[choice]
		if date := p.impossible[p.order]; date != "" {
			return fmt.Errorf("%s is not a date in the order %s", date, choice)
		}
	case p.impossible[dayFirst] != "" && p.impossible[monthFirst] != "":
		return fmt.Errorf("%s has its day first, and %s its month", p.impossible[monthFirst], p.impossible[dayFirst])
	case p.impossible[dayFirst] != "":
		p.order = monthFirst
	case p.impossible[monthFirst] == "" && p.ambiguous != "" && !p.dotted:
		return fmt.Errorf("%s may have its day or its month first, and no other date shows which: set --date-order to dmy or mdy", p.ambiguous)
	}
	return nil
}

func (p *parser) chooseZone(r *reader) {
	switch {
	case r.zone == nil && p.stated:
		p.zoneName = market.Labelled
	case r.zone == nil:
	case !p.stated:
		p.zone, p.zoneName = r.zone, r.Timezone
	case r.Relabel || r.Timezone == "mt5" && !p.offsets:
		p.zone, p.zoneName, p.note = r.zone, r.Timezone, fmt.Sprintf("The zone that the file states was overridden by %s.", r.Timezone)
	default:
		p.zoneName, p.note = market.Labelled, "The file states its own zone, so --timezone was not applied. Add --relabel if the file is wrong."
	}
}

// holdsNoData reports whether a row is a comment, the header again, or without any price.
func (p *parser) holdsNoData(r row) bool {
	prices := p.prices()
	first := r.at(prices[0])
	if first != "" && first[0] >= '0' && first[0] <= '9' && !strings.HasPrefix(r.cells[0], "#") {
		return false
	}
	if strings.HasPrefix(r.at(0), "#") || p.header != nil && first == p.header[prices[0]] {
		return true
	}
	if _, timed := p.stamp(r); timed && len(r.cells) <= slices.Max(prices) {
		return false // cut off
	}
	return !slices.ContainsFunc(prices, func(column int) bool { return !blank(r.at(column)) })
}

func (p *parser) row(r row) error {
	if p.holdsNoData(r) {
		if len(r.cells) > 1 || r.at(0) != "" {
			p.Skipped++
		}
		return nil
	}
	if len(r.cells) <= slices.Max(p.prices()) || len(r.cells) > p.width && strings.Join(r.cells[p.width:], "") != "" {
		return fmt.Errorf("it has %d cells, and the table has %d", len(r.cells), p.width)
	}
	if err := p.time(r); err != nil {
		return err
	}
	if ticker := r.at(p.columns[symbol]); ticker != p.ticker && ticker != "" {
		if p.ticker != "" {
			return fmt.Errorf("it is for %q, and earlier rows for %q: keep one symbol in a file", ticker, p.ticker)
		}
		p.ticker = strings.Clone(ticker)
	}
	read := p.bar
	if p.segment.ticks {
		read = p.tick
	}
	if whole, err := read(r); err != nil || !whole {
		return err
	}
	if err := p.record.bar.Check(); err != nil {
		return err
	}
	p.record.line = int64(r.line)
	p.count++
	return p.spool.add(&p.record)
}

func (p *parser) time(r row) error {
	s, ok := &p.record.stamp, false
	*s, ok = p.stamp(r)
	quote := func() string {
		return fmt.Sprintf("%q", strings.TrimSpace(r.at(p.columns[when])+" "+r.at(p.columns[clock])))
	}
	if !ok || p.columns[clock] >= 0 && r.at(p.columns[clock]) == "" {
		return fmt.Errorf("%s is not a time", quote())
	}
	if s.stated = s.stated || p.utc; p.count > 0 && s.stated != p.stated {
		return fmt.Errorf("%s and the times before it differ in whether they state a zone", quote())
	}
	if s.wall[dayFirst] != s.wall[monthFirst] {
		first := &p.ambiguous
		if ruledOut := slices.Index(s.wall[:], invalid); ruledOut >= 0 {
			first = &p.impossible[ruledOut]
		}
		if *first == "" {
			*first, p.dotted = fmt.Sprintf("line %d: %s", r.line, quote()), strings.IndexByte(r.at(p.columns[when])[:3], '.') > 0
		}
	}
	p.stated, p.offsets = s.stated, p.offsets || s.offset != 0
	return nil
}

func (p *parser) number(r row, of role, into *float64) error {
	parse, cell, ok := parseNumber, r.at(p.columns[of]), false
	if of == volume {
		parse = parseVolume
	}
	if *into, ok = parse(cell, p.decimal); !ok {
		return fmt.Errorf("%q in column %d is not a number", cell, p.columns[of]+1)
	}
	return nil
}

func (p *parser) bar(r row) (whole bool, err error) {
	b := &p.record.bar
	for of, into := range [...]*float64{open: &b.Open, high: &b.High, low: &b.Low, closing: &b.Close} {
		if err := p.number(r, role(of), into); err != nil {
			return false, err
		}
	}
	if b.Spread = 0; !blank(r.at(p.columns[spread])) {
		err = p.number(r, spread, &b.Spread)
	}
	if b.High < b.Low && b.High > 0 {
		return false, fmt.Errorf("the high %v is under the low %v", b.High, b.Low)
	}
	if high, low := max(b.High, b.Open, b.Close), min(b.Low, b.Open, b.Close); b.High > 0 && (high != b.High || low != b.Low) {
		b.High, b.Low = high, low
		p.Repaired++
	}
	return true, cmp.Or(err, p.number(r, volume, &b.Volume))
}

// tick carries a side that is left empty over from the tick before.
func (p *parser) tick(r row) (whole bool, err error) {
	for i, into := range [...]*float64{&p.bid, &p.ask} {
		if of := bid + role(i); !blank(r.at(p.columns[of])) {
			if err := p.number(r, of, into); err != nil {
				return false, err
			}
			if err := (market.Bar{Open: *into, High: *into, Low: *into, Close: *into}).Check(); err != nil {
				return false, err
			}
		}
	}
	if p.bid == 0 || p.ask == 0 {
		p.Skipped++
		return false, nil
	}
	p.record.bar = market.Bar{Open: p.bid, High: p.bid, Low: p.bid, Close: p.bid, Volume: 1, Spread: max(p.ask-p.bid, 0)}
	return true, nil
}
