package bus

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Scheduling is the work of training a planned run's networks. It has a status and no stream.
const Scheduling Kind = "schedule"

// ScheduleKey names the status of a planned run. It is done once the run has started, or the sweep has ended.
func (r Run) ScheduleKey() string {
	if r.Sweep != nil {
		return r.Account(Sweeping).Key()
	}
	return r.Account(Scheduling).Key()
}

// Plan hands the scheduler a run whose networks have yet to be trained. It succeeds if the very same run was planned
// before, and replaces a plan that has failed.
func (b *Bus) Plan(ctx context.Context, run Run) error {
	if err := run.Check(); err != nil {
		return err
	}
	asked, err := json.Marshal(run)
	if err != nil {
		return err
	}
	run.Plan = fmt.Sprintf("%x", sha256.Sum256(asked))
	earlier, revision, err := b.Runs.Get(ctx, run.Name)
	if err != nil {
		return err
	}
	if revision == 0 {
		if err := b.refuseStoredName(ctx, run); err != nil {
			return err
		}
	} else {
		replaces, err := b.replacesPlan(ctx, earlier, run)
		if err != nil || !replaces {
			return err
		}
	}
	run.Planned = true
	return b.Runs.Replace(ctx, run.Name, revision, run)
}

// replacesPlan reports whether a run takes the place of an earlier one of its name, and then clears that one's failure.
// It refuses any other run that is not the same.
func (b *Bus) replacesPlan(ctx context.Context, earlier, run Run) (bool, error) {
	status, _, err := b.Statuses.Get(ctx, run.ScheduleKey())
	switch {
	case err != nil:
		return false, err
	case earlier.Planned && status.Failed && !earlier.Cancelled:
		return true, b.Statuses.Erase(ctx, run.ScheduleKey())
	case earlier.Plan == run.Plan && !earlier.Cancelled:
		return false, nil
	default:
		return false, checkSameRun(earlier, run)
	}
}

// StartPlanned starts a planned run whose checkpoints have been filled in. It does nothing if the run has started
// meanwhile, or was cancelled, deleted or planned anew.
func (b *Bus) StartPlanned(ctx context.Context, run Run) error {
	planned, revision, err := b.Runs.Get(ctx, run.Name)
	if err != nil || !planned.Planned || planned.Cancelled || planned.Plan != run.Plan {
		return err
	}
	run.Planned = false
	if err := b.CreateStreams(ctx, run); err != nil {
		return err
	}
	return b.Runs.Replace(ctx, run.Name, revision, run)
}
