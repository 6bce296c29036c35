package bus

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

const (
	// newsPrefix starts the subjects on which the ingest service tells others what it has stored, or is about to.
	newsPrefix     = "barcast-news."
	revisionHeader = "Barcast-Revision"
)

// Announce says that a series' history has changed. It only hurries those who would look anyway.
func (b *Bus) Announce(series market.Series) { b.notify(&nats.Msg{Subject: newsPrefix + series.Key()}) }

// AnnouncePreview tells of bars that are about to be stored. It is a notice whose sequences are the bars' times.
func (b *Bus) AnnouncePreview(series market.Series, preview archive.Preview) error {
	data, err := wire.Bars.Encode(nil, preview.Bars)
	if err != nil {
		return err
	}
	last := preview.Bars[len(preview.Bars)-1].Time
	b.notify(&nats.Msg{Subject: newsPrefix + series.Key(), Data: data, Header: nats.Header{
		formatHeader:   {strconv.Itoa(store.Format)},
		noticeHeader:   {fmt.Sprint(last, preview.After, 0)},
		revisionHeader: {preview.Revision},
	}})
	return nil
}

// News is the announcements of one series.
type News struct{ listener *listener }

// News starts to listen for a series' announcements. Close it when done.
func (b *Bus) News(series market.Series) (News, error) {
	l, err := b.listen(newsPrefix + series.Key())
	return News{l}, err
}

// Wait returns at the next announcement, or when it is time to look at the history anyway.
func (n News) Wait(ctx context.Context) error { return n.listener.wait(ctx) }

// Preview gives the latest one since the last call, which has no bars if there is none. It also reports whether the
// history may have changed in some other way.
func (n News) Preview() (preview archive.Preview, changed bool) {
	latest, unsure := n.listener.take()
	if latest.copied == nil {
		return preview, true
	}
	bars, err := wire.Bars.Decode(latest.copied.Data, nil)
	if err != nil {
		return preview, true
	}
	revision := latest.copied.Header.Get(revisionHeader)
	return archive.Preview{Revision: revision, After: int64(latest.previous), Bars: bars}, unsure
}

// Close stops listening.
func (n News) Close() { n.listener.close() }
