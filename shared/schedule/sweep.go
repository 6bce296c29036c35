package schedule

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
)

// defaultSourcesAtOnce is enough queued trainings to fill two GPUs.
const defaultSourcesAtOnce = 2 * bus.MostSideBySide

// replaysAtOnce is more than there are cores, since a replay also waits for the bus and the store.
func replaysAtOnce() int { return runtime.GOMAXPROCS(0)*3/2 + 1 }

// Sweeping is what a sweep's status says beside its count of the trials that have ended.
type Sweeping struct {
	Failed int `json:"failed"`
	// Training counts the forecasters that wait for a trainer, and Trained those that have had their network.
	Training int `json:"training"`
	Trained  int `json:"trained"`
	// Trouble is the latest error that one of its runs will try to get over.
	Trouble string `json:"trouble,omitempty"`
}

func (s Sweeping) String() string {
	switch {
	case s.Training > 0:
		return fmt.Sprintf("(%d trained, %d training, %d failed)", s.Trained, s.Training, s.Failed)
	case s.Failed > 0:
		return fmt.Sprintf("(%d failed)", s.Failed)
	default:
		return ""
	}
}

// A Backtest carries out a pass. An account that cannot go on is marked as failed, and the rest go on.
type Backtest func(context.Context, sweep.Pass) error

// SweepWork is the work of a sweep. It keeps no state but the outcomes of each batch, so after a restart it finds the
// trainings and the runs that it had begun, and goes on with the batches that the store lacks.
func SweepWork(h *runner.Host, run bus.Run, backtest Backtest) runner.Work {
	return runner.Work{Key: run.ScheduleKey(), Do: func(ctx context.Context, progress *runner.Progress) error {
		plan, err := sweep.ReadPlan(ctx, h.Store, run)
		if err != nil {
			return err
		}
		s := &sweeper{
			Host:     h,
			run:      run,
			plan:     plan,
			backtest: backtest,
			replays:  semaphore.NewWeighted(int64(replaysAtOnce())),
			progress: progress,
		}
		if err := s.countReaders(); err != nil {
			return err
		}
		s.feedsLater = laterBars(plan) <= mostFedBars
		return s.sweep(ctx)
	}}
}

type sweeper struct {
	*runner.Host
	run      bus.Run
	plan     *sweep.Plan
	backtest Backtest
	// replays bounds the forecasters that run or are played at once. Any number may wait for a trainer.
	replays *semaphore.Weighted
	// feeders is held while a run of features is started, since several forecasters may need the same.
	feeders sync.Mutex
	// readers counts the forecasters that could read each feeder, by its name.
	readers map[string]int
	// feedsLater says that the later trainings of walk-forwards have feeders too.
	feedsLater bool

	// mutex guards the status.
	mutex    sync.Mutex
	progress *runner.Progress
	ended    int
	status   Sweeping
}

// report changes the sweep's status.
func (s *sweeper) report(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
	_ = runner.Report(s.progress, int64(s.ended), int64(len(s.plan.Trials)), s.status) // These values always encode.
}

func (s *sweeper) sweep(ctx context.Context) error {
	pending, err := s.pendingBatches(ctx)
	if err != nil {
		return err
	}
	// A forecaster's run is removed once it has been used. Whatever this leaves is found at the end.
	var removals fault.Group
	removing, stopRemoving := context.WithCancel(ctx)
	defer stopRemoving()

	group, working := fault.WithContext(ctx)
	group.SetLimit(cmp.Or(s.run.Sweep.Jobs, defaultSourcesAtOnce))
	for forecaster, sources := range pending {
		if len(sources) == 0 || working.Err() != nil {
			continue
		}
		group.Go(func() error {
			run := s.sourceRun(forecaster)
			if err := s.doForecaster(working, run, sources); err != nil {
				return err
			}
			removals.Go(func() error { return remove(removing, s.Bus, s.Store, run) })
			return nil
		})
	}
	err = group.Wait()
	stopRemoving()
	_ = removals.Wait()
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case s.Strict:
		return nil // Such a host has a bus to itself, and drops all of it at the end.
	}
	return RemoveHelpers(ctx, s.Bus, s.Store, s.run)
}

// batchesBySource has some batches of each of some sources, by its place.
type batchesBySource map[int][]sweep.Batch

// pendingBatches lists, for each forecaster, those that the store lacks. It counts the other trials as ended.
func (s *sweeper) pendingBatches(ctx context.Context) ([]batchesBySource, error) {
	stored, err := s.Store.List(ctx, sweep.Folder(s.run))
	if err != nil {
		return nil, err
	}
	pending := make([]batchesBySource, len(s.plan.Sources))
	for i := range pending {
		pending[i] = batchesBySource{}
	}
	for _, batch := range slices.Concat(s.plan.Batches()...) {
		if _, isStored := slices.BinarySearch(stored, batch.Key(s.run)); !isStored {
			sources := pending[s.plan.Sources[batch.Source].Forecaster]
			sources[batch.Source] = append(sources[batch.Source], batch)
			continue
		}
		played, err := store.GetSealed[sweep.Played](ctx, s.Store, batch.Key(s.run))
		if err != nil {
			return nil, err
		}
		s.count(played, 0)
	}
	s.report(func() {
		for _, trial := range s.plan.Trials {
			if trial.Error != "" {
				s.ended++
				s.status.Failed++
			}
		}
	})
	return pending, nil
}

// count adds a batch to the status, less the part of it that was counted while it was played.
func (s *sweeper) count(played sweep.Played, counted int) {
	s.report(func() {
		s.ended += len(played.Outcomes) - counted
		for i := range played.Outcomes {
			if played.Outcomes[i].Error != "" {
				s.status.Failed++
			}
		}
	})
}

// doForecaster carries out a run, and stores the batches of the sources that share its forecasts.
func (s *sweeper) doForecaster(ctx context.Context, run bus.Run, sources batchesBySource) error {
	all := slices.Concat(slices.Collect(maps.Values(sources))...)
	if err := s.train(ctx, run); err != nil {
		return s.failOn(ctx, err, all)
	}
	if err := s.replays.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.replays.Release(1)
	if err := s.replay(ctx, run); err != nil {
		return s.failOn(ctx, err, all)
	}
	group, ctx := fault.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, batches := range sources {
		group.Go(func() error { return s.playSource(ctx, run, batches) })
	}
	return group.Wait()
}

func (s *sweeper) playSource(ctx context.Context, run bus.Run, batches []sweep.Batch) error {
	for i, batch := range batches {
		if err := s.playBatch(ctx, run, batch); err != nil {
			return s.failOn(ctx, err, batches[i:])
		}
	}
	return nil
}

// failOn stores the trials of some batches as failed, at an error that would come again. It passes on any other.
func (s *sweeper) failOn(ctx context.Context, cause error, batches []sweep.Batch) error {
	if !fault.IsPermanent(cause) || ctx.Err() != nil {
		return cause
	}
	failure := sweep.Outcome{Error: cause.Error()}
	for _, batch := range batches {
		played := sweep.Played{Outcomes: slices.Repeat([]sweep.Outcome{failure}, len(batch.Trials))}
		if err := store.PutSealed(ctx, s.Store, batch.Key(s.run), &played); err != nil {
			return err
		}
		s.count(played, 0)
	}
	return nil
}
