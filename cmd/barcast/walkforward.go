package main

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

const (
	maxRetrainings = 1000
	// jobsAhead is how many trainings that do not depend on each other are queued at once, for trainers to share.
	jobsAhead = 8
)

// walkForward trains a run's later checkpoints, each on the bars before its own cut-off. The run's
// settings already name the first.
func (sys system) walkForward(ctx context.Context, run bus.Run, r recipe) (schedule []bus.Turn, err error) {
	if r.RetrainEvery == 0 || run.Follows {
		return nil, nil
	}
	jobs, err := laterTrainings(run, r)
	if err != nil {
		return nil, err
	}
	previous := run.Settings.Checkpoint
	queued := 0
	for i, job := range jobs {
		if r.RetrainFrom == "last" {
			job.Checkpoint = previous
		} else {
			for ; queued < min(i+jobsAhead, len(jobs)); queued++ {
				if _, err := sys.bus.Submit(ctx, bus.Training(run.Series, jobs[queued])); err != nil {
					return nil, err
				}
			}
		}
		done, err := sys.train(ctx, run.Series, job)
		if err != nil {
			return nil, err
		}
		schedule = append(schedule, bus.Turn{From: job.TrainUntil, Checkpoint: done.Checkpoint})
		previous = done.Checkpoint
	}
	return schedule, nil
}

// laterTrainings has the settings for each cut-off after the first. Each starts from what the first training did.
func laterTrainings(run bus.Run, r recipe) (jobs []settings.Run, err error) {
	first := run.Settings.TrainUntil
	every := settings.Time(r.RetrainEvery)
	lastBar := first
	for _, history := range run.Series {
		lastBar = max(lastBar, settings.Time(history.Last()))
	}
	if count := (lastBar - first) / every; count > maxRetrainings {
		err := fmt.Errorf("--retrain-every would train %d times, and the limit is %d", int64(count), maxRetrainings)
		return nil, fault.Permanent(err)
	}
	for cutOff := first + every; cutOff <= lastBar; cutOff += every {
		job := r.Again()
		job.TrainUntil = cutOff
		jobs = append(jobs, job)
	}
	return jobs, nil
}
