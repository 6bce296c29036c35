package inferencer

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
)

// retryRefused is how long a refused checkpoint is left alone. The store may only have been away.
const retryRefused = 10 * time.Second

// A change of checkpoint. Those since the last stored snapshot are the notes of every message, so a recovery
// makes them at the same bars.
type change struct {
	Bar        int64  `json:"bar"`
	Checkpoint string `json:"checkpoint"`
}

// promoter follows the promotions of a series.
type promoter struct {
	wanted     atomic.Pointer[string]
	changes    []change
	snapshotAt int64

	refused, refusal string
	refusedAt        time.Time
}

func (f *forecaster) want(promotions bus.Promotions) { f.wanted.Store(new(promotions.Current(f.run))) }

func (f *forecaster) watch(ctx context.Context, key string) error {
	promotions, _, err := f.host.Bus.Promotions.Get(ctx, key)
	f.want(promotions)
	go f.host.Bus.Promotions.Follow(ctx, key, f.want)
	return err
}

func (f *forecaster) remind(ctx context.Context, notes string) error {
	if notes != "" {
		if err := json.Unmarshal([]byte(notes), &f.changes); err != nil {
			return fault.Permanent(err)
		}
	}
	return f.open(ctx)
}

// decide schedules the promoted checkpoint for the next bar, if it loads. Otherwise the one in use stays.
func (f *forecaster) decide(ctx context.Context) (string, error) {
	switch wanted := *f.wanted.Load(); {
	case wanted == f.Checkpoint || len(f.run.Schedule) > 0:
		f.refused, f.refusal = "", ""
	case wanted != f.refused || time.Since(f.refusedAt) > retryRefused:
		f.refused, f.refusal = "", ""
		if _, err := f.load(ctx, wanted); err != nil {
			f.refused, f.refusal, f.refusedAt = wanted, err.Error(), time.Now()
			f.host.Log.Error("keeping the checkpoint in use", "run", f.run.Name, "checkpoint", f.Checkpoint, "error", err)
		} else {
			f.changes = append(f.changes, change{f.Bars, wanted})
		}
	}
	if len(f.changes) == 0 {
		return "", nil
	}
	notes, err := json.Marshal(f.changes)
	return string(notes), err
}

// schedule puts in the change that a walk-forward run has at the first row, and cuts the rows at its next one.
func (f *forecaster) schedule(rows []market.Features) []market.Features {
	due := f.Checkpoint
	for _, turn := range f.run.Schedule {
		if rows[0].Time < int64(turn.From) {
			if at := slices.IndexFunc(rows, func(row market.Features) bool { return row.Time >= int64(turn.From) }); at > 0 {
				rows = rows[:at]
			}
			break
		}
		due = turn.Checkpoint
	}
	if next := (change{f.Bars, due}); due != f.Checkpoint && !slices.Contains(f.changes, next) {
		f.changes = append(f.changes, next)
	}
	return rows
}

// applyChange makes the change that is due at this bar, if any, and returns the bar of the next one.
func (f *forecaster) applyChange(ctx context.Context) (int64, error) {
	for _, c := range f.changes {
		if c.Bar > f.Bars {
			return c.Bar, nil
		}
		if c.Bar == f.Bars {
			f.Checkpoint, f.Warm = c.Checkpoint, false
			if err := f.open(ctx); err != nil {
				return 0, err
			}
		}
	}
	return math.MaxInt64, nil
}

// forgetChanges is called as a snapshot is taken. Only the one before it is known to be stored.
func (f *forecaster) forgetChanges() {
	f.changes, f.snapshotAt = slices.DeleteFunc(f.changes, func(c change) bool { return c.Bar < f.snapshotAt }), f.Bars
}
