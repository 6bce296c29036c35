package ingest

import (
	"context"
	"iter"
	"log/slog"
	"path"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// dying is a store whose process ends as soon as it has taken a manifest.
type dying struct {
	store.Store
	die context.CancelFunc
}

func (d dying) Put(ctx context.Context, key string, data []byte) error {
	if path.Base(key) == "manifest.json" {
		defer d.die()
	}
	return d.Store.Put(ctx, key, data)
}

func TestAnUploadKeepsItsBarsUntilItsJobIsGone(t *testing.T) {
	b := Must(bus.Embed(t.Context(), t.TempDir(), ""))(t)
	defer b.Close()
	listing := market.Listing{Series: Must(market.ParseSeries("EURUSD:H1"))(t)}
	bar := func(time int64) iter.Seq2[[]market.Bar, error] {
		return func(yield func([]market.Bar, error) bool) {
			yield([]market.Bar{{Time: time, Open: 1, High: 1, Low: 1, Close: 1}}, nil)
		}
	}
	old, folder := upload{"upload-old", listing}, store.Directory(t.TempDir())
	held := func() bool {
		tail, _, err := bus.Tail(t.Context(), b, bus.Upload(old.Name), wire.Bars)
		Check(t, err)
		return tail.End
	}
	Check(t, send(t.Context(), b, old, bar(3600)))
	Check(t, uploads.Submit(t.Context(), b, old.Name, old))
	first, die := context.WithCancel(t.Context())
	host := &runner.Host{Bus: b, Store: dying{folder, die}, Log: slog.New(slog.DiscardHandler), Strict: true}
	Fails(t, serveUploads(first, host), "canceled")
	Equal(t, held(), true)

	host.Store = folder
	ctx, stop := context.WithCancelCause(t.Context())
	go func() { stop(serveUploads(ctx, host)) }()
	added, err := Upload(ctx, b, listing, bar(7200))
	Check(t, context.Cause(ctx))
	Check(t, err)
	Equal(t, added, 1)
	Equal(t, held(), false)
}
