package archive

import (
	"context"
	"slices"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/pool"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// partsAtOnce is how many parts are encoded and stored while a merge goes on.
const partsAtOnce = 3

// partWriter cuts a series' bars into parts, and stores them in the background.
type partWriter struct {
	store store.Store
	old   History
	// parts get their names as they are stored.
	parts   []*Part
	bars    []market.Bar
	storing fault.Group
}

func (w *partWriter) start(s store.Store, old History) {
	w.store = s
	w.old = old
	w.storing.SetLimit(partsAtOnce)
}

// keep takes over a part that is already stored. No bars may be waiting.
func (w *partWriter) keep(part Part) { w.parts = append(w.parts, &part) }

func (w *partWriter) add(ctx context.Context, bar market.Bar) {
	w.bars = append(pool.Grow(w.bars, 1), bar)
	if len(w.bars) == PartRows {
		w.flush(ctx)
		w.bars = pool.Get[market.Bar](PartRows)
	}
}

func (w *partWriter) flush(ctx context.Context) {
	bars := w.bars
	if len(bars) == 0 {
		return
	}
	w.bars = nil
	part := &Part{Bars: len(bars), First: bars[0].Time, Last: bars[len(bars)-1].Time}
	w.parts = append(w.parts, part)
	w.storing.Go(func() error {
		data, err := Encode(wire.Bars, bars)
		pool.Put(bars)
		if err != nil {
			return err
		}
		part.Name = contentName(data, ".parquet")
		if slices.Contains(w.old.Parts, *part) {
			return nil
		}
		return w.store.Put(ctx, historyKey(w.old.Series, part.Name), data)
	})
}

// wait gives the parts, once all that were flushed are stored.
func (w *partWriter) wait() ([]Part, error) {
	if err := w.storing.Wait(); err != nil {
		return nil, err
	}
	parts := make([]Part, len(w.parts))
	for i, part := range w.parts {
		parts[i] = *part
	}
	return parts, nil
}
