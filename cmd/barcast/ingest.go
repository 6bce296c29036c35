package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func ingestCommand() *cobra.Command {
	var s struct {
		settings.Reading
		settings.Extra
		settings.Connection
	}
	var follows, replaces bool
	c := bind(&cobra.Command{
		Use:   "ingest FILE...",
		Short: "Add bars to a running system's history",
		Long: "Send bars to the ingest service, which stores them. Bars that it already has are not added twice.\n" +
			"A file with a bar that differs from the stored one is refused, unless you give --replace.",
		Example: "  barcast ingest EURUSD_H1.csv --timezone mt5\n" +
			"  barcast ingest EURUSD_M1.csv --timezone mt5 --follow\n" +
			"  barcast ingest BTCUSDT_H1.csv --inputs funding --with vix.csv --calendar calendar.csv\n" +
			"  barcast ingest AAPL.csv --replace",
		RunE: withClient(&s.Connection, func(c *cobra.Command, system *client.Client, files []string) error {
			options := client.IngestOptions{Reading: s.Reading, Replace: replaces, Extra: s.Extra}
			if follows {
				return system.FollowAll(c.Context(), files, options, func(batch feed.Batch) {
					last := batch.Bars[len(batch.Bars)-1]
					fmt.Fprintf(c.OutOrStdout(), "%s: up to %s\n", batch.Listing.Series, market.Stamp(last.Time))
				})
			}
			stored, err := system.IngestOutside(c.Context(), s.Extra, s.Reading)
			for _, line := range stored {
				fmt.Fprintln(c.OutOrStdout(), line)
			}
			if err != nil {
				return err
			}
			taken, err := system.Ingest(c.Context(), files, options)
			for _, one := range taken {
				fmt.Fprintf(c.OutOrStdout(), "%s: %d bars, %s\n", one.Series, one.Bars, describeOutcome(one.Outcome))
			}
			return err
		}),
	}, &s)
	c.Args = func(c *cobra.Command, files []string) error {
		if len(s.With) > 0 || s.Calendar != "" {
			return nil
		}
		return needs("a file of bars")(c, files)
	}
	c.Flags().BoolVar(&follows, "follow", false, "go on until stopped, and add bars as the files grow")
	c.Flags().BoolVar(&replaces, "replace", false, "put a file's bars in place of all those stored for the same span")
	c.MarkFlagsMutuallyExclusive("follow", "replace")
	return c
}

func describeOutcome(outcome archive.Outcome) string {
	text := fmt.Sprintf("%d of them new", outcome.Added)
	if outcome.Late > 0 {
		text += fmt.Sprintf(" (%d late)", outcome.Late)
	}
	if outcome.Changed > 0 {
		text += fmt.Sprintf(", %d changed", outcome.Changed)
	}
	if outcome.Removed > 0 {
		text += fmt.Sprintf("; %d stored bars removed", outcome.Removed)
	}
	return text
}
