package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
)

// IngestOptions say how files are stored.
type IngestOptions struct {
	settings.Reading
	// Replace puts a file's bars in place of all those stored for the same span.
	Replace bool
	// Extra names more columns to store beside the bars, and files of outside inputs.
	settings.Extra
}

// Ingested is what became of a series of the files.
type Ingested struct {
	Series market.Series
	// Bars counts those that the files have.
	Bars int
	archive.Outcome
}

// Ingest stores the bars of some files. It returns the series that were taken beside the refusal of any other.
func (c *Client) Ingest(ctx context.Context, files []string, options IngestOptions) ([]Ingested, error) {
	reading := barfile.Options{Reading: options.Reading, S3: c.s3, Inputs: options.Columns}
	set, err := barfile.OpenNamed(ctx, files, reading)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	for _, note := range set.Notes() {
		fmt.Fprintln(c.Progress, "Note:", note)
	}
	results, err := c.upload(ctx, set, options.Replace)
	if err != nil {
		return nil, err
	}
	var taken []Ingested
	for i, result := range results {
		if result.Err == nil {
			read := set.Series[i]
			taken = append(taken, Ingested{Series: read.Series, Bars: read.Bars, Outcome: result.Outcome})
		}
	}
	return taken, refusals(results)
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

// Follow stores the bars of some files as those grow, and shows each stored batch to see, until the context ends. It
// fails at a file that cannot be read at first, or at bars that are refused. It gets over other trouble.
func (c *Client) Follow(ctx context.Context, files []string, reading settings.Reading, see func(feed.Batch)) error {
	return c.FollowAll(ctx, files, IngestOptions{Reading: reading}, see)
}

// FollowAll is Follow for the outside inputs of the options too.
func (c *Client) FollowAll(ctx context.Context, files []string, options IngestOptions, see func(feed.Batch)) error {
	var sources []feed.Feed
	for _, name := range files {
		source, err := ingest.Feeds["file"](name, feed.Options{Reading: options.Reading, Inputs: options.Columns})
		if err != nil {
			return err
		}
		sources = append(sources, source)
	}
	sink := observedSink{Sink: c.ingest(), see: see}
	group, following := fault.WithContext(ctx)
	for file, kind := range outsideFiles(options.Extra) {
		group.Go(func() error { return c.followOutside(following, kind, file, options.Reading) })
	}
	for _, source := range sources {
		shown := ""
		policy := retry.Policy{First: 200 * time.Millisecond, Longest: time.Second, Notify: func(err error) {
			if err.Error() != shown {
				shown = err.Error()
				fmt.Fprintln(c.Progress, "Will try again:", shown)
			}
		}}
		group.Go(func() error { return policy.Do(following, func() error { return source.Follow(following, sink) }) })
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// observedSink shows each batch of bars once it is stored.
type observedSink struct {
	feed.Sink
	see func(feed.Batch)
}

func (o observedSink) Add(ctx context.Context, batch feed.Batch) (archive.Outcome, error) {
	outcome, err := o.Sink.Add(ctx, batch)
	if err == nil && len(batch.Bars) > 0 {
		o.see(batch)
	}
	return outcome, err
}
