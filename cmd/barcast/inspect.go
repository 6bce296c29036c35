package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func inspectCommand() *cobra.Command {
	var s struct {
		settings.Reading
		store.S3Settings
	}
	var asJSON bool
	c := bind(&cobra.Command{
		Use: "inspect FILE...", Short: "Show how files will be read",
		Example: "  barcast inspect EURUSD_H1.csv --timezone mt5", Args: needs("a file of bars"),
		RunE: func(c *cobra.Command, files []string) error {
			set, err := barfile.Read(c.Context(), files, s.Reading, s.S3Settings)
			if err != nil {
				return err
			}
			defer set.Close()
			for i := 0; i < len(set.Series) && err == nil; i++ {
				if asJSON {
					err = printJSON(c.OutOrStdout(), set.Series[i].Summary)
				} else {
					_, err = fmt.Fprint(c.OutOrStdout(), describe(set.Series[i].Summary))
				}
			}
			return err
		},
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print a JSON object for each series")
	return c
}

func describe(s barfile.Summary) string {
	b := s.FirstBar
	text := fmt.Sprintf("%s: %d bars, %s to %s\n  Files:     %s\n  Layout:    %s\n  Time zone: %s\n  First bar: open %v, high %v, low %v, close %v\n  Cleaning:  %s\n",
		s.Series, s.Bars, s.First, s.Last, strings.Join(s.Files, ", "), s.Layout, cmp.Or(s.Zone, "not stated, so times stand as written"),
		b.Open, b.High, b.Low, b.Close, describeCounts(s.Counts))
	for _, note := range s.Notes {
		text += "  Note:      " + note + "\n"
	}
	return text
}

func describeCounts(c barfile.Counts) string {
	var parts []string
	for i, count := range []int{c.Skipped, c.Duplicates, c.Conflicts, c.Repaired} {
		if count > 0 {
			parts = append(parts, fmt.Sprintf([]string{
				"rows without a bar skipped: %d", "duplicate rows dropped: %d",
				"rows dropped that had an earlier row's time and other values: %d", "bars whose high or low was moved out to their open or close: %d",
			}[i], count))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), "none needed")
}

func readingNotes(set *barfile.Set) (notes []string) {
	for _, series := range set.Series {
		if notes = append(notes, series.Notes...); series.Counts != (barfile.Counts{}) {
			notes = append(notes, fmt.Sprintf("%s: %s.", series.Series, describeCounts(series.Counts)))
		}
	}
	return notes
}
