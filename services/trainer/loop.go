package trainer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/prefetch"
	"github.com/barcast/barcast/shared/store"
)

const (
	// scoresPerStage is how many times a stage is scored, at even distances.
	scoresPerStage = 10
	// Steps go to the device in bursts of about burstTime, and of at most longestBurst.
	burstTime    = 200 * time.Millisecond
	longestBurst = 1000
	// savePeriod is how often the progress is saved.
	savePeriod = 30 * time.Second
	// divergedLoss is far above what an untrained network scores.
	divergedLoss = 1e3
)

// A learner is what a loop trains. The same steps must give the same bytes, however they are cut into bursts.
type learner interface {
	// programs hold all that changes from step to step.
	programs() []backend.Program
	// advance takes steps from the first on, and gives the loss of each. It takes at least one and no more than most.
	// burst is how many would take about burstTime. A learner whose results would depend on it must ignore it.
	advance(first, burst, most int) ([]float64, error)
	// weights gives a copy of them as they stand.
	weights() (weights, error)
	// score rates some weights on the validated bars. Lower is better. It runs beside advance, one call at a time.
	score(weights) (float64, error)
}

// A loop takes a learner through some steps, and keeps the weights that score best.
type loop struct {
	learner learner
	steps   int
	// interval is the steps between scores. Zero stands for that of scoresPerStage.
	interval int
	// patience, if not zero, ends the loop early once that many scores in a row have not been the best. Scores run
	// beside the steps, so one more interval has been taken by then. The loop ends even if that one is the best.
	patience int
	// scoresStart is set where the starting weights are already trained, and so compete to be the best.
	scoresStart bool
	// phase is that of its scores, as they are shown.
	phase string
	// rateFlag names the setting to lower if training diverges.
	rateFlag string

	// keySuffix tells apart the loops of a stage that has several.
	keySuffix string
	// The state is saved under key, which runLoop makes of the job's folder, the stage and the keySuffix.
	store store.Store
	key   string
	// report is told of the first step, and then of each burst.
	report func(step int, best checkpoint.Score) error

	state loopState
	// pending is the score that is being worked out, or nil.
	pending *pendingScore
}

// A pendingScore is worked out in the background, while the next steps are taken.
type pendingScore struct {
	weights weights
	// score is complete once wait has returned no error.
	score checkpoint.Score
	wait  func() error
}

func (l *loop) run(ctx context.Context) error {
	err := l.takeSteps(ctx)
	// If a score has failed, it did so for earlier steps than those that have just been taken.
	if scoreErr := l.finishScore(); scoreErr != nil {
		return scoreErr
	}
	return err
}

func (l *loop) takeSteps(ctx context.Context) error {
	if err := l.resume(ctx); err != nil {
		return err
	}
	if l.state.Step == 0 && l.scoresStart {
		if err := l.startScore(); err != nil {
			return err
		}
	}
	if err := l.report(l.state.Step, l.state.Best); err != nil {
		return err
	}
	burst := 1
	lastSave := time.Now()
	for !l.done() {
		var err error
		burst, err = l.takeBurst(burst)
		if err != nil {
			return err
		}
		if err := l.report(l.state.Step, l.state.Best); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return errors.Join(l.save(ctx), ctx.Err())
		}
		if time.Since(lastSave) > savePeriod {
			if err := l.save(ctx); err != nil {
				return err
			}
			lastSave = time.Now()
		}
	}
	return nil
}

// named gives a score the loop's phase.
func (l *loop) named(score checkpoint.Score) checkpoint.Score {
	score.Phase = l.phase
	return score
}

func (l *loop) done() bool { return l.state.Step >= l.steps || l.state.Stopped }

func (l *loop) scoreInterval() int {
	return cmp.Or(l.interval, (l.steps+scoresPerStage-1)/scoresPerStage)
}

// takeBurst takes some steps, and starts a score if one is then due. It gives the length of the next burst.
func (l *loop) takeBurst(burst int) (next int, err error) {
	interval := l.scoreInterval()
	scoreDue := min((l.state.Step/interval+1)*interval, l.steps)
	began := time.Now()
	losses, err := l.learner.advance(l.state.Step, burst, scoreDue-l.state.Step)
	if err != nil {
		return 0, err
	}
	stepTime := time.Since(began)/time.Duration(len(losses)) + 1
	next = min(max(int(burstTime/stepTime), 1), longestBurst)
	for _, loss := range losses {
		l.state.Step++
		l.state.LossSum += loss
		if !finite(loss) {
			return 0, checkLoss(loss, l.state.Step, l.rateFlag)
		}
	}
	if l.state.Step == scoreDue {
		if err := l.startScore(); err != nil {
			return 0, err
		}
	}
	if l.done() {
		return next, l.finishScore()
	}
	return next, nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// checkLoss refuses a loss which shows that training has diverged.
func checkLoss(loss float64, step int, rateFlag string) error {
	if math.Abs(loss) < divergedLoss {
		return nil
	}
	err := fmt.Errorf("training diverged: the loss is %.3g at step %d; lower --%s", loss, step, rateFlag)
	return fault.Permanent(err)
}

// startScore starts to score the weights as they stand, once the previous score is done.
func (l *loop) startScore() error {
	w, err := l.learner.weights()
	if err != nil {
		return err
	}
	if err := l.finishScore(); err != nil {
		return err
	}
	// Whether to stop is decided only here, so that it does not depend on when a score happens to be ready.
	l.state.Stopped = l.patience > 0 && l.state.Step-l.state.Best.Step > l.patience*l.scoreInterval()
	stepsSinceScore := l.state.Step
	if curve := l.state.Curve; len(curve) > 0 {
		stepsSinceScore -= curve[len(curve)-1].Step
	}
	p := &pendingScore{weights: w}
	p.score = checkpoint.Score{Step: l.state.Step, Training: l.state.LossSum / float64(max(stepsSinceScore, 1))}
	p.wait = prefetch.Start(func() error {
		return fault.Guard(func() error { return l.validate(p) })
	})
	l.state.LossSum = 0
	l.pending = p
	return nil
}

// validate completes a score. It runs in the background.
func (l *loop) validate(p *pendingScore) (err error) {
	p.score.Validation, err = l.learner.score(p.weights)
	if err != nil {
		return err
	}
	for _, array := range p.weights {
		if !checkpoint.Finite(array.Values) {
			return checkLoss(math.NaN(), p.score.Step, l.rateFlag)
		}
	}
	return checkLoss(max(p.score.Training, p.score.Validation), p.score.Step, l.rateFlag)
}

// finishScore waits for the pending score, if there is one, and adds it to the state.
func (l *loop) finishScore() error {
	p := l.pending
	if p == nil {
		return nil
	}
	l.pending = nil
	if err := p.wait(); err != nil {
		return err
	}
	l.state.Curve = append(l.state.Curve, p.score)
	if l.state.Weights == nil || p.score.Validation < l.state.Best.Validation {
		l.state.Best = p.score
		l.state.Weights = p.weights
	}
	return nil
}
