package inbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/columnar"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

const (
	mostColumns = 256
	// A compressed message may unpack to mostUnpacked times its size.
	mostUnpacked = 32
	// mostDigits is more than any price has.
	mostDigits = 30
)

func decode(message bus.InboxMessage) (feed.Batch, error) {
	series, err := market.ParseKey(message.Key)
	if err != nil {
		return feed.Batch{}, err
	}
	if message.Description != "" {
		return decodeOwn(series, message)
	}
	batch := feed.Batch{Listing: market.Listing{Series: series, Zone: "UTC"}, Source: archive.Publisher}
	batch.Values = market.Values{}
	batch.Bars, err = cast(message.Data, batch.Values)
	return batch, err
}

// decodeOwn reads what Post wrote.
func decodeOwn(series market.Series, message bus.InboxMessage) (feed.Batch, error) {
	var addition archive.Addition
	if err := json.Unmarshal([]byte(message.Description), &addition); err != nil {
		return feed.Batch{}, fmt.Errorf("its description: %w", err)
	}
	listing := addition.Listing
	if listing.Series != series || listing.Digits < 0 || listing.Digits > mostDigits || listing.Tick < 0 {
		return feed.Batch{}, errors.New("its description does not fit its subject, or has impossible terms")
	}
	bars, err := wire.Bars.Decode(message.Data, nil)
	return feed.Batch{Listing: listing, Source: addition.Source, Bars: bars}, err
}

// barColumns are found by name, in any case. The first requiredColumns must be there, and hold no nulls.
var barColumns = [...]string{"time", "open", "high", "low", "close", "volume", "spread"}

const requiredColumns = 5

// cast reads bars whose times are timestamps of any unit, and whose other columns are numbers of any type. The numbers
// in any further columns are added to values.
func cast(data []byte, values market.Values) ([]market.Bar, error) {
	size := int64(len(data))
	limits := columnar.Limits{Columns: mostColumns, Bytes: mostUnpacked * size}
	table, err := columnar.Open(io.NewSectionReader(bytes.NewReader(data), 0, size), limits)
	if err != nil {
		return nil, err
	}
	var places [len(barColumns)]int
	for i, wanted := range barColumns {
		places[i] = slices.IndexFunc(table.Names, func(name string) bool { return strings.EqualFold(name, wanted) })
		if places[i] < 0 && i < requiredColumns {
			return nil, fmt.Errorf("column %s is missing", wanted)
		}
	}
	var bars []market.Bar
	for {
		cells, err := table.Next()
		if errors.Is(err, io.EOF) {
			return bars, nil
		}
		if err != nil {
			return nil, err
		}
		bar, err := castRow(cells, places)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", len(bars)+1, err)
		}
		for place, name := range table.Names {
			if !slices.Contains(places[:], place) {
				addValue(values, name, bar.Time, cells[place])
			}
		}
		bars = append(bars, bar)
	}
}

// addValue passes over a cell that is no number, or is out of order, as its bar then is.
func addValue(values market.Values, column string, opened int64, cell string) {
	value, err := strconv.ParseFloat(cell, 64)
	points := values[column]
	if err != nil || !market.IsUsable(value) || points.Before(opened) < len(points) {
		return
	}
	values[column] = append(points, market.Point{Time: opened, Value: value})
}

func castRow(cells []string, places [len(barColumns)]int) (market.Bar, error) {
	opened, err := castTime(cells[places[0]])
	if err != nil {
		return market.Bar{}, err
	}
	bar := market.Bar{Time: opened, Volume: math.NaN()}
	for i, into := range [...]*float64{&bar.Open, &bar.High, &bar.Low, &bar.Close, &bar.Volume, &bar.Spread} {
		column := i + 1
		place := places[column]
		if column >= requiredColumns && (place < 0 || cells[place] == "") {
			continue
		}
		*into, err = strconv.ParseFloat(cells[place], 64)
		if err != nil {
			return bar, fmt.Errorf("%.40q in column %s is not a number", cells[place], barColumns[column])
		}
	}
	return bar, nil
}

// castTime takes a time that has no zone as UTC.
func castTime(cell string) (int64, error) {
	for _, layout := range [...]string{columnar.ZonedLayout, columnar.TimeLayout, time.DateOnly} {
		opened, err := time.Parse(layout, cell)
		if err != nil {
			continue
		}
		if opened.Nanosecond() != 0 {
			return 0, fmt.Errorf("the bar at %s is off the grid: name a bar by the time when it opened", cell)
		}
		return opened.Unix(), nil
	}
	return 0, fmt.Errorf("%.40q in column time is not a timestamp", cell)
}
