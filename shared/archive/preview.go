package archive

import (
	"context"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// mostPreviewed is the most bars of a Preview. More are a backfill, which is in no hurry.
const mostPreviewed = 8

// A Preview is some bars as a merge will append them to a series. A live run can take them without waiting for that.
type Preview struct {
	// Revision is the history's Previous, and After is the time of its last bar.
	Revision string
	After    int64
	Bars     []market.Bar
}

// Preview puts a few bars through all the checks of Merge, and writes nothing. It reports false unless they would
// simply be appended. It gives no error, since Merge will.
func (a Addition) Preview(ctx context.Context, s store.Store, bars []market.Bar) (Preview, bool) {
	if a.Replace || len(bars) == 0 || len(bars) > mostPreviewed {
		return Preview{}, false
	}
	old, _, err := a.readOld(ctx, s)
	if err != nil || len(old.Parts) == 0 || bars[0].Time <= old.Last() {
		return Preview{}, false
	}
	m := newMerger(s, a, old)
	m.unread = nil
	m.grid.skipTo(old.Last())
	for _, bar := range bars {
		if err := m.add(ctx, bar); err != nil {
			return Preview{}, false
		}
	}
	if m.revises || m.precision.unsettled {
		return Preview{}, false
	}
	return Preview{Revision: old.Previous, After: old.Last(), Bars: m.out.bars}, true
}
