// Package schedule decides which trainings a run needs and when, and puts them on the trainers' queue. It runs in the
// inferencer service, since trainers may be scaled to zero. So its work outlives the client that asked for it.
//
// A replay is first "planned": the scheduler trains all its networks, and then starts it (plan.go). A run that follows
// its bars is trained again as they arrive (retrain.go). A sweep is many replays that share their trainings
// and their forecasts (sweep.go). Its work runs in the executor, which has the accounts.
package schedule

import (
	"context"
	"fmt"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
)

// Work is the scheduler's part in a run.
func Work(h *runner.Host, run bus.Run) (work []runner.Work) {
	if run.Plan != "" && run.Sweep == nil {
		work = append(work, runner.Work{Key: run.ScheduleKey(), Do: planner{h, run}.start})
	}
	if run.Retrains() {
		work = append(work, runner.Work{Key: run.Account(bus.Retraining).Key(), Do: retrainer{h, run}.follow})
	}
	return work
}

// Training is what a planned run's status says of the job that it waits for. The status counts that job's steps.
type Training struct {
	// Name is the job's, and Until its cut-off.
	Name  string        `json:"name"`
	Until settings.Time `json:"until"`
	bus.Job
	// Trouble is an error that one of the job's stages will try to get over.
	Trouble string `json:"trouble,omitempty"`
}

func (t Training) String() string {
	return strings.TrimSpace(fmt.Sprintf("waits for %s, which trains until %s %s",
		t.Name, market.Stamp(int64(t.Until)), t.Trouble))
}

// An Observer is shown each change of a training: its latest step, the steps of its stage, and the rest.
type Observer func(step, steps int64, training Training)

// Train queues a training, or finds the same one again, and waits for it.
func Train(ctx context.Context, b *bus.Bus, series []archive.History, s settings.Run, see Observer) (bus.Job, error) {
	return directly(b).train(ctx, bus.Training(series, s), see)
}

// A queue takes trainings to the trainers.
type queue struct {
	bus *bus.Bus
	// submit queues one, or finds the same one again.
	submit func(context.Context, bus.Run) (bus.Run, error)
}

// directly is the queue of trainings that make their own features.
func directly(b *bus.Bus) queue { return queue{b, b.Submit} }

func (q queue) train(ctx context.Context, run bus.Run, see Observer) (bus.Job, error) {
	run, err := q.submit(ctx, run)
	if err != nil {
		return bus.Job{}, err
	}
	training := Training{Name: run.Name, Until: run.Settings.TrainUntil}
	var own bus.Status
	return q.bus.AwaitJob(ctx, run, func(status bus.Status, job bus.Job) {
		if status.Key == run.JobKey() {
			own = status
		}
		training.Job = job
		training.Trouble = ""
		if status.Error != "" {
			training.Trouble = status.Key + " will try again: " + status.Error
		}
		see(own.Count, own.Total, training)
	})
}

// TrainFirst trains the network that a run begins with, and gives the run with that checkpoint.
func TrainFirst(ctx context.Context, b *bus.Bus, run bus.Run, see Observer) (bus.Run, error) {
	job, err := Train(ctx, b, run.Series, run.Settings.Run, see)
	run.Origin = run.Settings.Checkpoint
	run.Settings.Checkpoint = job.Checkpoint
	run.Rollouts = job.Rollouts
	return run, err
}
