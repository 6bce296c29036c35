// Package feed says what a source of live bars must do. Each of its folders holds one such source.
package feed

import (
	"context"
	"log/slog"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/settings"
)

// Feed is a source of bars. The suite in internal/feedtest checks this contract.
type Feed interface {
	// Follow hands each bar to a sink once it has closed, and the bars of a series in order. It goes on until the
	// context ends or something fails, so it always returns an error.
	//
	// It is then called again, perhaps in another process, and must lose no bar that the sink had not taken. To hand
	// over the same bar twice does no harm.
	Follow(ctx context.Context, sink Sink) error
}

// Sink is where bars are stored. It is safe for concurrent use.
type Sink interface {
	// Latest gives a series' listing and up to a count of its last bars. A new series has none.
	Latest(ctx context.Context, series market.Series, count int) (market.Listing, []market.Bar, error)
	// Add stores a whole batch, or none of it. A permanent error means that the bars were refused. An empty batch
	// says only that the source is in good order.
	Add(ctx context.Context, batch Batch) (archive.Outcome, error)
}

// Batch is closed bars of one series, in ascending order.
type Batch struct {
	// Listing holds what the source knows of the instrument's terms. It needs at least the series and a zone.
	Listing market.Listing
	// Source says how far the listing and the spreads' unit can be relied on.
	Source archive.Source
	Bars   []market.Bar
	// Values are any further columns that came with the bars.
	Values market.Values
}

// Addition describes the batch to the archive.
func (b Batch) Addition() archive.Addition {
	return archive.Addition{Listing: b.Listing, Source: b.Source}
}

// Opener makes a feed without contacting its source. What the target names, such as a series or a file, is the feed's
// own matter.
type Opener func(target string, options Options) (Feed, error)

// Options are what a feed may need from its process.
type Options struct {
	// From is when a new series should start. Zero leaves that to the feed.
	From       settings.Time
	Reading    settings.Reading
	OANDA      *oanda.Client
	MetaTrader settings.MetaTrader
	Bus        *bus.Bus
	Log        *slog.Logger
	// Inputs names the further columns that a file is read for.
	Inputs []string
}

// Backfill is how many bars' time a broker's feed starts a new series before the present, unless a time is given.
const Backfill = 20000

// Start is when a broker's feed starts a new series.
func (o Options) Start(series market.Series) int64 {
	if o.From != 0 {
		return int64(o.From)
	}
	return time.Now().Unix() - Backfill*int64(series.Timeframe)
}
