package extra

import (
	"context"
	"maps"
	"math"
	"sync"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// Another series is seen as two columns: the log of its close, and the log of its high over its low.
const (
	closeColumn = "close"
	rangeColumn = "range"
)

// OfBars gives the values of another series. A point counts for the bars that close after its time, so each bar's is
// set a second before its own close.
func OfBars(series market.Series, bars []market.Bar) market.Values {
	closes := make(market.Points, len(bars))
	ranges := make(market.Points, len(bars))
	for i, bar := range bars {
		known := series.Closes(bar.Time) - 1
		closes[i] = market.Point{Time: known, Value: math.Log(bar.Close)}
		ranges[i] = market.Point{Time: known, Value: math.Log(bar.High / bar.Low)}
	}
	return market.Values{closeColumn: closes, rangeColumn: ranges}
}

// ForSymbol names the column of a table that holds for one symbol only.
func ForSymbol(column, symbol string) string { return column + symbolMark + symbol }

// symbolMark is a character that no symbol has.
const symbolMark = "\t"

// Sources reads the outside inputs of a run. Its series share it, so that each table is held once.
type Sources struct {
	store    store.Store
	settings settings.Run

	mutex sync.Mutex
	// views has one for each source but the own columns.
	views []view
	// lastBars has the opening time of the last bar that was read of each other series.
	lastBars []int64
}

// NewSources reads nothing yet.
func NewSources(s store.Store, run settings.Run) *Sources {
	count := len(run.Sources)
	return &Sources{store: s, settings: run, views: make([]view, count), lastBars: make([]int64, count)}
}

// Read gives the values of a source, by its place, as they are stored now. It is not for own columns.
func (s *Sources) Read(ctx context.Context, place int) (market.Values, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	source := s.settings.Sources[place]
	v := &s.views[place]
	var err error
	switch {
	case source.Digest != "" && v.keys != nil:
	case source.Digest == "" && source.Kind == settings.OtherSeries:
		err = s.readBars(ctx, place)
	default:
		err = v.refresh(ctx, Of(s.store, source, market.Series{}))
	}
	return maps.Clone(v.values), err
}

func (s *Sources) readBars(ctx context.Context, place int) error {
	series, err := market.ParseSeries(s.settings.Sources[place].Name)
	if err != nil {
		return err
	}
	history, err := archive.ReadHistory(ctx, s.store, series)
	if err != nil {
		return err
	}
	v := &s.views[place]
	if v.values == nil {
		v.values = market.Values{}
		s.lastBars[place] = math.MinInt64
	}
	for bars, err := range history.After(ctx, s.store, s.lastBars[place]) {
		if err != nil {
			return err
		}
		if len(bars) > 0 {
			v.values.Add(OfBars(series, bars))
			s.lastBars[place] = bars[len(bars)-1].Time
		}
	}
	return nil
}
