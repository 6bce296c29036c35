package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func (sys system) upload(ctx context.Context, series *barfile.Series) (added int64, err error) {
	defer sys.hint("the ingest service")()
	return ingest.Upload(ctx, sys.bus, series.Listing, series.Batches())
}

// histories pins the stored bars of some series.
func (sys system) histories(ctx context.Context, all []market.Series, span settings.Span) (histories []archive.History, err error) {
	slices.SortFunc(all, market.Series.Compare)
	for _, series := range slices.Compact(all) {
		history, err := archive.ReadHistory(ctx, sys.store, series)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the store has no bars of %s: ingest them, and give this command the same --store as the services", series)
		} else if err == nil {
			history, err = history.Within(ctx, sys.store, int64(span.From), int64(span.Until))
		}
		if err != nil {
			return nil, err
		}
		histories = append(histories, history)
	}
	return histories, nil
}

// readNamed is for bars that go into a lasting store, where those without a symbol would be mixed up.
func readNamed(ctx context.Context, files []string, reading settings.Reading, s3 store.S3Settings) (*barfile.Set, error) {
	set, err := barfile.Read(ctx, files, reading, s3)
	if err != nil {
		return nil, err
	}
	for _, series := range set.Series {
		if series.Symbol == barfile.Unnamed {
			set.Close()
			return nil, fmt.Errorf("%s shows no symbol: set --symbol", series.Files[0])
		}
	}
	return set, nil
}

// gather takes arguments that are files, or stored series such as EURUSD:H1.
func (sys system) gather(ctx context.Context, args []string, span settings.Span, reading settings.Reading, s3 store.S3Settings) ([]archive.History, error) {
	var files []string
	var stored []market.Series
	for _, arg := range args {
		series, err := market.ParseSeries(arg)
		if _, missing := os.Stat(arg); err == nil && missing != nil {
			stored = append(stored, series)
		} else {
			files = append(files, arg)
		}
	}
	set, err := readNamed(ctx, files, reading, s3)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	for _, series := range set.Series {
		if _, err := sys.upload(ctx, series); err != nil {
			return nil, err
		}
		stored = append(stored, series.Series)
	}
	return sys.histories(ctx, stored, span)
}
