package trainer

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// newLoop is a stage of 40 steps on noise.
func newLoop(t *testing.T, model, stage string, s store.Store, change func(*settings.Run)) *loop {
	run, k := settings.Defaults[settings.Run](), &kit{device: cpu.Best()}
	run.Batch, run.DropInputs, run.Discount, run.Steps = 8, 0.2, 0.5, 40
	change(&run)
	data := Must(randomData(Must(network.Named(model, nil, nil))(t), 1000))(t)
	l := &loop{steps: run.Steps, store: s, key: "progress", report: func(int, checkpoint.Score) error { return nil }}
	e := newEncoder(k, data, run.Training, nil)
	if l.learner = e; stage == settings.Offline {
		Must(e.advance(0, 3, 3))(t)
		p := Must(newPractice(data, run, network.Agent{Spec: data.spec, Decider: network.Decider{Width: 8, Layers: 1, Hidden: 10}, Director: true}))(t)
		l.learner = p.newOffline(k, Must(backend.GetWeights(e.step))(t), nil)
	}
	Check(t, k.err)
	return l
}

func unchanged(*settings.Run) {}

func TestAnInterruptedStageResumesExactly(t *testing.T) {
	for _, model := range []string{"ginar-tiny", "raft-tiny"} {
		for _, stage := range []string{settings.Encoder, settings.Offline} {
			whole, s := newLoop(t, model, stage, store.Directory(t.TempDir()), unchanged), store.Directory(t.TempDir())
			Check(t, whole.run(t.Context()))
			for _, stopAt := range []int{1, 17, 18, 100} {
				ctx, stop := context.WithCancel(t.Context())
				l := newLoop(t, model, stage, s, unchanged)
				l.report = func(step int, _ checkpoint.Score) error {
					if step >= stopAt {
						stop()
					}
					return nil
				}
				if err := l.run(ctx); stopAt < l.steps {
					Equal(t, errors.Is(err, context.Canceled), true)
				} else {
					Check(t, err)
					Equal(t, l.progress, whole.progress)
				}
				stop()
			}
		}
	}
}

// unscored cannot be scored.
type unscored struct{ learner }

func (unscored) score(weights) (float64, error) { return 0, errors.New("no score") }

func TestAFailedScoreEndsTheStageAndIsNotSaved(t *testing.T) {
	for _, stopAt := range []int{4, 100} {
		ctx, stop := context.WithCancel(t.Context())
		l := newLoop(t, "ginar-tiny", settings.Encoder, store.Directory(t.TempDir()), unchanged)
		l.learner, l.report = unscored{l.learner}, func(step int, _ checkpoint.Score) error {
			if step == stopAt {
				stop()
			}
			return nil
		}
		Fails(t, l.run(ctx), "no score")
		Equal(t, l.Step <= 8, true)
		_, err := l.store.Get(t.Context(), l.key)
		Equal(t, errors.Is(err, fs.ErrNotExist), true)
		stop()
	}
}

func TestTheBestStepIsKept(t *testing.T) {
	l := newLoop(t, "ginar-tiny", settings.Encoder, store.Directory(t.TempDir()), func(s *settings.Run) {
		s.Steps, s.LearningRate = 400, 0.02 // on noise, which only gets overfitted
	})
	Check(t, l.run(t.Context()))
	Equal(t, Must(l.learner.(*encoder).validator.score(l.Weights))(t), l.Best.Validation)
	for _, score := range l.Curve {
		Equal(t, score.Validation >= l.Best.Validation, true)
	}
	Equal(t, l.Best.Step < l.steps, true)
}

func TestTheOfflineStageTrainsEveryEncoderButTimeFound(t *testing.T) {
	for model, changes := range map[string]bool{"ginar-tiny": true, "raft-tiny": true, "timefound-tiny": false} {
		l := newLoop(t, model, settings.Offline, store.Directory(t.TempDir()), unchanged)
		Check(t, l.run(t.Context()))
		for name, before := range l.learner.(*offline).start {
			if slices.Equal(l.Weights[name].Values, before.Values) == changes {
				t.Errorf("%s: %s should change: %v", model, name, changes)
			}
		}
	}
}

func TestTargetCopiesFollowSlowly(t *testing.T) {
	w := weights{"actor.a": {Values: []float32{1, 3}}, network.TargetPrefix + "actor.a": {Values: []float32{0, 1}}}
	followOriginals(w, 0.25)
	Equal(t, w, weights{"actor.a": {Values: []float32{1, 3}}, network.TargetPrefix + "actor.a": {Values: []float32{0.25, 1.5}}})
}

func TestNoFittedTargetReachesTheValidationSpanOfAnySeries(t *testing.T) {
	d := newDataset(Must(network.Named("ginar", nil, nil))(t))
	for i, timeframe := range []market.Timeframe{market.Hour, 5 * market.Minute} {
		rows := make([]market.Features, 1000+9000*i)
		for j := range rows {
			rows[j].Time, rows[j].Close, rows[j].Volatility = int64(j)*int64(timeframe), 1, 1
		}
		d.begin(market.Listing{Series: market.Series{Timeframe: timeframe}})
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
