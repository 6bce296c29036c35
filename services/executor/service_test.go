package executor

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

func TestStoredStateOfFormat1OpensWhole(t *testing.T) {
	reference.OpensWhole[state](t, "state.1", 110)
}

// served is an executor on a bus of its own, whose calibrated forecasts the test writes.
type served struct {
	*testing.T
	bus *bus.Bus
	run bus.Run
}

// serve runs the executor as a replica does, so that work which fails is marked as failed.
func serve(t *testing.T, run bus.Run) served {
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	host := &runner.Host{
		Bus:   Must(bus.Embed(ctx, t.TempDir(), ""))(t),
		Store: store.Directory(t.TempDir()),
		Log:   slog.New(slog.DiscardHandler),
	}
	var service fault.Group
	service.Go(func() error { return (&Service{Host: host}).Serve(ctx) })
	t.Cleanup(func() {
		stop()
		Fails(t, service.Wait(), "canceled")
		host.Bus.Close()
	})
	Check(t, host.Bus.Start(ctx, run))
	return served{t, host.Bus, run}
}

// claim takes over a series' calibrated forecasts, as a calibrator does when it starts.
func (s served) claim(series int) *bus.Writer[market.Calibrated] {
	topic := s.run.Topic(bus.Calibrated, s.run.Series[series].Series)
	schema := wire.Calibrated(forecast.Describe(s.run.Settings.Model, 0))
	return Must(bus.Claim(s.Context(), s.bus, topic, schema))(s)
}

// written is all that a subject of the account has, up to its end or else up to now.
func (s served) written(kind bus.Kind) (all []trading.Entry) {
	var until uint64
	if s.run.Follows {
		_, last, err := bus.Tail(s.Context(), s.bus, s.run.Account(kind), trading.LedgerSchema)
		Check(s, err)
		if last == 0 {
			return nil
		}
		until = last
	}
	for rows, err := range bus.Read(s.Context(), s.bus, s.run.Account(kind), trading.LedgerSchema, bus.Cursor{},
		until) {
		all = append(all, Must(rows, err)(s)...)
	}
	return all
}

// playInRandomOrder sends each series whole, the last first, if the seed is 0. Any other seed mixes them.
func playInRandomOrder(t *testing.T, run bus.Run, seed uint64) map[bus.Kind][]trading.Entry {
	type feed struct {
		*bus.Writer[market.Calibrated]
		rows []market.Calibrated
	}
	s := serve(t, run)
	var feeds []*feed
	for series := range run.Series {
		feeds = append(feeds, &feed{s.claim(series), randomForecasts(uint64(series), 200+50*series)})
	}
	random := rand.New(rand.NewPCG(seed, 2))
	for len(feeds) > 0 {
		f := feeds[len(feeds)-1]
		size := len(f.rows)
		if seed > 0 {
			f = feeds[random.IntN(len(feeds))]
			size = min(len(f.rows), 1+random.IntN(20))
		}
		Check(t, f.Append(t.Context(), f.rows[:size], bus.Header{End: size == 0}))
		f.rows = f.rows[size:]
		feeds = slices.DeleteFunc(feeds, func(f *feed) bool { return f.Tail.End })
	}
	got := map[bus.Kind][]trading.Entry{}
	for _, kind := range []bus.Kind{bus.Ledger, bus.Orders, bus.Fills} {
		got[kind] = s.written(kind)
	}
	return got
}

func TestTheLedgerDoesNotDependOnTheOrderOfArrival(t *testing.T) {
	run := newRun("AUDUSD", "EURUSD", "GBPUSD")
	run.Settings.Backlog = 1000
	want := playInRandomOrder(t, run, 0)
	Equal(t, want[bus.Orders], only(want[bus.Ledger], trading.Ordered))
	Equal(t, only(want[bus.Fills], trading.Closed), only(want[bus.Ledger], trading.Closed))
	AtLeast(t, "trades", len(only(want[bus.Ledger], trading.Closed)), 100)
	for seed := range uint64(3) {
		Equal(t, playInRandomOrder(t, run, seed+1), want)
	}
}
