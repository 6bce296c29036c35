package k8s

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

const (
	followerName = "follower"
	// mostFollowed is how many bars each of its series has, which is more than the longest trial feeds.
	mostFollowed = 20_000
)

// seriesOf gives the follower and the replays series of their own, since those of a replay must not grow.
func seriesOf(run string) []market.Series {
	if run == followerName {
		return []market.Series{{Symbol: "AUDUSD", Timeframe: market.Hour}, {Symbol: "NZDUSD", Timeframe: market.Hour}}
	}
	return []market.Series{{Symbol: "EURUSD", Timeframe: market.Hour}, {Symbol: "GBPUSD", Timeframe: market.Hour}}
}

// A follower is a run that trades bars as they are published, and takes commands. Its executor takes a bar of each of
// its two series in turn, so a count of bars says how far both have come.
type follower struct {
	*deployment
	js   jetstream.JetStream
	bars [2][]market.Bar
	fed  int
}

func startFollower(d *deployment) *follower {
	conn := Must(nats.Connect(d.urls, nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond)))(d)
	d.Cleanup(conn.Close)
	f := &follower{deployment: d, js: Must(jetstream.New(conn))(d)}
	for i := range f.bars {
		f.bars[i] = simulate.Market{Bars: mostFollowed, Seed: uint64(10 + i), Edge: 0.5}.Generate()
	}
	f.feedUntil(2)
	await(d, "the first bars", func() bool {
		_, err := try(d.env, "", "barcast", "replay", "AUDUSD:H1", "NZDUSD:H1", "--follow", "--name", followerName,
			"--horizons", "1", "--min-z", "0.1", "--backlog", "10")
		return err == nil
	})
	f.awaitFed()
	return f
}

// feedUntil publishes bars up to a count. It repeats a message in doubt, which does no harm.
func (f *follower) feedUntil(count int) {
	const mostInAMessage = 2000
	publishing := retry.Policy{First: 100 * time.Millisecond, Longest: time.Second, GiveUpAfter: stuckAfter}
	for i, series := range seriesOf(followerName) {
		for bars := range slices.Chunk(f.bars[i][(f.fed+1-i)/2:(count+1-i)/2], mostInAMessage) {
			message := Must(wire.Bars.Encode(nil, bars))(f)
			Check(f, publishing.Do(f.Context(), func() error {
				ctx, cancel := context.WithTimeout(f.Context(), 3*time.Second)
				defer cancel()
				_, err := f.js.Publish(ctx, "barcast-bars."+series.Key(), message)
				return err
			}))
		}
	}
	f.fed = count
}

func (f *follower) topic(kind bus.Kind) bus.Topic { return bus.Run{Name: followerName}.Account(kind) }

// awaitFed waits until the executor has committed all the bars, and the relays all the ledger.
func (f *follower) awaitFed() {
	await(f, fmt.Sprint(f.fed, " bars"), func() bool {
		ledger := f.tail(bus.Ledger)
		return sum(ledger.Inputs) == int64(f.fed) &&
			sum(f.tail(bus.Orders).Inputs) == ledger.Next() && sum(f.tail(bus.Fills).Inputs) == ledger.Next()
	})
}

func (f *follower) tail(kind bus.Kind) bus.Header {
	var tail bus.Header
	Check(f, asAUser.Do(f.Context(), func() (err error) {
		tail, _, err = bus.Tail(f.Context(), f.bus, f.topic(kind), trading.LedgerSchema)
		return err
	}))
	return tail
}

func sum(counts []int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}

// entries gives the ledger, the orders or the fills, without the time on the clock at which a command came.
func (f *follower) entries(kind bus.Kind) (all []trading.Entry) {
	for rows, err := range runner.Output(f.Context(), f.store, f.bus, f.topic(kind), trading.LedgerSchema) {
		all = append(all, Must(rows, err)(f)...)
	}
	for i := range all {
		if all[i].Step > 0 {
			all[i].Time = 0
		}
	}
	return all
}

// commands gives the entries of the ledger that record an operator's command.
func (f *follower) commands() []trading.Entry {
	return slices.DeleteFunc(f.entries(bus.Ledger), func(e trading.Entry) bool {
		return e.Step == 0 || e.Kind != trading.Halted && e.Kind != trading.Resumed
	})
}

// repeat gives the follower the same bars as another had, and the same commands after the same bars.
func (f *follower) repeat(other *follower) {
	for _, command := range other.commands() {
		f.feedUntil(int(command.Step - 1))
		f.awaitFed()
		entries := f.tail(bus.Ledger).Next()
		Must(f.bus.AppendCommand(f.Context(), followerName, command.Detail))(f)
		await(f, "the command", func() bool { return f.tail(bus.Ledger).Next() > entries })
	}
	f.feedUntil(other.fed)
	f.awaitFed()
}
