package schedule

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

// A sweep has "helpers", which are ordinary runs: one for each forecaster, and a feeder for each set of features that
// its trainings or its forecasters share (sweep_feeders.go). The trainings are named by their content like any
// other, so they outlive the sweep.

// LastWrites is how long to wait for the snapshot or the status that a service may be writing as it lets go of a run.
const LastWrites = 1500 * time.Millisecond

// helperPrefix begins the names of the helpers. It is short whatever the sweep's name, and no user's run has it.
func (s *sweeper) helperPrefix() string {
	return fmt.Sprintf("trial-%.6x", sha256.Sum256([]byte(s.run.Name+" "+s.run.Sweep.Plan)))
}

// sourceRun is the helper that makes a source's forecasts.
func (s *sweeper) sourceRun(source int) bus.Run {
	run := s.plan.Sources[source].Run
	run.Name = fmt.Sprint(s.helperPrefix(), "-", source+1)
	run.PartOf = s.run.Name
	if !s.plan.Sources[source].Trades {
		run.Settings.Policy = "none"
	}
	return run
}

// train has a source's networks trained, if it has any. The planner then finds those trainings done.
func (s *sweeper) train(ctx context.Context, source bus.Run) error {
	if len(source.Settings.Stages) == 0 {
		return nil
	}
	s.report(func() { s.status.Training++ })
	defer s.report(func() { s.status.Training-- })
	later, err := LaterTrainings(source)
	if err != nil {
		return err
	}
	see := func(_, _ int64, training Training) {
		if training.Trouble != "" {
			s.report(func() { s.status.Trouble = training.Trouble })
		}
	}
	fed := queue{s.Bus, s.submit}
	first, err := fed.train(ctx, bus.Training(source.Series, source.Settings.Run), see)
	if err != nil {
		return err
	}
	if !s.feedsLater {
		later = nil // The planner has those trained.
	}
	if _, err := fed.walkForward(ctx, source.Series, first.Checkpoint, later, see); err != nil {
		return err
	}
	s.report(func() { s.status.Trained++ })
	return nil
}

// submit queues a training. One that is there already keeps its own features, and one that was cancelled fails.
func (s *sweeper) submit(ctx context.Context, job bus.Run) (bus.Run, error) {
	job, err := job.Named("train")
	if err != nil {
		return job, err
	}
	earlier, revision, err := s.Bus.Runs.Get(ctx, job.Name)
	if err != nil || earlier.Cancelled {
		return earlier, err
	}
	if revision == 0 {
		job.FeaturesFrom, err = s.feedTraining(ctx, job)
		if err != nil {
			return job, err
		}
	}
	return s.Bus.Submit(ctx, job)
}

// replay starts a forecaster's run, unless it is there already, and waits for its end.
func (s *sweeper) replay(ctx context.Context, run bus.Run) error {
	_, revision, err := s.Bus.Runs.Get(ctx, run.Name)
	if err != nil {
		return err
	}
	if revision == 0 {
		if err := s.start(ctx, run); err != nil {
			return err
		}
	}
	run, err = s.Bus.Find(ctx, run.Name) // Its entry says whether it makes its own features.
	if err != nil {
		return err
	}
	_, err = s.Bus.Await(ctx, run.Name, bus.Keys(run.Topics()), s.noteTrouble)
	return err
}

// start first drops whatever the store has of the helper, which it may if NATS has lost its data.
func (s *sweeper) start(ctx context.Context, run bus.Run) error {
	if err := store.DeleteAll(ctx, s.Store, run.Folder()); err != nil {
		return err
	}
	var err error
	run.FeaturesFrom, err = s.feedReplay(ctx, run)
	if err != nil {
		return err
	}
	if len(run.Settings.Stages) > 0 {
		return s.Bus.Plan(ctx, run)
	}
	return s.Bus.Start(ctx, run)
}

func (s *sweeper) noteTrouble(status bus.Status) {
	if status.Error != "" {
		s.report(func() { s.status.Trouble = status.Key + ": " + status.Error })
	}
}

// RemoveHelpers removes all that a sweep has left in the table of runs, but for the trainings that are done.
func RemoveHelpers(ctx context.Context, b *bus.Bus, s store.Store, sweep bus.Run) error {
	var helpers, trainings []bus.Run
	isHelper := map[string]bool{}
	for run, err := range b.Runs.Watch(ctx, "*", false) {
		if err != nil {
			return err
		}
		if run.PartOf == sweep.Name {
			helpers = append(helpers, run)
			isHelper[run.Name] = true
		}
		if run.Trains && run.FeaturesFrom != "" {
			trainings = append(trainings, run)
		}
	}
	var unfinished []bus.Run
	for _, training := range trainings {
		if !isHelper[training.FeaturesFrom] {
			continue
		}
		status, _, err := b.Statuses.Get(ctx, training.JobKey())
		if err != nil {
			return err
		}
		if !status.Done {
			unfinished = append(unfinished, training)
		}
	}
	// The feeders go last, since the trainings are found by them.
	return remove(ctx, b, s, append(unfinished, helpers...)...)
}

// remove cancels some runs, and deletes all that the bus and the store have of them.
func remove(ctx context.Context, b *bus.Bus, s store.Store, runs ...bus.Run) error {
	if len(runs) == 0 {
		return nil
	}
	for _, run := range runs {
		if err := b.Cancel(ctx, run); err != nil {
			return err
		}
	}
	if err := retry.Sleep(ctx, LastWrites); err != nil {
		return err
	}
	for _, run := range runs {
		if err := store.DeleteAll(ctx, s, run.Folder()); err != nil {
			return err
		}
		if err := b.Forget(ctx, run); err != nil {
			return err
		}
	}
	return nil
}
