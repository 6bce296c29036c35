package features

import (
	"math"
	"math/rand/v2"

	"github.com/barcast/barcast/shared/market"
)

const (
	period       = 14 // of RSI, CCI and ATR
	signalPeriod = 9
	walkWindow   = 200
	walkDecay    = 0.94
	// flat is a spread of values so small beside their size that it is rounding, and counts as none.
	flat = 1e-12
)

var walkLeaving = math.Pow(walkDecay, walkWindow)

// state is all that the features remember of a series. Its arrays are rings, indexed by Bars.
type state struct {
	Bars     int
	Previous market.Bar

	Ranges              [period]float64
	Squares             [walkWindow]float64
	WalkSum, WalkWeight float64
	Volatility          rolling

	Gain, Loss, Fast, Slow float64
	Typical                [period]float64
	MACD                   [signalPeriod]float64
	Norms                  [market.BarValues]rolling
	Standardised           [market.BarValues]float64
	Missing                int64
}

// options are what a run asks of its features.
type options struct {
	timeframe  market.Timeframe
	forNetwork bool
	// hidden is the share of the bar values to treat as missing.
	hidden float64
}

// hideSpell is the bars for which the same values stay hidden.
const hideSpell = 24

func (s *state) hide(values *[market.BarValues]float64, share float64) {
	random := rand.NewPCG(uint64(s.Bars/hideSpell), 0x9e3779b97f4a7c15)
	for i := range values {
		if float64(random.Uint64()>>11)/(1<<53) < share {
			values[i] = math.NaN()
		}
	}
}

func (s *state) next(bar market.Bar, o options, out *market.Features) {
	out.Bar = bar
	if s.Bars > 0 {
		out.LogReturn = math.Log(bar.Close / s.Previous.Close)
		square := out.LogReturn * out.LogReturn
		out.Volatility = math.Sqrt(s.Volatility.push(square, market.WarmUp).Mean)
		out.WalkVariance = s.walk(square)
		s.Ranges[s.Bars%period] = max(bar.High, s.Previous.Close) - min(bar.Low, s.Previous.Close)
	}
	if s.Bars >= period {
		out.ATR = mean(s.Ranges[:])
	}
	if o.forNetwork {
		values := s.barValues(bar, out.ATR)
		if o.hidden > 0 {
			s.hide(&values, o.hidden)
		}
		s.standardise(values, &out.Inputs)
		out.Harmonics = harmonics(bar.Time, o.timeframe)
	}
	s.Previous = bar
	s.Bars++
}

func (s *state) walk(square float64) float64 {
	slot := &s.Squares[s.Bars%walkWindow]
	s.WalkSum, *slot = walkDecay*s.WalkSum+square-walkLeaving**slot, square
	if s.Bars <= walkWindow {
		s.WalkWeight = walkDecay*s.WalkWeight + 1
	}
	if s.WalkSum < flat*flat {
		return 0
	}
	return s.WalkSum / s.WalkWeight
}

// barValues are the nine values that describe a bar, NaN where not yet known. Indicators follow
// MetaTrader 5: ATR and the MACD signal are simple means.
func (s *state) barValues(bar market.Bar, atr float64) [market.BarValues]float64 {
	if s.Bars == 0 {
		s.Fast, s.Slow = bar.Close, bar.Close
	} else {
		// Wilder's smoothing, which is a plain mean until it has a full period.
		move, weight := bar.Close-s.Previous.Close, float64(min(s.Bars, period))
		s.Gain += (max(move, 0) - s.Gain) / weight
		s.Loss += (max(-move, 0) - s.Loss) / weight
	}
	s.Fast += (bar.Close - s.Fast) * 2 / 13
	s.Slow += (bar.Close - s.Slow) * 2 / 27
	macd, typical := s.Fast-s.Slow, (bar.High+bar.Low+bar.Close)/3
	s.MACD[s.Bars%signalPeriod], s.Typical[s.Bars%period] = macd, typical

	rsi, cci, centre, deviation := 50.0, 0.0, mean(s.Typical[:]), 0.0
	if s.Gain+s.Loss != 0 {
		rsi = 100 * s.Gain / (s.Gain + s.Loss)
	}
	for _, x := range s.Typical {
		deviation += math.Abs(x-centre) / period
	}
	if deviation > flat*typical {
		cci = (typical - centre) / (0.015 * deviation)
	}
	from := func(first int, value float64) float64 {
		if s.Bars < first {
			return math.NaN()
		}
		return value
	}
	return [...]float64{
		bar.Close - bar.Open, bar.High - bar.Open, bar.Low - bar.Open, bar.Volume / market.VolumeUnit,
		from(period, rsi), from(period-1, cci), from(period, atr), macd, from(signalPeriod-1, mean(s.MACD[:])),
	}
}

// standardise fills in the ConcatDiff. A missing value enters as 0, and so does a change to or from it.
func (s *state) standardise(values [market.BarValues]float64, out *market.Inputs) {
	for i, x := range values {
		m, z := s.Norms[i].push(x, market.NormWindow), 0.0
		std := math.Sqrt(m.Squares / max(m.Count, 1))
		if math.IsNaN(x) {
			out.Missing |= 1 << i
		} else {
			if std > flat*math.Abs(m.Mean) {
				z = min(max((x-m.Mean)/std, -market.Clip), market.Clip)
			}
			if out.ConcatDiff[i] = float32(z); s.Missing&(1<<i) == 0 {
				out.ConcatDiff[market.BarValues+i] = float32(z - s.Standardised[i])
			}
		}
		out.Mean[i], out.Std[i], s.Standardised[i] = float32(m.Mean), float32(std), z
	}
	s.Missing = out.Missing
}

// harmonics are the sine and cosine of four octaves of two periods, lowest octave first. The phase is
// taken in integers: float32 cannot tell neighbouring minutes apart.
func harmonics(seconds int64, timeframe market.Timeframe) (waves [market.Harmonics]float32) {
	periods := [2]int64{int64(market.Day), int64(market.Week)}
	if timeframe < market.Hour {
		periods = [2]int64{int64(market.Hour), int64(market.Day)}
	}
	for i := range market.Harmonics / 2 {
		p := periods[i%2]
		sin, cos := math.Sincos(2 * math.Pi * float64(seconds<<(i/2)%p) / float64(p))
		waves[2*i], waves[2*i+1] = float32(sin), float32(cos)
	}
	return waves
}
