package features

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// barValues are the nine values that describe a bar, NaN where not yet known. Indicators follow
// MetaTrader 5: ATR and the MACD signal are simple means.
func (s *state) barValues(bar market.Bar, atr float64) [market.BarValues]float64 {
	rsi := s.rsi(bar)
	cci := s.cci(bar)
	macd := s.macd(bar)
	knownFrom := func(firstBar int, value float64) float64 {
		if s.Bars < firstBar {
			return math.NaN()
		}
		return value
	}
	return [...]float64{
		bar.Close - bar.Open,
		bar.High - bar.Open,
		bar.Low - bar.Open,
		bar.Volume / market.VolumeUnit,
		knownFrom(period, rsi),
		knownFrom(period-1, cci),
		knownFrom(period, atr),
		macd,
		knownFrom(signalPeriod-1, mean(s.MACD[:])),
	}
}

// rsi is the relative strength index. It uses Wilder's smoothing, which is a plain mean until it has a full period.
func (s *state) rsi(bar market.Bar) float64 {
	if s.Bars > 0 {
		move := bar.Close - s.Previous.Close
		weight := float64(min(s.Bars, period))
		s.Gain += (max(move, 0) - s.Gain) / weight
		s.Loss += (max(-move, 0) - s.Loss) / weight
	}
	if s.Gain+s.Loss == 0 {
		return 50
	}
	return 100 * s.Gain / (s.Gain + s.Loss)
}

// cci is the commodity channel index.
func (s *state) cci(bar market.Bar) float64 {
	typical := (bar.High + bar.Low + bar.Close) / 3
	s.Typical[s.Bars%period] = typical
	centre := mean(s.Typical[:])
	deviation := 0.0
	for _, x := range s.Typical {
		deviation += math.Abs(x-centre) / period
	}
	if deviation <= flat*typical {
		return 0
	}
	return (typical - centre) / (0.015 * deviation)
}

// macd is the exponential mean of 12 closes less that of 26.
func (s *state) macd(bar market.Bar) float64 {
	if s.Bars == 0 {
		s.Fast = bar.Close
		s.Slow = bar.Close
	}
	s.Fast += (bar.Close - s.Fast) * 2 / (12 + 1)
	s.Slow += (bar.Close - s.Slow) * 2 / (26 + 1)
	s.MACD[s.Bars%signalPeriod] = s.Fast - s.Slow
	return s.Fast - s.Slow
}

// hiddenBars is how long the same values stay hidden.
const hiddenBars = 24

// hide makes each value missing by some chance. Which ones depends only on the number of the bar.
func (s *state) hide(values *[market.BarValues]float64, chance float64) {
	random := rand.NewPCG(uint64(s.Bars/hiddenBars), 0x9e3779b97f4a7c15)
	for i := range values {
		uniform := float64(random.Uint64()>>11) / (1 << 53)
		if uniform < chance {
			values[i] = math.NaN()
		}
	}
}

// standardise fills in all the inputs but the harmonics. A missing value enters as 0, and so does a change to or
// from it.
func (s *state) standardise(values [market.BarValues]float64, out *market.Inputs) {
	for i, x := range values {
		window := s.Norms[i].push(x, market.NormWindow)
		std := math.Sqrt(window.Squares / max(window.Count, 1))
		out.Mean[i] = float32(window.Mean)
		out.Std[i] = float32(std)
		if math.IsNaN(x) {
			out.Missing |= 1 << i
			s.Standardised[i] = 0
			continue
		}
		z := 0.0
		if std > flat*math.Abs(window.Mean) {
			z = min(max((x-window.Mean)/std, -market.Clip), market.Clip)
		}
		out.ConcatDiff[i] = float32(z)
		if s.Missing&(1<<i) == 0 {
			out.ConcatDiff[market.BarValues+i] = float32(z - s.Standardised[i])
		}
		s.Standardised[i] = z
	}
	s.Missing = out.Missing
}

// harmonics are the sine and cosine of four octaves of two periods, lowest octave first. The phase is
// taken in integers: float32 cannot tell neighbouring minutes apart.
func harmonics(opened int64, timeframe market.Timeframe) (waves [market.Harmonics]float32) {
	now, periods := clock(opened, timeframe)
	for i := range market.Harmonics / 2 {
		period := periods[i%2]
		phase := (now << (i / 2)) % period
		sin, cos := math.Sincos(2 * math.Pi * float64(phase) / float64(period))
		waves[2*i] = float32(sin)
		waves[2*i+1] = float32(cos)
	}
	return waves
}

// clock gives a bar's time, and the two periods that matter at its timeframe, in the same unit.
func clock(opened int64, timeframe market.Timeframe) (now int64, periods [2]int64) {
	switch {
	case timeframe < market.Hour:
		return opened, [2]int64{int64(market.Hour), int64(market.Day)}
	case timeframe%market.Month != 0:
		return opened, [2]int64{int64(market.Day), int64(market.Week)}
	default:
		// The unit is a month, and the periods are the quarter and the year. In UTC, a bar may open in the last hours
		// of the month before its own.
		month := time.Unix(opened+int64(market.Day), 0).UTC().Month()
		return int64(month - time.January), [2]int64{3, 12}
	}
}
