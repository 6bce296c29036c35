package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// filePoll is how often a followed file is looked at.
const filePoll = 200 * time.Millisecond

// growing is a file that someone appends bars to, or writes again with more.
type growing struct {
	name string
	// seen is how it was when it was last read whole, and sent the last bar taken from it.
	seen os.FileInfo
	sent int64
}

// followFiles ends at trouble in its first pass, or with bars that the store refuses. It gets over any other.
func (sys system) followFiles(ctx context.Context, names []string, reading settings.Reading, w io.Writer) error {
	var files []*growing
	for _, name := range names {
		files = append(files, &growing{name: name, sent: math.MinInt64})
	}
	for first, trouble := true, ""; ; first = false {
		for _, f := range files {
			switch err := sys.catchUp(ctx, f, reading, w); {
			case ctx.Err() != nil:
				return nil
			case err != nil && (first || fault.IsPermanent(err)):
				return err
			case err != nil && err.Error() != trouble:
				trouble = err.Error()
				fmt.Fprintln(sys.log, "Will try again:", trouble)
			}
		}
		_ = bus.Sleep(ctx, filePoll) // the next pass sees if the context has ended
	}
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
	_, err = file.ReadAt(end, size-2)
	return err == nil && bytes.HasSuffix(bytes.TrimSuffix(end, []byte{0}), []byte("\n"))
}

func (sys system) catchUp(ctx context.Context, f *growing, reading settings.Reading, w io.Writer) error {
	before, err := os.Stat(f.name)
	if err != nil || sameState(before, f.seen) {
		return err
	}
	if !endsLine(f.name, before.Size()) {
		if time.Since(before.ModTime()) > 5*time.Second {
			return fmt.Errorf("%s does not end with a whole line of text", f.name)
		}
		return nil
	}
	set, err := readNamed(ctx, []string{f.name}, reading, store.S3Settings{})
	if err == nil {
		defer set.Close()
	}
	if after, _ := os.Stat(f.name); !sameState(before, after) {
		return nil // it was being written
	} else if err != nil {
		f.seen = before
		return err
	}
	series := set.Series[0]
	last, err := sys.uploadClosed(ctx, series, f.sent, before.ModTime())
	if err == nil && last != f.sent {
		fmt.Fprintf(w, "%s: up to %s\n", series.Series, market.Stamp(last))
	}
	if err == nil {
		f.seen, f.sent = before, last
	}
	return err
}

// uploadClosed sends the bars after one that had closed when the file was written, and gives the last. A terminal
// may write the bar that is still forming, and its last update is not the bar's close.
func (sys system) uploadClosed(ctx context.Context, series *barfile.Series, after int64, written time.Time) (last int64, err error) {
	if series.Zone == "" {
		return after, fault.Permanent(fmt.Errorf("%s states no time zone, so nobody can tell whether its last bar has closed: set --timezone", series.Files[0]))
	}
	last, latest := after, written.Add(ingest.ClockSlack).Unix()
	_, err = ingest.Upload(ctx, sys.bus, series.Listing, func(yield func([]market.Bar, error) bool) {
		for bars, err := range series.Batches() {
			bars = slices.DeleteFunc(bars, func(bar market.Bar) bool { return bar.Time <= after || series.Closes(bar.Time) > latest })
			if len(bars) > 0 {
				last = bars[len(bars)-1].Time
			}
			if (len(bars) > 0 || err != nil) && !yield(bars, err) {
				return
			}
		}
	})
	return last, err
}
