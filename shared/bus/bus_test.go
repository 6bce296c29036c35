package bus

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

var numbers = wire.Schema[int64]{wire.Number("n", func(n *int64) *int64 { return n })}

// patient gives a context that ends only if the test would otherwise hang.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func connectTo(t *testing.T, s settings.Bus) *Bus {
	t.Helper()
	b := Must(Connect(t.Context(), s))(t)
	t.Cleanup(b.Close)
	b.Store = store.Directory(t.TempDir())
	return b
}

// stockBus is connected to a server of its own, with that server's default limits.
func stockBus(t *testing.T) *Bus {
	t.Helper()
	return connectTo(t, settings.Bus{NATS: servers.StartNATS(t, 1).URLs})
}

func runOf(name string, seriesCount int) Run {
	run := Run{Name: name, Settings: settings.Defaults[settings.Spec]()}
	run.Settings.Horizons = []int{1}
	run.Settings.Backlog = 4
	for i := range seriesCount {
		series := market.Series{Symbol: fmt.Sprintf("S%04d", i), Timeframe: market.Hour}
		run.Series = append(run.Series, archive.History{Listing: market.Listing{Series: series}})
	}
	return run
}

// newLog starts a run, and claims its ledger.
func newLog(t *testing.T, b *Bus) (Topic, *Writer[int64]) {
	t.Helper()
	run := runOf("test", 1)
	Check(t, b.Start(t.Context(), run))
	topic := run.Account(Ledger)
	return topic, Must(Claim(t.Context(), b, topic, numbers))(t)
}

// readToEnd gives the rest of a reader's rows.
func readToEnd(t *testing.T, r *Reader[int64]) []int64 {
	t.Helper()
	ctx := patient(t)
	var rows []int64
	for {
		batch := r.Next(ctx)
		Check(t, batch.Err)
		rows = append(rows, batch.Rows...)
		if batch.End {
			return rows
		}
	}
}

func consumerCount(t *testing.T, b *Bus) int {
	t.Helper()
	return Must(b.js.AccountInfo(t.Context()))(t).Consumers
}
