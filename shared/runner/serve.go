package runner

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
)

// reclaimAfter is how long a replaced owner waits before it takes back work that it still thinks is its own.
const reclaimAfter = 2 * time.Second

// A post is a piece of some run's work, which this replica may or may not be doing.
type post struct {
	Work
	// stop is set while it is, and returns when it has stopped.
	stop func()
}

// roster keeps a replica at its share of the posts.
type roster struct {
	*Host
	group   *errgroup.Group
	members *bus.Members
	// revisions are those of the runs that the posts come from.
	revisions map[string]uint64
	posts     map[string][]*post
}

// Serve does this replica's share of a service's work for every run, present and future, until the context ends.
// Standing work belongs to no run.
func (h *Host) Serve(ctx context.Context, service string, workOf func(bus.Run) []Work, standing ...Work) error {
	group, ctx := errgroup.WithContext(ctx)
	r := roster{Host: h, group: group, revisions: map[string]uint64{}, posts: map[string][]*post{}}
	for _, work := range standing {
		r.posts[""] = append(r.posts[""], &post{Work: work})
	}
	members, runs := make(chan bus.Members), make(chan bus.Change[bus.Run])
	if h.Strict {
		r.members = &bus.Members{} // alone
	} else {
		group.Go(func() error { return h.Bus.Join(ctx, service, members) })
	}
	group.Go(func() error { return h.Persevere(ctx, "runs", func() error { return h.watchRuns(ctx, runs) }) })
	group.Go(func() error {
		for {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case m := <-members:
				r.members = &m
				h.Log.Info("sharing the work", "service", service, "replicas", m.Count())
				for name := range r.posts {
					r.staff(ctx, name)
				}
			case change := <-runs:
				r.replace(ctx, change, workOf)
			}
		}
	})
	return group.Wait()
}

// ServeSeries is Serve for a service that works on each series alone.
func (h *Host) ServeSeries(ctx context.Context, service string, workOf func(bus.Run, market.Series) []Work) error {
	return h.Serve(ctx, service, func(run bus.Run) (work []Work) {
		for _, history := range run.Series {
			work = append(work, workOf(run, history.Series)...)
		}
		return work
	})
}

func (h *Host) watchRuns(ctx context.Context, to chan<- bus.Change[bus.Run]) error {
	for change, err := range h.Bus.Runs.Changes(ctx, "*", true) {
		if err != nil {
			return err
		}
		if change.Err == nil && !change.Deleted {
			change.Err = change.Value.Check()
		}
		if change.Err != nil {
			h.Log.Error("cannot read a run", "run", change.Key, "error", change.Err)
		}
		select {
		case to <- change:
		case <-ctx.Done():
		}
	}
	return nil
}

func (r *roster) replace(ctx context.Context, change bus.Change[bus.Run], workOf func(bus.Run) []Work) {
	name := change.Key
	if r.revisions[name] == change.Revision {
		return
	}
	for _, p := range r.posts[name] {
		p.leave()
	}
	delete(r.posts, name)
	if r.revisions[name] = change.Revision; change.Err == nil && !change.Deleted && !change.Value.Cancelled {
		for _, work := range workOf(change.Value) {
			r.posts[name] = append(r.posts[name], &post{Work: work})
		}
		r.staff(ctx, name)
	}
}

func (p *post) leave() {
	if p.stop != nil {
		p.stop()
		p.stop = nil
		metrics.Forget(p.Key)
	}
}

func (r *roster) staff(ctx context.Context, run string) {
	for _, p := range r.posts[run] {
		if r.members == nil || !r.members.Owns(p.Key) {
			p.leave()
		} else if p.stop == nil {
			working, stop := context.WithCancel(ctx)
			stopped := make(chan struct{})
			p.stop = func() {
				stop()
				<-stopped
			}
			r.group.Go(func() error {
				defer close(stopped)
				if err := r.hold(working, p.Work); working.Err() == nil {
					return err
				}
				return nil
			})
		}
	}
}

// hold does some work until it has ended.
func (h *Host) hold(ctx context.Context, work Work) error {
	return h.Persevere(ctx, work.Key, func() error {
		err := h.Attempt(ctx, work)
		if errors.Is(err, bus.ErrReplaced) {
			_ = bus.Sleep(ctx, reclaimAfter) // Persevere sees if the context has ended
		}
		return err
	})
}
