package features

import (
	"math"

	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/wire"
)

// outsideClip bounds a scaled outside value.
const outsideClip = 4

// An observed is a bar with its outside values, which extra.Width describes.
type observed struct {
	market.Bar
	outside []float64
}

func observedSchema(sources []settings.Source) wire.Schema[observed] {
	bars := wire.BarColumns(func(o *observed) *market.Bar { return &o.Bar })
	outside := func(o *observed) *[]float64 { return &o.outside }
	return append(bars, wire.List(extra.Column, extra.Width(sources), outside))
}

// A tracker scales one column by its own past. Snapshots store its fields by name.
type tracker struct {
	// Levels has its value at each bar, and Squares its squared changes, where it did change.
	Levels, Squares rolling
	// Last is its last value, once it is Known. Age counts the bars since that changed.
	Known bool
	Last  float64
	Age   int
	// Change is the last that there was, scaled.
	Change float64
}

// level gives a value as standard deviations from the mean of its window. A missing one gives 0.
func (t *tracker) level(value float64) float32 {
	window := t.Levels.push(value, market.NormWindow)
	std := math.Sqrt(window.Squares / max(window.Count, 1))
	if math.IsNaN(value) || !(std > flat*math.Abs(window.Mean)) {
		return 0
	}
	return float32(clipOutside((value - window.Mean) / std))
}

// changes gives the change since the bar before over the root mean square of recent ones, the last change before that,
// and a freshness which is 1 for a new value and falls towards 0.
func (t *tracker) changes(value float64) (change, before, freshness float32) {
	before = float32(t.Change / float64(1+t.Age))
	t.Age++
	if math.IsNaN(value) {
		return 0, before, 0
	}
	moved := value - t.Last
	if t.Known && moved*moved > 0 {
		t.Change = clipOutside(moved / math.Sqrt(t.Squares.push(moved*moved, market.WarmUp).Mean))
		t.Age = 0
		change = float32(t.Change)
	}
	t.Known = true
	t.Last = value
	return change, before, 1 / float32(1+t.Age)
}

func clipOutside(x float64) float64 { return min(max(x, -outsideClip), outsideClip) }

// scaleOutside turns a bar's outside values into the run's settings.Extra.Channels.
func (s *state) scaleOutside(sources []settings.Source, values []float64, out []float32) []float32 {
	next := 0
	track := func(level, changing float64) {
		if next == len(s.Trackers) {
			s.Trackers = append(s.Trackers, tracker{})
		}
		t := &s.Trackers[next]
		next++
		change, before, freshness := t.changes(changing)
		out = append(out, t.level(level), change, before, freshness)
	}
	for i, source := range sources {
		own := values[:extra.Width(sources[i:i+1])]
		values = values[len(own):]
		switch source.Kind {
		case settings.OtherSeries:
			track(own[1], own[0])
		case settings.KnownAhead:
			for _, sum := range own {
				out = append(out, float32(math.Copysign(math.Log1p(math.Abs(sum)), sum)))
			}
		default:
			for _, value := range own {
				track(value, value)
			}
		}
	}
	return out
}
