package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// storedSeries is a row of `barcast series`.
type storedSeries struct {
	market.Listing
	Bars  int    `json:"bars"`
	First string `json:"first"`
	Last  string `json:"last"`
	Late  int    `json:"late_bars"`
}

func seriesCommand() *cobra.Command {
	var s settings.Connection
	var asJSON bool
	c := bind(&cobra.Command{
		Use:     "series",
		Short:   "List the stored series, and delete them",
		Example: "  barcast series\n  barcast series delete EURUSD:H1",
		Args:    cobra.NoArgs,
		RunE: withSystem(&s, func(c *cobra.Command, sys system, _ []string) error {
			all, err := archive.StoredSeries(c.Context(), sys.store)
			if err != nil {
				return err
			}
			histories, err := sys.histories(c.Context(), all, settings.Span{})
			if err != nil {
				return err
			}
			rows := []storedSeries{}
			for _, h := range histories {
				rows = append(rows, storedSeries{
					Listing: h.Listing,
					Bars:    h.Count(),
					First:   market.Stamp(h.First()),
					Last:    market.Stamp(h.Last()),
					Late:    h.Late,
				})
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

func printSeries(w io.Writer, rows []storedSeries) error {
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
		RunE: withSystem(&s, func(c *cobra.Command, sys system, names []string) error {
			var all []market.Series
			for _, name := range names {
				series, err := market.ParseSeries(name)
				if err != nil {
					return err
				}
				// A series whose manifest is damaged can be deleted too.
				if _, err := archive.ReadHistory(c.Context(), sys.store, series); errors.Is(err, fs.ErrNotExist) {
					return errNotStored(series)
				}
				all = append(all, series)
			}
			defer sys.hint("the ingest service")()
			for _, series := range all {
				if err := sys.ingest().Delete(c.Context(), series); err != nil {
					return err
				}
				fmt.Fprintln(c.OutOrStdout(), "Deleted", series)
			}
			return nil
		}),
	}, &s)
}
