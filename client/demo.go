package client

import (
	"context"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
)

const (
	// demoSeconds is the length of the live demo's bars.
	demoSeconds = 2
	// demoHistory is how many bars each of its series starts with, and demoBars how many it has: enough for a day.
	demoHistory = 5000
	demoBars    = demoHistory + 24*3600/demoSeconds
	// deadFor is how long ago its dead feed stopped.
	deadFor = 5 * 60
)

// A demoSeries is a simulated market whose bars close by the clock.
type demoSeries struct {
	listing market.Listing
	bars    []market.Bar
}

// newDemoSeries has its history closed at a time.
func newDemoSeries(name string, seed uint64, now int64) demoSeries {
	series := market.Series{Symbol: report.DemoSymbol + "-" + name, Timeframe: demoSeconds}
	bars := simulate.Market{Bars: demoBars, Seed: seed, Edge: report.DemoMarket.Edge}.Generate()
	for i := range bars {
		bars[i].Time = now - now%demoSeconds + int64(i-demoHistory)*demoSeconds
	}
	return demoSeries{market.Listing{Series: series, Zone: "UTC"}, bars}
}

// deliver stores the bars that have closed, up to some number of them.
func (d *demoSeries) deliver(ctx context.Context, sink feed.Sink, most int) error {
	closed := 0
	for closed < min(len(d.bars), most) && d.listing.Closes(d.bars[closed].Time) <= time.Now().Unix() {
		closed++
	}
	_, err := sink.Add(ctx, feed.Batch{Listing: d.listing, Source: archive.Publisher, Bars: d.bars[:closed]})
	d.bars = d.bars[closed:]
	return err
}

// follow delivers each bar as it closes, until there are no more.
func (d *demoSeries) follow(ctx context.Context, sink feed.Sink) error {
	for len(d.bars) > 0 {
		if err := retry.Sleep(ctx, time.Until(time.Unix(d.listing.Closes(d.bars[0].Time), 0))); err != nil {
			return err
		}
		if err := d.deliver(ctx, sink, demoBars); err != nil {
			return err
		}
	}
	return nil
}

// demoRequest asks for a paper account on some series, on the terms of currencies that never rest.
func demoRequest(name, model string, all ...*demoSeries) Request {
	request := NewRequest()
	request.Name = name
	request.Settings.Name = model
	request.Settings.Instruments = map[string]settings.Instrument{}
	for _, series := range all {
		request.Series = append(request.Series, series.listing.String())
		terms := settings.Instrument{Class: new(market.CurrencyPair), Sessions: new("always")}
		request.Settings.Instruments[series.listing.Symbol] = terms
	}
	return request
}

// Demo feeds a system simulated markets for a day, or until the context ends, and gives it something of each kind to
// show: paper accounts, trainings, a checkpoint to promote, a feed that has died, bands that drift, a replay and a
// sweep. The system should be empty. The sweep's results go into a folder.
func (c *Client) Demo(ctx context.Context, folder string) error {
	now := time.Now().Unix()
	first := newDemoSeries("A", 1, now)
	second := newDemoSeries("B", 2, now)
	dead := newDemoSeries("DEAD", 3, now-deadFor)
	for _, series := range []*demoSeries{&first, &second, &dead} {
		if err := series.deliver(ctx, c.ingest(), demoHistory); err != nil {
			return err
		}
	}
	process := demoRequest("gp", "gp", &first, &second)
	process.Settings.Horizons = []int{1, 2, 4, 8, 16}
	process.Settings.MinZ = 0.1
	network := demoRequest("ginar", "ginar", &first, &second)
	network.Settings.MinZ = 0.1
	// This one takes the market's noise for signal, and nothing corrects its bands. So they drift.
	overconfident := demoRequest("overconfident", "gp", &first)
	overconfident.Settings.Noises = []float64{0.01}
	overconfident.Settings.Calibrate = false
	requests := []Request{process, demoRequest("dead-feed", market.Naive, &dead), overconfident, network}

	group, ctx := fault.WithContext(ctx)
	group.Go(func() error { return first.follow(ctx, c.ingest()) })
	group.Go(func() error { return second.follow(ctx, c.ingest()) })
	group.Go(func() error {
		for _, request := range requests {
			if _, err := c.Trade(ctx, request, settings.Brokers{}); err != nil {
				return err
			}
		}
		network.Settings.Seed++
		if _, err := c.Train(ctx, network); err != nil {
			return err
		}
		return c.demoStudy(ctx, folder)
	})
	return group.Wait()
}

// demoStudy replays two years of hourly bars, and sweeps the gate's settings on them.
func (c *Client) demoStudy(ctx context.Context, folder string) error {
	hourly := demoSeries{
		listing: market.Listing{Series: market.Series{Symbol: report.DemoSymbol, Timeframe: market.Hour}, Zone: "UTC"},
		bars:    report.DemoMarket.Generate(),
	}
	request := demoRequest("replay", "gp", &hourly)
	request.Settings.Horizons = []int{1}
	request.Settings.MinZ = 0.1
	for len(hourly.bars) > 0 {
		if err := hourly.deliver(ctx, c.ingest(), demoHistory); err != nil {
			return err
		}
	}
	if _, err := c.Start(ctx, request, false); err != nil {
		return err
	}
	options := settings.Defaults[SweepOptions]()
	options.Out = folder
	options.Run = request.Settings
	options.Grid = []string{"min_z=0.05:0.5:0.05", "stop_atr=1,1.5,2"}
	_, err := c.Sweep(ctx, "sweep", request.Series, options, func(string) {})
	return err
}
