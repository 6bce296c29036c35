package barfile

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
)

// A table without a header is known by how its values behave.

var errNoShape = errors.New("the columns after the time behave neither as open, high, low and close, " +
	"nor as bid and ask, nor as trades: add a header that names them")

// fromShape finds the layout of a table that starts at a row.
func (s sample) fromShape(start int) (*layout, error) {
	rows := s.rows[start:]
	fault := errNoTable
	for _, l := range possibleLayouts(rows[0]) {
		l.start = start
		decimal, err := findDecimal(rows, l.priceColumns(), s.decimal, s.separator)
		if err != nil {
			return nil, err
		}
		l.decimal = decimal
		if l.fits(rows) {
			l.tellTradesFromCloses(rows)
			return l, nil
		}
		fault = errNoShape
	}
	return nil, fault
}

// possibleLayouts lists what a row may be, the likeliest first. A symbol or a row number may come before the time.
func possibleLayouts(r row) (all []*layout) {
	add := func(shared columns, kind rowKind, first int, order ...role) {
		g := group{columns: noColumns(), kind: kind}
		for i, role := range order[:min(len(order), len(r.cells)-first)] {
			g.columns[role] = first + i
		}
		if !slices.Contains(g.prices(), absent) {
			all = append(all, &layout{shared: shared, groups: []group{g}, width: len(r.cells)})
		}
	}
	for column := range 2 {
		shared, first, ok := leadingColumns(r, column)
		if !ok {
			continue
		}
		add(shared, barRows, first, open, high, low, closing, volume)
		add(shared, barRows, first, open, closing, high, low, volume)
		add(shared, barRows, first, low, high, open, closing, volume)
		switch len(r.cells) - first {
		case 1, 2, 3:
			add(shared, quoteRows, first, bid, ask)
			add(shared, tradeRows, first, closing, volume)
		case 4:
			add(shared, quoteRows, first+1, bid, ask) // The last trade comes first, and its size last.
		}
	}
	// Exchanges list a trade by its number, price and size, and give its time later.
	for column := len(r.cells) - 1; column >= 3 && allDigits(r.at(0)); column-- {
		if len(r.at(column)) >= 13 && isTime(r.at(column)) && !isNumber(r.at(column+1)) {
			shared := noColumns()
			shared[when] = column
			add(shared, tradeRows, 1, closing, tradeSize)
		}
	}
	return all
}

// leadingColumns finds the time of day and the symbol that may go with a time, and the first column after them all.
func leadingColumns(r row, timed int) (shared columns, first int, ok bool) {
	shared = noColumns()
	shared[when] = timed
	first = timed + 1
	if isTimeOfDay(r.at(first), r.at(first+1)) {
		shared[timeOfDay] = first
		first++
	}
	isName := func(cell string) bool { return strings.ContainsFunc(cell, unicode.IsLetter) && !isNumber(cell) }
	if timed > 0 && isName(r.at(0)) {
		shared[symbol] = 0
	} else if isName(r.at(first)) && !blank(r.at(first)) {
		shared[symbol] = first
		first++
	}
	_, ok = parseStamp(r.at(timed), r.at(shared[timeOfDay]))
	return shared, first, ok
}

// isTimeOfDay tells 17:00 or 170000 from a price, by the cell that follows: prices in a row are alike.
func isTimeOfDay(cell, next string) bool {
	packed := len(cell) == 6 && allDigits(cell) && next != ""
	return strings.Contains(cell, ":") || packed && strings.IndexAny(next+".", ".,") < 5
}

func (l *layout) value(r row, of role) float64 {
	value, _ := parseNumber(r.at(l.groups[0].columns[of]), l.decimal)
	return value
}

// fits reports whether nearly every row behaves as the layout says. It moves the volume if it finds a price there.
func (l *layout) fits(rows []row) bool {
	g := &l.groups[0]
	nearlyAll := func(passes func(row) bool) bool {
		fails := func(r row) bool { return isNumber(r.at(g.prices()[0])) && !passes(r) }
		return 10*countRows(rows, fails) <= len(rows) && mostly(rows, passes)
	}
	switch g.kind {
	case quoteRows:
		return nearlyAll(func(r row) bool {
			return l.value(r, ask) >= l.value(r, bid) && l.value(r, ask) < 1.01*l.value(r, bid)
		})
	case tradeRows:
		// Two or three prices that are alike are part of a bar, and no price with its size.
		return nearlyAll(func(r row) bool { return l.value(r, closing) > 0 }) && !mostly(rows, func(r row) bool {
			return math.Abs(l.value(r, volume)/l.value(r, closing)-1) < 0.1
		})
	}
	usualOrder := g.columns[closing] == g.columns[open]+3
	if !nearlyAll(l.enclosed) || !usualOrder && !l.continues(rows) {
		return false
	}
	meanPrice := func(r row) bool {
		mean := l.value(r, volume)
		return mean == 0 && l.value(r, high) == l.value(r, low) || mean >= l.value(r, low) && mean <= l.value(r, high)
	}
	moves := func(r row) bool { return l.value(r, high) > l.value(r, low) }
	if g.columns[volume] != absent && g.columns[volume]+1 < l.width && nearlyAll(meanPrice) &&
		slices.ContainsFunc(rows, moves) {
		g.columns[volume]++
	}
	return true
}

// enclosed reports whether a row's high and low are its greatest and its least price, or nearly so. The slack is a
// share of the row's own range, since a share of the price would let any order of a quiet bar's prices pass.
func (l *layout) enclosed(r row) bool {
	greatest := max(l.value(r, open), l.value(r, closing))
	least := min(l.value(r, open), l.value(r, closing))
	slack := (l.value(r, high) - l.value(r, low)) / 2
	return least > 0 && slack >= 0 && l.value(r, high) >= greatest-slack && l.value(r, low) <= least+slack
}

// continues reports whether bars open nearer to the last close than they would with open and close swapped.
func (l *layout) continues(rows []row) bool {
	const leastRows = 3
	var straight, swapped float64
	for i := 1; i < len(rows); i++ {
		earlier, later := rows[i-1], rows[i]
		from, _ := l.stamp(earlier)
		until, _ := l.stamp(later)
		if slices.Max(from.wall[:]) > slices.Max(until.wall[:]) {
			earlier, later = later, earlier
		}
		straight += math.Abs(l.value(later, open) - l.value(earlier, closing))
		swapped += math.Abs(l.value(later, closing) - l.value(earlier, open))
	}
	return len(rows) >= leastRows && straight < swapped
}
