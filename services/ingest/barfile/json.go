package barfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// JSON holds a table as a list of rows, as rows under their times, or as columns, and may wrap it in objects.

// maxJSONDepth is how deep a table is looked for.
const maxJSONDepth = 8

// A jsonSearch reads every table of bars in one file.
type jsonSearch struct {
	*reader
	done func() error
	// doubt is why the first thing that looked like a table was passed over.
	doubt error
}

func (r *reader) json(ctx context.Context, src source, text io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(text, maxInMemory+1))
	if err != nil {
		return err
	}
	if len(data) > maxInMemory {
		return fmt.Errorf("it is over the limit for JSON of %d GiB: split it, or save it as CSV", maxInMemory>>30)
	}
	values, err := topValues(data)
	if err != nil {
		return err
	}
	before := r.found()
	search := jsonSearch{reader: r, done: ctx.Err}
	if len(values) == 1 {
		err = search.within(src, values[0].value, 0)
	} else {
		err = search.list(src, values, 0)
	}
	switch {
	case err != nil:
		return err
	case r.found() > before:
		return r.chooseAfter(before)
	case search.doubt != nil:
		return fmt.Errorf("%w (%w)", errNoTable, search.doubt)
	}
	return errNoTable
}

func (s *jsonSearch) within(src source, v value, depth int) error {
	if v.isScalar() || depth > maxJSONDepth {
		return s.done()
	}
	members := slices.Collect(v.members())
	if v.isArray() {
		return s.list(src, members, depth)
	}
	if name := statedSymbol(members); name != "" {
		src.symbol = name
	}
	if len(members) > 0 && isTime(members[0].name) {
		return s.rows(src, members, nil)
	}
	if header, rows := splitFrame(members); header != nil {
		return s.rows(src, rows, header)
	}
	// Columns may lie at several depths, but some lie in the object that holds them all, beside its symbol.
	if slices.ContainsFunc(members, func(m member) bool { return isColumn(m.value) }) {
		if found := columnsIn(members, depth); s.general != nil || holdsOneSeries(found) {
			return s.columns(src, found)
		}
	}
	for _, m := range members {
		inner := src
		name := plain(m.name)
		if strings.Contains(name, "volume") || strings.Contains(name, "marketcap") {
			continue // Such lists look just like lists of prices.
		}
		if isTicker(m.name) {
			inner.symbol = m.name
			inner.name += ": " + m.name
		} else if !isNoise(m.name) {
			inner.key = m.name
		}
		if err := s.within(inner, m.value, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// statedSymbol finds a member that names the symbol, there or one level down.
func statedSymbol(members []member) (found string) {
	for _, m := range members {
		fields := []member{m}
		if m.isObject() && strings.Contains(plain(m.name), "meta") {
			fields = slices.Collect(m.members())
		}
		for _, f := range fields {
			names := means(f.name, symbol) || plain(f.name) == "instrument"
			if names && found == "" {
				found = f.text()
			}
		}
	}
	return found
}

// list reads the items of an array as rows if they are, and else looks within each.
func (s *jsonSearch) list(src source, items []member, depth int) error {
	if len(items) == 0 {
		return nil
	}
	first := items[0]
	isRow := first.isArray() && first.first().isScalar()
	if first.isObject() {
		first.eachField(func(name, _ string) {
			isRow = isRow || s.marksTable(name)
		})
		for m := range first.members() {
			isRow = isRow && (!m.isArray() || m.first().isScalar() && !means(m.name, when))
		}
	}
	if isRow {
		return s.rows(src, items, nil)
	}
	for _, item := range items {
		if err := s.within(src, item.value, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// rows reads arrays, objects or lone prices. If they have names, those are the first column.
func (s *jsonSearch) rows(src source, rows []member, header []string) error {
	keyed := rows[0].name != ""
	places := map[string]int{}
	if rows[0].isObject() {
		header = nil
		for _, r := range rows[:min(len(rows), sampleRows)] {
			r.eachField(func(name, _ string) {
				if _, known := places[name]; !known && len(header) < maxColumns {
					places[name] = len(header)
					header = append(header, name)
				}
			})
		}
	}
	width := len(header)
	if keyed && header != nil {
		header = append([]string{"time"}, header...)
	}
	var cells []string
	return s.try(src, header, func() ([]string, error) {
		if len(rows) == 0 {
			return nil, io.EOF
		}
		r := rows[0]
		rows = rows[1:]
		cells = cells[:0]
		if keyed {
			cells = append(cells, r.name)
		}
		switch start := len(cells); {
		case r.isArray():
			cells = r.cells(cells)
		case r.isScalar():
			cells = append(cells, r.text())
		default:
			cells = append(cells, make([]string, width)...)
			r.eachField(func(name, cell string) {
				if place, known := places[name]; known {
					cells[start+place] = cell
				}
			})
		}
		return cells, s.done()
	})
}

// try reads a table, unless it turns out to be something else than bars.
func (s *jsonSearch) try(src source, header []string, next func() ([]string, error)) error {
	err := s.table(src, header, next)
	if holdsNoTable(err) {
		return nil
	}
	if errors.Is(err, errNoShape) || errors.Is(err, errNoTime) || errors.Is(err, errNoPrices) {
		if s.doubt == nil {
			s.doubt = err
		}
		return nil
	}
	return locate(src.name, err)
}
