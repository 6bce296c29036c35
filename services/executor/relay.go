package executor

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/trading"
)

// relay copies some kinds of the ledger's entries to a subject of their own.
func relay(h *runner.Host, run bus.Run, to bus.Kind, kinds ...trading.EntryKind) runner.Work {
	type relayMachine = runner.Machine[trading.Entry, trading.Entry, bool]
	return runner.Run(h, run.Account(to), func(context.Context) (relayMachine, error) {
		return relayMachine{
			Inputs: []bus.Topic{run.Account(bus.Ledger)},
			Shared: true,
			In:     trading.LedgerSchema,
			Out:    trading.LedgerSchema,
			Flow:   run.AccountFlow(),
			State:  new(bool), // A relay remembers nothing.
			Step: func(_ context.Context, _ int, rows, out entries) (int, entries, error) {
				for i := range rows {
					if slices.Contains(kinds, rows[i].Kind) {
						out = append(out, rows[i])
					}
				}
				return len(rows), out, nil
			},
		}, nil
	})
}

// retain keeps the account's streams within their limits until they have ended.
func retain(h *runner.Host, run bus.Run) runner.Work {
	keep := func(ctx context.Context, _ *runner.Progress) error {
		for {
			if err := retry.Sleep(ctx, time.Second); err != nil {
				return err
			}
			ended, err := trim(ctx, h, run)
			if err != nil || ended {
				return err
			}
		}
	}
	return runner.Work{Key: run.Account("retention").Key(), Do: keep}
}

func relayed(run bus.Run) []bus.Topic {
	return []bus.Topic{run.Account(bus.Orders), run.Account(bus.Fills)}
}

// trim drops old messages from the account's streams, and reports whether both relays have ended.
func trim(ctx context.Context, h *runner.Host, run bus.Run) (ended bool, _ error) {
	err := h.Bus.Trim(ctx, run.Account(bus.Ledger), func() (uint64, error) { return firstNeeded(ctx, h, run) })
	if err != nil {
		return false, err
	}
	ended = true
	for _, topic := range relayed(run) {
		status, _, err := h.Bus.Statuses.Get(ctx, topic.Key())
		if err != nil {
			return false, err
		}
		ended = ended && status.Ended()
		if err := h.Bus.Trim(ctx, topic, func() (uint64, error) { return math.MaxUint64, nil }); err != nil {
			return false, err
		}
	}
	return ended, nil
}

// firstNeeded is the ledger's first message that the archive lacks, or that a recovery or a relay may read again.
func firstNeeded(ctx context.Context, h *runner.Host, run bus.Run) (uint64, error) {
	_, output, err := runner.Saved(ctx, h.Store, run.Account(bus.Ledger))
	if err != nil {
		return 0, err
	}
	first := output.Sequence
	for _, topic := range relayed(run) {
		input, _, err := runner.Saved(ctx, h.Store, topic)
		if err != nil {
			return 0, err
		}
		first = min(first, input.Sequence)
	}
	return first, nil
}
