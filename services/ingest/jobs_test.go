package ingest

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// dying is a store whose process ends as soon as it has taken a manifest.
type dying struct {
	store.Store
	die context.CancelFunc
}

func (d dying) PutIf(ctx context.Context, key string, data []byte, was store.Version) (store.Version, error) {
	defer d.die()
	return d.Store.PutIf(ctx, key, data, was)
}

func TestAnUploadKeepsItsBarsUntilItsJobIsGone(t *testing.T) {
	s := newSystem(t)
	old := newJob(market.Listing{Series: share, Zone: "UTC"})
	heldRows := func() int64 {
		tail, _, err := bus.Tail(t.Context(), s.Bus, bus.Upload(old.Name), wire.Bars)
		Check(t, err)
		return tail.Next()
	}
	Check(t, s.client.stage(t.Context(), old, feed.Whole(minutes(0, 10))))
	Check(t, jobs.Submit(t.Context(), s.Bus, old.Name, old))
	first, die := context.WithCancel(t.Context())
	s.Store = dying{s.client.Store, die}
	Fails(t, s.Serve(first), "canceled")
	Equal(t, heldRows(), 10)

	s.Store = s.client.Store
	s.serve(t)
	Equal(t, s.upload(t, minutes(0, 20_000), false), Uploaded{Outcome: archive.Outcome{Added: 19_990}})
	servers.Eventually(t, "the first log to go", func() bool { return heldRows() == 0 })
}

func TestARefusedUploadRaisesNoAlert(t *testing.T) {
	s := newSystem(t)
	s.serve(t)
	Check(t, s.upload(t, minutes(0, 200), false).Err)
	for _, length := range []int{300, 20_000} {
		Fails(t, s.upload(t, scaled(minutes(0, length), 0.99), false).Err, "barcast ingest --replace")
	}
	Equal(t, s.stored(t, share), minutes(0, 200))
	Equal(t, Must(s.Bus.DeadLetters(t.Context()))(t), 0)
	page := httptest.NewRecorder()
	metrics.Handler().ServeHTTP(page, httptest.NewRequest("GET", "/", nil))
	Omits(t, page.Body.String(), `barcast_trouble{run="upload`)
}

// startRun starts a run of the share, and gives a function that reads its next bars.
func (s system) startRun(t *testing.T, name string, pinned archive.History, follows bool) func(count int) []market.Bar {
	run := bus.Run{Name: name, Series: []archive.History{pinned}, Follows: follows}
	run.Settings.Horizons = []int{1}
	run.Settings.BatchRows = 1000
	run.Settings.Backlog = 100
	run.Settings.Retention = 100
	Check(t, s.Bus.Start(t.Context(), run))
	reader := Must(bus.Follow(t.Context(), s.Bus, run.Topic(bus.Bars, share), wire.Bars, bus.Cursor{}, bus.Ahead))(t)
	return func(count int) []market.Bar {
		var bars []market.Bar
		for len(bars) < count {
			batch := reader.Next(t.Context())
			Check(t, batch.Err)
			bars = append(bars, batch.Rows...)
		}
		return bars
	}
}

func TestWhatRunsSeeOfAReplacement(t *testing.T) {
	s := newSystem(t)
	s.serve(t)
	Check(t, s.upload(t, minutes(0, 200), false).Err)
	pinned := s.history(t, share)
	following := s.startRun(t, "following", pinned, true)
	Equal(t, following(200), minutes(0, 200))

	afterDividend := append(scaled(minutes(0, 200), 0.99), minutes(200, 210)...)
	Equal(t, s.upload(t, afterDividend, true), Uploaded{Outcome: archive.Outcome{Added: 10, Changed: 200}})
	Equal(t, s.stored(t, share), afterDividend)
	Equal(t, following(10), minutes(200, 210))
	Equal(t, s.startRun(t, "pinned", pinned, false)(200), minutes(0, 200))

	Check(t, s.upload(t, scaled(minutes(0, 220), 0.25), true).Err)
	_, err := s.Bus.Await(t.Context(), "following", []string{"following.bars.ACME.M1"}, func(bus.Status) {})
	Fails(t, err, "as after a split")
}

func TestASeriesIsDeletedOnceNoRunReadsIt(t *testing.T) {
	s := newSystem(t)
	s.serve(t)
	Check(t, s.upload(t, minutes(0, 200), false).Err)
	Check(t, s.upload(t, scaled(minutes(0, 200), 0.99), true).Err)
	s.startRun(t, "watch", s.history(t, share), true)
	Fails(t, s.client.Delete(t.Context(), share), "barcast runs cancel watch")

	Check(t, s.Bus.Cancel(t.Context(), Must(s.Bus.Find(t.Context(), "watch"))(t)))
	Check(t, s.client.Delete(t.Context(), share))
	Equal(t, Must(s.Store.List(t.Context(), "history"))(t), nil)
	Equal(t, s.upload(t, minutes(50, 60), false), Uploaded{Outcome: archive.Outcome{Added: 10}})
}
