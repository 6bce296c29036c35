package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// History is the manifest of a series' stored bars. Parts are named by their content and never change,
// so a copy of the manifest pins the bars, and a merge takes effect only when it writes the manifest. Only the
// small parts that a feed adds at the end are deleted, once a larger one has their bars.
type History struct {
	Format int `json:"format"`
	market.Listing
	Parts []Part `json:"parts"`
	// Span, if set, is the only bars of those parts that count.
	Span *Part `json:"span,omitempty"`
}

// Part is a run of bars in one object.
type Part struct {
	Name  string `json:"name"`
	Bars  int    `json:"bars"`
	First int64  `json:"first"`
	Last  int64  `json:"last"`
}

func historyKey(series market.Series, name string) string {
	return path.Join("history", series.Key(), name)
}

// ReadHistory returns an error that matches fs.ErrNotExist for a series that was never ingested.
func ReadHistory(ctx context.Context, s store.Store, series market.Series) (History, error) {
	return store.GetJSON[History](ctx, s, historyKey(series, "manifest.json"))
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

// Last is when the last bar opened.
func (h History) Last() int64 { return cmp.Or(h.Span, &h.Parts[len(h.Parts)-1]).Last }

// Within keeps the bars that open from one time and before another. Zero sets no bound.
func (h History) Within(ctx context.Context, s store.Store, from, until int64) (History, error) {
	if from == 0 && until == 0 {
		return h, nil
	}
	h.Span = &Part{First: cmp.Or(from, math.MinInt64+1), Last: cmp.Or(until, math.MaxInt64) - 1}
	h.Parts = slices.DeleteFunc(slices.Clone(h.Parts), func(p Part) bool { return p.Last < h.Span.First || p.First > h.Span.Last })
	found := Part{First: math.MaxInt64}
	for bars, err := range h.After(ctx, s, math.MinInt64) {
		if err != nil {
			return h, err
		} else if len(bars) > 0 {
			found = Part{Bars: found.Bars + len(bars), First: min(found.First, bars[0].Time), Last: bars[len(bars)-1].Time}
		}
	}
	if h.Span = &found; found.Bars == 0 {
		return h, fault.Permanent(fmt.Errorf("%s has no bars between --from and --until", h.Series))
	}
	return h, nil
}

// After gives the bars that open after a time, a part at a time.
func (h History) After(ctx context.Context, s store.Store, after int64) iter.Seq2[[]market.Bar, error] {
	return func(yield func([]market.Bar, error) bool) {
		last := int64(math.MaxInt64)
		if h.Span != nil {
			after, last = max(after, h.Span.First-1), h.Span.Last
		}
		for _, part := range h.Parts {
			if part.Last <= after {
				continue
			}
			bars, err := get(ctx, s, wire.Bars, historyKey(h.Series, part.Name), int64(part.Bars), nil)
			if errors.Is(err, fs.ErrNotExist) && h.moved(ctx, s, part, after, yield) {
				return
			}
			if !yield(slices.DeleteFunc(bars, func(bar market.Bar) bool { return bar.Time <= after || bar.Time > last }), err) || err != nil {
				return
			}
		}
	}
}

// moved gives the rest of the bars, from a part on, by the present manifest, if that no longer has the part.
func (h History) moved(ctx context.Context, s store.Store, from Part, after int64, yield func([]market.Bar, error) bool) bool {
	now, err := ReadHistory(ctx, s, h.Series)
	if err != nil || slices.Contains(now.Parts, from) {
		return false
	}
	now.Span = &Part{First: from.First, Last: h.Last()}
	if h.Span != nil {
		now.Span.First = max(from.First, h.Span.First)
	}
	now.After(ctx, s, after)(yield)
	return true
}

// Merge adds ascending bars to a series and returns how many were new. Bars that are already there
// must be the same. Only one merge of a series may run at a time.
func Merge(ctx context.Context, s store.Store, listing market.Listing, batches iter.Seq2[[]market.Bar, error]) (added int, err error) {
	old, err := ReadHistory(ctx, s, listing.Series)
	if errors.Is(err, fs.ErrNotExist) {
		old, err = History{Format: store.Format, Listing: listing}, nil
	}
	if err != nil {
		return 0, err
	}
	if (old.Zone == "") != (listing.Zone == "") {
		return 0, fault.Permanent(fmt.Errorf("%s: bars with a stated time zone cannot be mixed with bars without one", listing.Series))
	}
	m := merger{store: s, merged: old, unread: old.Parts, first: math.MaxInt64, last: math.MinInt64, names: map[int]*string{}}
	m.merged.Parts = nil
	m.storing.SetLimit(3)
	defer func() { err = cmp.Or(err, m.storing.Wait()) }()
	for bars, err := range batches {
		for i := 0; err == nil && i < len(bars); i++ {
			err = m.add(ctx, bars[i])
		}
		if err != nil {
			return 0, err
		}
	}
	if err := m.keepUntil(ctx, math.MaxInt64); err != nil {
		return 0, err
	}
	if added = m.merged.Count() + len(m.out) - old.Count(); added == 0 {
		return 0, nil
	}
	if err := m.finish(ctx); err != nil {
		return 0, err
	}
	if err := store.PutJSON(ctx, s, historyKey(listing.Series, "manifest.json"), m.merged); err != nil {
		return 0, err
	}
	for _, part := range old.Parts {
		if m.first > old.Last() && !slices.Contains(m.merged.Parts, part) {
			_ = s.Delete(ctx, historyKey(listing.Series, part.Name)) // one that is left only takes room
		}
	}
	return added, nil
}

type merger struct {
	store    store.Store
	merged   History
	unread   []Part       // old parts not yet reached
	old, out []market.Bar // the rest of the current old part, and the bars of the next new one
	// first is the time of the earliest new bar, and last that of the latest bar so far.
	first, last int64
	storing     errgroup.Group
	names       map[int]*string // of the new parts, by their place
}

// keepUntil carries over the old bars before a time. Whole parts are kept as they are.
func (m *merger) keepUntil(ctx context.Context, until int64) (err error) {
	for err == nil {
		switch {
		case len(m.old) > 0 && m.old[0].Time < until:
			err, m.old = m.emit(ctx, m.old[0]), m.old[1:]
		case len(m.old) > 0 || len(m.unread) == 0:
			return nil
		case len(m.out) == 0 && m.unread[0].Last < until && m.staysWhole():
			m.merged.Parts, m.last, m.unread = append(m.merged.Parts, m.unread[0]), m.unread[0].Last, m.unread[1:]
		default:
			m.old, err = get(ctx, m.store, wire.Bars, historyKey(m.merged.Series, m.unread[0].Name), int64(m.unread[0].Bars), nil)
			m.unread = m.unread[1:]
		}
	}
	return err
}

// staysWhole reports whether the next old part is full, or is not worth writing again. The last parts are joined as
// the digits of a counter carry, so a bar at a time costs little, and leaves few parts.
func (m *merger) staysWhole() bool {
	later := 1
	for _, part := range m.unread[1:] {
		later += part.Bars
	}
	return m.unread[0].Bars > later || m.unread[0].Bars == PartRows
}

func (m *merger) add(ctx context.Context, bar market.Bar) error {
	if err := bar.Check(); err != nil {
		return fault.Permanent(fmt.Errorf("%s: the bar at %s: %w", m.merged.Series, market.Stamp(bar.Time), err))
	}
	if err := m.keepUntil(ctx, bar.Time); err != nil {
		return err
	}
	if len(m.old) == 0 || m.old[0].Time != bar.Time {
		m.first = min(m.first, bar.Time)
		return m.emit(ctx, bar)
	}
	if !m.old[0].Same(bar) {
		return fault.Permanent(fmt.Errorf("%s: the bar at %s differs from the one already stored", m.merged.Series, market.Stamp(bar.Time)))
	}
	return nil
}

func (m *merger) emit(ctx context.Context, bar market.Bar) error {
	if bar.Time <= m.last {
		return fault.Permanent(fmt.Errorf("%s: the bar at %s is out of order", m.merged.Series, market.Stamp(bar.Time)))
	}
	if m.out, m.last = append(m.out, bar), bar.Time; len(m.out) == PartRows {
		m.flush(ctx)
	}
	return nil
}

// flush stores the next part while the merge goes on. It gets its name in finish.
func (m *merger) flush(ctx context.Context) {
	if len(m.out) == 0 {
		return
	}
	bars, name, series := m.out, new(string), m.merged.Series
	m.names[len(m.merged.Parts)] = name
	m.merged.Parts, m.out = append(m.merged.Parts, Part{"", len(bars), bars[0].Time, m.last}), make([]market.Bar, 0, len(bars))
	m.storing.Go(func() error {
		data, err := Encode(wire.Bars, bars)
		if err != nil {
			return err
		}
		sum := sha256.Sum256(data)
		*name = fmt.Sprintf("%x.parquet", sum[:12])
		return m.store.Put(ctx, historyKey(series, *name), data)
	})
}

func (m *merger) finish(ctx context.Context) error {
	m.flush(ctx)
	err := m.storing.Wait()
	for i, name := range m.names {
		m.merged.Parts[i].Name = *name
	}
	return err
}
