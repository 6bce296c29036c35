package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// watchedStore shows each write of a manifest to a hook, which may hold it up or fail it.
type watchedStore struct {
	store.Store
	hook func(ctx context.Context, key string) error
}

func (w watchedStore) PutIf(ctx context.Context, key string, data []byte, was store.Version) (store.Version, error) {
	if err := w.hook(ctx, key); err != nil {
		return was, err
	}
	return w.Store.PutIf(ctx, key, data, was)
}

func TestLiveBarsFlowPastAThousandOnOneConsumerAndSurviveRestarts(t *testing.T) {
	const seriesCount, length = 20, 60
	s := newSystem(t)
	named := func(i int) market.Series { return market.Series{Symbol: fmt.Sprint("S", i), Timeframe: market.Minute} }
	stop := s.serve(t)
	for row, bar := range minutes(0, length) {
		for i := range seriesCount {
			s.publish(t, named(i), bar)
		}
		if row%25 == 24 {
			stop()
			stop = s.serve(t)
		}
	}
	s.drain(t)
	for i := range seriesCount {
		Equal(t, s.stored(t, named(i)), minutes(0, length))
		Equal(t, s.history(t, named(i)).Late, 0)
	}
	Equal(t, s.inbox(t).Consumers, 1)
}

func TestALiveBarDoesNotWaitBehindABackfill(t *testing.T) {
	s := newSystem(t)
	var held atomic.Int64
	s.Store = watchedStore{s.Store, func(ctx context.Context, key string) error {
		if strings.Contains(key, "LIVE") {
			return nil
		}
		held.Add(1)
		<-ctx.Done()
		return ctx.Err()
	}}
	s.serve(t)
	s.publish(t, market.Series{Symbol: "OLD", Timeframe: market.Minute}, minutes(0, 10_000)...)
	big := newJob(market.Listing{Series: share})
	Check(t, s.client.stage(t.Context(), big, feed.Whole(minutes(0, 20_000))))
	Check(t, jobs.Submit(t.Context(), s.Bus, big.Name, big))
	servers.Eventually(t, "both backfills to be under way", func() bool { return held.Load() == 2 })

	live := market.Series{Symbol: "LIVE", Timeframe: market.Minute}
	s.publish(t, live, minutes(0, 1)...)
	servers.Eventually(t, "the live bar", func() bool { return len(s.stored(t, live)) == 1 })
}

func TestAStoreThatTakesOneWriteASecondGetsBarsInBatches(t *testing.T) {
	s := newSystem(t)
	var mutex sync.Mutex
	var last time.Time
	tries := 0
	s.Store = watchedStore{s.Store, func(context.Context, string) error {
		mutex.Lock()
		defer mutex.Unlock()
		tries++
		if time.Since(last) < time.Second {
			return errors.New("429 Too Many Requests")
		}
		last = time.Now()
		return nil
	}}
	stop := s.serve(t)
	s.publish(t, share, minutes(0, 1)...)
	s.drain(t)
	began := time.Now()
	for _, bar := range minutes(1, 200) {
		s.publish(t, share, bar)
	}
	s.drain(t)
	stop()
	Equal(t, s.stored(t, share), minutes(0, 200))
	AtMost(t, "writes of the manifest", tries, 3+2*int(time.Since(began).Seconds()+1))
}

func TestOnlyTheFaultyMessagesOfABatchAreSetAside(t *testing.T) {
	s := newSystem(t)
	bars := minutes(0, 120)
	changed := bars[5]
	changed.Volume++
	stray := bars[110]
	stray.Time += 17
	forming := bars[0]
	forming.Time = time.Now().Add(5 * time.Second).Truncate(time.Minute).Add(time.Minute).Unix()
	for _, message := range [][]market.Bar{
		bars[:100], {changed}, bars[90:110], {stray}, {forming}, {{Time: bars[110].Time}}, bars[111:], bars[110:111],
	} {
		s.publish(t, share, message...)
	}
	Must(s.js.Publish(t.Context(), "barcast-bars."+share.Key(), []byte("not Arrow")))(t)
	Must(s.js.Publish(t.Context(), "barcast-bars.ACME.never", nil))(t)
	s.serve(t)
	s.drain(t)
	Equal(t, s.stored(t, share), bars)
	Equal(t, s.history(t, share).Late, 1)
	Equal(t, Must(s.Bus.DeadLetters(t.Context()))(t), 6)
}

// asPolarsWrites has microseconds, whole volumes with a null, single precision, no spread, a column of text in views,
// compression, and two batches.
const asPolarsWrites = `
import sys, pyarrow as pa
price = pa.array([120.01, 120.02], pa.float32())
table = pa.table({
    "symbol": pa.array(["ACME", "ACME"], pa.string_view()),
    "time": pa.array([1704067200_000000, 1704067260_000000], pa.timestamp("us")),
    "Open": price, "High": price, "Low": price, "Close": price, "volume": pa.array([7, None]),
})
with pa.ipc.new_stream(sys.argv[1], table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
    writer.write_table(table, 1)
`

func TestTheInboxCastsItsColumns(t *testing.T) {
	if exec.Command("python", "-c", "import pyarrow").Run() != nil {
		Lacks(t, "Python with pyarrow")
	}
	name := filepath.Join(t.TempDir(), "message")
	Check(t, exec.Command("python", "-c", asPolarsWrites, name).Run())
	s := newSystem(t)
	s.serve(t)
	Must(s.js.Publish(t.Context(), "barcast-bars."+share.Key(), Must(os.ReadFile(name))(t)))(t)
	s.drain(t)
	Equal(t, fmt.Sprint(s.stored(t, share)), fmt.Sprint([]market.Bar{
		{Time: 1704067200, Open: 120.01, High: 120.01, Low: 120.01, Close: 120.01, Volume: 7},
		{Time: 1704067260, Open: 120.02, High: 120.02, Low: 120.02, Close: 120.02, Volume: math.NaN()},
	}))
}
