package trainer

import (
	"context"
	"errors"
	"testing"

	"github.com/barcast/barcast/kernels/cpu"
	. "github.com/barcast/barcast/kernels/testkit"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func newJob(t *testing.T, model string, s store.Store) *job {
	j := &job{Training: settings.Defaults[settings.Training](), device: cpu.Best(), store: s, key: "progress"}
	j.data, j.Steps, j.Batch, j.DropInputs = Must(randomData(Must(network.Named(model, nil, nil))(t), 1000))(t), 40, 8, 0.2
	j.report = func(int, checkpoint.Score) error { return nil }
	return j
}

func TestAnInterruptedJobResumesExactly(t *testing.T) {
	for _, model := range []string{"ginar-tiny", "raft-tiny"} {
		whole, s := newJob(t, model, store.Directory(t.TempDir())), store.Directory(t.TempDir())
		Check(t, whole.run(t.Context()))
		for _, stopAt := range []int{1, 17, 18, 100} {
			ctx, stop := context.WithCancel(t.Context())
			j := newJob(t, model, s)
			j.report = func(step int, _ checkpoint.Score) error {
				if step >= stopAt {
					stop()
				}
				return nil
			}
			if err := j.run(ctx); stopAt < j.Steps {
				Equal(t, errors.Is(err, context.Canceled), true)
			} else {
				Check(t, err)
				Equal(t, j.progress, whole.progress)
			}
			stop()
		}
	}
}

func TestTheBestStepIsKept(t *testing.T) {
	j := newJob(t, "ginar-tiny", store.Directory(t.TempDir()))
	j.Steps, j.LearningRate = 400, 0.02 // on noise, which only gets overfitted
	Check(t, j.run(t.Context()))
	v := Must(newValidator(j.device, j.data, j.Training))(t)
	Equal(t, Must(v.score(j.Weights))(t), j.Best.Validation)
	for _, score := range j.Curve {
		Equal(t, score.Validation >= j.Best.Validation, true)
	}
	Equal(t, j.Best.Step < j.Steps, true)
}

func TestNoFittedTargetReachesTheValidationSpanOfAnySeries(t *testing.T) {
	d := &dataset{spec: Must(network.Named("ginar", nil, nil))(t)}
	for i, timeframe := range []market.Timeframe{market.Hour, 5 * market.Minute} {
		rows := make([]market.Features, 1000+9000*i)
		for j := range rows {
			rows[j].Time, rows[j].Close, rows[j].Volatility = int64(j)*int64(timeframe), 1, 1
		}
		d.begin(market.Listing{Series: market.Series{Timeframe: timeframe}}, 0)
		d.add(rows)
	}
	Check(t, d.split())
	lastTarget, opens := map[int32]int64{}, map[int32]int64{}
	for s, bars := range d.series {
		for i, b := range bars[:len(bars)-15] {
			lastTarget[b.row], opens[b.row] = d.spans[s].Closes(bars[i+15].time), b.time
		}
	}
	for _, row := range d.fitted {
		Equal(t, lastTarget[row] != 0 && lastTarget[row] <= d.validFrom, true)
	}
	for _, row := range d.validated {
		Equal(t, opens[row] >= d.validFrom && lastTarget[row] <= d.seenUntil, true)
	}
	Near(t, "the validated share", float64(len(d.validated))/float64(len(d.validated)+len(d.fitted)), 0.15, 0.01)
}
