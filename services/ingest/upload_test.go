package ingest

import (
	"context"
	"log/slog"
	"testing"

	. "github.com/barcast/barcast/kernels/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
)

// A run that dies after a merge, and before the job is acknowledged, leaves the job with no bars.
func TestAnUploadThatWasMergedBeforeACrashDoesNotStopTheNext(t *testing.T) {
	b := Must(bus.Embed(t.Context(), t.TempDir(), ""))(t)
	defer b.Close()
	listing := market.Listing{Series: Must(market.ParseSeries("EURUSD:H1"))(t)}
	Check(t, uploads.Submit(t.Context(), b, "upload-old", upload{"upload-old", listing}))
	host := &runner.Host{Bus: b, Store: store.Directory(t.TempDir()), Log: slog.New(slog.DiscardHandler), Strict: true}
	ctx, stop := context.WithCancelCause(t.Context())
	go func() { stop(serveUploads(ctx, host)) }()
	added, err := Upload(ctx, b, listing, func(yield func([]market.Bar, error) bool) {
		yield([]market.Bar{{Time: 3600, Open: 1, High: 1, Low: 1, Close: 1}}, nil)
	})
	Check(t, context.Cause(ctx))
	Check(t, err)
	Equal(t, added, 1)
}
