package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
)

func ingestCommand() *cobra.Command {
	var s struct {
		settings.Reading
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
			"  barcast ingest AAPL.csv --replace",
		Args: needs("a file of bars"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, files []string) error {
			if follows {
				return sys.followFiles(c.Context(), files, s.Reading, c.OutOrStdout())
			}
			options := barfile.Options{Reading: s.Reading, S3: s.S3Settings}
			return sys.ingestFiles(c.Context(), files, options, replaces, c.OutOrStdout())
		}),
	}, &s)
	c.Flags().BoolVar(&follows, "follow", false, "go on until stopped, and add bars as the files grow")
	c.Flags().BoolVar(&replaces, "replace", false, "put a file's bars in place of all those stored for the same span")
	c.MarkFlagsMutuallyExclusive("follow", "replace")
	return c
}

func (sys system) ingestFiles(
	ctx context.Context, files []string, options barfile.Options, replace bool, w io.Writer,
) error {
	set, err := barfile.OpenNamed(ctx, files, options)
	if err != nil {
		return err
	}
	defer set.Close()
	for _, note := range readingNotes(set) {
		fmt.Fprintln(sys.log, "Note:", note)
	}
	results, err := sys.upload(ctx, set, replace)
	if err != nil {
		return err
	}
	for i, result := range results {
		if result.Err == nil {
			read := set.Series[i]
			fmt.Fprintf(w, "%s: %d bars, %s\n", read.Series, read.Bars, describeOutcome(result.Outcome))
		}
	}
	return refusals(results)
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

// refusals joins the errors of the first few series that were refused.
func refusals(results []ingest.Uploaded) error {
	const mostShown = 10
	var causes []error
	for _, result := range results {
		if result.Err != nil {
			causes = append(causes, result.Err)
		}
	}
	if len(causes) > mostShown {
		causes = append(causes[:mostShown], fmt.Errorf("and %d more series were refused", len(causes)-mostShown))
	}
	return errors.Join(causes...)
}

// followFiles ends at a file that cannot be read at first, or at bars that are refused. It gets over other trouble.
func (sys system) followFiles(ctx context.Context, files []string, reading settings.Reading, w io.Writer) error {
	var sources []feed.Feed
	for _, name := range files {
		source, err := ingest.Feeds["file"](name, feed.Options{Reading: reading})
		if err != nil {
			return err
		}
		sources = append(sources, source)
	}
	sink := printingSink{Sink: sys.ingest(), out: w}
	group, following := fault.WithContext(ctx)
	for _, source := range sources {
		shown := ""
		policy := retry.Policy{First: 200 * time.Millisecond, Longest: time.Second, Notify: func(err error) {
			if err.Error() != shown {
				shown = err.Error()
				fmt.Fprintln(sys.log, "Will try again:", shown)
			}
		}}
		group.Go(func() error { return policy.Do(following, func() error { return source.Follow(following, sink) }) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// printingSink says how far each series has been stored.
type printingSink struct {
	feed.Sink
	out io.Writer
}

func (p printingSink) Add(ctx context.Context, batch feed.Batch) (archive.Outcome, error) {
	outcome, err := p.Sink.Add(ctx, batch)
	if err != nil || len(batch.Bars) == 0 {
		return outcome, err
	}
	fmt.Fprintf(p.out, "%s: up to %s\n", batch.Listing.Series, market.Stamp(batch.Bars[len(batch.Bars)-1].Time))
	return outcome, nil
}
