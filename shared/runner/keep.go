package runner

import (
	"context"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/retry"
)

// accountGrace is how long the ledger, orders and fills of a finished run stay on the bus, so that a program that
// started the run can still read them there.
const accountGrace = 30 * time.Second

var keeperPolls = retry.Policy{First: 250 * time.Millisecond, Longest: 2 * time.Second}

// Keep is the work of keeping a run's backup in the store up to date, and of freeing its streams once it has finished.
func Keep(h *Host, run bus.Run) Work {
	return Work{Key: run.Account(bus.Keeper).Key(), Do: func(ctx context.Context, progress *Progress) error {
		if h.Strict {
			return nil // Such a host has a bus to itself, and drops all of it at the end.
		}
		if err := h.Bus.SaveBackup(ctx, run); err != nil {
			return err
		}
		progress.Count(1) // This clears the error of an earlier try, and its alert.
		if run.Follows {
			return backUpPromotions(ctx, h, run)
		}
		return freeWhenFinished(ctx, h, run)
	}}
}

// backUpPromotions ends only with an error.
func backUpPromotions(ctx context.Context, h *Host, run bus.Run) error {
	for _, err := range h.Bus.Promotions.Changes(ctx, run.Name+".>", true) {
		if err != nil {
			return err
		}
		if err := h.Bus.SaveBackup(ctx, run); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func freeWhenFinished(ctx context.Context, h *Host, run bus.Run) error {
	if err := poll(ctx, func() (bool, error) { return isFinished(ctx, h.Bus, run) }); err != nil {
		return err
	}
	if err := h.Bus.SaveBackup(ctx, run); err != nil {
		return err
	}
	if err := h.Bus.DropSeriesStreams(ctx, run); err != nil {
		return err
	}
	if err := retry.Sleep(ctx, accountGrace); err != nil {
		return err
	}
	if err := poll(ctx, func() (bool, error) { return h.Bus.IsAccountRead(ctx, run) }); err != nil {
		return err
	}
	return h.Bus.DropStreams(ctx, run)
}

// isFinished reads all of a run's statuses only once its ledger is done.
func isFinished(ctx context.Context, b *bus.Bus, run bus.Run) (bool, error) {
	ledger, _, err := b.Statuses.Get(ctx, run.Account(bus.Ledger).Key())
	if err != nil || !ledger.Done {
		return false, err
	}
	statuses, err := b.Latest(ctx, run.Name+".>")
	return run.IsFinished(statuses), err
}

func poll(ctx context.Context, condition func() (bool, error)) error {
	pauses := keeperPolls.Pauses()
	for {
		holds, err := condition()
		if err != nil || holds {
			return err
		}
		if err := pauses.Wait(ctx); err != nil {
			return err
		}
	}
}
