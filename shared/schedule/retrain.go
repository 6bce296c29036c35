package schedule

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
	"github.com/barcast/barcast/shared/retry"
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
	next := "next at " + market.Stamp(int64(r.Next))
	if r.Outcome == "" {
		return next
	}
	return r.Outcome + "; " + next
}

// A retrainer submits a job each time that every series of a run has passed the next point of its schedule. Points
// that went by meanwhile are left out. The job's result is the "challenger", and the checkpoint in use the
// "incumbent". The challenger is promoted if it does no worse on the latest bars, which neither has seen.
type retrainer struct {
	*runner.Host
	run bus.Run
}

// follow goes on from the status that the last attempt published.
func (r retrainer) follow(ctx context.Context, progress *runner.Progress) error {
	first := r.run.Settings.TrainUntil
	every := settings.Time(r.run.Settings.RetrainEvery)
	status, _, err := r.Bus.Statuses.Get(ctx, progress.Key)
	if err != nil {
		return err
	}
	state := Retraining{Next: first + every}
	if status.Detail != nil {
		if err := json.Unmarshal(status.Detail, &state); err != nil {
			return err
		}
	}
	for count := status.Count; ; count++ {
		if err := runner.Report(progress, count, 0, state); err != nil {
			return err
		}
		series, reached, err := r.awaitBars(ctx, state.Next)
		if err != nil {
			return err
		}
		due := reached - (reached-first)%every
		outcome, err := r.challenge(ctx, series, due)
		if err != nil {
			return err
		}
		state = Retraining{Last: due, Outcome: outcome, Next: due + every}
	}
}

// awaitBars waits until the bars of every series have closed up to a time. It gives their histories, and how far they
// all reach.
func (r retrainer) awaitBars(ctx context.Context, until settings.Time) ([]archive.History, settings.Time, error) {
	var series []archive.History
	reached := settings.Time(math.MaxInt64)
	for _, pinned := range r.run.Series {
		if err := r.awaitSeries(ctx, pinned.Series, until); err != nil {
			return nil, 0, err
		}
	}
	for _, pinned := range r.run.Series {
		history, err := archive.ReadHistory(ctx, r.Store, pinned.Series)
		if err != nil {
			return nil, 0, err
		}
		history, err = history.Within(ctx, r.Store, int64(r.run.Settings.From), 0)
		if err != nil {
			return nil, 0, err
		}
		series = append(series, history)
		reached = min(reached, lastClose(history))
	}
	return series, reached, nil
}

func (r retrainer) awaitSeries(ctx context.Context, series market.Series, until settings.Time) error {
	for {
		history, err := archive.ReadHistory(ctx, r.Store, series)
		if err != nil || lastClose(history) >= until {
			return err
		}
		if err := retry.Sleep(ctx, retrainPoll); err != nil {
			return err
		}
	}
}

func lastClose(history archive.History) settings.Time {
	return settings.Time(history.Closes(history.Last()))
}

// challenge trains on the bars up to a time, and says what came of it.
func (r retrainer) challenge(ctx context.Context, series []archive.History, due settings.Time) (string, error) {
	job, err := r.submit(ctx, series, due)
	if err != nil {
		return "", err
	}
	result, err := r.Bus.AwaitJob(ctx, job, func(bus.Status, bus.Job) {})
	switch {
	case fault.IsPermanent(err):
		return "kept the checkpoint: " + err.Error(), nil
	case err != nil:
		return "", err
	case result.Challenger == nil || result.Incumbent == nil:
		return "kept the checkpoint: the trial gave no score", nil
	}
	scores := fmt.Sprintf("%s, which scored %.4f against %.4f", result.Checkpoint, *result.Challenger,
		*result.Incumbent)
	if *result.Challenger > *result.Incumbent {
		return "turned down " + scores, nil
	}
	return "promoted " + scores, r.promote(ctx, result.Checkpoint, job.Trial.Incumbent)
}

// submit queues the job that is due at a time. Doing it again finds the same job.
func (r retrainer) submit(ctx context.Context, series []archive.History, due settings.Time) (bus.Run, error) {
	name := fmt.Sprintf("retrain-%.8x-%d", sha256.Sum256([]byte(r.run.Name)), due)
	job, revision, err := r.Bus.Runs.Get(ctx, name)
	if err != nil {
		return job, err
	}
	if revision == 0 {
		job, err = r.newJob(ctx, series, due)
		if err != nil {
			return job, err
		}
	}
	job.Name = name
	return r.Bus.Submit(ctx, job)
}

func (r retrainer) newJob(ctx context.Context, series []archive.History, due settings.Time) (bus.Run, error) {
	promotions, _, err := r.Bus.Promotions.Get(ctx, r.run.Topic(bus.Forecasts, r.run.Series[0].Series).Key())
	if err != nil {
		return bus.Run{}, err
	}
	incumbent := promotions.Current(r.run)
	s := r.run.Settings.Run
	s.TrainUntil = due
	s.Checkpoint = r.run.Origin
	if s.RetrainFrom == "last" {
		s.Checkpoint = incumbent
	}
	job := bus.Training(series, s.Again())
	job.Trial = &bus.Trial{From: due - settings.Time(s.RetrainTrial), Incumbent: incumbent}
	return job, nil
}

// promote gives the challenger to every series that has the incumbent. One that someone has given another keeps it.
func (r retrainer) promote(ctx context.Context, challenger, incumbent string) error {
	for _, history := range r.run.Series {
		key := r.run.Topic(bus.Forecasts, history.Series).Key()
		promotions, revision, err := r.Bus.Promotions.Get(ctx, key)
		if err != nil {
			return err
		}
		if promotions.Current(r.run) != incumbent {
			continue
		}
		if err := r.Bus.Promotions.Replace(ctx, key, revision,
			append(slices.Clip(promotions), challenger)); err != nil {
			return err
		}
	}
	return nil
}
