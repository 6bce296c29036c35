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
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/forecast"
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

// outsideInputs are what a spec keeps of them until they are stored.
type outsideInputs struct {
	// outside has the first of the settings' Sources, in their order. reading is how their files are read.
	outside []outside
	reading settings.Reading
	// follows is set for a run that follows its bars, and so its outside inputs too.
	follows bool
}

// resolveExtra reads a run's outside inputs, and lists their sources in its settings. Any checkpoint that the run
// starts from must have had the same ones, and its own columns need not be named again.
func resolveExtra(
	ctx context.Context, from store.Store, s *settings.Run, given *checkpoint.Checkpoint, reading barfile.Options,
) (outsideInputs, error) {
	if given != nil && len(s.Columns) == 0 {
		s.Columns = settings.SubjectsOf(given.Network.Extra, "inputs")
	}
	wanted := len(s.Columns) > 0 || len(s.With) > 0 || s.Calendar != ""
	if model, err := forecast.Find(s.Name); err == nil && wanted && !model.Trained {
		const problem = "--inputs, --with and --calendar need a network as --model, such as linear, not %s"
		return outsideInputs{}, fmt.Errorf(problem, model.Name)
	}
	found, err := findAllOutside(ctx, from, s.Extra, reading)
	if err != nil {
		return outsideInputs{}, err
	}
	s.Sources = nil
	for _, one := range found {
		one.Digest = extra.Digest("", one.Values)
		s.Sources = append(s.Sources, one.Source)
	}
	// The order of the flags must not decide whether a checkpoint fits.
	s.Columns = slices.Compact(slices.Sorted(slices.Values(s.Columns)))
	if len(s.Columns) > 0 {
		s.Sources = append(s.Sources, settings.Source{Kind: settings.OwnColumns, Columns: s.Columns})
	}
	return outsideInputs{outside: found, reading: reading.Reading}, checkChannels(*s, given)
}

// checkChannels also refuses a checkpoint that does not serve the run, now that all its settings are known.
func checkChannels(s settings.Run, given *checkpoint.Checkpoint) error {
	channels := s.Channels()
	if len(channels) > mostChannels {
		return fmt.Errorf("the outside inputs give %d values for each bar, and a network takes at most %d: "+
			"leave some columns out", len(channels), mostChannels)
	}
	if given == nil {
		return nil
	}
	if !slices.Equal(channels, given.Network.Extra) {
		return fmt.Errorf("checkpoint refused: %s needs %s, and this run has %s", given.ID,
			settings.DescribeChannels(given.Network.Extra), settings.DescribeChannels(channels))
	}
	return given.Serves(s, 0)
}

// identifyOutside makes each series' digest cover what it sees of --with, so that those files may grow with the bars.
// It gives the settings that then identify the rest.
func (r spec) identifyOutside(set *barfile.Set) settings.Extra {
	e := r.Extra
	e.Sources = slices.Clone(e.Sources)
	var seen []market.Values
	for i, one := range r.outside {
		if one.Kind != settings.KnownAhead {
			seen = append(seen, one.Values)
			e.Sources[i].Digest = ""
		}
	}
	for _, series := range set.Series {
		series.Sees(seen)
	}
	return e
}

// findAllOutside gives the sources of --with, in an order of their own, and then any calendar.
func findAllOutside(
	ctx context.Context, from store.Store, e settings.Extra, reading barfile.Options,
) (all []outside, err error) {
	for _, name := range e.With {
		found, err := findOutside(ctx, from, settings.OtherTable, name, reading)
		if err != nil {
			return nil, fmt.Errorf("--with: %w", err)
		}
		all = append(all, found...)
	}
	slices.SortStableFunc(all, func(a, b outside) int {
		return cmp.Or(slices.Compare(a.Columns, b.Columns), cmp.Compare(a.Name, b.Name))
	})
	if e.Calendar == "" {
		return all, nil
	}
	found, err := findOutside(ctx, from, settings.KnownAhead, e.Calendar, reading)
	if err != nil {
		return nil, fmt.Errorf("--calendar: %w", err)
	}
	return append(all, found...), nil
}

// findOutside takes a file, or else the name of something in the store, if there is one.
func findOutside(
	ctx context.Context, from store.Store, kind settings.SourceKind, name string, reading barfile.Options,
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
	ctx context.Context, kind settings.SourceKind, file string, reading barfile.Options,
) ([]barfile.Outside, error) {
	if kind != settings.KnownAhead {
		return barfile.ReadWith(ctx, file, reading)
	}
	calendar, err := barfile.ReadCalendar(ctx, file, reading)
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
