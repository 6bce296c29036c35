package bus

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func TestAWatchSeesEveryKindOfChangeWithNoConsumer(t *testing.T) {
	t.Parallel()
	nats := servers.StartNATS(t, 1)
	b := connectTo(t, settings.Bus{NATS: nats.URLs})
	ctx := patient(t)
	Check(t, b.Holders.Put(ctx, "a.x", "old"))
	Check(t, b.Holders.Put(ctx, "a.x", "first"))
	Check(t, b.Holders.Put(ctx, "b.x", "unwatched"))
	next, stop := iter.Pull2(b.Holders.Changes(ctx, "a.*", true))
	defer stop()
	expect := func(want Change[string]) {
		t.Helper()
		got, err, _ := next()
		Equal(t, Must(got, err)(t), want)
	}
	expect(Change[string]{Key: "a.x", Revision: 2, Value: "first"})
	Check(t, b.Holders.Delete(ctx, "a.x"))
	expect(Change[string]{Key: "a.x", Revision: 4, Deleted: true})

	// The key is set with no notice, while the watch is waiting.
	data := Must(encodeRecord(ctx, b, "silent"))(t)
	time.AfterFunc(100*time.Millisecond, func() { _, _ = b.Holders.kv.Put(ctx, "a.x", data) })
	expect(Change[string]{Key: "a.x", Revision: 5, Value: "silent"})
	Equal(t, consumerCount(t, b), 0)

	nats.RestartLeader(t, "")
	Check(t, b.Holders.Put(ctx, "a.x", "later"))
	change, err, _ := next()
	Equal(t, Must(change, err)(t).Value, "later")
}

func TestReplaceNeedsTheLatestRevision(t *testing.T) {
	t.Parallel()
	table := stockBus(t).Holders
	ctx := t.Context()
	Check(t, table.Replace(ctx, "key", 0, "first"))
	Check(t, table.Replace(ctx, "key", 1, "second"))
	for _, revision := range []uint64{0, 1} {
		if err := table.Replace(ctx, "key", revision, "late"); !errors.Is(err, ErrConflict) {
			t.Errorf("at revision %d got %v, want a conflict", revision, err)
		}
	}
	Check(t, table.Delete(ctx, "key"))
	Check(t, table.Replace(ctx, "key", 0, "again"))
	value, _, err := table.Get(ctx, "key")
	Equal(t, Must(value, err)(t), "again")
}

func TestARunTooLargeForAMessageKeepsItsSeriesInTheStore(t *testing.T) {
	t.Parallel()
	b := stockBus(t)
	ctx := t.Context()
	run := runOf("wide", 5000)
	for i := range run.Series {
		for part := range 3 {
			name := fmt.Sprintf("%024x.parquet", i*3+part)
			run.Series[i].Parts = append(run.Series[i].Parts, archive.Part{Name: name, Bars: archive.PartRows})
		}
	}
	Check(t, b.Start(ctx, run))
	Check(t, b.Start(ctx, run))
	Equal(t, Must(b.Find(ctx, "wide"))(t), run)

	// With no store the run can be read, but not written back without its parts.
	s := b.Store
	b.Store = nil
	abridged := Must(b.Find(ctx, "wide"))(t)
	Equal(t, abridged.Listings(), run.Listings())
	Fails(t, b.Runs.Put(ctx, "wide", abridged), "without the store")
	b.Store = s

	// A deletion that stopped after the store's part can be finished.
	Check(t, b.Cancel(ctx, run))
	Check(t, store.DeleteAll(ctx, b.Store, run.Folder()))
	Check(t, b.Forget(ctx, Must(b.Find(ctx, "wide"))(t)))
	_, err := b.Find(ctx, "wide")
	Fails(t, err, "there is no run")
}

func TestAStatusIsStaleOnceItsOwnerIsGone(t *testing.T) {
	t.Parallel()
	s := settings.Bus{NATS: servers.StartNATS(t, 1).URLs}
	client := connectTo(t, s)
	ctx := t.Context()
	owners := map[string]*Bus{"alive": connectTo(t, s), "stopped": connectTo(t, s), "killed": connectTo(t, s)}
	for name, b := range owners {
		owner := Must(b.Owner(ctx))(t)
		Check(t, b.Statuses.Put(ctx, name+".running", Status{Key: name + ".running", Owner: owner}))
		Check(t, b.Statuses.Put(ctx, name+".done", Status{Key: name + ".done", Owner: owner, Done: true}))
	}
	stale := func() string {
		latest := Must(client.Latest(ctx, ">"))(t)
		Equal(t, len(latest), 6)
		var keys []string
		for _, name := range []string{"alive", "killed", "stopped"} {
			for _, key := range []string{name + ".running", name + ".done"} {
				if latest[key].Stale {
					keys = append(keys, key)
				}
			}
		}
		return strings.Join(keys, " ")
	}
	Equal(t, stale(), "")
	owners["stopped"].Close()
	Equal(t, stale(), "stopped.running")
	owners["killed"].conn.Close()
	servers.Eventually(t, "the heartbeat to age", func() bool {
		time.Sleep(200 * time.Millisecond)
		return Must(client.Status(ctx, "killed.running"))(t).Stale
	})
	Equal(t, stale(), "killed.running stopped.running")
}
