// Package simulate makes markets whose answer is known, for the demo and for tests.
package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// Market describes hourly bars near 1.1 with five digits, on weekdays from January 2021.
type Market struct {
	Bars int
	Seed uint64
	// Edge is the correlation of each return with the one before. At 0 nothing can be earned.
	Edge float64
}

// Generate makes the bars. Volatility wanders, and is highest in the afternoon.
func (m Market) Generate() []market.Bar {
	const ticks = 12
	random := rand.New(rand.NewPCG(m.Seed, 0))
	round := func(price float64) float64 { return math.Round(price*1e5) / 1e5 }
	bars := make([]market.Bar, 0, m.Bars)
	price, last, mood := 1.1, 0.0, 0.0
	for at := time.Date(2021, 1, 4, 0, 0, 0, 0, time.UTC); len(bars) < m.Bars; at = at.Add(time.Hour) {
		if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
			continue
		}
		mood = 0.98*mood + 0.06*random.NormFloat64()
		activity := math.Exp(mood + 0.4*math.Cos(float64(at.Hour()-15)*math.Pi/12))
		open, high, low := price, price, price
		for range ticks {
			price *= math.Exp(m.Edge*last/ticks + 0.001*activity*random.NormFloat64()/math.Sqrt(ticks))
			high, low = max(high, price), min(low, price)
		}
		last = math.Log(price / open)
		bars = append(bars, market.Bar{
			Time: at.Unix(), Open: round(open), High: round(high), Low: round(low), Close: round(price),
			Volume: math.Round(2000 * activity * (0.5 + random.Float64())), Spread: 10,
		})
	}
	return bars
}

// CSV writes bars as MetaTrader's Python package does.
func CSV(bars []market.Bar) []byte {
	text := []byte("time,open,high,low,close,tick_volume,spread\n")
	for _, b := range bars {
		text = fmt.Appendf(text, "%s,%v,%v,%v,%v,%v,%v\n", time.Unix(b.Time, 0).UTC().Format(time.DateTime), b.Open, b.High, b.Low, b.Close, b.Volume, b.Spread)
	}
	return text
}
