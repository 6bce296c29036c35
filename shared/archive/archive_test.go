package archive

import (
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

var listing = market.Listing{Series: market.Series{Symbol: "../X", Timeframe: market.Minute}}

func span(from, to int) (bars []market.Bar) {
	for i := from; i < to; i++ {
		bars = append(bars, market.Bar{Time: int64(60 * i), Open: 1, High: 1, Low: 1, Close: 1, Volume: float64(i)})
	}
	return bars
}

func given(bars []market.Bar, then error) iter.Seq2[[]market.Bar, error] {
	return func(yield func([]market.Bar, error) bool) { _ = yield(bars, nil) && yield(nil, then) }
}

func collect(parts iter.Seq2[[]market.Bar, error]) (all []market.Bar, err error) {
	for bars, err := range parts {
		if all = append(all, bars...); err != nil {
			return all, err
		}
	}
	return all, nil
}

func stored(t *testing.T, s store.Store) []market.Bar {
	return Must(collect(Must(ReadHistory(t.Context(), s, listing.Series))(t).After(t.Context(), s, math.MinInt64)))(t)
}

func TestMergesGiveTheUnion(t *testing.T) {
	for seed := range uint64(5) {
		s, random := store.Directory(t.TempDir()), rand.New(rand.NewPCG(seed, 0))
		var want []market.Bar
		for range 6 {
			from := random.IntN(4 * PartRows)
			bars, before := span(from, from+1+random.IntN(2*PartRows)), len(want)
			want = append(want, bars...)
			slices.SortFunc(want, func(a, b market.Bar) int { return int(a.Time - b.Time) })
			want = slices.Compact(want)
			Equal(t, Must(Merge(t.Context(), s, listing, given(bars, nil)))(t), len(want)-before)
			Equal(t, slices.Equal(stored(t, s), want), true)
		}
	}
}

func TestBarsOneAtATimeLeaveFewPartsAndKeepWhatWasPinned(t *testing.T) {
	s := store.Directory(t.TempDir())
	Must(Merge(t.Context(), s, listing, given(span(0, 1000), nil)))(t)
	var pinned History
	for i := 1000; i < 1200; i++ {
		if Must(Merge(t.Context(), s, listing, given(span(i, i+1), nil)))(t); i == 1010 {
			pinned = Must(ReadHistory(t.Context(), s, listing.Series))(t)
		}
	}
	Equal(t, stored(t, s), span(0, 1200))
	Equal(t, len(Must(s.List(t.Context(), "history"))(t)), 5) // the manifest, and parts of 1,000, 128, 64 and 8
	Equal(t, Must(collect(pinned.After(t.Context(), s, 59)))(t), span(1, 1011))
}

func TestAFailedMergeChangesNothing(t *testing.T) {
	s := store.Directory(t.TempDir())
	Must(Merge(t.Context(), s, listing, given(span(0, 10), nil)))(t)
	_, err := Merge(t.Context(), s, listing, given(span(10, 2*PartRows), errors.New("cut off")))
	Fails(t, err, "cut off")
	_, err = Merge(t.Context(), s, listing, given([]market.Bar{{Time: -60, Open: 1, High: 1, Low: 1, Close: 1}, {Time: 60, Open: 7, High: 7, Low: 7, Close: 7}}, nil))
	Fails(t, err, "differs from the one already stored")
	zoned := listing
	zoned.Zone = "UTC"
	_, err = Merge(t.Context(), s, zoned, given(span(10, 20), nil))
	Fails(t, err, "time zone")
	Equal(t, stored(t, s), span(0, 10))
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
		if got = append(got, bars...); len(got) < 9 {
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
		log := Log[market.Bar]{Store: store.Directory(t.TempDir()), Folder: "rows", Schema: wire.Bars, Complete: complete}
		Check(t, errors.Join(log.Put(t.Context(), 0, span(0, 3)), log.Put(t.Context(), 6, span(6, 9))))
		var got []market.Bar
		var failure error
		for bars, err := range log.Parts(t.Context()) {
			if got, failure = append(got, bars...), err; len(bars) == 3 && len(got) == 3 {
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
