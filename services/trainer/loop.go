package trainer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/ahead"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/store"
)

const (
	// scores is how many times a stage is scored on the validation span.
	scores = 10
	// Steps are queued in bursts of about burstTime, and saved every savePeriod.
	burstTime  = 200 * time.Millisecond
	savePeriod = 30 * time.Second
	// divergedLoss is far above what an untrained network scores.
	divergedLoss = 1e3
)

type weights = map[string]plan.Array

// A learner is a stage that takes a fixed number of steps, and keeps its best. The same steps give the same bytes.
type learner interface {
	// programs hold all that changes from step to step.
	programs() []backend.Program
	// advance takes at least one step and no more than most, and gives the loss of each. How many it takes
	// may follow the wish only if that changes no result.
	advance(first, wish, most int) ([]float64, error)
	weights() (weights, error)
	// score judges weights, while advance goes on. Lower is better.
	score(weights) (float64, error)
}

// progress is all that an interrupted stage needs to go on exactly. Noise depends only on the seed and the step.
type progress struct {
	Step   int
	States [][backend.States][]float32 // of each program
	// LossSum is over the steps since the last score.
	LossSum float64
	Curve   []checkpoint.Score
	Best    checkpoint.Score
	Weights weights // of Best
}

// loop takes a learner through its steps.
type loop struct {
	learner
	steps int
	// trained says that the starting weights compete for the best step.
	trained bool
	// rate names the setting to lower if it diverges.
	rate string

	store store.Store
	key   string // of the saved progress
	// report is told of each burst of steps.
	report func(step int, best checkpoint.Score) error
	progress
	// judging waits for the score that is being worked out, if any, and adds it to the progress.
	judging func() error
}

func (l *loop) run(ctx context.Context) (err error) {
	defer func() { err = cmp.Or(l.settle(), err) }() // its failure came first
	if err := l.resume(ctx); err != nil {
		return err
	}
	interval, burst, saved := (l.steps+scores-1)/scores, 1, time.Now()
	for l.Step < l.steps {
		began, scored := time.Now(), min((l.Step/interval+1)*interval, l.steps)
		losses, err := l.advance(l.Step, burst, scored-l.Step)
		for i := 0; i < len(losses) && err == nil; i++ {
			if l.Step, l.LossSum = l.Step+1, l.LossSum+losses[i]; math.IsNaN(losses[i] - losses[i]) {
				err = diverged(losses[i], l.Step, l.rate)
			}
		}
		burst = min(max(int(float64(len(losses))*float64(burstTime)/float64(time.Since(began)+1)), 1), 1000)
		if err == nil && l.Step == scored {
			err = l.judge()
		}
		if err == nil && l.Step == l.steps {
			err = l.settle()
		}
		if err == nil {
			err = l.report(l.Step, l.Best)
		}
		if err == nil && (ctx.Err() != nil || time.Since(saved) > savePeriod) {
			err, saved = errors.Join(l.save(ctx), ctx.Err()), time.Now()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func diverged(loss float64, step int, rate string) error {
	if math.Abs(loss) < divergedLoss {
		return nil
	}
	return fault.Permanent(fmt.Errorf("training diverged: the loss is %.3g at step %d; lower --%s", loss, step, rate))
}

func finite(w weights) bool {
	for _, array := range w {
		if !checkpoint.Finite(array.Values) {
			return false
		}
	}
	return true
}

// judge starts to score the weights as they stand.
func (l *loop) judge() error {
	w, err := l.weights()
	if err = cmp.Or(l.settle(), err); err != nil {
		return err
	}
	score, since := checkpoint.Score{Step: l.Step}, l.Step
	if len(l.Curve) > 0 {
		since -= l.Curve[len(l.Curve)-1].Step
	}
	score.Training, l.LossSum = l.LossSum/float64(max(since, 1)), 0
	wait := ahead.Start(func() (err error) {
		if score.Validation, err = l.score(w); !finite(w) {
			score.Training = math.NaN()
		}
		return cmp.Or(err, diverged(max(score.Training, score.Validation), score.Step, l.rate))
	})
	l.judging = func() error {
		if err := wait(); err != nil {
			return err
		}
		if l.Curve = append(l.Curve, score); l.Weights == nil || score.Validation < l.Best.Validation {
			l.Best, l.Weights = score, w
		}
		return nil
	}
	return nil
}

func (l *loop) settle() (err error) {
	if l.judging != nil {
		err, l.judging = l.judging(), nil
	}
	return err
}

// save goes on for a while after the context has ended, so that a stopped trainer loses no steps.
func (l *loop) save(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := l.settle(); err != nil {
		return err
	}
	saved := l.progress
	saved.States = make([][backend.States][]float32, len(l.programs()))
	for i, p := range l.programs() {
		for state := range backend.States {
			if saved.States[i][state], err = p.Read(state); err != nil {
				return err
			}
		}
	}
	return store.PutSealed(ctx, l.store, l.key, &saved)
}

func (l *loop) resume(ctx context.Context) (err error) {
	if l.progress, err = store.GetSealed[progress](ctx, l.store, l.key); errors.Is(err, fs.ErrNotExist) {
		if l.trained {
			return l.judge()
		}
		return nil
	}
	for i, states := range l.States {
		for state := backend.State(0); state < backend.States && err == nil; state++ {
			err = l.programs()[i].Write(state, states[state])
		}
	}
	l.States = nil
	return err
}
