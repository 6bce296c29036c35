package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
)

// IngestOutside stores the files of --with and --calendar, for the runs that follow them, and describes each source. A
// table or a calendar is named after its file, and replaces the one of that name.
func (c *Client) IngestOutside(ctx context.Context, e settings.Extra, reading settings.Reading) ([]string, error) {
	var stored []string
	for file, kind := range outsideFiles(e) {
		lines, err := c.ingestOutside(ctx, kind, file, reading)
		if err != nil {
			return stored, err
		}
		stored = append(stored, lines...)
	}
	return stored, nil
}

func outsideFiles(e settings.Extra) iter.Seq2[string, settings.SourceKind] {
	return func(yield func(string, settings.SourceKind) bool) {
		for _, file := range e.With {
			if !yield(file, settings.OtherTable) {
				return
			}
		}
		if e.Calendar != "" {
			yield(e.Calendar, settings.KnownAhead)
		}
	}
}

func (c *Client) ingestOutside(
	ctx context.Context, kind settings.SourceKind, file string, reading settings.Reading,
) (lines []string, err error) {
	read, err := readOutside(ctx, kind, file, c.reading(reading))
	if err != nil {
		return nil, err
	}
	one := read[0]
	if one.Set == nil {
		if one.Zone == "" && !one.DatesOnly {
			return nil, fmt.Errorf("%s states no time zone: set --timezone, such as UTC or mt5", file)
		}
		line := fmt.Sprintf("%s: %s", one.Name, strings.Join(one.Columns, ", "))
		return []string{line}, extra.Of(c.store, one.Source, market.Series{}).Replace(ctx, one.Values)
	}
	defer one.Set.Close()
	for _, series := range one.Set.Series {
		if series.Symbol == barfile.Unnamed {
			return nil, errors.New(file + " shows no symbol: ingest it with --symbol, and give --with the series")
		}
		lines = append(lines, fmt.Sprintf("%s: %d bars", series.Series, series.Bars))
	}
	results, err := c.upload(ctx, one.Set, false)
	if err != nil {
		return nil, err
	}
	return lines, refusals(results)
}

// outsidePoll is how often a followed file of outside values is looked at.
const outsidePoll = 200 * time.Millisecond

// followOutside stores a file again whenever it has changed and then stood still, until the context ends. It fails at a
// file that cannot be stored at first, and gets over later trouble.
func (c *Client) followOutside(ctx context.Context, kind settings.SourceKind, file string, r settings.Reading) error {
	var stored, before string
	for {
		now := ""
		if info, err := os.Stat(file); err == nil {
			now = fmt.Sprint(info.Size(), info.ModTime())
		}
		if stored == "" || now != stored && now == before {
			_, err := c.ingestOutside(ctx, kind, file, r)
			if err != nil && stored == "" {
				return err
			}
			if err != nil {
				fmt.Fprintln(c.Progress, "Will try again when the file changes:", err)
			}
			stored = cmp.Or(now, "gone")
		}
		before = now
		if err := retry.Sleep(ctx, outsidePoll); err != nil {
			return err
		}
	}
}
