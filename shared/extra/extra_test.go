package extra

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

const hour = int64(market.Hour)

var hourly = market.Series{Symbol: "EURUSD", Timeframe: market.Hour}

// sampler has one pinned source, of a run with the horizons 1, 2 and 4.
func sampler(t *testing.T, source settings.Source, values market.Values) *Sampler {
	folder := store.Directory(t.TempDir())
	source.Digest = Digest("", values)
	Check(t, Of(folder, source, hourly).Pin(t.Context(), values))
	var run settings.Run
	run.Sources = []settings.Source{source}
	run.Horizons = []int{1, 2, 4}
	s := NewSources(folder, run).Sampler(hourly)
	Check(t, s.Refresh(t.Context()))
	return s
}

func points(timesAndValues ...int64) (all market.Points) {
	for i := 0; i < len(timesAndValues); i += 2 {
		all = append(all, market.Point{Time: timesAndValues[i], Value: float64(timesAndValues[i+1])})
	}
	return all
}

func TestATableIsSeenAsLastKnownAndAColumnOnlyInItsBar(t *testing.T) {
	values := market.Values{"x": points(hour, 1, 3*hour-1, 2)}
	for kind, want := range map[settings.SourceKind]string{
		settings.OtherTable: "[NaN 1 2 2]", settings.OwnColumns: "[NaN 1 2 NaN]",
	} {
		s := sampler(t, settings.Source{Kind: kind, Columns: []string{"x"}}, values)
		var got []float64
		for bar := range int64(4) {
			got = s.At(bar*hour, got)
		}
		Equal(t, fmt.Sprint(got), want)
	}
}

func TestACalendarIsSummedOverTheBarAndItsHorizons(t *testing.T) {
	values := market.Values{
		"events_jpy": points(2*hour, 7),
		"events_usd": points(-1, 100, 0, 1, hour, 2, 4*hour, 3, 5*hour, 100),
	}
	s := sampler(t, settings.Source{Kind: settings.KnownAhead, Columns: Columns(values)}, values)
	Equal(t, s.At(0, nil), []float64{0, 0, 7, 7, 1, 2, 2, 5, 1, 2, 2, 5})
}

func TestAnotherSeriesIsSeenUpToItsLastClosedBarAtAnyTimeframe(t *testing.T) {
	Property(t, func(rt *rapid.T) {
		minutes := rapid.SampledFrom([]int64{5, 45, 60, 240, 1440}).Draw(rt, "minutes")
		other := market.Series{Symbol: "XAUUSD", Timeframe: market.Timeframe(minutes) * market.Minute}
		opened := rapid.Int64Range(0, 60).Draw(rt, "hour") * hour
		var bars []market.Bar
		want := math.NaN()
		for i, number := range rapid.SliceOfN(rapid.Int64Range(1, 3), 1, 50).Draw(rt, "steps") {
			bar := market.Bar{Time: number * minutes * 60, High: 2, Low: 1, Close: float64(i + 1)}
			if i > 0 {
				bar.Time += bars[i-1].Time
			}
			bars = append(bars, bar)
			if other.Closes(bar.Time) <= opened+hour {
				want = math.Log(bar.Close)
			}
		}
		got := OfBars(other, bars)[closeColumn].Last(math.MinInt64, opened+hour)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			rt.Fatalf("the bar sees a log close of %v, want %v", got, want)
		}
	})
}

func TestAFolderKeepsTheLatestValuesAsItsPartsAreJoined(t *testing.T) {
	s := store.Directory(t.TempDir())
	folder := OfSeries(s, hourly)
	var follower view
	for i := range int64(mostParts + 5) {
		Check(t, folder.Add(t.Context(), market.Values{"x": points(0, i, i+1, i)}))
		Check(t, follower.refresh(t.Context(), folder))
		Equal(t, follower.values["x"][0].Value, float64(i))
		Equal(t, len(follower.values["x"]), int(i+2))
	}
	AtMost(t, "the count of parts", len(Must(s.List(t.Context(), root))(t)), 5)
}
