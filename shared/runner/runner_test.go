package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

var numbers = wire.Schema[int64]{wire.Number("n", func(n *int64) *int64 { return n })}

const backlog = 4

// rig is a machine that turns the numbers 0, 1, 2... into their running sums.
type rig struct {
	*Host
	nats    *servers.NATS
	in, out bus.Topic
	flow    bus.Flow
}

func newRig(t *testing.T, replicas int) rig {
	nats := servers.StartNATS(t, replicas)
	r := rig{Host: newHost(t, nats, store.Directory(t.TempDir())), nats: nats, flow: flowOf(5, backlog)}
	run := runOf("test", 1)
	Check(t, r.Bus.Start(t.Context(), run))
	r.in = run.Topic(bus.Bars, run.Series[0].Series)
	r.out = run.Account(bus.Ledger)
	return r
}

// newHost stands for a process.
func newHost(t *testing.T, nats *servers.NATS, s store.Store) *Host {
	b := Must(bus.Connect(t.Context(), settings.Bus{NATS: nats.URLs}))(t)
	t.Cleanup(b.Close)
	return &Host{Bus: b, Store: s, Log: slog.New(slog.DiscardHandler)}
}

func runOf(name string, seriesCount int) bus.Run {
	run := bus.Run{Name: name, Settings: settings.Defaults[settings.Spec]()}
	run.Settings.Backlog = backlog
	run.Settings.Horizons = []int{1}
	for i := range seriesCount {
		series := market.Series{Symbol: fmt.Sprint("X", i), Timeframe: market.Hour}
		run.Series = append(run.Series, archive.History{Listing: market.Listing{Series: series}})
	}
	return run
}

func onEachBus(t *testing.T, test func(*testing.T, rig)) {
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprint(replicas, " replicas"), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, replicas))
		})
	}
}

// sums calls before at every row.
func (r rig) sums(before func(n int64) error) Work {
	return Run(r.Host, r.out, func(context.Context) (Machine[int64, int64, int64], error) {
		sum := new(int64)
		return Machine[int64, int64, int64]{
			Inputs:   []bus.Topic{r.in},
			In:       numbers,
			Out:      numbers,
			Flow:     r.flow,
			Archived: numbers,
			State:    sum,
			Step: Each(func(n, out *int64) error {
				*sum += *n
				*out = *sum
				return before(*n)
			}),
		}, nil
	})
}

func flowOf(batchRows, backlog int) bus.Flow {
	flow := runOf("any", 1).Flow()
	flow.BatchRows = batchRows
	flow.Backlog = backlog
	return flow
}

func never(int64) error { return nil }

// feed sends numbers in messages of random sizes.
func (r rig) feed(ctx context.Context, count int64, sent *atomic.Int64) error {
	w, err := bus.Claim(ctx, r.Bus, r.in, numbers)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 1))
	for !w.Tail.End {
		var rows []int64
		for n := range min(1+random.Int64N(9), count-w.Tail.Next()) {
			rows = append(rows, w.Tail.Next()+n)
		}
		if err := w.Append(ctx, rows, bus.Header{End: len(rows) == 0}); err != nil {
			return err
		}
		sent.Add(1)
	}
	return nil
}

// check wants every sum once and in order, on the bus and in the archive.
func (r rig) check(t *testing.T, count int64) {
	var want, published, archived []int64
	for n := range count {
		want = append(want, n*(n+1)/2)
	}
	for rows, err := range bus.Read(t.Context(), r.Bus, r.out, numbers, bus.Cursor{}, 0) {
		published = append(published, Must(rows, err)(t)...)
	}
	for rows, err := range Archive(r.Store, r.out, numbers).Parts(t.Context()) {
		archived = append(archived, Must(rows, err)(t)...)
	}
	Equal(t, published, want)
	Equal(t, archived, want)

	// A reader skips rows that it has seen, so count them as they lie in the stream too.
	rows := 0
	stream := r.stream(t, r.out)
	for sequence := range stream.CachedInfo().State.LastSeq {
		// Any replica may answer, and one may not have the message yet.
		var message *jetstream.RawStreamMsg
		servers.Eventually(t, "a message", func() bool {
			message, _ = stream.GetMsg(t.Context(), sequence+1)
			return message != nil
		})
		if len(message.Data) > 0 {
			rows += len(Must(numbers.Decode(message.Data, nil))(t))
		}
	}
	Equal(t, rows, len(want))
}

