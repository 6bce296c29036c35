package archive

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

var (
	listing   = market.Listing{Series: market.Series{Symbol: "../X", Timeframe: market.Minute}, Zone: "UTC"}
	published = Addition{Listing: listing, Source: Publisher}
	filed     = Addition{Listing: listing, Source: File}
	replacing = Addition{Listing: listing, Source: File, Replace: true}
)

func add(t *testing.T, s store.Store, a Addition, bars ...market.Bar) (Outcome, error) {
	return a.Merge(t.Context(), s, given(bars, nil))
}

func manifest(t *testing.T, s store.Store, series market.Series) History {
	return Must(ReadHistory(t.Context(), s, series))(t)
}

func barsOf(t *testing.T, s store.Store, h History) []market.Bar {
	return Must(collect(h.After(t.Context(), s, math.MinInt64)))(t)
}

func stored(t *testing.T, s store.Store) []market.Bar {
	return barsOf(t, s, manifest(t, s, listing.Series))
}

func TestMergesGiveTheUnion(t *testing.T) {
	for seed := range uint64(3) {
		s := store.Directory(t.TempDir())
		random := rand.New(rand.NewPCG(seed, 0))
		var want []market.Bar
		for range 6 {
			from := random.IntN(4 * PartRows)
			bars := span(from, from+1+random.IntN(2*PartRows))
			before := len(want)
			want = append(want, bars...)
			slices.SortFunc(want, func(a, b market.Bar) int { return int(a.Time - b.Time) })
			want = slices.Compact(want)
			Equal(t, Must(Merge(t.Context(), s, listing, given(bars, nil)))(t), len(want)-before)
			Equal(t, stored(t, s), want)
		}
	}
}

func TestBarsOneAtATimeLeaveFewParts(t *testing.T) {
	s := store.Directory(t.TempDir())
	Must(add(t, s, filed, span(0, 1000)...))(t)
	for _, bar := range span(1000, 1200) {
		Must(add(t, s, published, bar))(t)
	}
	Equal(t, stored(t, s), span(0, 1200))
	Equal(t, len(Must(s.List(t.Context(), "history"))(t)), 5) // The manifest, and parts of 1,000, 128, 64 and 8.
}

func TestAPinnedHistoryNeverChanges(t *testing.T) {
	for seed := range uint64(4) {
		s := store.Directory(t.TempDir())
		random := rand.New(rand.NewPCG(seed, 1))
		model := map[int64]market.Bar{}
		var pins []History
		var wants [][]market.Bar
		end := 0
		for range 60 {
			addition := published
			bars := span(end+random.IntN(2), end+2+random.IntN(3))
			if at := random.IntN(end + 1); random.IntN(4) == 0 {
				addition = replacing
				bars = span(at, at+1)
				bars[0].Volume = float64(random.IntN(3))
			}
			Must(add(t, s, addition, bars...))(t)
			for _, bar := range bars {
				model[bar.Time] = bar
				end = max(end, int(bar.Time/60)+1)
			}
			pins = append(pins, manifest(t, s, listing.Series))
			wants = append(wants, slices.SortedFunc(maps.Values(model), func(a, b market.Bar) int {
				return int(a.Time - b.Time)
			}))
		}
		for i, pinned := range pins {
			Equal(t, barsOf(t, s, pinned), wants[i])
		}
	}
}

func TestARefusedMergeChangesNothing(t *testing.T) {
	s := store.Directory(t.TempDir())
	Must(add(t, s, filed, span(0, 200)...))(t)
	_, err := Merge(t.Context(), s, listing, given(span(200, 2*PartRows), errors.New("cut off")))
	Fails(t, err, "cut off")
	at := func(opened int64) market.Bar { return market.Bar{Time: opened, Open: 7, High: 7, Low: 7, Close: 7} }
	thisMinute := time.Now().Add(5 * time.Second).Truncate(time.Minute).Unix()
	for cause, bars := range map[string][]market.Bar{
		"has not closed": {at(60 * 200), at(thisMinute)},
		"in the future":  {at(thisMinute + 86400)},
		"off the grid":   {at(60*200 + 17)},
		"out of order":   {at(60 * 201), at(60 * 200)},
		"price":          {{Time: 60 * 200}},
	} {
		for _, addition := range []Addition{published, filed, replacing} {
			_, err = add(t, s, addition, bars...)
			Fails(t, err, cause)
		}
	}
	_, err = add(t, s, filed, at(-60), at(60))
	Fails(t, err, "differs from the one already stored")
	_, err = add(t, s, filed, at(60*200), at(60*201+30))
	Fails(t, err, "off the grid")
	_, err = add(t, s, Addition{Listing: market.Listing{Series: listing.Series}}, at(60*200))
	Fails(t, err, "time zone")
	Equal(t, stored(t, s), span(0, 200))
}

