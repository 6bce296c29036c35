// Package metatraderfeed follows a series of a MetaTrader terminal's bars.
//
// A bar has closed only once the terminal shows a later one. The clock alone cannot tell: a terminal that has lost its
// broker goes on showing the half of a bar that it has.
package metatraderfeed

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/trading"
)

const (
	// pageBars is how many bars' time is asked for at once. The advisor takes no order while it writes them.
	pageBars = 2000
	// overlap is how many stored bars are asked for again, to see that the terminal's history reaches back to them.
	overlap = 20
)

// duePauses lie between the questions for a bar that is due.
var duePauses = retry.Policy{First: 100 * time.Millisecond, Longest: 10 * time.Second}

type source struct {
	terminal metatrader.Terminal
	series   market.Series
	from     int64
}

// Open takes a series, such as EURUSD:H1.
func Open(target string, options feed.Options) (feed.Feed, error) {
	series, err := market.ParseSeries(target)
	if err != nil {
		return nil, err
	}
	if err := metatrader.CheckTimeframe(series.Timeframe); err != nil {
		return nil, err
	}
	return source{terminal: metatrader.Reach(options.MetaTrader), series: series, from: options.Start(series)}, nil
}

// A follower is a source that knows its terminal's clock, and its name for the symbol.
type follower struct {
	source
	sink     feed.Sink
	name     string
	zoneName string
	zone     trading.Zone
	// clockChecked is when the clock was last found to be right.
	clockChecked time.Time
}

// Follow implements feed.Feed.
func (s source) Follow(ctx context.Context, sink feed.Sink) error {
	f, err := s.connect(ctx, sink)
	if err != nil {
		return err
	}
	return feed.Poll(ctx, duePauses, func() (time.Time, error) { return f.takePage(ctx) })
}

func (s source) connect(ctx context.Context, sink feed.Sink) (*follower, error) {
	profile, err := s.terminal.Profile(ctx)
	if err != nil {
		return nil, err
	}
	f := &follower{source: s, sink: sink, zoneName: profile.Zone}
	f.zone, err = profile.Clock()
	if err != nil {
		return nil, err
	}
	f.name, err = profile.Name(s.series.Symbol)
	return f, err
}

// takePage stores the next closed bars, and says when another is due. That is the zero time if more are waiting.
func (f *follower) takePage(ctx context.Context) (due time.Time, err error) {
	_, stored, err := f.sink.Latest(ctx, f.series, overlap)
	if err != nil {
		return due, err
	}
	// The quote comes first, since it names a symbol that the terminal lacks.
	if _, err := f.terminal.Quote(ctx, f.name); err != nil {
		return due, err
	}
	bars, more, err := f.barsAfter(ctx, stored)
	if err != nil {
		return due, err
	}
	batch := feed.Batch{Listing: market.Listing{Series: f.series, Zone: f.zoneName}, Source: archive.Broker}
	if len(bars) > 1 {
		if err := f.fill(ctx, &batch, bars); err != nil {
			return due, err
		}
	}
	if _, err := f.sink.Add(ctx, batch); err != nil || more {
		return due, err
	}
	if len(bars) == 0 {
		return time.Now(), nil
	}
	return time.Unix(f.series.Closes(bars[len(bars)-1].Time), 0), nil
}

// barsAfter gives a page of the terminal's bars after the stored ones, and reports whether later ones may follow it.
// A page with no closed bar is made longer, and never skipped: the terminal may only have yet to fetch its bars.
func (f *follower) barsAfter(ctx context.Context, stored []market.Bar) (bars []market.Bar, more bool, _ error) {
	from := max(f.from, 0)
	last := from - 1
	if len(stored) > 0 {
		from = stored[0].Time
		last = stored[len(stored)-1].Time
	}
	present := time.Now().Unix() + 2*market.MostAhead // It is later than any bar, even on a wrong clock.
	for until := last; ; {
		until = min(until+pageBars*int64(f.series.Timeframe), present)
		page, err := f.bars(ctx, f.series.Timeframe, from, until)
		if err != nil {
			return nil, false, err
		}
		if len(stored) > 0 && len(page) > 0 && page[0].Time > f.series.Closes(last) {
			return nil, false, fmt.Errorf("the terminal's bars of %s begin at %s, which would leave a gap after the "+
				"stored bar at %s: raise its \"Max bars in chart\", ingest the bars between, or delete the series",
				f.series, market.Stamp(page[0].Time), market.Stamp(last))
		}
		bars = later(page, last)
		if len(bars) > 1 || until == present {
			return bars, until < present, nil
		}
	}
}

// later gives the bars after a time. Where the clocks go forward, two of the terminal's times may be one moment.
func later(page []market.Bar, last int64) (bars []market.Bar) {
	for _, bar := range page {
		if bar.Time > last {
			bars = append(bars, bar)
			last = bar.Time
		}
	}
	return bars
}

// bars asks for those between two moments, and gives their times in UTC.
func (f *follower) bars(ctx context.Context, timeframe market.Timeframe, from, until int64) ([]market.Bar, error) {
	series := market.Series{Symbol: f.name, Timeframe: timeframe}
	bars, err := f.terminal.Bars(ctx, series, metatrader.Time(f.zone.Wall(from)), metatrader.Time(f.zone.Wall(until)))
	for i := range bars {
		bars[i].Time = f.zone.Moment(bars[i].Time)
	}
	return bars, err
}

// fill puts all but the last of some bars into a batch. One that closed recently enough to be traded gets the spread
// of the present quote. The advisor gives no spread for any other.
func (f *follower) fill(ctx context.Context, batch *feed.Batch, bars []market.Bar) error {
	if err := f.checkClock(ctx, bars[len(bars)-1]); err != nil {
		return err
	}
	quote, err := f.terminal.Quote(ctx, f.name)
	if err != nil {
		return err
	}
	batch.Bars = bars[:len(bars)-1]
	digits := max(market.Decimals(quote.Bid), market.Decimals(quote.Ask))
	for _, bar := range batch.Bars {
		if err := metatrader.CheckPrice(f.name, bar.Low); err != nil {
			return err
		}
		digits = max(digits, bar.Digits())
	}
	batch.Listing.Digits = digits
	latest := &batch.Bars[len(batch.Bars)-1]
	if time.Now().Unix()-f.series.Closes(latest.Time) <= int64(f.series.Timeframe) && quote.Bid > 0 {
		latest.Spread = max(math.Round((quote.Ask-quote.Bid)*math.Pow10(digits)), 0)
	}
	return nil
}
