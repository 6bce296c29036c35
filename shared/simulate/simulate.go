// Package simulate makes markets whose answer is known, for the demo and for tests.
package simulate

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// Market describes hourly bars that start at 1.1 with five digits, on weekdays from January 2021.
// Only Edge can be earned from. The other features are traps, which look like an edge to a careless test.
type Market struct {
	Bars int
	Seed uint64
	// Volatility is the usual standard deviation of a bar's log return. Zero stands for 0.001.
	Volatility float64
	// Edge is the correlation of each return with the one before.
	Edge float64
	// Drift is added to each bar's log return.
	Drift float64
	// Tick, if set, makes the bars those of trades. Each is at the tick below the true price or the one above,
	// as a coin falls, and the bars record no spread.
	Tick float64
	// Sag is how far the bid lies under the true price in the hour after the rollover at midnight, when the real
	// spread is wide. As in MetaTrader's bars, the recorded spread does not show it.
	Sag float64
}

// Generate makes the bars. Volatility wanders, and is highest in the afternoon.
func (m Market) Generate() []market.Bar {
	const steps = 12 // in a bar
	random := rand.New(rand.NewPCG(m.Seed, 0))
	bars := make([]market.Bar, 0, m.Bars)
	volatility := cmp.Or(m.Volatility, 0.001)
	price := 1.1
	quote := round(price)
	var lastReturn, logVolatility float64
	for at := time.Date(2021, 1, 4, 0, 0, 0, 0, time.UTC); len(bars) < m.Bars; at = at.Add(time.Hour) {
		if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
			continue
		}
		logVolatility = 0.98*logVolatility + 0.06*random.NormFloat64()
		activity := math.Exp(logVolatility + 0.4*math.Cos(float64(at.Hour()-15)*math.Pi/12))
		bar := market.Bar{Time: at.Unix(), Open: quote, High: quote, Low: quote}
		open := price
		for step := range steps {
			noise := volatility * activity * random.NormFloat64() / math.Sqrt(steps)
			price *= math.Exp((m.Edge*lastReturn+m.Drift)/steps + noise)
			quote = m.quote(price, at.Add(time.Duration(step+1)*time.Hour/steps), random)
			bar.High = max(bar.High, quote)
			bar.Low = min(bar.Low, quote)
		}
		lastReturn = math.Log(price / open)
		bar.Close = quote
		bar.Volume = math.Round(2000 * activity * (0.5 + random.Float64()))
		if m.Tick == 0 {
			bar.Spread = 10
		}
		bars = append(bars, bar)
	}
	return bars
}

// quote is what the bars show of the true price at a time.
func (m Market) quote(price float64, at time.Time, random *rand.Rand) float64 {
	if at.Hour() == 0 {
		price -= m.Sag
	}
	if m.Tick > 0 {
		price = m.Tick * (math.Floor(price/m.Tick) + float64(random.IntN(2)))
	}
	return round(price)
}

func round(price float64) float64 { return math.Round(price*1e5) / 1e5 }

// CSV writes bars as MetaTrader's Python package does.
func CSV(bars []market.Bar) []byte {
	text := []byte("time,open,high,low,close,tick_volume,spread\n")
	for _, b := range bars {
		opened := time.Unix(b.Time, 0).UTC().Format(time.DateTime)
		text = fmt.Appendf(text, "%s,%v,%v,%v,%v,%v,%v\n", opened, b.Open, b.High, b.Low, b.Close, b.Volume, b.Spread)
	}
	return text
}
