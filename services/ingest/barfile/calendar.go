package barfile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// ReadCalendar reads values that are known ahead. A list of events that names their currencies is counted by those.
func ReadCalendar(ctx context.Context, location string, options Options) (Outside, error) {
	table, err := readOutsideTable(ctx, location, options.forOutside())
	if err != nil {
		return Outside{}, err
	}
	if column := table.Find("currency", "ccy", "country"); column != absent || table.numeric() == nil {
		table.countBy(column)
	}
	if column := table.Find("actual", "surprise"); column != absent {
		return Outside{}, fmt.Errorf("%s: its column %s cannot be known ahead: "+
			"leave it out, or give the file to --with",
			location, table.Columns[column])
	}
	return table.outside(settings.KnownAhead, location, table.Times)
}

// countBy replaces the columns by one for each word in a column, which is 1 in the rows that have that word.
func (t *Table) countBy(column int) {
	words := make([]string, len(t.Times))
	if column != absent {
		words = t.cells[column]
	}
	t.Columns = nil
	t.cells = nil
	for i, word := range words {
		name := strings.TrimSuffix("events_"+strings.ToLower(plainSpelling(word)), "_")
		if !slices.Contains(t.Columns, name) {
			t.Columns = append(t.Columns, name)
			t.cells = append(t.cells, make([]string, len(words)))
		}
		t.cells[slices.Index(t.Columns, name)][i] = "1"
	}
}

// accumulate makes each point the sum of those so far that have its time.
func accumulate(points []market.Point) {
	sums := map[int64]float64{}
	for i, point := range points {
		sums[point.Time] += point.Value
		points[i].Value = sums[point.Time]
	}
}
