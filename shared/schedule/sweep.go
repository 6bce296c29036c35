package schedule

import (
	"cmp"
	"context"
	"fmt"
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

// Sweeping is what a sweep's status says beside its count of the trials that have ended.
type Sweeping struct {
	Failed int `json:"failed"`
	// Training counts the sources that wait for a trainer, and Trained those that have had their network.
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
			replays:  semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0), 2))),
			progress: progress,
		}
		return s.sweep(ctx)
	}}
}

type sweeper struct {
	*runner.Host
	run      bus.Run
	plan     *sweep.Plan
	backtest Backtest
	// replays bounds the sources that forecast or are played at once. Any number may wait for a trainer.
	replays *semaphore.Weighted
	// feeders is held while a run of features is started, since several sources may need the same.
	feeders sync.Mutex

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
	// A source's run is removed once it has been used. Whatever this leaves is found at the end.
	var removals fault.Group
	removing, stopRemoving := context.WithCancel(ctx)
	defer stopRemoving()

	group, working := fault.WithContext(ctx)
	group.SetLimit(cmp.Or(s.run.Sweep.Jobs, defaultSourcesAtOnce))
	for source, batches := range pending {
		if len(batches) == 0 || working.Err() != nil {
			continue
		}
		group.Go(func() error {
			if err := s.doSource(working, batches); err != nil {
				return err
			}
			removals.Go(func() error { return remove(removing, s.Bus, s.Store, s.sourceRun(source)) })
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

// pendingBatches lists, for each source, those that the store lacks. It counts the other trials as ended.
func (s *sweeper) pendingBatches(ctx context.Context) ([][]sweep.Batch, error) {
	stored, err := s.Store.List(ctx, sweep.Folder(s.run))
	if err != nil {
		return nil, err
	}
	pending := make([][]sweep.Batch, len(s.plan.Sources))
	for _, batch := range slices.Concat(s.plan.Batches()...) {
		if _, isStored := slices.BinarySearch(stored, batch.Key(s.run)); !isStored {
			pending[batch.Source] = append(pending[batch.Source], batch)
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

// doSource stores some batches of one source. If that can never be done, it stores the trials as failed.
func (s *sweeper) doSource(ctx context.Context, batches []sweep.Batch) error {
	left, err := s.playSource(ctx, batches)
	if !fault.IsPermanent(err) || ctx.Err() != nil {
		return err
	}
	failure := sweep.Outcome{Error: err.Error()}
	for _, batch := range left {
		played := sweep.Played{Outcomes: slices.Repeat([]sweep.Outcome{failure}, len(batch.Trials))}
		if err := store.PutSealed(ctx, s.Store, batch.Key(s.run), &played); err != nil {
			return err
		}
		s.count(played, 0)
	}
	return nil
}

// playSource gives the batches that are left beside any error.
func (s *sweeper) playSource(ctx context.Context, batches []sweep.Batch) (left []sweep.Batch, _ error) {
	run := s.sourceRun(batches[0].Source)
	if err := s.train(ctx, run); err != nil {
		return batches, err
	}
	if err := s.replays.Acquire(ctx, 1); err != nil {
		return batches, err
	}
	defer s.replays.Release(1)
	if err := s.replay(ctx, run); err != nil {
		return batches, err
	}
	for i, batch := range batches {
		if err := s.playBatch(ctx, run, batch); err != nil {
			return batches[i:], err
		}
	}
	return nil, nil
}
