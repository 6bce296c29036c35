package ingest

import (
	"context"
	"errors"
	"strings"

	"github.com/barcast/barcast/services/ingest/growing"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/feed/inbox"
	"github.com/barcast/barcast/shared/feed/metatraderfeed"
	"github.com/barcast/barcast/shared/feed/oandafeed"
	"github.com/barcast/barcast/shared/feed/toy"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
)

// Feeds has every kind of feed, by name. The setting `feed` gives a series to one of them, as in toy=WAVE:S5.
var Feeds = map[string]feed.Opener{
	"file":       growing.Open,
	"inbox":      inbox.Open,
	"metatrader": metatraderfeed.Open,
	"oanda":      oandafeed.Open,
	"toy":        toy.Open,
}

const (
	// FeedName stands for the run in the keys of the feeds' statuses. No run can have it.
	FeedName = "_feed"
	// inboxKey names the status of the inbox, which one replica reads at a time.
	inboxKey = "_inbox.bars"
)

// feedWork is the work of following the inbox, and each series that the settings name.
func (s *Service) feedWork() ([]runner.Work, error) {
	options := feed.Options{From: s.Feed.FeedFrom, OANDA: s.OANDA, MetaTrader: s.MetaTrader, Bus: s.Bus, Log: s.Log}
	published, err := Feeds["inbox"]("", options)
	if err != nil {
		return nil, err
	}
	work := []runner.Work{{Key: inboxKey, Do: func(ctx context.Context, progress *runner.Progress) error {
		progress.Count(0)
		return neverPermanent(ctx, published.Follow(ctx, s.recorder))
	}}}
	for _, setting := range s.Feed.Feeds {
		kind, target, _ := strings.Cut(setting, "=")
		if Feeds[kind] == nil || kind == "inbox" {
			kind = s.usualFeed()
			target = setting
		}
		series, err := market.ParseSeries(target)
		if err != nil {
			return nil, err
		}
		source, err := Feeds[kind](target, options)
		if err != nil {
			return nil, err
		}
		work = append(work, runner.Work{
			Key: bus.Run{Name: FeedName}.Topic(bus.Bars, series).Key(),
			Do: func(ctx context.Context, progress *runner.Progress) error {
				return neverPermanent(ctx, s.follow(ctx, source, series, progress))
			},
		})
	}
	return work, nil
}

// usualFeed takes a series that names no kind.
func (s *Service) usualFeed() string {
	if s.MetaTrader.TerminalFolder != "" {
		return "metatrader"
	}
	return "oanda"
}

// neverPermanent drops the mark of a permanent error, since a feed is always worth another try.
func neverPermanent(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.New(err.Error())
}

func (s *Service) follow(ctx context.Context, source feed.Feed, series market.Series, progress *runner.Progress) error {
	history, err := archive.ReadHistory(ctx, s.Store, series)
	if store.UnlessMissing(err) != nil {
		return err
	}
	return source.Follow(ctx, &countingSink{Sink: s.recorder, progress: progress, count: int64(history.Count())})
}

// countingSink shows the length of one series as a feed's progress.
type countingSink struct {
	feed.Sink
	progress *runner.Progress
	count    int64
}

func (c *countingSink) Add(ctx context.Context, batch feed.Batch) (archive.Outcome, error) {
	outcome, err := c.Sink.Add(ctx, batch)
	if err != nil {
		return outcome, err
	}
	c.count += int64(outcome.Added)
	c.progress.Count(c.count)
	return outcome, nil
}
