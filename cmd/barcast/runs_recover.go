package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/restore"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
)

func retryCommand() *cobra.Command {
	var s settings.Connection
	return bind(&cobra.Command{
		Use:     "retry RUN...",
		Short:   "Clear a run's failures, so that the services try again",
		Long:    "Clear a run's failures, once their cause is mended. Each stage goes on from its snapshot.",
		Example: "  barcast runs retry paper",
		Args:    needs("the name of a run"),
		RunE: withSystem(&s, eachRun(func(c *cobra.Command, sys system, name string) error {
			run, err := sys.bus.Find(c.Context(), name)
			if err != nil {
				return err
			}
			cleared, err := sys.bus.Retry(c.Context(), run)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(c.OutOrStdout(), "Retrying %s; failures cleared: %d\n", name, cleared)
			return err
		})),
	}, &s)
}

func restoreCommand() *cobra.Command {
	var s settings.Connection
	return bind(&cobra.Command{
		Use:   "restore [RUN...]",
		Short: "Rebuild runs from the store, after NATS has lost them",
		Long: "Rebuild every run that the store has and NATS lacks, or the named ones. A named run that has\n" +
			"failed is rebuilt too. A live run comes back halted, and is then reconciled with its broker.",
		Example: "  barcast runs restore\n  barcast status paper\n  barcast resume paper",
		RunE: withSystem(&s, func(c *cobra.Command, sys system, names []string) error {
			return sys.restoreAll(c.Context(), names, c.OutOrStdout())
		}),
	}, &s)
}

// restoreAll goes on past a run that cannot be restored, so that it strands no other.
func (sys system) restoreAll(ctx context.Context, names []string, w io.Writer) (err error) {
	if len(names) == 0 {
		names, err = sys.lostRuns(ctx)
		if err != nil {
			return err
		}
	}
	if len(names) == 0 {
		_, err := fmt.Fprintf(w, "There is nothing to restore: %v has no run that NATS lacks.\n", sys.store)
		return err
	}
	if err := sys.bus.AdoptStore(ctx, sys.store); err != nil {
		return err
	}
	var failures []error
	var backups []bus.Backup
	for _, name := range names {
		backup, err := sys.withdraw(ctx, name)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
			continue
		}
		backups = append(backups, backup)
	}
	if err := retry.Sleep(ctx, lastWrites); err != nil {
		return err
	}
	for _, backup := range backups {
		outcome, err := restore.Run(ctx, sys.bus, sys.store, backup)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", backup.Run.Name, err))
			continue
		}
		fmt.Fprintf(w, "Restored %s: %s\n", backup.Run.Name, describeRestored(backup, outcome))
	}
	return errors.Join(failures...)
}

func (sys system) lostRuns(ctx context.Context) (lost []string, err error) {
	names, err := bus.BackedUpRuns(ctx, sys.store)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		_, revision, err := sys.bus.Runs.Get(ctx, name)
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
func (sys system) withdraw(ctx context.Context, name string) (bus.Backup, error) {
	if err := sys.backUpFailed(ctx, name); err != nil && !errors.Is(err, bus.ErrNoRun) {
		return bus.Backup{}, err
	}
	backup, err := bus.ReadBackup(ctx, sys.store, name)
	if errors.Is(err, fs.ErrNotExist) {
		const cause = "the name is wrong, or only barcast 0.1.0 has run it"
		return backup, fmt.Errorf("%v has no backup of that run: %s", sys.store, cause)
	}
	if err != nil {
		return backup, err
	}
	return backup, sys.bus.Runs.Delete(ctx, name)
}

// backUpFailed is for a run that the bus still has. It refuses one that is in no trouble.
func (sys system) backUpFailed(ctx context.Context, name string) error {
	run, err := sys.bus.Find(ctx, name)
	if err != nil {
		return err
	}
	if run.Trains {
		return errors.New("a training cannot be restored: retry it, or delete it and train again")
	}
	statuses, err := sys.bus.Latest(ctx, name+".>")
	if err != nil {
		return err
	}
	troubled := slices.ContainsFunc(run.Keys(), func(key string) bool { return statuses[key].Error != "" })
	if run.Cancelled || !troubled {
		return fmt.Errorf("NATS has that run, and it is %s", stateOfRun(run, statuses))
	}
	return sys.bus.SaveBackup(ctx, run)
}

func describeRestored(backup bus.Backup, outcome restore.Outcome) string {
	run := backup.Run
	switch {
	case run.Cancelled:
		return "it was cancelled."
	case run.IsFinished(backup.Statuses):
		return "it had finished."
	case !run.Follows:
		return "the replay starts again."
	}
	text := fmt.Sprintf("halted, with all %d entries of its ledger.", outcome.Entries)
	if !outcome.Intact {
		text = fmt.Sprintf("halted, with the %d entries of its ledger that the store had.", outcome.Entries)
	}
	if outcome.SetAside > 0 {
		text += fmt.Sprintf(" %d later ones, in no snapshot, were moved to %s.", outcome.SetAside, outcome.Folder)
	}
	return text + fmt.Sprintf(" See `barcast status %s`, and then do `barcast resume %[1]s`.", run.Name)
}

func adoptStoreCommand() *cobra.Command {
	var s settings.Connection
	var yes bool
	c := bind(&cobra.Command{
		Use:   "adopt-store",
		Short: "Make another store the installation's, when its own is lost for good",
		Long: "Make the store given by --store the installation's. Runs lose whatever it lacks.\n" +
			"A store that was moved, or copied from a backup, keeps its identity and needs no adopting.",
		Example: "  barcast runs adopt-store --store s3://barcast-2",
		Args:    cobra.NoArgs,
		RunE: withAnyStore(&s, func(c *cobra.Command, sys system, _ []string) error {
			warning := fmt.Sprintf("Every store but %v will be refused from now on.", sys.store)
			if err := confirm(c, yes, warning); err != nil {
				return err
			}
			if err := sys.bus.ReplaceStore(c.Context(), sys.store); err != nil {
				return err
			}
			_, err := fmt.Fprintln(c.OutOrStdout(), "Adopted", sys.store)
			return err
		}),
	}, &s)
	c.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return c
}
