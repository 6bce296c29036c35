package inferencer

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
)

// retrainPoll is how often a run looks whether its bars have reached the next training.
const retrainPoll = time.Second

// Retraining is the status of a run that trains again as it follows its bars. Its count is of the trainings so far.
type Retraining struct {
	// Last is when the latest training was due, in bar time, and Outcome is what became of it.
	Last    settings.Time `json:"last"`
	Outcome string        `json:"outcome"`
	Next    settings.Time `json:"next"`
}

func (r Retraining) String() string {
	return r.Outcome + map[bool]string{true: "; "}[r.Outcome != ""] + "next at " + market.Stamp(int64(r.Next))
}

// retrain submits a job each time that every series has passed the next point of the schedule. Points that
// went by meanwhile are left out. The result is promoted if it does no worse on the trial.
func retrain(h *runner.Host, run bus.Run) runner.Work {
	key, first, every := run.Account(bus.Retraining).Key(), run.Settings.TrainUntil, settings.Time(run.Settings.RetrainEvery)
	return runner.Work{Key: key, Do: func(ctx context.Context, progress *runner.Progress) error {
		status, _, err := h.Bus.Statuses.Get(ctx, key)
		state, count := Retraining{Next: first + every}, status.Count
		if err == nil && status.Detail != nil {
			err = json.Unmarshal(status.Detail, &state)
		}
		for err == nil {
			if err = runner.Report(progress, count, 0, state); err != nil {
				break
			}
			var series []archive.History
			var reached settings.Time
			if series, reached, err = awaitBars(ctx, h, run, state.Next); err == nil {
				state.Last = reached - (reached-first)%every
				state.Outcome, err = challenge(ctx, h, run, series, state.Last)
				state.Next, count = state.Last+every, count+1
			}
		}
		return err
	}}
}

// awaitBars waits until the bars of every series have closed up to a time, and says how far they all reach.
func awaitBars(ctx context.Context, h *runner.Host, run bus.Run, until settings.Time) (series []archive.History, reached settings.Time, err error) {
	for err == nil {
		series, reached = nil, math.MaxInt64
		for _, pinned := range run.Series {
			history, err := archive.ReadHistory(ctx, h.Store, pinned.Series)
			if err == nil && settings.Time(history.Closes(history.Last())) >= until {
				history, err = history.Within(ctx, h.Store, int64(run.Settings.From), 0)
			}
			if err != nil {
				return nil, 0, err
			}
			series, reached = append(series, history), min(reached, settings.Time(history.Closes(history.Last())))
		}
		if reached >= until {
			break
		}
		err = bus.Sleep(ctx, retrainPoll)
	}
	return series, reached, err
}

// challenge trains on the bars up to a time, and says what came of it. Doing it again finds the same job.
func challenge(ctx context.Context, h *runner.Host, run bus.Run, series []archive.History, due settings.Time) (outcome string, err error) {
	name := fmt.Sprintf("retrain-%.8x-%d", sha256.Sum256([]byte(run.Name)), due)
	job, revision, err := h.Bus.Runs.Get(ctx, name)
	if err == nil && revision == 0 {
		job, err = newChallenge(ctx, h, run, series, due)
	}
	if job.Name = name; err == nil {
		job, err = h.Bus.Submit(ctx, job)
	}
	if err != nil {
		return "", err
	}
	result, err := h.Bus.AwaitJob(ctx, job, func(bus.Status, bus.Job) {})
	switch {
	case fault.IsPermanent(err):
		return "kept the checkpoint: " + err.Error(), nil
	case err != nil:
		return "", err
	case result.Challenger == nil || result.Incumbent == nil:
		return "kept the checkpoint: the trial gave no score", nil
	}
	scores := fmt.Sprintf("%s, which scored %.4f against %.4f", result.Checkpoint, *result.Challenger, *result.Incumbent)
	if *result.Challenger > *result.Incumbent {
		return "turned down " + scores, nil
	}
	for _, history := range run.Series {
		key := run.Topic(bus.Forecasts, history.Series).Key()
		promotions, revision, err := h.Bus.Promotions.Get(ctx, key)
		// A series that someone has given another checkpoint keeps it.
		if err == nil && promotions.Current(run) == job.Trial.Incumbent {
			err = h.Bus.Promotions.Replace(ctx, key, revision, append(slices.Clip(promotions), result.Checkpoint))
		}
		if err != nil {
			return "", err
		}
	}
	return "promoted " + scores, nil
}

func newChallenge(ctx context.Context, h *runner.Host, run bus.Run, series []archive.History, due settings.Time) (bus.Run, error) {
	promotions, _, err := h.Bus.Promotions.Get(ctx, run.Topic(bus.Forecasts, run.Series[0].Series).Key())
	s, trial := run.Settings, &bus.Trial{From: due - settings.Time(run.Settings.RetrainTrial), Incumbent: promotions.Current(run)}
	if s.TrainUntil, s.Checkpoint = due, run.Origin; s.RetrainFrom == "last" {
		s.Checkpoint = trial.Incumbent
	}
	job := bus.Training(series, s.Again())
	job.Trial = trial
	return job, err
}
