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
	first, every, last := run.Settings.TrainUntil, settings.Time(r.RetrainEvery), int64(0)
	for _, history := range run.Series {
		last = max(last, history.Last())
	}
	count := int((settings.Time(last) - first) / every)
	if count > maxRetrainings {
		return nil, fault.Permanent(fmt.Errorf("--retrain-every would train %d times, and the limit is %d", count, maxRetrainings))
	}
	previous := run.Settings.Checkpoint
	job := func(i int) settings.Run {
		s := r.Again() // it starts from what the first training did
		if s.TrainUntil = first + settings.Time(i+1)*every; r.RetrainFrom == "last" {
			s.Checkpoint = previous
		}
		return s
	}
	for i, queued := 0, 0; i < count; i++ {
		for ; r.RetrainFrom != "last" && queued < min(i+jobsAhead, count); queued++ {
			if _, err := sys.bus.Submit(ctx, bus.Training(run.Series, job(queued))); err != nil {
				return nil, err
			}
		}
		s := job(i)
		done, err := sys.train(ctx, run.Series, s)
		if err != nil {
			return nil, err
		}
		schedule, previous = append(schedule, bus.Turn{From: s.TrainUntil, Checkpoint: done.Checkpoint}), done.Checkpoint
	}
	return schedule, nil
}
