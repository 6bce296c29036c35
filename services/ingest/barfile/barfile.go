// Package barfile reads bars and ticks from files as traders' tools write them. It works from column
// names and the shape of values, and stops with a message where a file could be read in two ways.
//
// Files are first parsed into a spool on disk. Only then is it known whether they ascend and how their
// dates read, and a file that fails halfway has produced nothing.
package barfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// Limits, far above real use.
const (
	maxLineBytes = 1 << 16
	maxColumns   = 1024
	// maxUnpacked bounds one file. A packed one may also not grow more than maxRatio times, once past freeUnpacked.
	maxUnpacked  = 64 << 30
	maxRatio     = 200
	freeUnpacked = 16 << 20
	// maxUnsorted bounds the rows of a series that must be sorted in memory.
	maxUnsorted = 20_000_000
)

// Summary is how a series was read.
type Summary struct {
	market.Listing
	Files    []string `json:"files"`
	Bars     int      `json:"bars"`
	First    string   `json:"first"`
	Last     string   `json:"last"`
	FirstBar Prices   `json:"first_bar"`
	CloseSum float64  `json:"close_sum"`
	// Layout says which column of the first file was taken for what.
	Layout string `json:"layout"`
	Counts
	Notes []string `json:"notes"`
	// SHA256 is of the bars, not of the files.
	SHA256 string `json:"sha256"`
}

// Prices are a bar's.
type Prices struct {
	Open  float64 `json:"open"`
	High  float64 `json:"high"`
	Low   float64 `json:"low"`
	Close float64 `json:"close"`
}

// Counts are what was skipped or repaired.
type Counts struct {
	// Skipped rows were titles, repeated headers, comments, or had no prices.
	Skipped int `json:"skipped_rows"`
	// Duplicates repeated an earlier row. Conflicts had its time and other values; the earlier row stands.
	Duplicates int `json:"duplicate_rows"`
	Conflicts  int `json:"conflicting_rows"`
	// Repaired bars had their high or low moved out to their open or close.
	Repaired int `json:"repaired_bars"`
}

// Series is the bars of one symbol and timeframe, from one or more files.
type Series struct {
	Summary
	segments []*segment
}

// Set is what some files hold. Close it when done.
type Set struct {
	Series []*Series
	spool  *spool
}

// Close deletes the spool.
func (s *Set) Close() { s.spool.close() }

// Options say how files are read.
type Options struct {
	settings.Reading
	// Span is the bars that will be used. A fault in a row outside it refuses nothing.
	Span settings.Span
	S3   store.S3Settings
}

// Open parses and checks files, folders, globs, s3:// objects, or - for standard input. The series come
// in order of symbol, then timeframe.
func Open(ctx context.Context, locations []string, options Options) (*Set, error) {
	return Read(ctx, locations, options.Reading, options.S3)
}

// Read parses and checks files, folders, globs, s3:// objects, or - for standard input. The series come
// in order of symbol, then timeframe.
func Read(ctx context.Context, locations []string, options settings.Reading, s3 store.S3Settings) (_ *Set, err error) {
	r := reader{Reading: options, s3: s3}
	if r.zone, err = parseZone(options.Timezone); err != nil {
		return nil, err
	}
	if options.Relabel && r.zone == nil {
		return nil, errors.New("relabel needs --timezone")
	}
	if r.spool, err = newSpool(); err != nil {
		return nil, err
	}
	set := &Set{spool: r.spool}
	for i := 0; i < len(locations) && err == nil; i++ {
		err = r.location(ctx, locations[i])
	}
	if err == nil {
		err = set.group(r.segments, options.Timeframe)
	}
	if err != nil {
		set.Close()
		return nil, err
	}
	return set, nil
}

func (s *Set) group(segments []*segment, timeframe market.Timeframe) error {
	for _, seg := range segments {
		series := market.Series{Symbol: seg.symbol, Timeframe: cmp.Or(timeframe, seg.timeframe)}
		// A file of a single bar shows no timeframe, and takes that of its symbol's other files.
		for _, other := range segments {
			if other.symbol == seg.symbol {
				series.Timeframe = cmp.Or(series.Timeframe, other.timeframe)
			}
		}
		if series.Timeframe == 0 {
			return fmt.Errorf("%s: one bar does not show its timeframe: set --timeframe", seg.name)
		}
		at := slices.IndexFunc(s.Series, func(known *Series) bool { return known.Series == series })
		if at < 0 {
			at, s.Series = len(s.Series), append(s.Series, &Series{Summary: Summary{Listing: market.Listing{Series: series, Zone: seg.zoneName}}})
		}
		known := s.Series[at]
		if len(known.segments) > 0 && ((known.Zone == "") != (seg.zoneName == "") || known.segments[0].ticks != seg.ticks) {
			return fmt.Errorf("%s and %s cannot be one series: only one states its time zone, or only one holds ticks", known.segments[0].name, seg.name)
		}
		known.segments = append(known.segments, seg)
	}
	slices.SortFunc(s.Series, func(a, b *Series) int { return a.Compare(b.Series) })
	for _, series := range s.Series {
		if err := series.summarise(); err != nil {
			return err
		}
	}
	return nil
}

// Batches gives the bars in ascending order. A batch is valid until the next is asked for.
func (s *Series) Batches() iter.Seq2[[]market.Bar, error] {
	return func(yield func([]market.Bar, error) bool) {
		batch, stopped := make([]market.Bar, 0, 8192), errors.New("stopped")
		_, err := s.clean(func(bar market.Bar) error {
			if batch = append(batch, bar); len(batch) == cap(batch) {
				if !yield(batch, nil) {
					return stopped
				}
				batch = batch[:0]
			}
			return nil
		})
		if !errors.Is(err, stopped) {
			yield(batch, err)
		}
	}
}
