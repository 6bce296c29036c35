package archive

import (
	"errors"
	"iter"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

func span(from, to int) (bars []market.Bar) {
	for i := from; i < to; i++ {
		bars = append(bars, market.Bar{Time: int64(60 * i), Open: 1, High: 1, Low: 1, Close: 1, Volume: float64(i)})
	}
	return bars
}

func given(bars []market.Bar, then error) iter.Seq2[[]market.Bar, error] {
	return func(yield func([]market.Bar, error) bool) {
		if yield(bars, nil) {
			yield(nil, then)
		}
	}
}

func collect(parts iter.Seq2[[]market.Bar, error]) (all []market.Bar, err error) {
	for bars, err := range parts {
		all = append(all, bars...)
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

func TestALogSkipsOverlapsAndStopsAtAGap(t *testing.T) {
	log := Log[market.Bar]{Store: store.Directory(t.TempDir()), Folder: "rows", Schema: wire.Bars}
	for _, part := range [][2]int{{0, 5}, {0, 8}, {5, 7}, {7, 12}} {
		Check(t, log.Put(t.Context(), int64(part[0]), span(part[0], part[1])))
	}
	Equal(t, Must(collect(log.Parts(t.Context())))(t), span(0, 12))
	Check(t, log.Put(t.Context(), 13, span(13, 14)))
	_, err := collect(log.Parts(t.Context()))
	Fails(t, err, "row 12")
}

func TestALogThatIsNotCompleteWaitsForItsParts(t *testing.T) {
	complete := make(chan struct{})
	log := Log[market.Bar]{Store: store.Directory(t.TempDir()), Folder: "rows", Schema: wire.Bars, Complete: complete}
	Check(t, log.Put(t.Context(), 0, span(0, 3)))
	var got []market.Bar
	for bars, err := range log.Parts(t.Context()) {
		Check(t, err)
		got = append(got, bars...)
		if len(got) < 9 {
			Check(t, log.Put(t.Context(), int64(len(got)), span(len(got), len(got)+3)))
		}
		if len(got) == 6 {
			close(complete)
		}
	}
	Equal(t, got, span(0, 9))
}

func TestAGapCountsOnlyOnceALogIsComplete(t *testing.T) {
	for _, filled := range []bool{true, false} {
		complete := make(chan struct{})
		log := Log[market.Bar]{
			Store:    store.Directory(t.TempDir()),
			Folder:   "rows",
			Schema:   wire.Bars,
			Complete: complete,
		}
		Check(t, errors.Join(log.Put(t.Context(), 0, span(0, 3)), log.Put(t.Context(), 6, span(6, 9))))
		var got []market.Bar
		var failure error
		for bars, err := range log.Parts(t.Context()) {
			got = append(got, bars...)
			failure = err
			if len(bars) == 3 && len(got) == 3 {
				if filled {
					Check(t, log.Put(t.Context(), 3, span(3, 6)))
				}
				close(complete)
			}
		}
		if filled {
			Check(t, failure)
			Equal(t, got, span(0, 9))
		} else {
			Fails(t, failure, "row 3")
		}
	}
}
