package trading

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

// Grid is what a series' bars so far show of the steps in which its price moves. It never knows a later bar.
type Grid struct {
	// Tick divides every price so far. Fills, stops and targets lie on it.
	Tick Price
	// Point stands in for the instrument's while a provisional series has its first bars, which Bars counts.
	Point Price
	Bars  int
	// Step is the smallest move that the closes keep making, and Credit the evidence for it. It finds a coarse tick
	// that Tick misses: after a stray print, in prices that were adjusted for dividends, or once the tick has grown.
	Step   Price
	Credit int
}

// A close that moves by Step earns it credit. A smaller move costs far more, and any other bar a little. So where
// prices move freely no step gathers enough, and one that a fifth of all closes make does within a hundred bars or so.
const (
	repeatCredit = 16
	smallerCost  = 64
	idleCost     = 1
	enoughCredit = 256
	mostCredit   = 1024
)

// quote is a bar's prices as exact numbers, with the previous close. That is zero at the first bar.
type quote struct{ open, high, low, close, previous Price }

func (in *Instrument) quote(bar *market.Bar) quote {
	return quote{open: in.read(bar.Open), high: in.read(bar.High), low: in.read(bar.Low), close: in.read(bar.Close)}
}

// read makes a price exact. It takes out the noise of one that has passed through single precision, as Yahoo's have.
func (in *Instrument) read(price float64) Price {
	const noise = 2.5e-7
	if in.original {
		return in.Price(price)
	}
	grains := math.Floor(price/in.grain + 0.5)
	isNear := in.onGrain || math.Abs(grains*in.grain-price) <= noise*price
	if isNear && grains >= 1 && grains*float64(in.grainUnits) < maxPrice {
		return Price(grains) * in.grainUnits
	}
	return max(in.Price(price), 1)
}

// newGrid starts with no tick, so that it owes nothing to bars that are yet to come, or to how many had arrived when
// the run began. Only a tick that was given, or that of a listing which was not made from bars, is known beforehand.
func newGrid(in *Instrument) Grid {
	fromBars := in.FirstPrice != 0 || in.Provisional
	if in.original || fromBars && !in.tickGiven {
		return Grid{}
	}
	return Grid{Tick: in.Price(in.Tick)}
}

// see takes in a bar that has closed.
func (g *Grid) see(in *Instrument, q *quote) {
	if in.original {
		return
	}
	if !g.isFinest(in) {
		for _, price := range [...]Price{q.open, q.high, q.low, q.close} {
			g.Tick = greatestCommonDivisor(price, g.Tick)
		}
	}
	if in.Provisional && !in.digitsKnown && g.Bars < market.WarmUp {
		g.Bars++
		g.Point = max(in.Points(1), 1)
		for g.Tick%g.Point != 0 {
			g.Point /= 10
		}
	}
	if q.previous != 0 {
		g.seeMove(q)
	}
}

// isFinest reports whether no price could make the tick any finer.
func (g *Grid) isFinest(in *Instrument) bool { return in.onGrain && g.Tick == in.grainUnits }

func (g *Grid) seeMove(q *quote) {
	move := max(q.close-q.previous, q.previous-q.close)
	tolerance := g.Step / 8
	isSmaller := func(move Price) bool { return move > 0 && move < g.Step-tolerance }
	switch {
	case isSmaller(move) || isSmaller(q.high-q.close) || isSmaller(q.close-q.low):
		g.Credit -= smallerCost
	case move == 0:
		return
	case move <= g.Step+tolerance:
		g.Step = move
		g.Credit = min(g.Credit+repeatCredit, mostCredit)
	default:
		g.Credit -= idleCost
	}
	if g.Credit < 0 {
		g.Step = move
		g.Credit = repeatCredit
	}
}

// leastSpread is one tick, or the step that the closes keep making.
func (g *Grid) leastSpread() Price {
	if g.Credit >= enoughCredit {
		return max(g.Step, g.Tick)
	}
	return g.Tick
}

// nearest rounds a distance to whole ticks.
func (g *Grid) nearest(distance Price) Price {
	tick := max(g.Tick, 1)
	return (distance + tick/2) / tick * tick
}

// up rounds a cost up to whole ticks.
func (g *Grid) up(cost Price) Price {
	if cost == 0 || g.Tick == 0 {
		return cost
	}
	return roundUp(cost, g.Tick)
}

func roundUp(distance, step Price) Price { return (distance + step - 1) / step * step }

func greatestCommonDivisor(a, b Price) Price {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
