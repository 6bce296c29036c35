package report

import (
	"context"
	"iter"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/trading"
)

// Entries gives the whole of a run's ledger so far, or an error.
func (s Source) Entries(ctx context.Context, run bus.Run) iter.Seq[bus.Batch[trading.Entry]] {
	return s.ledger(ctx, run)
}
