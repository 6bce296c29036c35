package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"path"
	"slices"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

const (
	historyFolder = "history"
	manifestName  = "manifest.json"
)

// History is the manifest of a series' stored bars. Parts are named by their content and never change, so a merge
// takes effect only when it writes the manifest, and a copy of the manifest pins the bars: whatever is merged later,
// the copy reads the same ones.
//
// A merge that only appends joins the small parts at the end, and deletes them. Any other starts a new revision: it
// deletes nothing, and keeps the outgoing manifest. So a copy whose part is gone finds those bars in the last manifest
// of its own revision.
type History struct {
	Format int `json:"format"`
	market.Listing
	Parts []Part `json:"parts"`
	// Span, if set, is the only bars of those parts that count.
	Span *Part `json:"span,omitempty"`
	// Previous names the last manifest of the revision before. It is empty in a series' first revision.
	Previous string `json:"previous,omitempty"`
	// KeptUntil is the last bar of all earlier revisions. A part that ends by then may be theirs, and is never deleted.
	KeptUntil *int64 `json:"kept_until,omitempty"`
	// Late counts the bars that came after a later one had been stored.
	Late int `json:"late,omitempty"`
}

// Part is a run of bars in one object.
type Part struct {
	Name  string `json:"name"`
	Bars  int    `json:"bars"`
	First int64  `json:"first"`
	Last  int64  `json:"last"`
}

func historyKey(series market.Series, name string) string {
	return path.Join(historyFolder, series.Key(), name)
}

// ReadHistory returns an error that matches fs.ErrNotExist for a series that is not stored.
func ReadHistory(ctx context.Context, s store.Store, series market.Series) (History, error) {
	return store.GetJSON[History](ctx, s, historyKey(series, manifestName))
}

// StoredSeries lists the series that have bars, in order.
func StoredSeries(ctx context.Context, s store.Store) ([]market.Series, error) {
	keys, err := s.List(ctx, historyFolder)
	if err != nil {
		return nil, err
	}
	var all []market.Series
	for _, key := range keys {
		if path.Base(key) != manifestName {
			continue
		}
		series, err := market.ParseKey(path.Base(path.Dir(key)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		all = append(all, series)
	}
	slices.SortFunc(all, market.Series.Compare)
	return all, nil
}

// DeleteHistory removes a series with all its revisions. The manifest goes first, so no reader meets half a series.
func DeleteHistory(ctx context.Context, s store.Store, series market.Series) error {
	// Listing first spares the parts of a feed that begins the series again meanwhile.
	keys, err := s.List(ctx, historyKey(series, ""))
	if err != nil {
		return err
	}
	manifest := historyKey(series, manifestName)
	others := slices.DeleteFunc(keys, func(key string) bool { return key == manifest })
	for _, key := range append([]string{manifest}, others...) {
		if err := s.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// Count is the number of bars.
func (h History) Count() int {
	if h.Span != nil {
		return h.Span.Bars
	}
	count := 0
	for _, part := range h.Parts {
		count += part.Bars
	}
	return count
}

// First is when the first bar opened.
func (h History) First() int64 {
	if h.Span != nil {
		return h.Span.First
	}
	return h.Parts[0].First
}

// Last is when the last bar opened.
func (h History) Last() int64 {
	if h.Span != nil {
		return h.Span.Last
	}
	return h.Parts[len(h.Parts)-1].Last
}

// Within keeps the bars that open from one time and before another. Zero sets no bound.
func (h History) Within(ctx context.Context, s store.Store, from, until int64) (History, error) {
	if from == 0 && until == 0 {
		return h, nil
	}
	if from == 0 {
		from = math.MinInt64
	}
	if until == 0 {
		until = math.MaxInt64
	}
	h = h.between(from, until-1)
	found := Part{First: math.MaxInt64}
	for bars, err := range h.After(ctx, s, math.MinInt64) {
		if err != nil {
			return h, err
		}
		if len(bars) > 0 {
			found.Bars += len(bars)
			found.First = min(found.First, bars[0].Time)
			found.Last = bars[len(bars)-1].Time
		}
	}
	if found.Bars == 0 {
		return h, fault.Permanent(fmt.Errorf("%s has no bars between --from and --until", h.Series))
	}
	h.Span = &found
	return h, nil
}

// between narrows a history to the bars from a first time to a last, without counting them.
func (h History) between(first, last int64) History {
	if h.Span != nil {
		first = max(first, h.Span.First)
		last = min(last, h.Span.Last)
	}
	h.Span = &Part{First: first, Last: last}
	h.Parts = slices.DeleteFunc(slices.Clone(h.Parts), func(p Part) bool { return p.Last < first || p.First > last })
	return h
}

// After gives the bars that open after a time, a part at a time.
func (h History) After(ctx context.Context, s store.Store, after int64) iter.Seq2[[]market.Bar, error] {
	return func(yield func([]market.Bar, error) bool) {
		wanted := h.between(after+1, math.MaxInt64)
		for _, part := range wanted.Parts {
			bars, err := wanted.read(ctx, s, part)
			if !yield(bars, err) || err != nil {
				return
			}
		}
	}
}

// Latest gives up to a count of bars, the last of which opens at a time or before it.
func (h History) Latest(ctx context.Context, s store.Store, last int64, count int) ([]market.Bar, error) {
	var found []market.Bar
	wanted := h.between(math.MinInt64, last)
	for _, part := range slices.Backward(wanted.Parts) {
		if len(found) >= count {
			break
		}
		bars, err := wanted.read(ctx, s, part)
		if err != nil {
			return nil, err
		}
		found = append(bars, found...)
	}
	return found[max(len(found)-count, 0):], nil
}

// read gives those of a part's bars that lie in the span.
func (h History) read(ctx context.Context, s store.Store, part Part) ([]market.Bar, error) {
	bars, err := get(ctx, s, wire.Bars, historyKey(h.Series, part.Name), int64(part.Bars), nil)
	if errors.Is(err, fs.ErrNotExist) {
		bars, err = h.readJoined(ctx, s, part)
	}
	if h.Span != nil {
		bars = slices.DeleteFunc(bars, func(b market.Bar) bool { return b.Time < h.Span.First || b.Time > h.Span.Last })
	}
	return bars, err
}

// readJoined gives the bars of a part that has been deleted, from the larger one that took them over.
func (h History) readJoined(ctx context.Context, s store.Store, part Part) ([]market.Bar, error) {
	key := historyKey(h.Series, part.Name)
	gone := fault.Permanent(fmt.Errorf("%s is not in the store: was %s deleted?", key, h.Series))
	latest, err := h.lastOfRevision(ctx, s)
	if store.UnlessMissing(err) != nil {
		return nil, err
	}
	if err != nil || slices.Contains(latest.Parts, part) {
		return nil, gone
	}
	bars, err := latest.between(part.First, part.Last).Latest(ctx, s, part.Last, math.MaxInt)
	if err != nil {
		return nil, err
	}
	if len(bars) != part.Bars {
		return nil, gone
	}
	return bars, nil
}

// lastOfRevision gives the latest manifest of a history's own revision.
func (h History) lastOfRevision(ctx context.Context, s store.Store) (History, error) {
	for name := manifestName; name != ""; {
		found, err := store.GetJSON[History](ctx, s, historyKey(h.Series, name))
		if err != nil || found.Previous == h.Previous {
			return found, err
		}
		name = found.Previous
	}
	return History{}, fs.ErrNotExist
}
