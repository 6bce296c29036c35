package bus

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/settings"
)

// Trainings is the trainers' queue.
var Trainings = Queue[Run]{Name: "train"}

// Trial holds the bars from a time on out of a training, and scores both its result and the incumbent on them.
type Trial struct {
	From      settings.Time `json:"from"`
	Incumbent string        `json:"incumbent"`
}

// Score is the state of a training after a step.
type Score struct {
	Phase      string  `json:"phase,omitempty"`
	Step       int     `json:"step"`
	Training   float64 `json:"training_loss"`
	Validation float64 `json:"validation_loss"`
}

// Job is what a training's status says beside the step of its stage.
type Job struct {
	Device string `json:"device"`
	Stage  string `json:"stage"`
	Best   Score  `json:"best"`
	// Curve has the scores of the present stage so far.
	Curve []Score `json:"curve,omitempty"`
	// Checkpoint is the result of the stages that are done, and Rollouts any trajectories that they collected.
	Checkpoint string `json:"checkpoint,omitempty"`
	Rollouts   string `json:"rollouts,omitempty"`
	// The scores of a Trial. Lower is better.
	Challenger *float64 `json:"challenger,omitempty"`
	Incumbent  *float64 `json:"incumbent,omitempty"`
}

// JobKey names the status of a training run's job.
func (r Run) JobKey() string { return r.Account(Checkpoint).Key() }

// Named gives a run with no name one from its content, so that asking again finds the same run.
func (r Run) Named(prefix string) (Run, error) {
	data, err := json.Marshal(r)
	sum := sha256.Sum256(data)
	r.Name = cmp.Or(r.Name, fmt.Sprintf("%s-%x", prefix, sum[:5]))
	return r, err
}

// Training is a run that trains on some series. It keeps only the settings that decide the result.
func Training(series []archive.History, s settings.Run) Run {
	kept := settings.Run{Model: s.Model, Extra: s.Extra, Training: s.Training, Flow: s.Flow}
	kept.HideInputs = 0
	kept.Pace = 0
	kept.Stages = s.Stages
	if s.NeedsAgent() {
		kept.Agent = s.Agent
		kept.Limits = s.Limits
		kept.Account = s.Account
	}
	return Run{Series: series, Settings: settings.Spec{Run: kept}, Trains: true}
}

// Feeder is the run whose features this one reads. That is the run itself, unless it shares another's.
func (r Run) Feeder() Run {
	if r.FeaturesFrom != "" {
		r.Name = r.FeaturesFrom
		r.FeaturesFrom = ""
	}
	return r
}

// Submit starts a run that trains, and queues its job unless that is done. It is safe to repeat.
func (b *Bus) Submit(ctx context.Context, run Run) (Run, error) {
	run, err := run.Named("train")
	if err != nil {
		return run, err
	}
	started, err := b.startTraining(ctx, run)
	if errors.Is(err, ErrConflict) { // Another run has asked for the same training at the same moment.
		started, err = b.startTraining(ctx, run)
	}
	if err != nil {
		return run, err
	}
	status, _, err := b.Statuses.Get(ctx, run.JobKey())
	if err != nil || status.Done {
		return started, err
	}
	return started, Trainings.Submit(ctx, b, run.Name, started)
}

// startTraining takes a training that is already there as it is, wherever that has its features from.
func (b *Bus) startTraining(ctx context.Context, run Run) (Run, error) {
	earlier, revision, err := b.Runs.Get(ctx, run.Name)
	if err != nil {
		return run, err
	}
	if revision != 0 {
		run.FeaturesFrom = earlier.FeaturesFrom
	}
	return run, b.Start(ctx, run)
}

// AwaitJob waits for a training, and shows every change of its statuses to observe.
func (b *Bus) AwaitJob(ctx context.Context, run Run, observe func(Status, Job)) (job Job, err error) {
	_, err = b.Await(ctx, run.Name, []string{run.JobKey()}, func(status Status) {
		if status.Key == run.JobKey() {
			_ = json.Unmarshal(status.Detail, &job) // A job that has not begun has none.
		}
		observe(status, job)
	})
	return job, err
}
