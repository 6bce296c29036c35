package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/retry"
)

const (
	// reclaimAfter is how long a replaced owner waits before it takes back work that it still thinks is its own.
	reclaimAfter = 2 * time.Second
	// rereadAfter is how long a service waits before it looks again at a run that it could not read.
	rereadAfter = 10 * time.Second
	// noRun stands for the run of standing work.
	noRun = ""
)

// Serve does this replica's share of a service's work for every run, present and future, until the context ends.
// Standing work belongs to no run. A run that is only planned has no work yet.
func (h *Host) Serve(ctx context.Context, service string, workOf func(bus.Run) []Work, standing ...Work) error {
	unlessPlanned := func(run bus.Run) []Work {
		if run.Planned {
			return nil
		}
		return workOf(run)
	}
	return h.ServeWithPlans(ctx, service, unlessPlanned, standing...)
}

// ServeWithPlans is Serve for the services that also work on planned runs and on sweeps.
func (h *Host) ServeWithPlans(
	ctx context.Context, service string, workOf func(bus.Run) []Work, standing ...Work,
) error {
	group, ctx := fault.WithContext(ctx)
	s := &scheduler{
		host:       h,
		service:    service,
		workOf:     workOf,
		group:      group,
		revisions:  map[string]uint64{},
		workloads:  map[string]*workload{noRun: newWorkload(standing, false)},
		placeFreed: make(chan struct{}, 1),
	}
	members := make(chan bus.Members)
	if h.Strict {
		s.members = &bus.Members{} // With no other members, all the work is this replica's.
	} else {
		group.Go(func() error { return h.Bus.Join(ctx, service, members) })
	}
	runs := make(chan bus.Change[bus.Run])
	group.Go(func() error { return h.watchRuns(ctx, runs) })
	group.Go(func() error { return s.loop(ctx, members, runs) })
	return group.Wait()
}

// ServeSeries is Serve for a service that works on each series alone.
func (h *Host) ServeSeries(ctx context.Context, service string, workOf func(bus.Run, market.Series) []Work) error {
	return h.Serve(ctx, service, func(run bus.Run) []Work {
		var work []Work
		for _, history := range run.Series {
			work = append(work, workOf(run, history.Series)...)
		}
		return work
	})
}

// watchRuns sends every change of a run until the context ends. If a run cannot be read, perhaps because the store is
// down, it soon starts again from the first. The other runs go on meanwhile.
func (h *Host) watchRuns(ctx context.Context, to chan<- bus.Change[bus.Run]) error {
	return h.Retry(ctx, "runs", func() error {
		watching, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		for change, err := range h.Bus.Runs.Changes(watching, "*", true) {
			if watching.Err() != nil {
				return context.Cause(watching)
			}
			if err != nil {
				return err
			}
			if change.Err != nil && !fault.IsPermanent(change.Err) {
				time.AfterFunc(rereadAfter, func() { stop(change.Err) })
				continue
			}
			select {
			case to <- change:
			case <-ctx.Done():
			}
		}
		return nil
	})
}

// An assignment is a piece of some run's work, which this replica may or may not be doing.
type assignment struct {
	Work
	// cancel is set while this replica has the work, and stopped is closed once it has let go.
	cancel  context.CancelFunc
	stopped chan struct{}
}

// scheduler keeps a replica at its share of the assignments.
type scheduler struct {
	host    *Host
	service string
	workOf  func(bus.Run) []Work
	group   *fault.Group
	// members is nil until the replicas have been counted.
	members *bus.Members
	// revisions and workloads are by the name of the run.
	revisions  map[string]uint64
	workloads  map[string]*workload
	placeFreed chan struct{}
}

func (s *scheduler) loop(ctx context.Context, members <-chan bus.Members, runs <-chan bus.Change[bus.Run]) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case latest := <-members:
			s.members = &latest
			s.host.Log.Info("sharing the work", "service", s.service, "replicas", latest.Count())
			for _, load := range s.workloads {
				s.takeShare(ctx, load)
			}
		case <-s.placeFreed:
			for _, load := range s.workloads {
				s.admit(ctx, load)
			}
		case change := <-runs:
			if err := s.update(ctx, change); err != nil {
				return err
			}
		}
	}
}

// update stops the work of a run that has changed, and starts it again unless the run is cancelled or deleted.
func (s *scheduler) update(ctx context.Context, change bus.Change[bus.Run]) error {
	name := change.Key
	// A server that has lost its data numbers its revisions afresh, so a deletion counts whatever its number.
	if !change.Deleted && s.revisions[name] == change.Revision {
		return nil
	}
	if load := s.workloads[name]; load != nil {
		release(load.assignments)
	}
	delete(s.workloads, name)
	delete(s.revisions, name)
	if change.Deleted || change.Value.Cancelled {
		return nil
	}
	s.revisions[name] = change.Revision
	work, err := s.listWork(change)
	if err != nil {
		s.host.Log.Error("cannot read a run", "run", name, "error", err)
		if s.host.Strict {
			return err
		}
		return nil
	}
	s.workloads[name] = newWorkload(work, startsGradually(change.Value))
	s.takeShare(ctx, s.workloads[name])
	return nil
}

func (s *scheduler) listWork(change bus.Change[bus.Run]) ([]Work, error) {
	if change.Err != nil {
		return nil, change.Err
	}
	if err := change.Value.Check(); err != nil {
		return nil, err
	}
	var work []Work
	err := fault.Guard(func() error {
		work = s.workOf(change.Value)
		return nil
	})
	return work, err
}

func (s *scheduler) owns(a *assignment) bool { return s.members != nil && s.members.Owns(a.Key) }

// takeShare starts those of a run's assignments that fall to this replica, and stops the rest.
func (s *scheduler) takeShare(ctx context.Context, load *workload) {
	load.next = 0
	s.admit(ctx, load)
	release(slices.DeleteFunc(slices.Clone(load.assignments), s.owns))
}

// start calls started when the work ends, and whenever it waits for room.
func (s *scheduler) start(ctx context.Context, a *assignment, started func()) {
	working, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	a.cancel = cancel
	a.stopped = stopped
	s.group.Go(func() error {
		defer close(stopped)
		defer cancel()
		defer started()
		// Work that has failed keeps its metrics, and so its alert, for as long as it is this replica's.
		err := s.host.hold(working, a.tellingOfWaits(started))
		if working.Err() != nil {
			return nil
		}
		return err
	})
}

// release stops those of some assignments that this replica has, all at once, and drops their metrics.
func release(assignments []*assignment) {
	for _, a := range assignments {
		if a.cancel != nil {
			a.cancel()
		}
	}
	for _, a := range assignments {
		if a.cancel != nil {
			<-a.stopped
			a.cancel = nil
			metrics.Forget(a.Key)
		}
	}
}

// hold does some work until it has ended.
func (h *Host) hold(ctx context.Context, work Work) error {
	return h.Retry(ctx, work.Key, func() error {
		err := h.attempt(ctx, work)
		if errors.Is(err, bus.ErrReplaced) {
			_ = retry.Sleep(ctx, reclaimAfter) // Retry sees whether the context has ended.
		}
		return err
	})
}
