// Package oandafeed follows a series of OANDA's candles.
package oandafeed

import (
	"context"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/retry"
)

const (
	// A candle that is due is asked for after firstPause, and then at doubling pauses up to longestPause.
	firstPause   = 250 * time.Millisecond
	longestPause = 15 * time.Second
)

type candles struct {
	client *oanda.Client
	series market.Series
	from   int64
}

// Open takes a series, such as EURUSD:H1.
func Open(target string, options feed.Options) (feed.Feed, error) {
	series, err := market.ParseSeries(target)
	if err != nil {
		return nil, err
	}
	if _, err := oanda.Granularity(series); err != nil {
		return nil, err
	}
	return candles{client: options.OANDA, series: series, from: options.Start(series)}, nil
}

// Follow implements feed.Feed.
func (c candles) Follow(ctx context.Context, sink feed.Sink) error {
	quarterBar := time.Duration(c.series.Timeframe) * time.Second / 4
	pauses := retry.Policy{First: firstPause, Longest: min(longestPause, quarterBar)}
	return feed.Poll(ctx, pauses, func() (time.Time, error) { return c.takePage(ctx, sink) })
}

// takePage stores the next candles, and says when another is due. That is the zero time if more are waiting.
func (c candles) takePage(ctx context.Context, sink feed.Sink) (due time.Time, err error) {
	listing, stored, err := sink.Latest(ctx, c.series, oanda.BarsToAlign(c.series))
	if err != nil {
		return due, err
	}
	request := oanda.CandleRequest{Series: c.series, From: c.from}
	if len(stored) > 0 {
		request.From = stored[len(stored)-1].Time + 1
	}
	request.Alignment, err = oanda.Align(listing, stored)
	if err != nil {
		return due, err
	}
	page, err := c.client.Candles(ctx, request)
	if err != nil {
		return due, err
	}
	_, err = sink.Add(ctx, feed.Batch{Listing: page.Listing, Source: archive.Broker, Bars: page.Bars})
	if err != nil || page.Full {
		return due, err
	}
	last := request.From - 1
	if len(page.Bars) > 0 {
		last = page.Bars[len(page.Bars)-1].Time
	} else if len(stored) == 0 {
		return time.Now(), nil
	}
	return time.Unix(c.series.Closes(c.series.Closes(last)), 0), nil
}
