package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/settings"
)

type exportSettings struct {
	settings.TerminalClock
	settings.Connection
	out string
}

func exportCommand() *cobra.Command {
	var s exportSettings
	c := bind(&cobra.Command{
		Use:   "export mt5 DIR|RUN",
		Short: "Write a run's orders for MetaTrader's Strategy Tester",
		Long: "Write the orders of a run's folder, or of a run in a running system, as a file for each series. The\n" +
			"Expert Advisor BarcastOrders plays one in the Strategy Tester, whose report `barcast judge` reads.",
		Example:   "  barcast export mt5 out/ginar\n  barcast export mt5 paper --timezone mt5 --out orders",
		ValidArgs: []string{"mt5"},
		RunE:      s.run,
	}, &s)
	c.Flags().StringVar(&s.out, "out", "", "directory for the files (default: the run's, or else the current one)")
	return c
}

func (s *exportSettings) run(c *cobra.Command, args []string) error {
	if len(args) != 2 || args[0] != "mt5" {
		return errors.New("export needs the word mt5, and then a run's folder or name")
	}
	files, err := s.export(c, args[1])
	for _, file := range files {
		clock := "on the clock " + file.Timezone
		if file.Timezone == "" {
			clock = "with the times of the bars' file"
		}
		fmt.Fprintf(c.OutOrStdout(), "%s: %d orders, %s\n", file.Path, file.Orders, clock)
	}
	return err
}

func (s *exportSettings) export(c *cobra.Command, run string) ([]client.Exported, error) {
	export := client.Export{Out: cmp.Or(s.out, "."), Timezone: s.TerminalTimezone}
	if folders, _ := splitFolders([]string{run}); folders != nil {
		export.Out = cmp.Or(s.out, run)
		return client.ExportOrders(c.Context(), run, export)
	}
	system, err := client.Connect(c.Context(), s.Connection)
	if err != nil {
		return nil, err
	}
	defer system.Close()
	return system.ExportOrders(c.Context(), run, export)
}
