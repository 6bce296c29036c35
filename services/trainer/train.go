package trainer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

const (
	// scores is how many times a job is scored on the validation span.
	scores = 10
	// Steps are queued in bursts of about burstTime, and the job is saved every savePeriod.
	burstTime  = 200 * time.Millisecond
	savePeriod = 30 * time.Second
	// divergedLoss is far above what an untrained network scores.
	divergedLoss = 1e3
)

// progress is all that an interrupted job needs to go on exactly. Noise depends only on the seed and the step.
type progress struct {
	Step   int
	States [backend.States][]float32
	// LossSum is over the steps since the last score.
	LossSum float64
	Curve   []checkpoint.Score
	Best    checkpoint.Score
	Weights map[string]plan.Array // of Best
}

// job is one training.
type job struct {
	settings.Training
	data   *dataset
	device backend.Device
	// start is the weights to fine-tune, or nil.
	start map[string]plan.Array
	store store.Store
	key   string // of the saved progress
	// report is told of each burst of steps.
	report func(step int, best checkpoint.Score) error

	progress
	program backend.Program
}

// compileStep builds the training step and gives it its data and first weights.
func compileStep(device backend.Device, d *dataset, t settings.Training) (backend.Program, error) {
	p, err := device.Compile(d.spec.Training(t.DropInputs), backend.Config{
		Batch: t.Batch, Seed: t.Seed, Rounded: t.Rounded(), Optimiser: network.Optimiser(t.LearningRate),
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(p.Load(d.walk(d.fitted, t.Batch)), p.Write(backend.Weights, p.Plan().Weights.Initial(uint64(t.Seed)))); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (j *job) run(ctx context.Context) (err error) {
	if j.program, err = compileStep(j.device, j.data, j.Training); err != nil {
		return err
	}
	defer j.program.Close()
	v, err := newValidator(j.device, j.data, j.Training)
	if err != nil {
		return err
	}
	defer v.Close()
	if err := j.resume(ctx, v); err != nil {
		return err
	}

	interval, burst, saved := (j.Steps+scores-1)/scores, 1, time.Now()
	for j.Step < j.Steps {
		began, scored := time.Now(), min((j.Step/interval+1)*interval, j.Steps)
		steps := min(burst, scored-j.Step)
		if err := j.advance(steps); err != nil {
			return err
		}
		burst = min(max(int(float64(steps)*float64(burstTime)/float64(time.Since(began)+1)), 1), 1000)
		if j.Step == scored {
			if err := j.score(v); err != nil {
				return err
			}
		}
		if err := j.report(j.Step, j.Best); err != nil {
			return err
		}
		if ctx.Err() != nil || time.Since(saved) > savePeriod {
			if err := errors.Join(j.save(ctx), ctx.Err()); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	return nil
}

func (j *job) diverged(loss float64) error {
	if math.Abs(loss) < divergedLoss {
		return nil
	}
	return fault.Permanent(fmt.Errorf("training diverged: the loss is %.3g at step %d; lower --learning-rate from %g", loss, j.Step, j.LearningRate))
}

func (j *job) advance(steps int) error {
	outputs, err := j.program.Run(j.Step, steps)
	if err != nil {
		return err
	}
	for size := len(outputs) / steps; len(outputs) > 0; outputs = outputs[size:] {
		loss := meanLoss(j.program.Plan(), outputs[:size])
		j.Step, j.LossSum = j.Step+1, j.LossSum+loss
		if math.IsNaN(loss - loss) {
			return j.diverged(loss)
		}
	}
	return nil
}

func (j *job) score(v *validator) error {
	packed, err := j.program.Read(backend.Weights)
	if err != nil {
		return err
	}
	weights, score, since := j.program.Plan().Weights.Unpack(packed), checkpoint.Score{Step: j.Step}, j.Step
	if len(j.Curve) > 0 {
		since -= j.Curve[len(j.Curve)-1].Step
	}
	score.Training, j.LossSum = j.LossSum/float64(max(since, 1)), 0
	if score.Validation, err = v.score(weights); err != nil {
		return err
	}
	if !checkpoint.Finite(packed) {
		score.Training = math.NaN()
	}
	if err := j.diverged(max(score.Training, score.Validation)); err != nil {
		return err
	}
	if j.Curve = append(j.Curve, score); j.Weights == nil || score.Validation < j.Best.Validation {
		j.Best, j.Weights = score, weights
	}
	return nil
}

// save goes on for a while after the context has ended, so that a stopped trainer loses no steps.
func (j *job) save(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	saved := j.progress
	for state := range backend.States {
		if saved.States[state], err = j.program.Read(state); err != nil {
			return err
		}
	}
	return store.PutSealed(ctx, j.store, j.key, &saved)
}

// resume starts from the saved progress, or else from the weights to fine-tune, which count as a candidate.
func (j *job) resume(ctx context.Context, v *validator) (err error) {
	j.progress, err = store.GetSealed[progress](ctx, j.store, j.key)
	if errors.Is(err, fs.ErrNotExist) {
		if j.start == nil {
			return nil
		}
		if err := backend.SetWeights(j.program, j.start); err != nil {
			return fault.Permanent(err)
		}
		return j.score(v)
	}
	for state := backend.State(0); state < backend.States && err == nil; state++ {
		err = j.program.Write(state, j.States[state])
		j.States[state] = nil
	}
	return err
}
