package bus

import (
	"context"

	"github.com/barcast/barcast/shared/wire"
)

// IsBarOnItsWay reports whether a log of bars has more than a stage has taken, or has lost its publisher for now.
// Then a service is restarting, and the series itself is not late. A bus that cannot say counts as that.
func (b *Bus) IsBarOnItsWay(ctx context.Context, bars Topic, taken int64) bool {
	published, _, err := Tail(ctx, b, bars, wire.Bars)
	if err != nil || published.Next() > taken {
		return true
	}
	status, err := b.Status(ctx, bars.Key())
	return err != nil || status.Stale
}
