// Package growing is the feed of a file that someone appends bars to, or writes again with more.
package growing

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
)

const (
	// poll is how often the file is looked at.
	poll = 200 * time.Millisecond
	// longestLine is how long a writer may take to finish a line.
	longestLine = 5 * time.Second
)

type file struct {
	name    string
	options barfile.Options
	// seen is how the file was when it was last read whole. It is nil until then.
	seen os.FileInfo
	// sent is the time of the last bar that the sink has taken, for each series.
	sent map[market.Series]int64
}

// Open takes the file's path.
func Open(target string, options feed.Options) (feed.Feed, error) {
	if _, err := os.Stat(target); err != nil {
		return nil, err
	}
	reading := barfile.Options{Reading: options.Reading, Inputs: options.Inputs}
	return &file{name: target, options: reading, sent: map[market.Series]int64{}}, nil
}

// Follow implements feed.Feed. If the file has never been readable, its fault is permanent.
func (f *file) Follow(ctx context.Context, sink feed.Sink) error {
	for {
		if err := f.catchUp(ctx, sink); err != nil {
			return err
		}
		if err := retry.Sleep(ctx, poll); err != nil {
			return err
		}
	}
}

func (f *file) catchUp(ctx context.Context, sink feed.Sink) error {
	set, state, err := f.readIfChanged(ctx)
	if err != nil && len(f.sent) == 0 && ctx.Err() == nil {
		return fault.Permanent(err)
	}
	if set == nil {
		return err
	}
	defer set.Close()
	for _, series := range set.Series {
		if err := f.send(ctx, sink, series, state.ModTime()); err != nil {
			return err
		}
	}
	f.seen = state
	return nil
}

// readIfChanged gives no set while the file is as it was, or is being written.
func (f *file) readIfChanged(ctx context.Context) (*barfile.Set, os.FileInfo, error) {
	before, err := os.Stat(f.name)
	if err != nil || sameState(before, f.seen) {
		return nil, nil, err
	}
	if !endsLine(f.name, before.Size()) {
		if time.Since(before.ModTime()) > longestLine {
			return nil, nil, fmt.Errorf("%s does not end with a whole line of text", f.name)
		}
		return nil, nil, nil
	}
	set, err := barfile.OpenNamed(ctx, []string{f.name}, f.options)
	after, _ := os.Stat(f.name) // If it is gone, it is being written again.
	if sameState(before, after) {
		if err != nil {
			f.seen = before // Only another write can mend it.
		}
		return set, before, err
	}
	if set != nil {
		set.Close()
	}
	return nil, nil, nil
}

// send hands over the new bars that had closed when the file was written. A terminal may write the bar that is still
// forming, and its last update is not the bar's close.
func (f *file) send(ctx context.Context, sink feed.Sink, series *barfile.Series, written time.Time) error {
	if series.Zone == "" {
		return fault.Permanent(fmt.Errorf(
			"%s states no time zone, so nobody can tell whether its last bar has closed: set --timezone", f.name))
	}
	for bars, err := range series.Batches() {
		if err != nil {
			return err
		}
		last, hasSent := f.sent[series.Series]
		bars = slices.DeleteFunc(bars, func(bar market.Bar) bool {
			return hasSent && bar.Time <= last || !series.HasClosed(bar.Time, written)
		})
		if len(bars) == 0 {
			continue
		}
		batch := feed.Batch{Listing: series.StoredListing(), Source: archive.File, Bars: bars}
		batch.Values = series.Values.Within(bars[0].Time, series.Closes(bars[len(bars)-1].Time))
		if _, err := sink.Add(ctx, batch); err != nil {
			return err
		}
		f.sent[series.Series] = bars[len(bars)-1].Time
	}
	return nil
}

func sameState(a, b os.FileInfo) bool {
	return a != nil && b != nil && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// endsLine reports whether a file's last line is whole, in UTF-8 or in UTF-16.
func endsLine(name string, size int64) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	end := make([]byte, 2)
	if _, err := file.ReadAt(end, size-2); err != nil {
		return false
	}
	return bytes.HasSuffix(bytes.TrimSuffix(end, []byte{0}), []byte("\n"))
}
