package barfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// belowHeader completes the layout of a table whose header names its prices.
func (s sample) belowHeader(at int, groups []group) (*layout, error) {
	header := s.rows[at]
	l := &layout{shared: noColumns(), groups: groups, header: header, width: len(header.cells)}
	prices := l.priceColumns()
	priced := func(r row) bool {
		return slices.ContainsFunc(prices, func(column int) bool { return isNumber(r.at(column)) })
	}
	l.start = at + 1
	owners := s.ownerRow(at, len(groups) == 1)
	if l.start < len(s.rows) && slices.Equal(owners, s.rows[l.start].cells) {
		l.start++ // The owners' names may be numbers.
	}
	rows := slices.DeleteFunc(slices.Clone(s.rows[l.start:]), func(r row) bool { return !priced(r) })
	if len(rows) == 0 {
		return nil, fmt.Errorf("line %d: there are no bars below the header", header.line)
	}
	l.width = max(l.width, len(rows[0].cells))

	all := candidates(fieldsOf(header.cells))
	if err := l.findTime(all, rows); err != nil {
		return nil, fmt.Errorf("line %d: %w", header.line, err)
	}
	// Only more heading may come before the data.
	for !priced(s.rows[l.start]) && !isTime(s.rows[l.start].at(l.shared[when])) {
		l.start++
	}
	l.findNames(all, rows)
	decimal, err := findDecimal(rows, prices, s.decimal, s.separator)
	if err != nil {
		return nil, err
	}
	l.decimal = decimal
	l.billionths = l.inBillionths(rows)
	l.tellTradesFromCloses(rows)
	return l, nil
}

// findTime takes a column that is called a time and holds times, or else any other that holds them.
func (l *layout) findTime(all [roles][]field, rows []row) error {
	const enough = 20
	rows = rows[:min(len(rows), enough)]
	named := all[when]
	var others []field
	for _, column := range l.unused() {
		f := field{column, l.header.at(column)}
		if strings.Contains(plain(f.heading), "time") || strings.Contains(plain(f.heading), "date") {
			named = append(named, f)
		} else if column == 0 || !isNumber(rows[0].at(column)) || inOrder(rows, column) {
			others = append(others, f)
		}
	}
	for _, f := range slices.Concat(named, others) {
		if !mostly(rows, func(r row) bool { return isTime(r.at(f.column)) }) {
			continue
		}
		l.shared[when] = f.column
		l.findTimeOfDay(all[timeOfDay], rows)
		heading := plain(f.heading + l.header.at(l.shared[timeOfDay]))
		l.utc = strings.Contains(heading, "utc") || strings.Contains(heading, "gmt")
		return nil
	}
	shown := 0
	if len(named) > 0 {
		shown = named[0].column
	}
	return fmt.Errorf("%w: line %d has %.40q in column %d", errNoTime, rows[0].line, rows[0].at(shown), shown+1)
}

var errNoTime = errors.New("no column below this header holds a time that can be read")

func (l *layout) findTimeOfDay(named []field, rows []row) {
	date := l.shared[when]
	if strings.Contains(rows[0].at(date+1), ":") {
		named = append(named, field{column: date + 1})
	}
	for _, f := range named {
		fits := func(r row) bool {
			_, ok := parseStamp(r.at(date), r.at(f.column))
			return ok
		}
		if f.column != date && mostly(rows, fits) {
			l.shared[timeOfDay] = f.column
			return
		}
	}
}

// mostly reports whether at least half of some rows pass a test.
func mostly(rows []row, passes func(row) bool) bool {
	return 2*countRows(rows, passes) >= len(rows)
}

func countRows(rows []row, passes func(row) bool) (count int) {
	for _, r := range rows {
		if passes(r) {
			count++
		}
	}
	return count
}

// inOrder tells a column of epochs from one of other large numbers: they only rise, or only fall.
func inOrder(rows []row, column int) bool {
	rising := func(a, b row) int { return strings.Compare(a.at(column), b.at(column)) }
	falling := func(a, b row) int { return rising(b, a) }
	return slices.IsSortedFunc(rows, rising) || slices.IsSortedFunc(rows, falling)
}

// findNames finds the column that tells the series of a long table apart, and the one that marks closed bars.
func (l *layout) findNames(all [roles][]field, rows []row) {
	wanted := []role{complete, symbol, label}
	if len(l.groups) > 1 {
		wanted = wanted[:1]
	}
	for _, r := range wanted {
		at := slices.IndexFunc(all[r], func(f field) bool { return f.column != l.shared[when] })
		if at >= 0 && l.shared[symbol] == absent {
			l.shared[r] = all[r][at].column
		}
	}
	if len(l.groups) > 1 || l.groups[0].kind != barRows || max(l.shared[symbol], l.shared[label]) != absent {
		return
	}
	if 4*l.repeats(rows, absent) < len(rows) {
		return
	}
	for _, column := range l.unused() {
		isName := func(r row) bool { return !isNumber(r.at(column)) && !isTime(r.at(column)) }
		if mostly(rows, isName) && l.repeats(rows, column) == 0 {
			l.shared[label] = column
			return
		}
	}
}

// repeats counts the rows whose time and whose cell in a column are those of an earlier row.
func (l *layout) repeats(rows []row, column int) int {
	seen := make(map[[3]string]bool, len(rows))
	for _, r := range rows {
		seen[[3]string{r.at(l.shared[when]), r.at(l.shared[timeOfDay]), r.at(column)}] = true
	}
	return len(rows) - len(seen)
}

// inBillionths recognises prices in fixed point: whole numbers that are far too large, beside times in nanoseconds.
// Some real prices are over a billion, so smaller ones count only under the heading that such files give their time.
func (l *layout) inBillionths(rows []row) bool {
	const nanosecondDigits = 19
	leastDigits := 12
	if slices.ContainsFunc(l.header.cells, func(heading string) bool { return heading == "ts_event" }) {
		leastDigits = 7
	} else if len(rows[0].at(l.shared[when])) != nanosecondDigits || !allDigits(rows[0].at(l.shared[when])) {
		return false
	}
	return mostly(rows, func(r row) bool {
		price := r.at(l.groups[0].prices()[0])
		return len(price) >= leastDigits && allDigits(price)
	})
}

// tellTradesFromCloses takes single prices for trades where they have a size, or times that are no whole minutes.
func (l *layout) tellTradesFromCloses(rows []row) {
	betweenMinutes := func(r row) bool {
		at, ok := l.stamp(r)
		return ok && max(at.wall[dayFirst], at.wall[monthFirst])%60 != 0
	}
	for i := range l.groups {
		g := &l.groups[i]
		if g.kind != tradeRows {
			continue
		}
		if g.columns[tradeSize] != absent {
			g.drop(volume)
		} else if !mostly(rows, betweenMinutes) || l.stepsByDays(rows) {
			g.kind = closeRows
		}
	}
}

// stepsByDays reports whether most rows have a date of their own, as closes stamped 23:59:59 do.
func (l *layout) stepsByDays(rows []row) bool {
	days := map[int64]bool{}
	for _, r := range rows {
		at, _ := l.stamp(r)
		days[max(at.wall[dayFirst], at.wall[monthFirst])/secondsInDay] = true
	}
	return len(days) > 1 && 2*len(days) > len(rows)
}
