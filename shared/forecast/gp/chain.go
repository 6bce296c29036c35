package gp

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// A point is a return, and the return over the horizon that followed it.
type point struct{ x, y float64 }

// byInput is faster than cmp.Compare, which looks for NaN. No fit survives one of those.
func byInput(a, b point) int {
	if a.x < b.x {
		return -1
	}
	if a.x > b.x {
		return 1
	}
	return 0
}

// chain is the Fitter for one input.
type chain struct {
	settings.GP
	horizon int
	points  []point
	gaps    []gap
	moves   []move
	grid    grid
	// evidence is the log evidence of the last forecast's fit.
	evidence float64
}

func newChain(s settings.GP, horizon int) *chain {
	return &chain{
		GP:      s,
		horizon: horizon,
		points:  make([]point, s.Window),
		gaps:    make([]gap, s.Window),
		moves:   make([]move, s.Window),
		grid:    newGrid(s.Signals, s.Noises),
	}
}

// standardise gives one coordinate zero mean and unit variance, and returns what it had.
func standardise(points []point, of func(*point) *float64) (mean, std float64) {
	n := float64(len(points))
	for i := range points {
		mean += *of(&points[i])
	}
	mean /= n
	squares := 0.0
	for i := range points {
		value := of(&points[i])
		*value -= mean
		squares += *value * *value
	}
	std = math.Sqrt(squares / n)
	if std < leastStd {
		return mean, 1
	}
	for i := range points {
		*of(&points[i]) /= std
	}
	return mean, std
}

func (c *chain) Forecast(logs []float64, _ []Extras) (_ market.Moments, _ market.Fit, ok bool) {
	for i := range c.points {
		c.points[i] = point{logs[i+1] - logs[i], logs[i+1+c.horizon] - logs[i+1]}
	}
	xMean, xStd := standardise(c.points, func(p *point) *float64 { return &p.x })
	yMean, yStd := standardise(c.points, func(p *point) *float64 { return &p.y })
	slices.SortFunc(c.points, byInput)
	fit := c.search()
	if math.IsInf(c.evidence, -1) {
		return market.Moments{}, market.Fit{}, false
	}
	lastReturn := logs[len(logs)-1] - logs[len(logs)-2]
	mean, latent := posterior(c.points, (lastReturn-xMean)/xStd, fit)
	return conclude(mean, latent, yMean, yStd, fit)
}

// search finds the point of the grid with the highest evidence.
func (c *chain) search() (best market.Fit) {
	c.evidence = math.Inf(-1)
	previous := 0.0
	for _, length := range c.Lengths {
		if length == 2*previous {
			c.halveMoves()
		} else {
			c.setMoves(length)
		}
		previous = length
		c.grid.filter(c.moves)
		for i := range len(c.Signals) * len(c.Noises) {
			if c.grid.ceilings[i] < c.evidence {
				continue
			}
			fit := market.Fit{
				LengthScale:    length,
				SignalVariance: c.Signals[i/len(c.Noises)],
				NoiseVariance:  c.Noises[i%len(c.Noises)],
			}
			evidence := c.grid.evidence(i, c.Window)
			for next := 1; math.IsNaN(evidence) && next < len(jitters); next++ {
				fit.Jitter = jitters[next]
				alone := newGrid([]float64{fit.SignalVariance}, []float64{fit.NoiseVariance + fit.Jitter})
				alone.filter(c.moves)
				evidence = alone.evidence(0, c.Window)
			}
			if evidence > c.evidence {
				c.evidence = evidence
				best = fit
			}
		}
	}
	return best
}

func (c *chain) setMoves(length float64) {
	previous := c.points[0].x
	for i, p := range c.points {
		c.gaps[i] = newGap((p.x - previous) / length)
		c.moves[i] = c.gaps[i].move(p.y)
		previous = p.x
	}
}

// halveMoves is setMoves for twice the last length.
func (c *chain) halveMoves() {
	for i, p := range c.points {
		halved := c.gaps[i].halved()
		c.gaps[i] = halved
		c.moves[i] = halved.move(p.y)
	}
}
