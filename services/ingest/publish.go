package ingest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/trading"
)

const (
	// pacePeriod is the time that a message of a paced replay covers, unless one bar takes longer.
	pacePeriod = 20 * time.Millisecond
	// leastSplit is the share by which a split moves prices. Dividends move them less.
	leastSplit = 0.2
	// mostHeldBars bounds the bars that all the publishers of a run hold while they wait for room.
	mostHeldBars = 1 << 20
	// readsAtOnce bounds the parts that a replica decodes at a time.
	readsAtOnce = 16
)

// publisher writes one series of a run to the bus. It needs no snapshot: each message names the time of its last bar,
// so the log's tail says where to go on.
type publisher struct {
	*Service
	run      bus.Run
	pinned   archive.History
	progress *runner.Progress
	outside  *extra.Sampler

	writer *bus.Writer[market.Bar]
	// last is the time after which bars are still to be sent.
	last int64
	// A paced run has been sent a number of bars since it began.
	began time.Time
	sent  int
}

func (p *publisher) publish(ctx context.Context) error {
	var err error
	topic := p.run.Topic(bus.Bars, p.pinned.Series)
	p.writer, err = bus.ClaimTelling(ctx, p.Bus, topic, p.outside.Schema(), p.progress.WaitsForRoom)
	if err != nil {
		return err
	}
	p.began = time.Now()
	switch tail := p.writer.Tail; {
	case tail.End:
		p.progress.Count(tail.Next())
		return nil
	case len(tail.Inputs) > 0:
		p.last = tail.Inputs[0]
	case p.run.Settings.From != 0:
		p.last = int64(p.run.Settings.From) - 1
	default:
		p.last = math.MinInt64
	}
	if p.run.Follows {
		return p.follow(ctx)
	}
	if err := p.sendRest(ctx, p.pinned); err != nil || p.writer.Tail.End {
		return err
	}
	p.progress.Count(p.writer.Tail.Next())
	return p.writer.Append(ctx, nil, bus.Header{Inputs: []int64{p.last}, End: true})
}

// follow sends what the series holds after the last bar that was sent, whenever it changes. So the run never sees a
// bar that comes late, or a correction of one that it has had.
func (p *publisher) follow(ctx context.Context) error {
	news, err := p.Bus.News(p.pinned.Series)
	if err != nil {
		return err
	}
	defer news.Close()
	// Counting at once clears any trouble that the status shows, even while the market is closed.
	p.progress.Count(p.writer.Tail.Next())
	revision := p.pinned.Previous
	for {
		history, err := archive.ReadHistory(ctx, p.Store, p.pinned.Series)
		if err != nil {
			return err
		}
		if history.Previous != revision {
			if err := p.checkScale(ctx, history); err != nil {
				return err
			}
			revision = history.Previous
		}
		if err := p.sendRest(ctx, history); err != nil {
			return err
		}
		if err := p.sendPreviews(ctx, news, history); err != nil {
			return err
		}
	}
}

// sendPreviews sends live bars as they are announced, until it is time to read the history again.
func (p *publisher) sendPreviews(ctx context.Context, news bus.News, history archive.History) error {
	for {
		if err := news.Wait(ctx); err != nil {
			return err
		}
		preview, changed := news.Preview()
		if len(preview.Bars) == 0 || preview.After != p.last || preview.Revision != history.Previous {
			return nil
		}
		p.convertSpreads(preview.Bars, history)
		if err := p.readOutside(ctx, preview.Bars); err != nil {
			return err
		}
		for batch := range slices.Chunk(preview.Bars, p.batchRows()) {
			if err := p.send(ctx, batch); err != nil {
				return err
			}
		}
		if changed {
			return nil
		}
	}
}

// checkScale stops a run whose series has been adjusted for a split, since it would take the next bar for a crash.
func (p *publisher) checkScale(ctx context.Context, history archive.History) error {
	before, err := p.pinned.Latest(ctx, p.Store, p.pinned.Last(), archive.AdjustedBars)
	if err != nil {
		return err
	}
	after, err := history.Latest(ctx, p.Store, p.pinned.Last(), archive.AdjustedBars)
	if err != nil {
		return err
	}
	wasSplit := func(a, b market.Bar) bool { return a.Time == b.Time && archive.Adjusted(a, b, leastSplit) }
	if len(before) < archive.AdjustedBars || !slices.EqualFunc(before, after, wasSplit) {
		return nil
	}
	return fault.Permanent(fmt.Errorf("%s has been replaced by prices on another scale, as after a split: "+
		"close this run's positions with `barcast halt --close`, and start a new run", history.Series))
}

func (p *publisher) sendRest(ctx context.Context, history archive.History) error {
	for p.last < history.Last() {
		bars, err := p.readNext(ctx, history)
		if err != nil {
			return err
		}
		wanted := len(bars)
		for p.run.Trains && wanted > 0 && history.Closes(bars[wanted-1].Time) > int64(p.run.Settings.TrainUntil) {
			wanted--
		}
		p.convertSpreads(bars, history)
		if err := p.readOutside(ctx, bars[:wanted]); err != nil {
			return err
		}
		for batch := range slices.Chunk(bars[:wanted], p.batchRows()) {
			if err := p.send(ctx, batch); err != nil {
				return err
			}
		}
		if wanted == 0 || wanted < len(bars) {
			break
		}
	}
	return nil
}

// readNext gives the bars that come next, up to the end of their part. In a run of very many series it gives fewer,
// and the part is read again for the rest.
func (p *publisher) readNext(ctx context.Context, history archive.History) ([]market.Bar, error) {
	if err := p.reads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.reads.Release(1)
	messages := max(mostHeldBars/len(p.run.Series)/p.batchRows(), 1)
	share := messages * p.batchRows()
	for bars, err := range history.After(ctx, p.Store, p.last) {
		if len(bars) > share {
			return slices.Clone(bars[:share]), err
		}
		return bars, err
	}
	return nil, nil
}

// convertSpreads keeps spreads in the points that the run began with. A run that began before they were known learns
// them from its first bars, as the history does.
func (p *publisher) convertSpreads(bars []market.Bar, history archive.History) {
	if history.Digits == p.pinned.Digits || p.pinned.Provisional {
		return
	}
	from := trading.Digits(history.Listing)
	to := trading.Digits(p.pinned.Listing)
	for i := range bars {
		bars[i].Spread = archive.SpreadIn(bars[i].Spread, from, to)
	}
}

func (p *publisher) batchRows() int {
	rows := min(p.run.Flow().BatchRows, p.Bus.MaxRows(p.outside.Schema().RowBytes()))
	if pace := p.run.Settings.Pace; pace > 0 {
		return min(rows, int(math.Ceil(pace*pacePeriod.Seconds())))
	}
	return rows
}

func (p *publisher) send(ctx context.Context, batch []market.Bar) error {
	p.last = batch[len(batch)-1].Time
	end := !p.run.Follows && p.last == p.pinned.Last()
	if err := p.writer.Append(ctx, batch, bus.Header{Inputs: []int64{p.last}, End: end}); err != nil {
		return err
	}
	p.progress.Count(p.writer.Tail.Next())
	pace := p.run.Settings.Pace
	if pace <= 0 {
		return nil
	}
	p.sent += len(batch)
	due := p.began.Add(time.Duration(float64(p.sent) / pace * float64(time.Second)))
	return retry.Sleep(ctx, time.Until(due))
}
