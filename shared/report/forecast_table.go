package report

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

// target is what a forecast is of, but for its time.
type target struct {
	symbol, timeframe string
	horizon           int
}

func (t target) compare(other target) int {
	return cmp.Or(
		cmp.Compare(t.horizon, other.horizon),
		cmp.Compare(t.symbol, other.symbol),
		cmp.Compare(t.timeframe, other.timeframe),
	)
}

// forecastLine is a line of forecasts.csv.
type forecastLine struct {
	time             int64
	rawMean, outcome float64
	crps             float64
	// inNarrow and inWide say which bands held the outcome.
	inNarrow, inWide bool
}

// cover adds the line to a tally's coverage, and gives its CRPS.
func (l *forecastLine) cover(t *scores.Tally) (crps float32) {
	t.Count++
	if l.inNarrow {
		t.InNarrow++
	}
	if l.inWide {
		t.InWide++
	}
	return float32(l.crps)
}

// forecastTable is a run's forecasts.csv, as far as outcomes are known. The lines of each target are in order
// of time.
type forecastTable map[target][]forecastLine

// The columns of forecasts.csv, which keep their places in every format.
const (
	timeColumn      = 0
	symbolColumn    = 1
	timeframeColumn = 2
	horizonColumn   = 4
	rawMeanColumn   = 5
	meanColumn      = 7
	varianceColumn  = 8
	lower68Column   = 9
	upper68Column   = 10
	lower95Column   = 11
	upper95Column   = 12
	outcomeColumn   = 13
)

func readForecastTable(folder string) (forecastTable, error) {
	path := filepath.Join(folder, ForecastsName)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(bufio.NewReaderSize(file, 1<<16))
	reader.ReuseRecord = true
	header, err := reader.Read()
	if err != nil || len(header) <= outcomeColumn || header[outcomeColumn] != "realized_move" {
		return nil, fmt.Errorf("%s no longer has the columns that barcast wrote", path)
	}
	table := forecastTable{}
	crpsColumn := slices.Index(header, "crps")
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return table, nil
		}
		if err == nil {
			err = table.add(cells, crpsColumn)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is no longer as barcast wrote it: %w", path, err)
		}
	}
}

// add takes a line. The files of format 1 have no column for the CRPS, and took their forecasts as normal.
func (f forecastTable) add(cells []string, crpsColumn int) error {
	if cells[outcomeColumn] == "" {
		return nil
	}
	bar, err := time.Parse(time.RFC3339, cells[timeColumn])
	if err != nil {
		return fmt.Errorf("%q is not a time in RFC 3339", cells[timeColumn])
	}
	var numbers [outcomeColumn + 1]float64
	for column := horizonColumn; column <= outcomeColumn; column++ {
		numbers[column], err = parseCell(cells[column])
		if err != nil {
			return err
		}
	}
	outcome := numbers[outcomeColumn]
	line := forecastLine{
		time:     bar.Unix(),
		rawMean:  numbers[rawMeanColumn],
		outcome:  outcome,
		inNarrow: numbers[lower68Column] <= outcome && outcome <= numbers[upper68Column],
		inWide:   numbers[lower95Column] <= outcome && outcome <= numbers[upper95Column],
	}
	if crpsColumn < 0 {
		normal := scores.Gaussian(market.Moments{Mean: numbers[meanColumn], Variance: numbers[varianceColumn]})
		line.crps = normal.CRPS(outcome)
	} else {
		line.crps, err = parseCell(cells[crpsColumn])
	}
	key := target{cells[symbolColumn], cells[timeframeColumn], int(numbers[horizonColumn])}
	f[key] = append(f[key], line)
	return err
}

func parseCell(cell string) (float64, error) {
	number, err := strconv.ParseFloat(cell, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number", cell)
	}
	return number, nil
}
