package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/settings"
)

func sweepCommand() *cobra.Command {
	var s struct {
		client.SweepOptions
		settings.Connection
	}
	var name string
	var local bool
	onSystem := withClient(&s.Connection, func(c *cobra.Command, system *client.Client, series []string) error {
		printName := func(name string) { fmt.Fprintln(c.OutOrStdout(), "Sweep", name) }
		results, err := system.Sweep(c.Context(), name, series, s.SweepOptions, printName)
		if err != nil {
			return err
		}
		return printSweep(c, s.Out, results)
	})
	c := bind(&cobra.Command{
		Use:   "sweep FILE|SERIES... --grid KEY=VALUES --out DIR",
		Short: "Try many settings, choose the best on one span, and judge it on a later one",
		Long: "Try many settings, choose the best on one span, and judge it on a later one. " +
			"It writes sweep.csv, report.html, summary.json, and the winner's run and settings.\n" +
			"It works in this process, unless it is given --nats, --name or a stored series such as EURUSD:H1. " +
			"The same command goes on after an interruption, but uses no answers of an earlier start of a plug-in.",
		Example: "  barcast sweep EURUSD_H1.csv --grid min_z=0.05:0.5:0.05 --grid stop_atr=1,1.5,2 --out out/gate\n" +
			"  barcast sweep EURUSD_H1.csv --model ginar --grid size.width=8,16 --seeds 4 --out out/ginar\n" +
			"  barcast sweep EURUSD_H1.csv --grid min_z=0:0.5 --grid risk=0.001:0.01:log --random 200 --out out/draws",
		Args: needs("a file of bars, or a series such as EURUSD:H1"),
		RunE: func(c *cobra.Command, args []string) error {
			needsSystem := name != "" || client.NamesStoredSeries(args)
			if local && needsSystem {
				return errors.New("--local takes files, and no --name or stored series")
			}
			if needsSystem || s.NATS != "" && !local {
				return onSystem(c, args)
			}
			options := client.LocalSweepOptions{SweepOptions: s.SweepOptions, S3Settings: s.S3Settings}
			options.Progress = c.ErrOrStderr()
			results, err := client.Sweep(c.Context(), args, options)
			if err != nil {
				return err
			}
			return printSweep(c, s.Out, results)
		},
	}, &s)
	c.Flags().StringArrayVar(&s.Grid, "grid", nil, "a setting and its values, as KEY=A,B,C or KEY=FROM:TO:STEP, "+
		"or with --random KEY=FROM:TO or KEY=FROM:TO:log; give it once for each setting")
	c.Flags().StringVar(&name, "name", "", "name of the sweep on a system (default: from its bars and settings)")
	c.Flags().BoolVar(&local, "local", false, "work in this process, even where a variable or --config names a system")
	return c
}

func printSweep(c *cobra.Command, out string, results client.SweepResults) error {
	text := results.Summary.Text()
	_, err := fmt.Fprintf(c.OutOrStdout(), "%s\nResults are in %s; open %s\n", text, out, results.Page)
	return err
}
