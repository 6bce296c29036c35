// Package toy is the smallest feed: a wave that needs no broker. It is the manual's example.
package toy

import (
	"context"
	"math"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
)

// Backfill is how many bars a new series starts with.
const Backfill = 500

type wave struct{ listing market.Listing }

// Open takes a series, such as WAVE:S5.
func Open(target string, _ feed.Options) (feed.Feed, error) {
	series, err := market.ParseSeries(target)
	return wave{market.Listing{Series: series, Zone: "UTC"}}, err
}

// Follow implements feed.Feed.
func (w wave) Follow(ctx context.Context, sink feed.Sink) error {
	_, stored, err := sink.Latest(ctx, w.listing.Series, 1)
	if err != nil {
		return err
	}
	length := int64(w.listing.Timeframe)
	next := (time.Now().Unix()/length - Backfill) * length
	if len(stored) > 0 {
		next = w.listing.Closes(stored[0].Time)
	}
	for {
		batch := feed.Batch{Listing: w.listing, Source: archive.Publisher}
		for ; w.listing.Closes(next) <= time.Now().Unix(); next = w.listing.Closes(next) {
			batch.Bars = append(batch.Bars, Bar(w.listing.Timeframe, next))
		}
		if _, err := sink.Add(ctx, batch); err != nil {
			return err
		}
		if err := retry.Sleep(ctx, time.Until(time.Unix(w.listing.Closes(next), 0))); err != nil {
			return err
		}
	}
}

// Bar is the wave's bar that opens at a time.
func Bar(timeframe market.Timeframe, opened int64) market.Bar {
	price := func(step int64) float64 { return math.Round(110000+500*math.Sin(float64(step)/7)) / 100000 }
	step := opened / int64(timeframe)
	first := price(step)
	last := price(step + 1)
	return market.Bar{Time: opened, Open: first, High: max(first, last), Low: min(first, last), Close: last, Volume: 1}
}
