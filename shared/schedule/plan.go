package schedule

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
)

const (
	maxRetrainings = 1000
	// jobsAhead is how many trainings that do not depend on each other are queued at once, for trainers to share.
	jobsAhead = 8
)

// A planner trains a planned run's networks. It keeps no state: a job is named by its content, so after a restart the
// planner finds the jobs that are done.
type planner struct {
	*runner.Host
	run bus.Run
}

// start ends once the run has started. Starting it changes the run's entry, so this is then called again.
func (p planner) start(ctx context.Context, progress *runner.Progress) error {
	if !p.run.Planned {
		return p.Bus.SaveBackup(ctx, p.run)
	}
	later, err := LaterTrainings(p.run)
	if err != nil {
		return err
	}
	see := func(step, steps int64, training Training) {
		_ = runner.Report(progress, step, steps, training) // The training's own status came from JSON, so it encodes.
	}
	run, err := TrainFirst(ctx, p.Bus, p.run, see)
	if err != nil {
		return err
	}
	run.Schedule, err = directly(p.Bus).walkForward(ctx, run.Series, run.Settings.Checkpoint, later, see)
	if err != nil {
		return err
	}
	if err := p.Bus.StartPlanned(ctx, run); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

// walkForward trains a run's later checkpoints, given its first.
func (q queue) walkForward(
	ctx context.Context, series []archive.History, first string, jobs []settings.Run, see Observer,
) ([]bus.Turn, error) {
	var turns []bus.Turn
	previous := first
	queued := 0
	for i, job := range jobs {
		if job.RetrainFrom == "last" {
			job.Checkpoint = previous
		} else {
			for ; queued < min(i+jobsAhead, len(jobs)); queued++ {
				if _, err := q.submit(ctx, bus.Training(series, jobs[queued])); err != nil {
					return nil, err
				}
			}
		}
		done, err := q.train(ctx, bus.Training(series, job), see)
		if err != nil {
			return nil, err
		}
		turns = append(turns, bus.Turn{From: job.TrainUntil, Checkpoint: done.Checkpoint})
		previous = done.Checkpoint
	}
	return turns, nil
}

// LaterTrainings has the settings for each cut-off after the first. Each starts from what the first training did.
func LaterTrainings(run bus.Run) (jobs []settings.Run, err error) {
	if run.Settings.RetrainEvery == 0 {
		return nil, nil
	}
	first := run.Settings.TrainUntil
	every := settings.Time(run.Settings.RetrainEvery)
	lastBar := first
	for _, history := range run.Series {
		lastBar = max(lastBar, settings.Time(history.Last()))
	}
	if count := (lastBar - first) / every; count > maxRetrainings {
		err := fmt.Errorf("--retrain-every would train %d times, and the limit is %d", int64(count), maxRetrainings)
		return nil, fault.Permanent(err)
	}
	for cutOff := first + every; cutOff <= lastBar; cutOff += every {
		job := run.Settings.Again()
		job.TrainUntil = cutOff
		jobs = append(jobs, job)
	}
	return jobs, nil
}
