// Package feedtest is the suite that every feed passes. It checks the contract of feed.Feed against a real store.
package feedtest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/feed/toy"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// Source puts bars where a kind of feed finds them, and gives a function that opens such a feed. The last of the bars
// has not closed. They are the toy's, which is the one feed that cannot be given any.
type Source func(t *testing.T, series market.Series, bars []market.Bar) (open func() feed.Feed)

var series = market.Series{Symbol: "EURUSD", Timeframe: market.Hour}

// Run checks one kind of feed.
func Run(t *testing.T, source Source) {
	t.Run("gives every closed bar and no other", func(t *testing.T) {
		c := newCase(t, source)
		c.followToTheEnd(t, c.sink)
	})
	t.Run("goes on from the stored bars", func(t *testing.T) {
		c := newCase(t, source)
		listing := market.Listing{Series: series, Zone: "UTC"}
		Must(c.sink.Add(t.Context(), feed.Batch{Listing: listing, Source: archive.Publisher, Bars: c.bars[:200]}))(t)
		c.followToTheEnd(t, c.sink)
	})
	t.Run("loses nothing when the sink fails", func(t *testing.T) {
		c := newCase(t, source)
		failing := &failsOnce{Sink: c.sink}
		c.followToTheEnd(t, failing)
		if !failing.failed.Load() {
			t.Error("the feed did not use its sink")
		}
	})
}

type testCase struct {
	bars []market.Bar
	open func() feed.Feed
	sink feed.Stored
}

func newCase(t *testing.T, source Source) testCase {
	const margin = 10 * time.Second
	if untilClose := time.Until(time.Now().Truncate(time.Hour).Add(time.Hour)); untilClose < margin {
		time.Sleep(untilClose) // The toy's first bar must be the same for us as for it.
	}
	forming := time.Now().Truncate(time.Hour).Unix()
	var bars []market.Bar
	for opened := forming - toy.Backfill*3600; opened <= forming; opened += 3600 {
		bars = append(bars, toy.Bar(series.Timeframe, opened))
	}
	sink := feed.Stored{Store: store.Directory(t.TempDir())}
	return testCase{bars: bars, open: source(t, series, slices.Clone(bars)), sink: sink}
}

// followToTheEnd opens the feed again after each failure of the sink, as a service does.
func (c testCase) followToTheEnd(t *testing.T, sink feed.Sink) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() {
		err := errOutage
		for errors.Is(err, errOutage) {
			err = c.open().Follow(ctx, sink)
		}
		ended <- err
	}()
	closed := c.bars[:len(c.bars)-1]
	var stored []market.Bar
	servers.Eventually(t, "the closed bars", func() bool {
		var err error
		_, stored, err = c.sink.Latest(ctx, series, len(c.bars))
		Check(t, err)
		return len(stored) >= len(closed) || len(ended) > 0
	})
	stop()
	Fails(t, <-ended, context.Canceled.Error())
	if time.Now().Unix()+2 < series.Closes(c.bars[len(closed)].Time) {
		Equal(t, len(stored), len(closed))
	}
	Equal(t, stored[:len(closed)], closed)
}

var errOutage = errors.New("the store is away")

type failsOnce struct {
	feed.Sink
	failed atomic.Bool
}

func (f *failsOnce) Add(ctx context.Context, batch feed.Batch) (archive.Outcome, error) {
	if !f.failed.Swap(true) {
		return archive.Outcome{}, errOutage
	}
	return f.Sink.Add(ctx, batch)
}
