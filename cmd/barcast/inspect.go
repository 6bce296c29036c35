package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/settings"
)

func inspectCommand() *cobra.Command {
	var s struct {
		settings.Reading
		settings.Span
		settings.S3Settings
	}
	var asJSON bool
	c := bind(&cobra.Command{
		Use:     "inspect FILE...",
		Short:   "Show how files will be read",
		Example: "  barcast inspect EURUSD_H1.csv --timezone mt5",
		Args:    needs("a file of bars"),
		RunE: func(c *cobra.Command, files []string) error {
			set, err := barfile.Open(c.Context(), files,
				barfile.Options{Reading: s.Reading, Span: s.Span, S3: s.S3Settings})
			if err != nil {
				return err
			}
			defer set.Close()
			for _, series := range set.Series {
				if err := printReading(c.OutOrStdout(), series.Summary, asJSON); err != nil {
					return err
				}
			}
			return nil
		},
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print a JSON object for each series")
	return c
}

func printReading(w io.Writer, s barfile.Summary, asJSON bool) error {
	if asJSON {
		return printJSON(w, s)
	}
	var text strings.Builder
	line := func(label, value string) { fmt.Fprintf(&text, "  %-10s %s\n", label+":", value) }
	first := s.FirstBar
	fmt.Fprintf(&text, "%s: %d bars, %s to %s\n", s.Series, s.Bars, s.First, s.Last)
	line("Files", strings.Join(s.Files, ", "))
	line("Layout", s.Layout)
	if len(s.Ignored) > 0 {
		line("Ignored", strings.Join(s.Ignored, ", "))
	}
	line("Time zone", cmp.Or(s.Zone, "not stated, so times stand as written"))
	line("First bar", fmt.Sprintf("open %v, high %v, low %v, close %v", first.Open, first.High, first.Low, first.Close))
	line("Cleaning", cmp.Or(s.Describe(), "none needed"))
	for _, note := range s.Notes {
		line("Note", note)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
