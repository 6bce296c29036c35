package report

import (
	"context"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// drawComingBars gives each chart a network's forecasts of whole bars. Each begins where the one before has ended, so
// that every bar has one. A chart whose candles join several bars gets none, since they would not line up.
func (t Tables) drawComingBars(ctx context.Context, from store.Store) error {
	schema := wire.Forecasts(forecast.Describe(t.run.Settings.Model, 0))
	for i, history := range t.run.Series {
		chart := &t.surveys[i].chart
		if chart.Every > 1 {
			continue
		}
		coming := comingPacker{points: chart.candles.points}
		for rows, err := range runner.Archive(from, t.run.Topic(bus.Forecasts, history.Series), schema).Parts(ctx) {
			if err != nil {
				return err
			}
			for r := range rows {
				coming.see(&rows[r])
			}
		}
		packed, err := coming.packed()
		if err != nil {
			return err
		}
		chart.ComingBars = packed
	}
	return nil
}

// A comingPacker writes the rows of Chart.ComingBars.
type comingPacker struct {
	packer
	points points
	// covered counts the bars to come that already have a forecast.
	covered int64
}

func (c *comingPacker) see(row *market.Forecast) {
	c.covered = max(c.covered-1, 0)
	if c.covered > 0 || !row.Usable() {
		return
	}
	in := func(price float32) int64 { return c.points.of(math.Max(finite(float64(price)), 0)) }
	for bar := range slices.Chunk(row.Bars, len(market.ComingValues)) {
		c.covered++
		c.add(row.Time, c.covered, in(bar[0]), in(bar[1]), in(bar[2]), in(bar[3]))
	}
}
