package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// mostChannels bounds the outside values in a row of features.
const mostChannels = 4096

// An outside is a source of --with or --calendar, with its values.
type outside struct {
	barfile.Outside
	// file is where they were read from. It is empty for what is in the store.
	file string
}

// resolveExtra reads the outside inputs, and lists their sources. A checkpoint's own columns need not be named again.
func (r *spec) resolveExtra(ctx context.Context, from store.Store, reading settings.Reading) error {
	if r.given != nil && len(r.Columns) == 0 {
		r.Columns = settings.SubjectsOf(r.given.Network.Extra, "inputs")
	}
	r.Columns = slices.Compact(slices.Sorted(slices.Values(r.Columns)))
	r.reading = reading
	r.outside = nil
	for _, name := range r.With {
		found, err := findOutside(ctx, from, settings.OtherTable, name, reading)
		if err != nil {
			return fmt.Errorf("--with: %w", err)
		}
		r.outside = append(r.outside, found...)
	}
	// The order of the flags must not decide whether a checkpoint fits.
	slices.SortStableFunc(r.outside, func(a, b outside) int {
		return cmp.Or(slices.Compare(a.Columns, b.Columns), cmp.Compare(a.Name, b.Name))
	})
	if r.Calendar != "" {
		found, err := findOutside(ctx, from, settings.KnownAhead, r.Calendar, reading)
		if err != nil {
			return fmt.Errorf("--calendar: %w", err)
		}
		r.outside = append(r.outside, found...)
	}
	r.Sources = nil
	for _, one := range r.outside {
		one.Digest = extra.Digest("", one.Values)
		r.Sources = append(r.Sources, one.Source)
	}
	if len(r.Columns) > 0 {
		r.Sources = append(r.Sources, settings.Source{Kind: settings.OwnColumns, Columns: r.Columns})
	}
	return r.checkChannels()
}

func (r spec) checkChannels() error {
	channels := r.Channels()
	if len(channels) > mostChannels {
		return fmt.Errorf("the outside inputs give %d values for each bar, and a network takes at most %d: "+
			"leave some columns out", len(channels), mostChannels)
	}
	if r.given != nil && !slices.Equal(channels, r.given.Network.Extra) {
		return fmt.Errorf("checkpoint refused: %s needs %s, and this run has %s", r.given.ID,
			settings.DescribeChannels(r.given.Network.Extra), settings.DescribeChannels(channels))
	}
	return nil
}

// findOutside takes a file, or else the name of something in the store, if there is one.
func findOutside(
	ctx context.Context, from store.Store, kind settings.SourceKind, name string, reading settings.Reading,
) ([]outside, error) {
	if _, err := os.Stat(name); err != nil && from != nil {
		found, err := storedOutside(ctx, from, kind, name)
		if err != nil || len(found.Values) > 0 {
			return []outside{{Outside: found}}, err
		}
	}
	read, err := readOutside(ctx, kind, name, reading)
	if err != nil {
		return nil, err
	}
	if set := read[0].Set; set != nil {
		set.Close()
	}
	var found []outside
	for _, one := range read {
		found = append(found, outside{Outside: one, file: name})
	}
	return found, nil
}

func readOutside(
	ctx context.Context, kind settings.SourceKind, file string, reading settings.Reading,
) ([]barfile.Outside, error) {
	options := barfile.Options{Reading: reading}
	if kind != settings.KnownAhead {
		return barfile.ReadWith(ctx, file, options)
	}
	calendar, err := barfile.ReadCalendar(ctx, file, options)
	return []barfile.Outside{calendar}, err
}

// storedOutside gives no values if the store has nothing of that name.
func storedOutside(
	ctx context.Context, from store.Store, kind settings.SourceKind, name string,
) (barfile.Outside, error) {
	found := barfile.Outside{Source: settings.Source{Kind: kind, Name: name}, Zone: market.Labelled}
	if series, err := market.ParseSeries(name); err == nil && kind != settings.KnownAhead {
		history, err := archive.ReadHistory(ctx, from, series)
		if errors.Is(err, fs.ErrNotExist) {
			return found, errNotStored(series)
		}
		if err != nil {
			return found, err
		}
		found.Source = settings.Source{Kind: settings.OtherSeries, Name: series.String()}
		found.Zone = history.Zone
		found.DatesOnly = history.DatesOnly
	}
	only := settings.Run{Extra: settings.Extra{Sources: []settings.Source{found.Source}}}
	values, err := extra.NewSources(from, only).Read(ctx, 0)
	found.Values = values
	if found.Kind != settings.OtherSeries {
		found.Columns = extra.Columns(values)
	}
	return found, err
}
