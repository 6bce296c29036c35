package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/restore"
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
		RunE: withClient(&s, eachRun(func(c *cobra.Command, system *client.Client, name string) error {
			cleared, err := system.Retry(c.Context(), name)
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
		RunE: withClient(&s, func(c *cobra.Command, system *client.Client, names []string) error {
			restored, err := system.Restore(c.Context(), names...)
			if err == nil && len(restored) == 0 {
				fmt.Fprintf(c.OutOrStdout(), "There is nothing to restore: %s has no run that NATS lacks.\n", s.Store)
			}
			for _, run := range restored {
				fmt.Fprintf(c.OutOrStdout(), "Restored %s: %s\n",
					run.Backup.Run.Name, describeRestored(run.Backup, run.Outcome))
			}
			return err
		}),
	}, &s)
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
		RunE: func(c *cobra.Command, _ []string) error {
			if err := confirm(c, yes, "Every store but "+s.Store+" will be refused from now on."); err != nil {
				return err
			}
			if err := client.AdoptStore(c.Context(), s); err != nil {
				return err
			}
			_, err := fmt.Fprintln(c.OutOrStdout(), "Adopted", s.Store)
			return err
		},
	}, &s)
	c.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return c
}
