package barfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// A parser turns one table's rows into a segment for each series.
type parser struct {
	*layout
	*reader
	src   source
	times timeReader
	// segments are in the order of the groups, or else of each name's first row.
	segments []*segment
	// A long table has a column of names. Current is the segment of its last row.
	nameColumn int
	byName     map[string]*segment
	current    *segment
	// namesRepeat says that the table writes a name on every row, and not only where it changes.
	namesRepeat bool

	// lastColumns holds the last column that each group needs.
	lastColumns []int
	ignored     []string
	// inputColumns are those of Options.Inputs.
	inputColumns []int
	// stamp is the time of the latest row that had one.
	stamp  stamp
	record record
}

// parse reads a table whose first rows are in a sample. Next gives the others, and then io.EOF.
func (r *reader) parse(src source, l *layout, s sample, next func() (row, error)) error {
	if r.general != nil {
		return r.parseTimed(src, l, s, next)
	}
	p := newParser(r, src, l, s.rows[l.start:])
	if err := p.findInputs(); err != nil {
		return err
	}
	for current, err := range rowsOf(s.rows[l.start:], next) {
		if err != nil {
			return err
		}
		if err := p.row(current); err != nil {
			return err
		}
	}
	return p.finish()
}

func newParser(r *reader, src source, l *layout, rows []row) *parser {
	p := &parser{layout: l, reader: r, src: src, times: timeReader{utc: l.utc}, byName: map[string]*segment{}}
	p.nameColumn = max(l.shared[symbol], l.shared[label])
	for i := range l.groups {
		g := &l.groups[i]
		if r.Adjust == "none" {
			g.drop(adjustedClose, splitRatio)
		}
		p.lastColumns = append(p.lastColumns, slices.Max(g.prices()))
	}
	p.ignored = l.ignored(rows)
	for i := range l.groups {
		p.addSegment(&l.groups[i], l.groups[i].owner)
	}
	p.current = p.segments[0]
	p.current.counts.Skipped = l.start
	if l.header.cells != nil {
		p.current.counts.Skipped--
	}
	return p
}

func (p *parser) addSegment(g *group, owner string) *segment {
	s := &segment{
		name: p.src.name, written: p.src.written, owner: owner, kind: g.kind, records: recordList{spool: p.spool},
		description: p.describe(g), ignored: p.ignored, factor: 1, ascending: true,
		spreads: newSpreadEvidence(g, p.header.at(g.columns[spread])),
	}
	s.adjustable = g.columns[adjustedClose] != absent || g.columns[splitRatio] != absent
	p.segments = append(p.segments, s)
	return s
}

func (p *parser) row(r row) error {
	if len(r.cells) <= 1 && r.at(0) == "" {
		return nil
	}
	var rowFault error
	checked := false
	for i := range p.groups {
		s := p.segments[i]
		if p.holdsNoData(r, i) {
			s.counts.Skipped++
			continue
		}
		if !checked {
			rowFault = p.checkRow(r)
			checked = true
		}
		if p.nameColumn != absent {
			name := r.at(p.nameColumn)
			if err := p.followName(name); err != nil {
				return err
			}
			if name == "" && p.namesRepeat && len(p.segments) > 1 && rowFault == nil {
				rowFault = errors.New("it has no symbol")
			}
			s = p.current
		}
		if err := p.add(r, &p.groups[i], s, rowFault); err != nil {
			return err
		}
	}
	return nil
}

// holdsNoData reports whether a row is a comment, the header again, or without any price of a group.
func (p *parser) holdsNoData(r row, group int) bool {
	prices := p.groups[group].prices()
	first := r.at(prices[0])
	if strings.HasPrefix(r.at(0), "#") && (p.nameColumn != 0 || !startsWithDigit(first)) {
		return true
	}
	if startsWithDigit(first) {
		return false
	}
	if first != "" && first == p.header.at(prices[0]) {
		return true
	}
	if _, timed := p.layout.stamp(r); timed && len(r.cells) <= p.lastColumns[group] && !p.src.ragged {
		return false // The row is cut off.
	}
	return !slices.ContainsFunc(prices, func(column int) bool { return !blank(r.at(column)) })
}

// checkRow reads a row's time, and says what is wrong with the row as a whole.
func (p *parser) checkRow(r row) error {
	tooShort := len(r.cells) <= p.lastColumns[0] && !p.src.ragged
	if tooShort || len(r.cells) > p.width && strings.Join(r.cells[p.width:], "") != "" {
		return fmt.Errorf("it has %d cells, and the table has %d", len(r.cells), p.width)
	}
	date := r.at(p.shared[when])
	clock := r.at(p.shared[timeOfDay])
	if clock == "" && p.shared[timeOfDay] != absent {
		return fmt.Errorf("%s has no time of day", quoteTime(date, clock))
	}
	previous := p.stamp.wall
	err := p.times.read(&p.stamp, r.line, date, clock)
	if err != nil {
		p.stamp.wall = previous
	}
	return err
}

// followName makes a name's segment the current one. An empty cell goes on with the name above it.
func (p *parser) followName(name string) error {
	if name == "" {
		return nil
	}
	if name == p.current.owner && len(p.byName) > 0 {
		p.namesRepeat = true
		return nil
	}
	if known, ok := p.byName[name]; ok {
		p.current = known
		p.namesRepeat = true
		return nil
	}
	if len(p.byName) == maxSymbols {
		return fmt.Errorf("column %d has more than the limit of %d symbols", p.nameColumn+1, maxSymbols)
	}
	if len(p.byName) > 0 {
		p.current = p.addSegment(&p.groups[0], "")
	}
	p.current.owner = strings.Clone(name)
	p.byName[p.current.owner] = p.current
	return nil
}

// rowsOf gives the rows of a sample, and then those of next up to its io.EOF.
func rowsOf(sample []row, next func() (row, error)) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for _, current := range sample {
			if !yield(current, nil) {
				return
			}
		}
		for {
			current, err := next()
			if errors.Is(err, io.EOF) || !yield(current, err) || err != nil {
				return
			}
		}
	}
}
