// Package barfile reads bars and ticks from files as traders' tools write them. It works from column
// names and the shape of values, and stops with a message where a file could be read in two ways.
//
// Files are first parsed into a spool on disk. Only then is it known whether they ascend and how their
// dates read, and a file that fails halfway has produced nothing.
//
// The work has four steps. A source is unpacked into tables of text cells (source.go). A table's first rows give its
// layout (layout.go). A parser writes a segment of records for each series in the table (parse.go). Segments are then
// joined into series (assemble.go), whose records pass through the stages that clean them (clean.go).
package barfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// Limits, far above real use.
const (
	maxLineBytes = 1 << 20
	maxColumns   = 1 << 14
	maxSymbols   = 50_000
	maxRejects   = 2_000_000
	// maxUnpacked bounds one file. A packed one may also not grow more than maxRatio times, once past freeUnpacked.
	maxUnpacked  = 64 << 30
	maxRatio     = 200
	freeUnpacked = 16 << 20
	// maxInMemory bounds a file of JSON or a workbook, which are not read as a stream.
	maxInMemory = 1 << 30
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
	// Ignored names the columns that were not read.
	Ignored []string `json:"ignored_columns"`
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
	// Skipped rows were titles, repeated headers or comments, had no prices, or could not be used.
	Skipped int `json:"skipped_rows"`
	// Duplicates repeated an earlier row. Conflicts had its time and other values, and the later form stands.
	Duplicates int `json:"duplicate_rows"`
	Conflicts  int `json:"conflicting_rows"`
	// Repaired bars had their high or low moved out to their open or close.
	Repaired int `json:"repaired_bars"`
	// BadPrints had a price far off that came straight back.
	BadPrints int `json:"bad_prints"`
	// Unclosed bars were still forming, or were a live quote between two bars.
	Unclosed int `json:"unclosed_bars"`
}

// Series is the bars of one symbol and timeframe, from one or more files.
type Series struct {
	Summary
	// Values are those of Options.Inputs.
	Values market.Values `json:"-"`
	// digest is that of all its bars, and outside is what Sees was given.
	digest  *digest
	outside []market.Values
	// segments are in order of their first time.
	segments []part
	reading  settings.Reading
	// span is the rows that are read, and opened is when that began.
	span   settings.Span
	opened time.Time
	splits []split
	// The first prices as they are written start at writtenPrice, need neededDigits, and move in steps of unit.
	writtenPrice, unit float64
	neededDigits       int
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
	// Span is the bars that will be used. Where the files have a fault outside it, only the rows within it are read.
	Span settings.Span
	S3   settings.S3Settings
	// Inputs names more columns to read beside the bars.
	Inputs []string
}

// Open parses and checks files, folders, globs, s3:// objects, or - for standard input. The series come
// in order of symbol, then timeframe.
func Open(ctx context.Context, locations []string, options Options) (*Set, error) {
	if err := errors.Join(checkZoneSettings(options.Reading), checkSplits(options.Splits)); err != nil {
		return nil, err
	}
	file, err := newTemporary()
	if err != nil {
		return nil, err
	}
	r := reader{Options: options, spool: &spool{temporary: file}}
	series, err := r.readAll(ctx, locations)
	if err != nil {
		file.close()
		return nil, err
	}
	for _, one := range series {
		if err := one.readInputs(options.Inputs); err != nil {
			file.close()
			return nil, err
		}
	}
	return &Set{Series: series, spool: r.spool}, nil
}

func checkSplits(splits map[string]float64) error {
	for date := range splits {
		if _, err := time.Parse(time.DateOnly, date); err != nil {
			return fmt.Errorf("splits: %q is not a date such as 2020-08-31", date)
		}
	}
	return nil
}

// reader parses files into segments of one spool.
type reader struct {
	Options
	spool    *spool
	segments []*segment
	// tables counts those that have been read, and rejected their unusable rows.
	tables, rejected int
	// general, if set, takes the rows of any table with a time, and no bars are looked for.
	general *Table
	// rawText and rawTable, if set, take each text and each table as it stands, whatever it holds.
	rawText  func(*bufio.Reader) error
	rawTable func(header []string, next func() (row, error)) error
}

// readAll keeps the bars outside the span where it can, since a store may later be asked for them.
func (r *reader) readAll(ctx context.Context, locations []string) ([]*Series, error) {
	for _, location := range locations {
		if err := r.location(ctx, location); err != nil {
			return nil, err
		}
	}
	keepApart(r.segments)
	all, fault := assemble(r.segments, r.Reading, settings.Span{})
	if fault == nil || r.Span == (settings.Span{}) {
		return all, fault
	}
	all, err := assemble(r.segments, r.Reading, r.Span)
	if err != nil {
		return nil, err
	}
	note := fmt.Sprintf("Only the rows within --from and --until were read. The whole has a fault: %v.", fault)
	all[0].Notes = append(all[0].Notes, note)
	return all, nil
}

// Batches gives the bars in ascending order. A batch is valid until the next is asked for.
func (s *Series) Batches() iter.Seq2[[]market.Bar, error] {
	return func(yield func([]market.Bar, error) bool) {
		batch := make([]market.Bar, 0, min(s.Bars+1, 8192))
		whole := pass{Series: s}
		err := whole.run(func(bar market.Bar) error {
			batch = append(batch, bar)
			if len(batch) < cap(batch) {
				return nil
			}
			if !yield(batch, nil) {
				return errEnough
			}
			batch = batch[:0]
			return nil
		})
		if !errors.Is(err, errEnough) {
			yield(batch, err)
		}
	}
}
