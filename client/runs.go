package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
)

// ListedRun is a run, a sweep or a training job, in short.
type ListedRun struct {
	Name   string   `json:"name"`
	Kind   string   `json:"kind"`
	State  string   `json:"state"`
	Model  string   `json:"model"`
	Series []string `json:"series"`
	// Of a sweep's Total trials, Done have ended, and Failed of those have failed. Error is its own trouble.
	Done   int    `json:"done,omitempty"`
	Failed int    `json:"failed,omitempty"`
	Total  int    `json:"total,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Runs lists the runs, the sweeps and the training jobs.
func (c *Client) Runs(ctx context.Context) ([]ListedRun, error) {
	statuses, err := c.bus.Latest(ctx, ">")
	if err != nil {
		return nil, err
	}
	runs := []ListedRun{}
	for run, err := range c.bus.Runs.Watch(ctx, "*", false) {
		if err != nil {
			return nil, err
		}
		if run.PartOf != "" {
			continue
		}
		line := ListedRun{
			Name:  run.Name,
			Kind:  kindOfRun(run),
			State: StateOfRun(run, statuses),
			Model: run.Settings.Name,
		}
		for _, history := range run.Series {
			line.Series = append(line.Series, history.String())
		}
		if run.Sweep != nil {
			line.countTrials(run, statuses[run.ScheduleKey()])
		}
		runs = append(runs, line)
	}
	return runs, nil
}

func (l *ListedRun) countTrials(run bus.Run, status bus.Status) {
	var sweeping schedule.Sweeping
	_ = json.Unmarshal(status.Detail, &sweeping) // A sweep that has not begun has no detail.
	l.Done = int(status.Count)
	l.Failed = sweeping.Failed
	l.Total = run.Sweep.Trials
	l.Error = status.Error
	if l.State == "waiting" && sweeping.Training+sweeping.Trained > 0 {
		l.State = "running"
	}
}

func kindOfRun(run bus.Run) string {
	switch {
	case run.Sweep != nil:
		return "sweep"
	case run.Trains:
		return "training"
	case run.Live:
		return run.Settings.Broker
	case run.Follows:
		return "following"
	default:
		return "replay"
	}
}

const lastWrites = schedule.LastWrites

// Cancel stops a run for good, and keeps what it has made. Unless forced, it refuses to leave positions at a broker.
func (c *Client) Cancel(ctx context.Context, name string, force bool) error {
	run, err := c.findUnexposed(ctx, name, force)
	if err != nil {
		return err
	}
	if err := c.bus.Cancel(ctx, run); err != nil || run.Sweep == nil {
		return err
	}
	if err := retry.Sleep(ctx, lastWrites); err != nil {
		return err
	}
	return schedule.RemoveHelpers(ctx, c.bus, c.store, run)
}

// findUnexposed refuses a run that has, or may have, positions or orders at a real broker.
func (c *Client) findUnexposed(ctx context.Context, name string, force bool) (bus.Run, error) {
	run, err := c.bus.Find(ctx, name)
	if err != nil || force || run.Cancelled || !run.Settings.Remote() {
		return run, err
	}
	account, err := executor.ReadAccount(ctx, c.bus, run)
	if err != nil || !account.Exposed() {
		return run, err
	}
	return run, fmt.Errorf("run %s may have positions or orders at its broker: "+
		"first do `barcast halt %[1]s --close`, or leave them there with --force", name)
}

// DeleteOptions say what Delete may destroy.
type DeleteOptions struct {
	// Force deletes a run even if that leaves positions at a real broker.
	Force bool
	// ConfirmLedger is asked before the ledger of a live run is deleted, and an error from it keeps the run.
	// Without it no such ledger is deleted.
	ConfirmLedger func() error
}

// Delete cancels a run, and deletes its streams and its archives. Bars and checkpoints stay.
func (c *Client) Delete(ctx context.Context, name string, o DeleteOptions) error {
	run, err := c.findUnexposed(ctx, name, o.Force)
	lost := errors.Is(err, bus.ErrNoRun)
	if lost {
		run, err = o.findLost(ctx, c.store, name, err)
	}
	if err != nil {
		return err
	}
	if run.Follows {
		if o.ConfirmLedger == nil {
			return fmt.Errorf("run %s has a ledger that cannot be made again, so its deletion must be confirmed", name)
		}
		if err := o.ConfirmLedger(); err != nil {
			return err
		}
	}
	if !lost {
		if err := c.stop(ctx, run); err != nil {
			return err
		}
	}
	if run.Sweep != nil {
		if err := schedule.RemoveHelpers(ctx, c.bus, c.store, run); err != nil {
			return err
		}
		if err := store.DeleteAll(ctx, c.store, sweep.Folder(run)); err != nil {
			return err
		}
	}
	if err := store.DeleteAll(ctx, c.store, run.Folder()); err != nil {
		return err
	}
	return c.bus.Forget(ctx, run)
}

// stop cancels a run, and waits until no service writes to it.
func (c *Client) stop(ctx context.Context, run bus.Run) error {
	statuses, err := c.bus.Latest(ctx, run.Name+".>")
	if err != nil {
		return err
	}
	if err := c.bus.Cancel(ctx, run); err != nil {
		return err
	}
	// The keeper is the last to end, some time after the run has finished.
	if statuses[run.Account(bus.Keeper).Key()].Done {
		return nil
	}
	return retry.Sleep(ctx, lastWrites)
}

// findLost gives a run that only the store has. One with no backup that can be read is taken for a live one.
func (o DeleteOptions) findLost(ctx context.Context, s store.Store, name string, notFound error) (bus.Run, error) {
	stored, err := bus.IsStored(ctx, s, name)
	if err != nil {
		return bus.Run{}, err
	}
	if !stored {
		return bus.Run{}, notFound
	}
	backup, err := bus.ReadBackup(ctx, s, name)
	if errors.Is(err, fs.ErrNotExist) || fault.IsPermanent(err) {
		return bus.Run{Name: name, Follows: true}, nil
	}
	if err != nil {
		return bus.Run{}, err
	}
	if run := backup.Run; run.Settings.Remote() && !run.Cancelled && !o.Force {
		return run, fmt.Errorf("run %s may have positions at its broker: "+
			"first do `barcast runs restore %[1]s`, or leave them there with --force", name)
	}
	return backup.Run, nil
}