func TestLateBarsAreCounted(t *testing.T) {
	s := store.Directory(t.TempDir())
	Must(add(t, s, published, append(span(10, 20), span(22, 30)...)...))(t)
	Equal(t, Must(add(t, s, published, span(19, 32)...))(t), Outcome{Added: 4, Late: 2})
	Equal(t, Must(add(t, s, filed, span(0, 10)...))(t), Outcome{Added: 10})
	Equal(t, manifest(t, s, listing.Series).Late, 2)
}

func TestAReplacementTakesOverItsSpan(t *testing.T) {
	s := store.Directory(t.TempDir())
	Must(add(t, s, filed, span(0, 20)...))(t)
	corrected := append(span(5, 7), span(9, 11)...)
	corrected[0].High = 2
	Equal(t, Must(add(t, s, replacing, corrected...))(t), Outcome{Changed: 1, Removed: 2})
	Equal(t, stored(t, s), slices.Concat(span(0, 5), corrected, span(11, 20)))

	adjusted := span(0, 30)
	for i := range adjusted {
		adjusted[i] = market.Bar{Time: adjusted[i].Time, Open: 0.99, High: 0.99, Low: 0.99, Close: 0.99}
	}
	for _, partial := range [][]market.Bar{adjusted[10:], adjusted[:15]} {
		_, err := add(t, s, replacing, partial...)
		Fails(t, err, "false jump")
	}
	Must(add(t, s, replacing, adjusted...))(t)
	Equal(t, stored(t, s), adjusted)
}

// storeAsReleased stores bars as the first release would have: unchecked, and with any digits.
func storeAsReleased(t *testing.T, s store.Store, listing market.Listing, bars []market.Bar) {
	var parts partWriter
	history := History{Format: 1, Listing: listing}
	parts.start(s, history)
	for _, bar := range bars {
		parts.add(t.Context(), bar)
	}
	parts.flush(t.Context())
	history.Parts = Must(parts.wait())(t)
	Check(t, store.PutJSON(t.Context(), s, historyKey(listing.Series, manifestName), history))
}

func TestAReplacementFreesASeriesFromABarInTheFuture(t *testing.T) {
	s := store.Directory(t.TempDir())
	tomorrow := int(time.Now().Unix()/60) + 1440
	storeAsReleased(t, s, listing, append(span(0, 10), span(tomorrow, tomorrow+1)...))
	Equal(t, Must(add(t, s, replacing, span(0, 12)...))(t).Removed, 1)
	Equal(t, stored(t, s), span(0, 12))
}

// frozen is a store whose first conditional write waits until something else has happened.
type frozen struct {
	store.Store
	meanwhile *func()
}

func (f frozen) PutIf(ctx context.Context, key string, data []byte, was store.Version) (store.Version, error) {
	(*f.meanwhile)()
	*f.meanwhile = func() {}
	return f.Store.PutIf(ctx, key, data, was)
}

func TestAFrozenMergeDoesNotOverwriteALaterOne(t *testing.T) {
	s := store.Directory(t.TempDir())
	Must(add(t, s, published, span(0, 1)...))(t)
	later := func() { Must(add(t, s, published, span(1, 5)...))(t) }
	Must(add(t, frozen{s, &later}, published, span(1, 2)...))(t)
	Equal(t, stored(t, s), span(0, 5))
}

func BenchmarkMergeOfAMillionBars(b *testing.B) {
	bars := span(0, 1_000_000)
	for b.Loop() {
		Must(Merge(b.Context(), store.Directory(b.TempDir()), listing, given(bars, nil)))(b)
	}
}
