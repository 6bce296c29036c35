package executor

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/runner"
)

// retain keeps the account's streams within their limits until they have ended. Of the ledger it drops only
// what the archive holds, and what neither a recovery nor a relay will read again.
func retain(h *runner.Host, run bus.Run) runner.Work {
	ledger, relayed := run.Account(bus.Ledger), []bus.Topic{run.Account(bus.Orders), run.Account(bus.Fills)}
	return runner.Work{Key: run.Account("retention").Key(), Do: func(ctx context.Context, _ *runner.Progress) error {
		needed := func() (uint64, error) {
			_, output, err := runner.Saved(ctx, h.Store, ledger)
			first := output.Sequence
			for _, t := range relayed {
				input, _, failure := runner.Saved(ctx, h.Store, t)
				first, err = min(first, input.Sequence), errors.Join(err, failure)
			}
			return first, err
		}
		for {
			if err := bus.Sleep(ctx, time.Second); err != nil {
				return err
			}
			err, ended := h.Bus.Trim(ctx, ledger, needed), true
			for _, t := range relayed {
				status, _, failure := h.Bus.Statuses.Get(ctx, t.Key())
				err = errors.Join(err, failure, h.Bus.Trim(ctx, t, func() (uint64, error) { return math.MaxUint64, nil }))
				ended = ended && (status.Done || status.Failed)
			}
			if err != nil || ended {
				return err
			}
		}
	}}
}
