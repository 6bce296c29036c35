package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/runner"
)

const (
	// backfill is how many bars' time a new series starts before the present, unless a time is given.
	backfill = 20000
	// A candle that is due is asked for after firstPause, and then at doubling pauses up to longestPause.
	firstPause   = 250 * time.Millisecond
	longestPause = 15 * time.Second
	// ClockSlack is how far a publisher's clock may be ahead of ours.
	ClockSlack = 2 * time.Second
)

// FeedName stands for the run in the keys of the feeds' statuses. No run can have it.
const FeedName = "_feed"

// feeds is the work of following each series that the host's settings name.
func feeds(h *runner.Host) (work []runner.Work, err error) {
	for _, name := range h.Feeds {
		series, err := market.ParseSeries(name)
		if err == nil {
			_, err = oanda.Granularity(series)
		}
		if err != nil {
			return nil, err
		}
		work = append(work, runner.Work{Key: bus.Run{Name: FeedName}.Topic(bus.Bars, series).Key(), Do: func(ctx context.Context, p *runner.Progress) error {
			if err := follow(ctx, h, series, p); ctx.Err() == nil {
				return errors.New(err.Error()) // a feed is always worth another try
			}
			return ctx.Err()
		}})
	}
	return work, nil
}

// follow always asks for what comes after the last stored bar, so the backfill, the present and the gap after an outage are one case.
func follow(ctx context.Context, h *runner.Host, series market.Series, progress *runner.Progress) error {
	length := int64(series.Timeframe)
	from, count := cmp.Or(int64(h.FeedFrom), time.Now().Unix()-backfill*length), int64(0)
	if history, err := archive.ReadHistory(ctx, h.Store, series); err == nil {
		from, count = history.Last()+1, int64(history.Count())
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for pause := firstPause; ; {
		listing, bars, more, err := h.OANDA.Candles(ctx, series, from)
		if err == nil && len(bars) > 0 {
			var added int64
			added, err = uploadAll(ctx, h.Bus, listing, bars)
			from, count, pause = bars[len(bars)-1].Time+1, count+added, firstPause
		}
		if err != nil {
			return err
		}
		if progress.Count(count); more {
			continue
		}
		due := time.Until(time.Unix(from-1+2*length, 0))
		if err := bus.Sleep(ctx, max(due, 0)+pause); err != nil {
			return err
		}
		if due <= 0 {
			pause = min(2*pause, longestPause, time.Duration(length)*time.Second/4)
		}
	}
}

func uploadAll(ctx context.Context, b *bus.Bus, listing market.Listing, bars []market.Bar) (added int64, err error) {
	return Upload(ctx, b, listing, func(yield func([]market.Bar, error) bool) { yield(bars, nil) })
}

// serveInbox stores the bars that other programs publish.
func serveInbox(ctx context.Context, h *runner.Host) error {
	return h.Persevere(ctx, "inbox", func() error {
		return h.Bus.TakeBars(ctx, func(ctx context.Context, series market.Series, bars []market.Bar) error {
			listing := market.Listing{Series: series, Zone: "UTC"}
			for _, bar := range bars {
				if listing.Digits = max(listing.Digits, bar.Digits()); series.Closes(bar.Time) > time.Now().Add(ClockSlack).Unix() {
					return fault.Permanent(fmt.Errorf("the bar at %s has not closed", market.Stamp(bar.Time)))
				}
			}
			_, err := uploadAll(ctx, h.Bus, listing, bars)
			return err
		})
	})
}
