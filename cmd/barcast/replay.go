package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/settings"
)

func replayCommand() *cobra.Command {
	var s struct {
		settings.Output
		settings.Run
		settings.Reading
		settings.Connection
	}
	var name string
	var follows bool
	c := bind(&cobra.Command{
		Use:   "replay SERIES|FILE...",
		Short: "Send stored bars through a running system",
		Long: "Start a run on one account, training its network first unless it is given a checkpoint. " +
			"Files are ingested first.\n" +
			"With --out, wait for the run and write its results. The same command finds the same run again, " +
			"unless its plug-in has been started anew.",
		Example: "  barcast replay EURUSD:H1 --model gp --out out/gp\n" +
			"  barcast replay EURUSD:H1 --checkpoint ginar-3f9a1c20b7de --name watch --follow",
		Args: needs("a series such as EURUSD:H1, or a file"),
		RunE: withClient(&s.Connection, func(c *cobra.Command, system *client.Client, series []string) error {
			request := client.Request{Name: name, Series: series, Reading: s.Reading, Settings: s.Run}
			printName := func(name string) { fmt.Fprintln(c.OutOrStdout(), "Run", name) }
			switch {
			case follows && s.Out != "":
				return errors.New("a run that follows never ends, so it cannot have --out")
			case s.Out != "":
				results, err := system.Replay(c.Context(), request, s.Output, printName)
				if err != nil {
					return err
				}
				return printResults(c.OutOrStdout(), results)
			case s.Seeds > 1:
				return errors.New("--seeds needs a network that trains, and --out")
			}
			run, err := system.Start(c.Context(), request, follows)
			if err != nil {
				return err
			}
			printName(run.Name)
			return system.HostPlugin(c.Context(), run)
		}),
	}, &s)
	c.Flags().StringVar(&name, "name", "", "name of the run (default: from its bars and settings)")
	c.Flags().BoolVar(&follows, "follow", false,
		"never end, and go on with bars as they are ingested, whatever their age; barcast trade goes by the clock")
	return c
}
