package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
)

func runCommand() *cobra.Command {
	var s client.RunOptions
	return bind(&cobra.Command{
		Use:   "run FILE... --out DIR",
		Short: "Run all six services in this process, on bars from files",
		Long: "Run all six services in this process, over an embedded bus, " +
			"and write forecasts.csv, trades.csv, summary.json and report.html.\n" +
			"With the same --out, an interrupted run goes on and a finished one is left as it is.\n" +
			"If its files have only gained later bars, it goes on with those. --force replaces any run.",
		Example: "  barcast run EURUSD_H1.csv --out out/gp\n" +
			"  barcast run EURUSD_H1.csv --model ginar --train-until 2025-01-01 --out out/ginar\n" +
			"  barcast run USDJPY_H1.csv --checkpoint out/ginar --out out/zero-shot",
		Args: needs("a file of bars"),
		RunE: func(c *cobra.Command, files []string) error { return runLocally(c, files, s) },
	}, &s)
}

func runLocally(c *cobra.Command, files []string, options client.RunOptions) error {
	options.Progress = c.ErrOrStderr()
	results, err := client.Run(c.Context(), files, options)
	if err != nil {
		return err
	}
	return printResults(c.OutOrStdout(), results)
}

func printResults(w io.Writer, results client.Results) error {
	_, err := fmt.Fprintf(w, "%s\nResults are in %s; open %s\n", results.Text(), filepath.Dir(results.Page),
		results.Page)
	return err
}
