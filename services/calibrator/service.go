// Package calibrator corrects forecasts by how earlier ones turned out, and scores them beside a random
// walk. It uses only outcomes whose horizon has passed.
package calibrator

import (
	"context"
	"log/slog"
	"math"
	"strconv"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/wire"
)

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error {
	return h.ServeSeries(ctx, "calibrator", func(run bus.Run, series market.Series) []runner.Work {
		if run.Trains {
			return nil
		}
		return []runner.Work{runner.Run(h, run.Topic(bus.Calibrated, series), func(context.Context) (machine, error) {
			model := run.Model()
			c := &calibrator{Calibration: run.Settings.Calibration, series: series, horizons: model.Horizons, log: h.Log.With("run", run.Name)}
			return machine{
				Inputs: []bus.Topic{run.Topic(bus.Forecasts, series)}, In: wire.Forecasts(model), Out: wire.Calibrated(model),
				Flow: run.Flow(), Archived: wire.Calibrated(run.Settings.Forecaster()), State: &c.state, Step: runner.Each(c.next),
				Report: c.report,
			}, nil
		})}
	})
}

type machine = runner.Machine[market.Forecast, market.Calibrated, state]

// sight is what the calibrator itself saw at a bar: enough to learn again for a new checkpoint.
type sight struct {
	Time     int64
	LogClose float64
	Stalled  bool
	Spread   [market.MaxHorizons]float64
}

type state struct {
	Bars       int
	Ranges     ranges
	Recent     [market.EarlierBars]sight // a ring, indexed by Bars
	Checkpoint string
	Learners   [market.MaxHorizons]learner
	Scorers    [market.MaxHorizons]scorer
}

type calibrator struct {
	state
	settings.Calibration
	series   market.Series
	horizons []int
	log      *slog.Logger
}

func (c *calibrator) next(in *market.Forecast, out *market.Calibrated) error {
	if in.Checkpoint != c.Checkpoint && in.Checkpoint != "" {
		c.Checkpoint = in.Checkpoint
		c.relearn(in.Earlier)
	}
	out.Forecast = *in
	out.Bars, out.Earlier = nil, nil
	c.Ranges.observe(in.Bar, c.series.Timeframe)
	now := sight{Time: in.Time, LogClose: math.Log(in.Close), Stalled: c.Ranges.stalled()}
	for h, horizon := range c.horizons {
		raw := in.Raw[h]
		if !in.Made {
			raw = market.Moments{}
		}
		if out.Horizons[h] = scores.Gaussian(raw); c.Calibrate {
			now.Spread[h] = c.Ranges.spread(in.Time, c.series.Timeframe, horizon)
			out.Horizons[h] = c.Learners[h].next(now, raw, h, c)
		}
		if c.Scorers[h].next(now, out, h, horizon) {
			c.log.Warn("coverage is drifting", "series", c.series.String(), "horizon", horizon, "bar", market.Stamp(in.Time))
		}
	}
	c.Recent[c.Bars%market.EarlierBars] = now
	c.Bars++
	return nil
}

// relearn forgets the last checkpoint, and learns from the new one's forecasts at the bars just passed.
func (c *calibrator) relearn(earlier []float64) {
	const width = 2 * market.MaxHorizons
	c.Learners = [market.MaxHorizons]learner{}
	for back := min(len(earlier)/width, c.Bars, market.EarlierBars); back > 0 && c.Calibrate; back-- {
		then, moments := c.Recent[(c.Bars-back)%market.EarlierBars], earlier[len(earlier)-back*width:]
		for h := range c.horizons {
			c.Learners[h].next(then, market.Moments{Mean: moments[2*h], Variance: moments[2*h+1]}, h, c)
		}
	}
}

func (c *calibrator) report(p *runner.Progress, count int64) error {
	all := c.scores()
	for _, h := range all {
		if horizon := strconv.Itoa(h.Horizon); h.Forecasts > 0 {
			metrics.Coverage.WithLabelValues(metrics.Labels(p.Key, horizon, "68")...).Set(h.Calibrated.Coverage68)
			metrics.Coverage.WithLabelValues(metrics.Labels(p.Key, horizon, "95")...).Set(h.Calibrated.Coverage95)
			metrics.Drifting.WithLabelValues(metrics.Labels(p.Key, horizon)...).Set(metrics.Flag(h.Drifting))
		}
	}
	return runner.Report(p, count, 0, all)
}

func (c *calibrator) scores() (all []scores.Horizon) {
	for h, horizon := range c.horizons {
		s, trust := &c.Scorers[h], 1.0
		if c.Calibrate {
			trust = c.Learners[h].trust(horizon)
		}
		all = append(all, scores.Horizon{
			Series: c.series, Horizon: horizon, Forecasts: int(s.Calibrated.Count), Trust: trust, Drifting: s.Drifting, Alarms: s.Alarms,
			Calibrated: s.Calibrated.Scores(), Raw: s.Raw.Scores(), RandomWalk: s.Walk.Scores(),
		})
	}
	return all
}

// A delay hands back each value after a fixed number of bars, and zero values until then.
type delay[T any] struct {
	Ring []T
	At   int
}

// slot holds the value from that many bars ago. The caller replaces it with this bar's.
func (d *delay[T]) slot(bars int) *T {
	if d.Ring == nil {
		d.Ring = make([]T, bars)
	}
	d.At = (d.At + 1) % bars
	return &d.Ring[d.At]
}