func (r rig) stream(t *testing.T, topic bus.Topic) (stream jetstream.Stream) {
	conn := Must(nats.Connect(r.nats.URLs))(t)
	t.Cleanup(conn.Close)
	servers.Eventually(t, "the stream", func() bool {
		stream, _ = Must(jetstream.New(conn))(t).Stream(t.Context(), topic.Stream)
		return stream != nil
	})
	return stream
}

func TestCrashesLoseAndRepeatNothing(t *testing.T) {
	onEachBus(t, func(t *testing.T, r rig) {
		const count = 600
		var feeder errgroup.Group
		feeder.Go(func() error { return r.feed(t.Context(), count, new(atomic.Int64)) })
		random := rand.New(rand.NewPCG(2, 2))
		crashes := 0
		for ; ; crashes++ {
			// The context ends a moment after some row, which may be in the middle of a commit or a snapshot.
			ctx, crash := context.WithCancel(t.Context())
			left := random.IntN(60)
			err := r.sums(func(int64) error {
				left--
				if left == 0 {
					time.AfterFunc(time.Duration(random.IntN(1000))*time.Microsecond, crash)
				}
				return nil
			}).Do(ctx, &Progress{})
			crash()
			if err == nil {
				break
			}
			if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
		}
		Check(t, feeder.Wait())
		r.check(t, count)
		AtLeast(t, "crashes", crashes, 5)
	})
}

func TestAFrozenOwnerIsFencedOff(t *testing.T) {
	onEachBus(t, func(t *testing.T, r rig) {
		const count = 200
		frozen := make(chan bool)
		wake := make(chan bool)
		var feeder, old errgroup.Group
		feeder.Go(func() error { return r.feed(t.Context(), count, new(atomic.Int64)) })
		old.Go(func() error {
			return r.sums(func(n int64) error {
				if n == 50 {
					close(frozen)
					<-wake
				}
				return nil
			}).Do(t.Context(), &Progress{})
		})
		<-frozen
		Check(t, r.sums(func(n int64) error {
			if n == 120 {
				close(wake)
				if err := old.Wait(); !errors.Is(err, bus.ErrReplaced) {
					return fmt.Errorf("the old owner ended with: %w", err)
				}
			}
			return nil
		}).Do(t.Context(), &Progress{}))
		Check(t, feeder.Wait())
		r.check(t, count)
	})
}

func TestAWriterWaitsForItsReader(t *testing.T) {
	onEachBus(t, func(t *testing.T, r rig) {
		const count = 100
		var feeder errgroup.Group
		var sent atomic.Int64
		feeder.Go(func() error { return r.feed(t.Context(), count, &sent) })
		servers.Eventually(t, "a full subject", func() bool { return sent.Load() >= backlog-1 })
		time.Sleep(300 * time.Millisecond)
		Equal(t, sent.Load(), backlog-1) // The epoch record takes a place.
		Check(t, r.sums(never).Do(t.Context(), &Progress{}))
		Check(t, feeder.Wait())
		r.check(t, count)
		AtMost(t, "messages kept", r.stream(t, r.in).CachedInfo().State.Msgs, backlog)
	})
}

func TestWorkOutlivesTheStreamsLeaders(t *testing.T) {
	onEachBus(t, func(t *testing.T, r rig) {
		const count = 1500
		var reached atomic.Int64
		group, ctx := errgroup.WithContext(t.Context())
		group.Go(func() error {
			return r.Retry(ctx, "", func() error { return r.feed(ctx, count, new(atomic.Int64)) })
		})
		work := r.sums(func(n int64) error {
			reached.Store(n)
			return nil
		})
		group.Go(func() error { return r.Retry(ctx, "", func() error { return r.Attempt(ctx, work) }) })
		for i, topic := range []bus.Topic{r.out, r.in} {
			servers.Eventually(t, "progress", func() bool { return reached.Load() > int64(100+500*i) })
			r.nats.RestartLeader(t, topic.Stream)
		}
		Check(t, group.Wait())
		r.check(t, count)
	})
}

func TestAGapStopsTheMachine(t *testing.T) {
	onEachBus(t, func(t *testing.T, r rig) {
		w := Must(bus.Claim(t.Context(), r.Bus, r.in, numbers))(t)
		for rows := range slices.Chunk([]int64{0, 1, 2, 3, 4, 5}, 2) {
			Check(t, w.Append(t.Context(), rows, bus.Header{}))
		}
		Check(t, r.stream(t, r.in).Purge(t.Context(), jetstream.WithPurgeKeep(1)))
		Check(t, r.Attempt(t.Context(), r.sums(never)))
		_, err := r.Bus.Await(t.Context(), "test", []string{r.out.Key()}, func(bus.Status) {})
		Fails(t, err, "gap: rows 0 to 3")
	})
}
