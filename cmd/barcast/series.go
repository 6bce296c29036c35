package main

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func seriesCommand() *cobra.Command {
	var s settings.Connection
	var asJSON bool
	c := bind(&cobra.Command{
		Use:     "series",
		Short:   "List the stored series, and delete them",
		Example: "  barcast series\n  barcast series delete EURUSD:H1",
		Args:    cobra.NoArgs,
		RunE: withClient(&s, func(c *cobra.Command, system *client.Client, _ []string) error {
			rows, err := system.Series(c.Context())
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(c.OutOrStdout(), rows)
			}
			return printSeries(c.OutOrStdout(), rows)
		}),
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	c.AddCommand(deleteSeriesCommand())
	return c
}

func printSeries(w io.Writer, rows []client.StoredSeries) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERIES\tBARS\tFIRST\tLAST\tZONE\tDIGITS\tLATE")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%d\t%d\n",
			row.Series, row.Bars, row.First, row.Last, cmp.Or(row.Zone, "none"), row.Digits, row.Late)
	}
	return table.Flush()
}

func deleteSeriesCommand() *cobra.Command {
	var s settings.Connection
	return bind(&cobra.Command{
		Use:     "delete SERIES...",
		Short:   "Delete the stored bars of series; the results of finished runs stay",
		Example: "  barcast series delete EURUSD:H1",
		Args:    needs("a series such as EURUSD:H1"),
		RunE: withClient(&s, func(c *cobra.Command, system *client.Client, names []string) error {
			var all []market.Series
			for _, name := range names {
				series, err := market.ParseSeries(name)
				if err != nil {
					return err
				}
				all = append(all, series)
			}
			if err := system.DeleteSeries(c.Context(), all...); err != nil {
				return err
			}
			for _, series := range all {
				fmt.Fprintln(c.OutOrStdout(), "Deleted", series)
			}
			return nil
		}),
	}, &s)
}
