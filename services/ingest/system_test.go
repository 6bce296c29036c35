package ingest

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// system is a NATS server, a store, and an ingest service that has yet to be started.
type system struct {
	*Service
	client Client
	js     jetstream.JetStream
}

func newSystem(t *testing.T) system {
	address := fmt.Sprint("127.0.0.1:", servers.FreePorts(t, 1)[0])
	b := Must(bus.Embed(t.Context(), t.TempDir(), address))(t)
	t.Cleanup(b.Close)
	connection := Must(nats.Connect(address))(t)
	t.Cleanup(connection.Close)
	folder := store.Directory(t.TempDir())
	host := &runner.Host{Bus: b, Store: folder, Log: slog.New(slog.DiscardHandler)}
	return system{
		Service: &Service{Host: host},
		client:  Client{Bus: b, Stored: feed.Stored{Store: folder}},
		js:      Must(jetstream.New(connection))(t),
	}
}

// serve runs the service until the test ends, or until stop is called.
func (s system) serve(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = s.Serve(ctx) // It returns only the context's error.
	}()
	stop = func() {
		cancel()
		<-ended
	}
	t.Cleanup(stop)
	return stop
}

// publish sends one message, as any program may.
func (s system) publish(t *testing.T, series market.Series, bars ...market.Bar) {
	Must(s.js.Publish(t.Context(), "barcast-bars."+series.Key(), Must(wire.Bars.Encode(nil, bars))(t)))(t)
}

func (s system) inbox(t *testing.T) jetstream.StreamState {
	return Must(s.js.Stream(t.Context(), "barcast-bars"))(t).CachedInfo().State
}

func (s system) drain(t *testing.T) {
	servers.Eventually(t, "an empty inbox", func() bool { return s.inbox(t).Msgs == 0 })
}

func (s system) stored(t *testing.T, series market.Series) []market.Bar {
	_, bars, err := s.client.Latest(t.Context(), series, math.MaxInt)
	Check(t, err)
	return bars
}

func (s system) history(t *testing.T, series market.Series) archive.History {
	return Must(archive.ReadHistory(t.Context(), s.client.Store, series))(t)
}

func inUTC() settings.Reading {
	return settings.Reading{Timezone: "UTC", DateOrder: "auto", Decimal: "auto"}
}

// upload sends bars as a file of the series share.
func (s system) upload(t *testing.T, bars []market.Bar, replace bool) Uploaded {
	name := filepath.Join(t.TempDir(), share.Symbol+".csv")
	Check(t, os.WriteFile(name, simulate.CSV(bars), 0o600))
	set := Must(barfile.Open(t.Context(), []string{name}, barfile.Options{Reading: inUTC()}))(t)
	defer set.Close()
	return Must(s.client.Upload(t.Context(), set.Series, replace))(t)[0]
}

var share = market.Series{Symbol: "ACME", Timeframe: market.Minute}

// minutes gives some of a share's bars, counted from the start of 2024. The first is flat at 120.00.
func minutes(from, until int) []market.Bar {
	price := func(i int) float64 { return float64(12000+max(i-1, 0)*37%23) / 100 }
	var bars []market.Bar
	for i := from; i < until; i++ {
		first := price(i)
		last := price(i + 1)
		bars = append(bars, market.Bar{
			Time: 1704067200 + 60*int64(i),
			Open: first, High: max(first, last), Low: min(first, last), Close: last, Volume: 1, Spread: 3,
		})
	}
	return bars
}

func scaled(bars []market.Bar, factor float64) []market.Bar {
	var all []market.Bar
	for _, bar := range bars {
		for _, price := range []*float64{&bar.Open, &bar.High, &bar.Low, &bar.Close} {
			*price = math.Round(*price*factor*100) / 100
		}
		all = append(all, bar)
	}
	return all
}
