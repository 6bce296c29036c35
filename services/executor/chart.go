package executor

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// chartWork is the work of writing a live run's forecasts into a MetaTrader terminal's folder. There is none unless
// this process has such a folder, or the run trades through a terminal. The account never waits for it.
func (s *Service) chartWork(run bus.Run) []runner.Work {
	if !run.Live || s.Brokers.TerminalFolder == "" && run.Settings.MetaTraderAccount == 0 {
		return nil
	}
	drawAll := func(ctx context.Context, _ *runner.Progress) error {
		terminal := metatrader.Reach(s.Brokers.MetaTrader)
		profile, err := terminal.Profile(ctx)
		if err != nil {
			return err
		}
		group, ctx := fault.WithContext(ctx)
		for _, history := range run.Series {
			chart, err := profile.NewChart(run.Name, history.Series, run.Settings.Horizons)
			if err != nil || metatrader.CheckTimeframe(history.Timeframe) != nil {
				continue // The terminal can have no chart of this series.
			}
			group.Go(func() error { return s.draw(ctx, terminal, chart, run, history.Series) })
		}
		return group.Wait()
	}
	return []runner.Work{{Key: run.Account("chart").Key(), Do: drawAll}}
}

func (s *Service) draw(
	ctx context.Context, terminal metatrader.Terminal, chart *metatrader.Chart, run bus.Run, series market.Series,
) error {
	schema := wire.Calibrated(forecast.Describe(run.Settings.Model, 0))
	for batch := range runner.Watch(ctx, s.Store, s.Bus, run.Topic(bus.Calibrated, series), schema) {
		if batch.Err != nil {
			return batch.Err
		}
		chart.Add(batch.Rows)
		write := func() error { return terminal.Draw(ctx, chart.File, chart.Text()) }
		if err := s.Retry(ctx, "drawing on the chart", write); err != nil {
			return err
		}
	}
	return nil
}
