package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/settings"
)

func ingestCommand() *cobra.Command {
	var s struct {
		settings.Reading
		settings.Connection
	}
	var follows bool
	c := bind(&cobra.Command{
		Use: "ingest FILE...", Short: "Add bars to a running system's history",
		Long:    "Send bars to the ingest service, which stores them. Bars that it already has are not added twice.",
		Example: "  barcast ingest EURUSD_H1.csv --timezone mt5\n  barcast ingest EURUSD_M1.csv --timezone mt5 --follow", Args: needs("a file of bars"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, files []string) error {
			if follows {
				return sys.followFiles(c.Context(), files, s.Reading, c.OutOrStdout())
			}
			set, err := readNamed(c.Context(), files, s.Reading, s.S3Settings)
			if err != nil {
				return err
			}
			defer set.Close()
			for _, note := range readingNotes(set) {
				fmt.Fprintln(sys.log, "Note:", note)
			}
			for _, series := range set.Series {
				added, err := sys.upload(c.Context(), series)
				if err != nil {
					return err
				}
				fmt.Fprintf(c.OutOrStdout(), "%s: %d bars, %d of them new\n", series.Series, series.Bars, added)
			}
			return nil
		}),
	}, &s)
	c.Flags().BoolVar(&follows, "follow", false, "go on until stopped, and add bars as the files grow")
	return c
}
