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
	"strconv"
	"time"

	"github.com/barcast/barcast/shared/market"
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
	calibrated       market.Distribution
}

// forecastTable is a run's forecasts.csv. The lines of each target are in order of time.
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
	upper68Column   = 10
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
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return table, nil
		}
		if err == nil {
			err = table.add(cells)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is no longer as barcast wrote it: %w", path, err)
		}
	}
}

func (f forecastTable) add(cells []string) error {
	bar, err := time.Parse(time.RFC3339, cells[timeColumn])
	if err != nil {
		return fmt.Errorf("%q is not a time in RFC 3339", cells[timeColumn])
	}
	var numbers [outcomeColumn + 1]float64
	for _, column := range [...]int{
		horizonColumn, rawMeanColumn, meanColumn, varianceColumn, upper68Column, upper95Column, outcomeColumn,
	} {
		numbers[column], err = strconv.ParseFloat(cells[column], 64)
		if err != nil {
			return fmt.Errorf("%q is not a number", cells[column])
		}
	}
	mean := numbers[meanColumn]
	key := target{cells[symbolColumn], cells[timeframeColumn], int(numbers[horizonColumn])}
	f[key] = append(f[key], forecastLine{
		time:    bar.Unix(),
		rawMean: numbers[rawMeanColumn],
		outcome: numbers[outcomeColumn],
		calibrated: market.Distribution{
			Moments: market.Moments{Mean: mean, Variance: numbers[varianceColumn]},
			Narrow:  numbers[upper68Column] - mean,
			Wide:    numbers[upper95Column] - mean,
		},
	})
	return nil
}
