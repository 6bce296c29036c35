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
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// historiesAtOnce is how many manifests are read at a time.
const historiesAtOnce = 16

func (sys system) ingest() ingest.Client {
	return ingest.Client{Bus: sys.bus, Stored: feed.Stored{Store: sys.store}}
}

func (sys system) upload(ctx context.Context, set *barfile.Set, replace bool) ([]ingest.Uploaded, error) {
	defer sys.hint("the ingest service")()
	return sys.ingest().Upload(ctx, set.Series, replace)
}

func errNotStored(series market.Series) error {
	return fmt.Errorf("the store has no bars of %s: `barcast series` lists those that it has", series)
}

// histories pins the stored bars of some series, in order.
func (sys system) histories(ctx context.Context, all []market.Series, span settings.Span) ([]archive.History, error) {
	slices.SortFunc(all, market.Series.Compare)
	all = slices.Compact(all)
	histories := make([]archive.History, len(all))
	group, ctx := fault.WithContext(ctx)
	group.SetLimit(historiesAtOnce)
	for i, series := range all {
		group.Go(func() error {
			history, err := archive.ReadHistory(ctx, sys.store, series)
			if errors.Is(err, fs.ErrNotExist) {
				return errNotStored(series)
			}
			if err != nil {
				return err
			}
			histories[i], err = history.Within(ctx, sys.store, int64(span.From), int64(span.Until))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return histories, nil
}

// gather takes arguments that are files, or stored series such as EURUSD:H1.
func (sys system) gather(
	ctx context.Context, args []string, span settings.Span, reading settings.Reading, s3 store.S3Settings,
) ([]archive.History, error) {
	var files []string
	var stored []market.Series
	for _, arg := range args {
		series, notSeries := market.ParseSeries(arg)
		_, notFile := os.Stat(arg)
		if notSeries == nil && notFile != nil {
			stored = append(stored, series)
		} else {
			files = append(files, arg)
		}
	}
	set, err := barfile.OpenNamed(ctx, files, barfile.Options{Reading: reading, Span: span, S3: s3})
	if err != nil {
		return nil, err
	}
	defer set.Close()
	results, err := sys.upload(ctx, set, false)
	if err != nil {
		return nil, err
	}
	if err := refusals(results); err != nil {
		return nil, err
	}
	for _, series := range set.Series {
		stored = append(stored, series.Series)
	}
	return sys.histories(ctx, stored, span)
}
