package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/restore"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
)

// Retry clears a run's failures, so that the services try again, and says how many there were.
func (c *Client) Retry(ctx context.Context, name string) (cleared int, err error) {
	run, err := c.bus.Find(ctx, name)
	if err != nil {
		return 0, err
	}
	return c.bus.Retry(ctx, run)
}

// Restored is a run that was rebuilt from its backup.
type Restored struct {
	Backup  bus.Backup
	Outcome restore.Outcome
}

// Restore rebuilds the named runs from the store, or all that the bus has lost. It goes on past a run that cannot be
// restored, so that it strands no other, and returns the restored ones beside any error.
func (c *Client) Restore(ctx context.Context, names ...string) (restored []Restored, err error) {
	if len(names) == 0 {
		names, err = c.lostRuns(ctx)
		if err != nil || len(names) == 0 {
			return nil, err
		}
	}
	if err := c.bus.AdoptStore(ctx, c.store); err != nil {
		return nil, err
	}
	var failures []error
	var backups []bus.Backup
	for _, name := range names {
		backup, err := c.withdraw(ctx, name)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
			continue
		}
		backups = append(backups, backup)
	}
	if err := retry.Sleep(ctx, lastWrites); err != nil {
		return nil, err
	}
	for _, backup := range backups {
		outcome, err := restore.Run(ctx, c.bus, c.store, backup)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", backup.Run.Name, err))
			continue
		}
		restored = append(restored, Restored{Backup: backup, Outcome: outcome})
	}
	return restored, errors.Join(failures...)
}

func (c *Client) lostRuns(ctx context.Context) (lost []string, err error) {
	names, err := bus.BackedUpRuns(ctx, c.store)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		_, revision, err := c.bus.Runs.Get(ctx, name)
		if err != nil {
			return nil, err
		}
		if revision == 0 {
			lost = append(lost, name)
		}
	}
	return lost, nil
}

// withdraw gives a run's backup, and tells the services to let go of the run. Even one that the bus has lost may
// still be in the hands of a service that has kept running.
func (c *Client) withdraw(ctx context.Context, name string) (bus.Backup, error) {
	if err := c.backUpFailed(ctx, name); err != nil && !errors.Is(err, bus.ErrNoRun) {
		return bus.Backup{}, err
	}
	backup, err := bus.ReadBackup(ctx, c.store, name)
	if errors.Is(err, fs.ErrNotExist) {
		const cause = "the name is wrong, or only barcast 0.1.0 has run it"
		return backup, fmt.Errorf("%v has no backup of that run: %s", c.store, cause)
	}
	if err != nil {
		return backup, err
	}
	return backup, c.bus.Runs.Delete(ctx, name)
}

// backUpFailed is for a run that the bus still has. It refuses one that is in no trouble.
func (c *Client) backUpFailed(ctx context.Context, name string) error {
	run, err := c.bus.Find(ctx, name)
	if err != nil {
		return err
	}
	if run.Trains || run.Planned {
		return errors.New("a training cannot be restored: retry it, or delete it and train again")
	}
	statuses, err := c.bus.Latest(ctx, name+".>")
	if err != nil {
		return err
	}
	troubled := slices.ContainsFunc(run.Keys(), func(key string) bool { return statuses[key].Error != "" })
	if run.Cancelled || !troubled {
		return fmt.Errorf("NATS has that run, and it is %s", StateOfRun(run, statuses))
	}
	return c.bus.SaveBackup(ctx, run)
}

// AdoptStore makes the store that the settings name the installation's, when its own is lost for good.
func AdoptStore(ctx context.Context, s settings.Connection) error {
	c, err := connectToAnyStore(ctx, s)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.bus.ReplaceStore(ctx, c.store)
}
