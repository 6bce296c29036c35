package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func modelsCommand() *cobra.Command {
	var s settings.Connection
	var asJSON bool
	c := bind(&cobra.Command{
		Use:   "models [DIR...]",
		Short: "List checkpoints, and choose the one that a series uses",
		Long:  "List the checkpoints in the store, or those in the folders of runs.",
		Example: "  barcast models\n  barcast models out/ginar\n" +
			"  barcast models promote ginar-3f9a1c20b7de --run paper",
		Args: cobra.ArbitraryArgs,
		RunE: func(c *cobra.Command, names []string) error {
			manifests, err := client.Checkpoints(c.Context(), s, names...)
			if manifests == nil {
				return err
			}
			if asJSON {
				return errors.Join(printJSON(c.OutOrStdout(), manifests), err)
			}
			return errors.Join(printManifests(c.OutOrStdout(), manifests), err)
		},
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print the manifests as JSON")
	c.AddCommand(promoteCommand(), rollbackCommand())
	return c
}

func printManifests(w io.Writer, manifests []checkpoint.Manifest) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CHECKPOINT\tSERIES\tFROM\tSEEN UNTIL\tBARS\tBEST STEP\tVALIDATION LOSS\tSEED\tAGENT")
	for _, m := range manifests {
		var series []string
		first := m.SeenUntil
		bars := 0
		for _, span := range m.Series {
			if span.Bars > 0 {
				series = append(series, span.String())
				first = min(first, span.First)
				bars += span.Bars
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%d of %d\t%.4f\t%d\t%s\n",
			m.ID, strings.Join(series, " "), market.Stamp(int64(first)), market.Stamp(int64(m.SeenUntil)), bars,
			m.Best.Step, m.StepsTaken(), m.Best.Validation, m.Training.Seed, m.AgentStage())
	}
	return table.Flush()
}
