package runner

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// summer has a machine that turns the numbers 0, 1, 2... into their running sums, with the least backlog allowed.
type summer struct {
	*testing.T
	host    *Host
	in, out bus.Topic
}

var counts = wire.Schema[int64]{wire.Number("n", func(n *int64) *int64 { return n })}

func newSummer(t *testing.T) summer {
	t.Parallel()
	b := Must(bus.Connect(t.Context(), settings.Bus{NATS: servers.StartNATS(t, 1).URLs}))(t)
	t.Cleanup(b.Close)
	series := market.Series{Symbol: "X", Timeframe: market.Hour}
	run := bus.Run{Name: "test", Series: []archive.History{{Listing: market.Listing{Series: series}}}}
	run.Settings = settings.Defaults[settings.Spec]()
	run.Settings.Backlog = 4
	Check(t, b.CreateStreams(t.Context(), run))
	host := &Host{Bus: b, Store: store.Directory(t.TempDir()), Log: slog.New(slog.DiscardHandler)}
	return summer{T: t, host: host, in: run.Topic(bus.Bars, series), out: run.Account(bus.Ledger)}
}

type summing = Machine[int64, int64, int64]

// start runs the machine, after a change to it, until stop is called.
func (s summer) start(change func(*summing)) (stop func() error) {
	ctx, cancel := context.WithCancel(s.Context())
	work := Run(s.host, s.out, func(context.Context) (summing, error) {
		sum := new(int64)
		m := summing{Inputs: []bus.Topic{s.in}, In: counts, Out: counts, Archived: counts, State: sum}
		m.Flow = flowOf(5, 4)
		m.Step = Each(func(n, out *int64) error {
			*sum += *n
			*out = *sum
			return nil
		})
		change(&m)
		return m, nil
	})
	var group fault.Group
	group.Go(func() error { return work.Do(ctx, &Progress{}) })
	return func() error {
		cancel()
		return group.Wait()
	}
}

func unchanged(*summing) {}

// feedUntil sends one number in each message, and waits until the machine has committed its sum.
func (s summer) feedUntil(end int64) {
	w := Must(bus.Claim(s.Context(), s.host.Bus, s.in, counts))(s)
	for n := w.Tail.Next(); n < end; n++ {
		Check(s, w.Append(s.Context(), []int64{n}, bus.Header{}))
	}
	servers.Eventually(s, "the sums", func() bool { return s.committed() == end })
}

func (s summer) committed() int64 {
	tail, _, err := bus.Tail(s.Context(), s.host.Bus, s.out, counts)
	return Must(tail, err)(s).Next()
}

func (s summer) snapshots() []string {
	return Must(s.host.Store.List(s.Context(), snapshotFolder(s.out)))(s)
}

func (s summer) checkSums(count int64) {
	var got, want []int64
	for n := range count {
		want = append(want, n*(n+1)/2)
	}
	for rows, err := range Output(s.Context(), s.host.Store, s.host.Bus, s.out, counts) {
		got = append(got, Must(rows, err)(s)...)
	}
	Equal(s, got, want)
}

func TestADamagedSnapshotLosesNothing(t *testing.T) {
	s := newSummer(t)
	damages := []func(data []byte) []byte{
		func([]byte) []byte { return nil },
		func(data []byte) []byte { return data[:len(data)/2] },
		func(data []byte) []byte { return append([]byte{0xff}, data[1:]...) },
		func(data []byte) []byte { return append(data[:len(data)-1], ^data[len(data)-1]) },
	}
	var end int64
	for i := range 2*len(damages) + 1 {
		stop := s.start(unchanged)
		end += 10
		s.feedUntil(end)
		Fails(t, stop(), "context canceled")
		keys := s.snapshots()
		AtLeast(t, "the number of snapshots", len(keys), 2)
		AtMost(t, "the number of snapshots", len(keys), 3)
		// The latest and the one before it are damaged in turn.
		key := keys[len(keys)-1-i%2]
		damaged := damages[i/2%len(damages)](Must(s.host.Store.Get(t.Context(), key))(t))
		Check(t, s.host.Store.Put(t.Context(), key, damaged))
	}
	s.checkSums(end)
}

