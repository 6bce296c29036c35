// Package ingest keeps each series' history, and publishes it to the runs that ask for it.
//
// Bars reach the history from feeds, among them the inbox, which also carries a client's small uploads. A large
// upload, a replacement and a deletion are jobs on a queue.
package ingest

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
)

// Service is one replica.
type Service struct {
	*runner.Host
	OANDA      *oanda.Client
	MetaTrader settings.MetaTrader
	Feed       settings.Feed

	recorder *recorder
	reads    *semaphore.Weighted
}

// Serve runs the service until the context ends.
func (s *Service) Serve(ctx context.Context) error {
	s.recorder = &recorder{Stored: feed.Stored{Store: s.Store}, bus: s.Bus, adding: semaphore.NewWeighted(addsAtOnce)}
	s.reads = semaphore.NewWeighted(readsAtOnce)
	feeds, err := s.feedWork()
	if err != nil {
		return err
	}
	group, ctx := fault.WithContext(ctx)
	group.Go(func() error { return s.serveJobs(ctx) })
	group.Go(func() error { return s.Host.Serve(ctx, "ingest", s.runWork, feeds...) })
	return group.Wait()
}

// runWork is the work of publishing each of a run's series.
func (s *Service) runWork(run bus.Run) []runner.Work {
	if run.FeaturesFrom != "" {
		return nil
	}
	var work []runner.Work
	sources := extra.NewSources(s.Store, run.Settings.Run)
	for _, pinned := range run.Series {
		work = append(work, runner.Work{
			Key: run.Topic(bus.Bars, pinned.Series).Key(),
			Do: func(ctx context.Context, progress *runner.Progress) error {
				p := publisher{Service: s, run: run, pinned: pinned, progress: progress}
				p.outside = sources.Sampler(pinned.Series)
				return p.publish(ctx)
			},
		})
	}
	return work
}
