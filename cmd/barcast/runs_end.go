package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/settings"
)

const forceHelp = "even if it leaves positions at a real broker"

// eachRun does something to each named run, until that fails.
func eachRun(do func(c *cobra.Command, system *client.Client, name string) error) action[*client.Client] {
	return func(c *cobra.Command, system *client.Client, names []string) error {
		for _, name := range names {
			if err := do(c, system, name); err != nil {
				return err
			}
		}
		return nil
	}
}

func cancelCommand() *cobra.Command {
	var s settings.Connection
	var force bool
	c := bind(&cobra.Command{
		Use:     "cancel RUN...",
		Short:   "Stop runs for good, and keep what they have made",
		Example: "  barcast runs cancel replay-3f9a1c20b7",
		Args:    needs("the name of a run"),
		RunE: withClient(&s, eachRun(func(c *cobra.Command, system *client.Client, name string) error {
			if err := system.Cancel(c.Context(), name, force); err != nil {
				return err
			}
			_, err := fmt.Fprintln(c.OutOrStdout(), "Cancelled", name)
			return err
		})),
	}, &s)
	c.Flags().BoolVar(&force, "force", false, forceHelp)
	return c
}

func deleteCommand() *cobra.Command {
	var s settings.Connection
	var force, yes bool
	c := bind(&cobra.Command{
		Use:   "delete RUN...",
		Short: "Cancel runs, and delete their streams and archives; bars and checkpoints stay",
		Long: "Cancel runs, and delete their streams and archives. Bars and checkpoints stay, so a replay can\n" +
			"be made again. The ledger of a live run cannot, so this asks first.",
		Example: "  barcast runs delete replay-3f9a1c20b7\n  barcast runs delete paper --yes",
		Args:    needs("the name of a run"),
		RunE: withClient(&s, eachRun(func(c *cobra.Command, system *client.Client, name string) error {
			ask := func() error { return confirm(c, yes, "This deletes the ledger of run "+name+" for good.") }
			options := client.DeleteOptions{Force: force, ConfirmLedger: ask}
			if err := system.Delete(c.Context(), name, options); err != nil {
				return err
			}
			_, err := fmt.Fprintln(c.OutOrStdout(), "Deleted", name)
			return err
		})),
	}, &s)
	c.Flags().BoolVar(&force, "force", false, forceHelp)
	c.Flags().BoolVar(&yes, "yes", false, "delete a live run's ledger without asking")
	return c
}

// confirm goes on only if the user has given --yes, or now types the word.
func confirm(c *cobra.Command, given bool, warning string) error {
	if given {
		return nil
	}
	fmt.Fprintln(c.ErrOrStderr(), warning, "Type yes to go on.")
	answers := make(chan string, 1)
	go func() {
		var answer string
		_, _ = fmt.Fscanln(c.InOrStdin(), &answer) // Anything but the word is a no.
		answers <- answer
	}()
	select {
	case <-c.Context().Done():
		return c.Context().Err()
	case answer := <-answers:
		if !strings.EqualFold(answer, "yes") {
			return errors.New("nothing was changed: answer yes, or give --yes")
		}
		return nil
	}
}
