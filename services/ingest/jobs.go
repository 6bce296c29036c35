package ingest

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed/inbox"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// A job merges the bars of a file, which a client has put in a log of the job's name, into a series. Or it deletes the
// series. Only a client may queue one, so a program that may publish bars cannot change those that are stored.
type job struct {
	Name    string         `json:"name"`
	Listing market.Listing `json:"listing"`
	Replace bool           `json:"replace,omitempty"`
	Delete  bool           `json:"delete,omitempty"`
}

// Check refuses a name or a symbol that could not stand in a subject or a path.
func (j job) Check() error {
	if err := bus.CheckName(j.Name); err != nil {
		return err
	}
	_, err := market.ParseSeries(j.Listing.String())
	return err
}

func (j job) statusKey() string { return j.Name + ".history" }

// jobs take turns, so that a replacement never overtakes the upload before it.
var jobs = bus.Queue[job]{
	Name:   "ingest",
	Serial: true,
	Tidy:   func(ctx context.Context, b *bus.Bus, j job) error { return b.Drop(ctx, bus.Upload(j.Name)) },
}

func (s *Service) serveJobs(ctx context.Context) error {
	return s.Retry(ctx, jobs.Name, func() error {
		return jobs.Work(ctx, s.Bus, func(ctx context.Context, j job) error {
			return s.Attempt(ctx, runner.Work{
				Key: j.statusKey(),
				Do:  func(ctx context.Context, progress *runner.Progress) error { return s.answer(ctx, j, progress) },
			})
		})
	})
}

// answer does a job, and leaves the receipt in its status. A refusal is the client's trouble and not the service's, so
// that job too is done, and raises no alert.
func (s *Service) answer(ctx context.Context, j job, progress *runner.Progress) error {
	outcome, err := s.do(ctx, j)
	receipt := inbox.Receipt{Outcome: outcome}
	if fault.IsPermanent(err) {
		receipt.Refusal = err.Error()
	} else if err != nil {
		return err
	}
	return runner.Report(progress, int64(outcome.Added), 0, receipt)
}

func (s *Service) do(ctx context.Context, j job) (archive.Outcome, error) {
	if j.Delete {
		return archive.Outcome{}, s.recorder.delete(ctx, j.Listing.Series)
	}
	topic := bus.Upload(j.Name)
	tail, last, err := bus.Tail(ctx, s.Bus, topic, wire.Bars)
	if err != nil {
		return archive.Outcome{}, err
	}
	if !tail.End {
		return archive.Outcome{}, fault.Permanent(fmt.Errorf("%s is incomplete or has expired", topic.Subject))
	}
	addition := archive.Addition{Listing: j.Listing, Source: archive.File, Replace: j.Replace}
	return s.recorder.merge(ctx, addition, bus.Read(ctx, s.Bus, topic, wire.Bars, bus.Cursor{}, last))
}
