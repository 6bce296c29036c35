package client

import (
	"context"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/runner"
)

// statusesForReport gives a run's statuses, which hold the scores of its series. Where the series are many, those are
// written seconds after the account's. So it waits until they cover the bars that the account has taken.
func (c *Client) statusesForReport(ctx context.Context, run bus.Run) (map[string]bus.Status, error) {
	const interval = 100 * time.Millisecond
	// The services may have other runs' statuses to write too.
	const spare = 10 * time.Second
	deadline := time.Now().Add(runner.SeriesStatusDelay(len(run.Keys())) + spare)
	statuses, err := c.bus.Latest(ctx, run.Name+".>")
	taken := statuses[run.Account(bus.Ledger).Key()].Count
	for err == nil && scoresAreComing(run, statuses, taken) && time.Now().Before(deadline) {
		if err := retry.Sleep(ctx, interval); err != nil {
			return nil, err
		}
		statuses, err = c.bus.Latest(ctx, run.Name+".>")
	}
	return statuses, err
}

// scoresAreComing reports whether the statuses of a run's series lag behind some bars, while all its stages work.
func scoresAreComing(run bus.Run, statuses map[string]bus.Status, bars int64) bool {
	if bars == 0 || run.Cancelled {
		return false
	}
	for _, key := range run.Keys() {
		if statuses[key].Stale || statuses[key].Failed {
			return false
		}
	}
	var scored int64
	for _, history := range run.Series {
		calibrator := statuses[run.Topic(bus.Calibrated, history.Series).Key()]
		forecaster := statuses[run.Topic(bus.Forecasts, history.Series).Key()]
		if len(calibrator.Detail) == 0 || len(forecaster.Detail) == 0 {
			return true
		}
		scored += calibrator.Count
	}
	return scored < bars
}
