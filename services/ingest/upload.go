package ingest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/wire"
)

// An upload is a job: merge the bars that a client has put on the bus into a series' history.
type upload struct {
	Name    string         `json:"name"`
	Listing market.Listing `json:"listing"`
}

// Check refuses a name or a symbol that could not stand in a subject or a path.
func (u upload) Check() error {
	_, err := market.ParseSeries(u.Listing.String())
	return cmp.Or(bus.CheckName(u.Name), err)
}

func (u upload) statusKey() string { return u.Name + ".history" }

// Merges of one series must not overlap, and they are short, so all take turns.
var uploads = bus.Queue[upload]{Name: "ingest", Serial: true, Tidy: func(ctx context.Context, b *bus.Bus, u upload) error {
	return b.Drop(ctx, bus.Upload(u.Name))
}}

// Upload hands ascending bars to the service, waits until they are stored, and returns how many were
// new. If any of it fails, none is stored.
func Upload(ctx context.Context, b *bus.Bus, listing market.Listing, batches iter.Seq2[[]market.Bar, error]) (added int64, err error) {
	u := upload{"upload-" + rand.Text(), listing}
	if err := send(ctx, b, u, batches); err != nil {
		tidy, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = b.Drop(tidy, bus.Upload(u.Name)) // otherwise it goes when it is old
		return 0, err
	}
	if err := uploads.Submit(ctx, b, u.Name, u); err != nil {
		return 0, err
	}
	statuses, err := b.Await(ctx, u.Name, []string{u.statusKey()}, func(bus.Status) {})
	if err == nil || fault.IsPermanent(err) {
		_ = b.Statuses.Erase(ctx, u.statusKey()) // one that is left only takes room
	}
	return statuses[u.statusKey()].Count, err
}

func send(ctx context.Context, b *bus.Bus, u upload, batches iter.Seq2[[]market.Bar, error]) error {
	w, err := bus.Claim(ctx, b, bus.Upload(u.Name), wire.Bars)
	if err != nil {
		return err
	}
	for bars, err := range batches {
		for batch := range slices.Chunk(bars, b.MaxRows(wire.Bars.RowBytes())) {
			err = errors.Join(err, w.Start(ctx, batch, bus.Mark{}))
		}
		if err != nil {
			return cmp.Or(w.Settle(), err)
		}
	}
	return w.Append(ctx, nil, bus.Mark{End: true})
}

func serveUploads(ctx context.Context, h *runner.Host) error {
	return h.Persevere(ctx, uploads.Name, func() error {
		return uploads.Work(ctx, h.Bus, func(ctx context.Context, u upload) error {
			return h.Attempt(ctx, runner.Work{Key: u.statusKey(), Do: func(ctx context.Context, progress *runner.Progress) error {
				topic := bus.Upload(u.Name)
				tail, last, err := bus.Tail(ctx, h.Bus, topic, wire.Bars)
				if err != nil {
					return err
				} else if !tail.End {
					return fault.Permanent(fmt.Errorf("%s is incomplete or has expired", topic.Subject))
				}
				added, err := archive.Merge(ctx, h.Store, u.Listing, bus.Read(ctx, h.Bus, topic, wire.Bars, bus.Cursor{}, last))
				if progress.Count(int64(added)); added > 0 {
					h.Bus.Announce(u.Listing.Series)
				}
				return err
			}})
		})
	})
}
