package bus

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/barcast/barcast/shared/market"
)

// newsPrefix starts the subjects on which the ingest service tells others what it has stored.
const newsPrefix = "barcast-news."

// Announce says that a series' history has changed. It only hurries those who would look anyway.
func (b *Bus) Announce(series market.Series) { b.notify(&nats.Msg{Subject: newsPrefix + series.Key()}) }

// News is the announcements of one series.
type News struct{ listener *listener }

// News starts to listen for a series' announcements. Close it when done.
func (b *Bus) News(series market.Series) (News, error) {
	l, err := b.listen(newsPrefix + series.Key())
	return News{l}, err
}

// Wait returns at the next announcement, or when it is time to look at the history anyway.
func (n News) Wait(ctx context.Context) error { return n.listener.wait(ctx) }

// Close stops listening.
func (n News) Close() { n.listener.close() }
