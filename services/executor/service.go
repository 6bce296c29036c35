// Package executor owns an account. It merges its series by closing time, trades their calibrated
// forecasts behind risk limits, and writes one ledger, from which the order and fill subjects are fed.
package executor

import (
	"context"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// Serve runs the service until the context ends.
func Serve(ctx context.Context, h *runner.Host) error { return serveRuns(ctx, h, settings.Brokers{}) }

// ServeWith is Serve for an executor that can also reach real brokers.
func ServeWith(access settings.Brokers) func(context.Context, *runner.Host) error {
	return func(ctx context.Context, h *runner.Host) error { return serveRuns(ctx, h, access) }
}

func serveRuns(ctx context.Context, h *runner.Host, _ settings.Brokers) error {
	return h.Serve(ctx, "executor", func(run bus.Run) []runner.Work {
		if run.Trains {
			return nil
		}
		return []runner.Work{
			runner.Run(h, run.Account(bus.Ledger), func(ctx context.Context) (machine, error) { return newMachine(ctx, h, run) }),
			relay(h, run, bus.Orders, trading.Ordered),
			relay(h, run, bus.Fills, trading.Opened, trading.Closed),
			retain(h, run),
		}
	})
}

type machine = runner.Machine[market.Calibrated, trading.Entry, state]

func newMachine(ctx context.Context, h *runner.Host, run bus.Run) (machine, error) {
	d, err := newDesk(run)
	if err != nil {
		return machine{}, fault.Permanent(err)
	}
	m := machine{
		In: wire.Calibrated(run.Model()), Out: wire.Ledger, Flow: run.Flow(), Archived: wire.Ledger,
		State: &d.state, Want: d.want, Recall: d.recall,
		End: func(series int, out []trading.Entry) ([]trading.Entry, error) {
			out = d.end(series, out)
			return out, d.failure()
		},
		Step: func(_ context.Context, series int, rows []market.Calibrated, out []trading.Entry) (int, []trading.Entry, error) {
			out = d.take(series, &rows[0], out)
			return 1, out, d.failure()
		},
	}
	var g *gateway
	if run.Follows {
		l, err := listen(ctx, h, run, d)
		if err != nil {
			return m, err
		}
		if m.Hear, m.Wake, g = l.hear, l.wake, l.gateway; g != nil {
			m.Committed = g.dispatch
		}
	}
	m.Decide = func(context.Context) (string, error) {
		if d.recorded = nil; g != nil {
			g.decided = time.Now()
		}
		return "", nil
	}
	m.Report = func(p *runner.Progress, count int64) error {
		detail, labels := d.detail(g), metrics.Labels(p.Key)
		metrics.Equity.WithLabelValues(labels...).Set(detail.Equity.Float())
		metrics.Halted.WithLabelValues(labels...).Set(metrics.Flag(detail.Halts != nil))
		return runner.Report(p, count, 0, detail)
	}
	if run.Latent > 0 {
		d.actors = newActors(ctx, h, run)
		m.Close = d.actors.close
	}
	for _, history := range run.Series {
		m.Inputs = append(m.Inputs, run.Topic(bus.Calibrated, history.Series))
	}
	return m, nil
}

// relay copies some kinds of ledger entry to a subject of their own.
func relay(h *runner.Host, run bus.Run, to bus.Kind, kinds ...trading.EntryKind) runner.Work {
	type relayMachine = runner.Machine[trading.Entry, trading.Entry, bool]
	return runner.Run(h, run.Account(to), func(context.Context) (relayMachine, error) {
		return relayMachine{
			Inputs: []bus.Topic{run.Account(bus.Ledger)}, Shared: true, In: wire.Ledger, Out: wire.Ledger, Flow: run.Flow(), State: new(bool),
			Step: func(_ context.Context, _ int, rows, out []trading.Entry) (int, []trading.Entry, error) {
				for _, entry := range rows {
					if slices.Contains(kinds, entry.Kind) {
						out = append(out, entry)
					}
				}
				return len(rows), out, nil
			},
		}, nil
	})
}