func TestWithEverySnapshotDamagedTheWayOutIsNamed(t *testing.T) {
	s := newSummer(t)
	stop := s.start(unchanged)
	s.feedUntil(20)
	Fails(t, stop(), "context canceled")
	for _, key := range s.snapshots() {
		Check(t, s.host.Store.Put(t.Context(), key, []byte("damaged")))
	}
	failed := make(chan struct{})
	stop = s.start(func(m *summing) { m.Close = func() { close(failed) } })
	<-failed
	err := stop()
	Fails(t, err, "is corrupt")
	Fails(t, err, "barcast runs restore")
}

// Each new owner of the input adds a message with no rows, and those too must be released.
func TestAWriterThatKeepsRestartingDoesNotFillItsSubject(t *testing.T) {
	s := newSummer(t)
	stop := s.start(unchanged)
	s.feedUntil(3)
	for range 20 {
		Must(bus.Claim(t.Context(), s.host.Bus, s.in, counts))(t)
	}
	s.feedUntil(6)
	s.checkSums(6)
	Fails(t, stop(), "context canceled")
}

// failingStore refuses to write while it is away.
type failingStore struct {
	store.Store
	away     atomic.Bool
	refusals atomic.Int64
}

func (f *failingStore) Put(ctx context.Context, key string, data []byte) error {
	if f.away.Load() {
		f.refusals.Add(1)
		return errors.New("the store is away")
	}
	return f.Store.Put(ctx, key, data)
}

func TestEventsAreTakenWhileTheStoreIsAway(t *testing.T) {
	s := newSummer(t)
	failing := &failingStore{Store: s.host.Store}
	failing.away.Store(true)
	s.host.Store = failing
	wake := make(chan struct{})
	var waiting atomic.Int64
	stop := s.start(func(m *summing) {
		m.Events.Wake = wake
		m.Events.Poll = func(_ bool, _ func(int) bool, out []int64) ([]int64, error) {
			if event := waiting.Swap(0); event != 0 {
				out = append(out, event)
			}
			return out, nil
		}
	})

	const events = 3
	for event := int64(1); event <= events; event++ {
		waiting.Store(event)
		wake <- struct{}{}
		servers.Eventually(t, "the event", func() bool { return s.committed() == event })
		servers.Eventually(t, "a refusal", func() bool { return failing.refusals.Load() > 0 })
	}
	failing.away.Store(false)
	servers.Eventually(t, "the archive", func() bool {
		return Must(Archive(s.host.Store, s.out, counts).End(t.Context()))(t) == events
	})
	Fails(t, stop(), "context canceled")
}

// The stage before archives only once in a period, so a row that left the bus sooner would be nowhere.
func TestFrequentSnapshotsLeaveAPeriodOfInputOnTheBus(t *testing.T) {
	s := newSummer(t)
	ctx := t.Context()
	rows := []int64{0, 1, 2}
	stop := s.start(func(m *summing) {
		m.Flow.Backlog = 3*len(rows) + 1
		m.Events.Poll = func(_ bool, _ func(int) bool, out []int64) ([]int64, error) { return out, nil }
	})
	w := Must(bus.Claim(ctx, s.host.Bus, s.in, counts))(t)
	for _, n := range rows {
		Check(t, w.Append(ctx, []int64{n}, bus.Header{}))
		servers.Eventually(t, "a snapshot", func() bool {
			earliest, _, err := Saved(ctx, s.host.Store, s.out)
			return Must(earliest, err)(t).Row == n && Must(Archive(s.host.Store, s.out, counts).End(ctx))(t) > n
		})
	}
	var onTheBus []int64
	for batch, err := range bus.Read(ctx, s.host.Bus, s.in, counts, bus.Cursor{}, w.Sequence) {
		onTheBus = append(onTheBus, Must(batch, err)(t)...)
	}
	Equal(t, onTheBus, rows)
	Fails(t, stop(), "context canceled")
}
