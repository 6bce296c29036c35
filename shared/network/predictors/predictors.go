package predictors

import (
	"math"

	"github.com/barcast/barcast/shared/calibration"
	"github.com/barcast/barcast/shared/market"
)

// These are the memories of exponential averages, in bars.
var (
	trendMemories = [...]float64{1, 4, 12, 48, 200}
	rangeMemories = [...]float64{2, 6, 24, 360, 2000}
)

const (
	// scaleMemory is that of the true range which the others are compared with, and of the volume.
	scaleMemory = 84
	// habitMemory is that of what changes only slowly in a market.
	habitMemory = 4000
	// leastUnit is the smallest standard deviation of a log return that is taken for more than rounding.
	leastUnit = 1e-9
	// meanSize is the mean of a standard normal draw's absolute value.
	meanSize = 0.7979
	// mostUnits bounds a move.
	mostUnits = 6
)

// The bits of market.Inputs.Missing that hide a channel.
const (
	missingBody = 1 << iota
	missingUpper
	missingLower
	missingVolume
)

// average is a plain mean at first, and an exponential one once it has as many values as its memory.
type average struct{ Count, Value float64 }

func (a *average) add(x, memory float64) {
	a.Count = min(a.Count+1, memory)
	a.Value += (x - a.Value) / a.Count
}

// shrunk is the mean with some zeros added, so that it says little while it knows little.
func (a *average) shrunk(zeros float64) float64 { return a.Value * a.Count / (a.Count + zeros) }

// State is all that is remembered of a series. Its zero value has seen no bars. Snapshots store its fields by name.
type State struct {
	Baseline calibration.Ranges
	// These are the previous bar's close and its return in units, and the baseline and the unit of the bar after it.
	Close, Return, Spread, Unit float64
	// Excess is by how much the size of returns has exceeded what the baseline expected.
	Excess average

	Scale, Volume average
	Trends        [len(trendMemories)]float64
	Ranges        [len(rangeMemories)]average
	// Echo is the product of each return and the one before, and Still the share of returns that are zero.
	Echo, Still average
	Seasons     seasons
}

// Next takes a series' next bar. It fills out, which has the Width of a Layout, and gives the unit of each horizon.
// Those are 0 in a market that has stood still.
func (s *State) Next(row *market.Features, series market.Series, horizons []int, out []float32) (units []float64) {
	if s.Close == 0 {
		s.Close = row.Open
	}
	logReturn := math.Log(row.Close / s.Close)
	trueRange := math.Log(max(row.High, s.Close) / min(row.Low, s.Close))
	clear(out)
	s.describeBar(row, logReturn, trueRange, out)
	s.learn(row, logReturn, trueRange, float64(out[Return]))

	s.Baseline.Observe(row.Bar, series)
	units = s.units(series, horizons)
	s.describePast(out[StateColumn:])
	copy(out[ExtraColumn:], row.Extra)
	seasonal := out[ExtraColumn+len(row.Extra):]
	for i := 0; i < Waves; i += 2 {
		copy(out[ClockColumn+i:][:2], row.Harmonics[2*i:])
		copy(seasonal[i:][:2], row.Harmonics[2*i+2:])
	}
	s.Seasons.observe(row, series.Timeframe, trueRange, horizons, units)
	s.Seasons.describeDate(row.Time, seasonal[Waves:])
	s.Seasons.describe(horizons, s.Scale.Value, seasonal[dateValues:])
	return units
}

func clip(x, limit float64) float32 { return float32(min(max(x, -limit), limit)) }

// logRatio is the log of a over b, within bounds. It is 0 where b is.
func logRatio(a, b float64) float64 {
	const bound = 20
	if b < leastUnit {
		return 0
	}
	return math.Log(min(max(a/b, 1.0/bound), bound))
}

// describeBar fills in the channels. One that rests on a missing value stays 0.
func (s *State) describeBar(row *market.Features, logReturn, trueRange float64, out []float32) {
	out[Present] = 1
	if row.Missing&missingVolume == 0 && !math.IsNaN(row.Volume) {
		logVolume := math.Log1p(row.Volume)
		s.Volume.add(logVolume, scaleMemory)
		out[Volume] = clip(logVolume-s.Volume.Value, 3)
	}
	if s.Unit == 0 {
		return
	}
	if row.Missing&missingBody == 0 {
		out[Return] = clip(logReturn/s.Unit, mostUnits)
		out[Sign] = clip(logReturn/leastUnit, 1)
		out[Size] = clip(math.Abs(logReturn)/s.Unit, mostUnits) - meanSize
		out[Gap] = clip(math.Log(row.Open/s.Close)/s.Unit, mostUnits)
	}
	if row.Missing&(missingUpper|missingLower) == 0 {
		out[Range] = float32(logRatio(trueRange, 2*meanSize*s.Unit))
	}
	if row.Missing&(missingBody|missingUpper|missingLower) == 0 {
		out[Position] = clip((2*row.Close-row.High-row.Low)/row.Close/s.Unit, mostUnits)
	}
}

// learn adds a bar to the averages. inUnits is its Return channel.
func (s *State) learn(row *market.Features, logReturn, trueRange, inUnits float64) {
	if s.Unit > 0 && trueRange > 0 {
		s.Excess.add(min(math.Abs(logReturn)/s.Spread, mostUnits)/meanSize-1, habitMemory)
	}
	for i, memory := range trendMemories {
		s.Trends[i] += inUnits*s.Unit - s.Trends[i]/memory
	}
	s.Scale.add(trueRange, scaleMemory)
	for i, memory := range rangeMemories {
		s.Ranges[i].add(trueRange, memory)
	}
	s.Echo.add(float64(clip(inUnits, 2)*clip(s.Return, 2)), habitMemory)
	still := 0.0
	if logReturn == 0 {
		still = 1
	}
	s.Still.add(still, scaleMemory)
	s.Close = row.Close
	s.Return = inUnits
}

// units corrects the baseline by how large this market's returns have been beside its ranges.
func (s *State) units(series market.Series, horizons []int) []float64 {
	const priorBars, leastFactor = 100, 0.05
	factor := max(1+s.Excess.shrunk(priorBars), leastFactor)
	var next [1]float64
	s.Baseline.Spreads(series, []int{1}, next[:])
	s.Spread = next[0]
	s.Unit = factor * s.Spread
	units := make([]float64, len(horizons))
	if s.Unit < leastUnit {
		s.Unit = 0
		return units
	}
	s.Baseline.Spreads(series, horizons, units)
	for h := range units {
		units[h] *= factor
	}
	return units
}

// describePast fills in the stateValues.
func (s *State) describePast(out []float32) {
	if s.Unit == 0 {
		return
	}
	for i, memory := range trendMemories {
		spread := s.Unit * memory / math.Sqrt(2*memory-1) // A random walk's trend would have this.
		out[i] = clip(s.Trends[i]/spread, mostUnits)
	}
	out = out[len(trendMemories):]
	for i := range rangeMemories {
		out[i] = float32(2 * logRatio(s.Ranges[i].Value, s.Scale.Value))
	}
	out = out[len(rangeMemories):]
	out[0] = clip(10*s.Echo.shrunk(habitMemory/4), 1)
	out[1] = float32(4 * s.Still.Value)
}
