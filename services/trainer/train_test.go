package trainer

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// newLoop is a stage of 40 steps on noise. Its programs stop only when the test ends.
func newLoop(t *testing.T, model, stage string, s store.Store, change func(*settings.Run)) *loop {
	run := settings.Defaults[settings.Run]()
	run.Batch = 8
	run.DropInputs = 0.2
	run.Discount = 0.5
	run.Steps = 40
	change(&run)
	programs := newProgramSet(t.Context(), cpu.Best())
	t.Cleanup(programs.close)
	data := Must(randomData(Must(network.Named(model, nil, nil))(t), 1000))(t)
	encoder := Must(newPublishedLearner(programs, data, run.Training, nil))(t)
	l := &loop{learner: encoder, steps: run.Steps, store: s, key: "progress"}
	l.report = func(int, checkpoint.Score) error { return nil }
	if stage == settings.Offline {
		Must(encoder.advance(0, 3, 3))(t)
		decider := network.Decider{Width: 8, Layers: 1, Hidden: 10}
		env := Must(newEnvironment(data, run, network.Agent{Spec: data.spec, Decider: decider, Director: true}))(t)
		l.learner = Must(newOfflineLearner(programs, env, Must(encoder.weights())(t), nil))(t)
	}
	return l
}

// runUntil runs a loop, and ends its context once it has taken some steps.
func runUntil(t *testing.T, l *loop, steps int) error {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	l.report = func(step int, _ checkpoint.Score) error {
		if step >= steps {
			stop()
		}
		return nil
	}
	return l.run(ctx)
}

func unchanged(*settings.Run) {}

func TestAnInterruptedStageResumesExactly(t *testing.T) {
	for _, model := range []string{"ginar-tiny", "raft-tiny"} {
		for _, stage := range []string{settings.Encoder, settings.Offline} {
			whole := newLoop(t, model, stage, store.Directory(t.TempDir()), unchanged)
			Check(t, whole.run(t.Context()))
			s := store.Directory(t.TempDir())
			for _, stopAt := range []int{1, 17, 18} {
				Fails(t, runUntil(t, newLoop(t, model, stage, s, unchanged), stopAt), context.Canceled.Error())
			}
			last := newLoop(t, model, stage, s, unchanged)
			Check(t, last.run(t.Context()))
			Equal(t, last.state, whole.state)
		}
	}
}

func TestASaveThatDoesNotFitItsProgramsStartsTheStageAgain(t *testing.T) {
	s := store.Directory(t.TempDir())
	whole := newLoop(t, "ginar-tiny", settings.Encoder, s, unchanged)
	Check(t, whole.run(t.Context()))
	smaller := newLoop(t, "ginar-tiny", settings.Encoder, s, func(run *settings.Run) { run.Batch = 4 })
	Fails(t, runUntil(t, smaller, 10), context.Canceled.Error())
	again := newLoop(t, "ginar-tiny", settings.Encoder, s, unchanged)
	Check(t, again.run(t.Context()))
	Equal(t, again.state, whole.state)
}

// unscored cannot be scored.
type unscored struct {
	learner
	fail func() error
}

func (u unscored) score(weights) (float64, error) { return 0, u.fail() }

func TestAFailedScoreEndsTheStageAndIsNotSaved(t *testing.T) {
	for _, fail := range []func() error{
		func() error { return errors.New("no score") },
		func() error { panic("no score") },
	} {
		for _, stopAt := range []int{4, 100} {
			l := newLoop(t, "ginar-tiny", settings.Encoder, store.Directory(t.TempDir()), unchanged)
			l.learner = unscored{l.learner, fail}
			Fails(t, runUntil(t, l, stopAt), "no score")
			AtMost(t, "the steps taken", l.state.Step, 8)
			if _, err := l.store.Get(t.Context(), l.key); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("reading the save gave %v, want there to be none", err)
			}
		}
	}
}

func TestTheBestStepIsKept(t *testing.T) {
	l := newLoop(t, "ginar-tiny", settings.Encoder, store.Directory(t.TempDir()), func(s *settings.Run) {
		s.Steps = 400
		s.LearningRate = 0.02 // The data is noise, so this only overfits it.
	})
	Check(t, l.run(t.Context()))
	Equal(t, Must(l.learner.score(l.state.Weights))(t), l.state.Best.Validation)
	for _, score := range l.state.Curve {
		AtLeast(t, "a score", score.Validation, l.state.Best.Validation)
	}
	AtMost(t, "the best step", l.state.Best.Step, l.steps-1)
}

func TestTheOfflineStageTrainsEveryEncoderButTimeFound(t *testing.T) {
	for model, changes := range map[string]bool{"ginar-tiny": true, "raft-tiny": true, "timefound-tiny": false} {
		l := newLoop(t, model, settings.Offline, store.Directory(t.TempDir()), unchanged)
		Check(t, l.run(t.Context()))
		for name, before := range l.learner.(*offlineLearner).start {
			if slices.Equal(l.state.Weights[name].Values, before.Values) == changes {
				t.Errorf("%s: %s should change: %v", model, name, changes)
			}
		}
	}
}

func TestTargetNetworksFollowSlowly(t *testing.T) {
	const target = network.TargetPrefix + "actor.a"
	w := weights{"actor.a": {Values: []float32{1, 3}}, target: {Values: []float32{0, 1}}}
	moveTargets(w, 0.25)
	Equal(t, w, weights{"actor.a": {Values: []float32{1, 3}}, target: {Values: []float32{0.25, 1.5}}})
}

func TestNoFittedTargetReachesTheValidationSpanOfAnySeries(t *testing.T) {
	d := newDataset(Must(network.Named("ginar", nil, nil))(t))
	defer d.release()
	for i, timeframe := range []market.Timeframe{market.Hour, 5 * market.Minute} {
		rows := make([]market.Features, 1000+9000*i)
		for j := range rows {
			rows[j].Time = int64(j) * int64(timeframe)
			rows[j].Close = 1
			rows[j].Volatility = 1
		}
		Check(t, d.beginSeries(market.Listing{Series: market.Series{Timeframe: timeframe}}))
		Check(t, d.add(rows))
	}
	Check(t, d.split())
	span := func(row int32) (opens, lastTargetCloses int64) {
		series, at := d.locate(row)
		return d.bars[series][at].time, d.spans[series].Closes(d.bars[series][at+d.spec.Reach()].time)
	}
	for _, row := range d.fitted {
		_, closes := span(row)
		AtMost(t, "the close of a fitted target", closes, d.validFrom)
	}
	for _, row := range d.validated {
		opens, closes := span(row)
		AtLeast(t, "the time of a validated bar", opens, d.validFrom)
		AtMost(t, "the close of a validated target", closes, d.seenUntil)
	}
	Near(t, "the validated share", float64(len(d.validated))/float64(len(d.validated)+len(d.fitted)), 0.15, 0.01)
}
