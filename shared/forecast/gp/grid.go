package gp

import (
	"math"
	"slices"
)

// A block is the filters of several grid points side by side, a row for each quantity.
type block [rows][lanes]float64

const lanes = 32

// The rows of a block. The assembly relies on their order.
const (
	signalRow = iota
	noiseRow
	meanRow
	slopeRow
	d00Row
	d01Row
	d11Row
	misfitRow  // the sum of squared surprises over their variances
	productRow // of the variances
	leastRow   // of the variances
	rows
)

// stretch is how many variances are multiplied before their product's exponent is moved aside.
// Each lies between 1e-18 and 1e7 in a fit that counts, so the product stays in range.
const stretch = 16

// grid runs the filter for every pair of signal and noise variance.
type grid struct {
	blocks    []block
	exponents []int
	// ceilings has a bound that each point's evidence cannot exceed, whatever its jitter.
	ceilings []float64
}

func newGrid(signals, noises []float64) grid {
	count := len(signals) * len(noises)
	g := grid{blocks: make([]block, (count+lanes-1)/lanes)}
	g.exponents = make([]int, len(g.blocks)*lanes)
	g.ceilings = make([]float64, len(g.exponents))
	for i := range g.exponents {
		b := &g.blocks[i/lanes]
		point := i % count // Spare lanes repeat the first points.
		b[signalRow][i%lanes] = signals[point/len(noises)]
		b[noiseRow][i%lanes] = noises[point%len(noises)]
	}
	return g
}

func (g grid) filter(moves []move) {
	const mantissa, one = 1<<52 - 1, 1023
	clear(g.exponents)
	for i := range g.blocks {
		b := &g.blocks[i]
		exponents := (*[lanes]int)(g.exponents[i*lanes:])
		clear(b[meanRow:])
		for lane := range lanes {
			b[productRow][lane], b[leastRow][lane] = 1, math.MaxFloat64
		}
		for part := range slices.Chunk(moves, stretch) {
			advance(b, part)
			for lane, product := range &b[productRow] {
				bits := math.Float64bits(product)
				exponents[lane] += int(bits>>52) - one
				b[productRow][lane] = math.Float64frombits(bits&mantissa | one<<52)
			}
		}
		b.setCeilings((*[lanes]float64)(g.ceilings[i*lanes:]), exponents, len(moves))
	}
}

var logTwoPi = math.Log(2 * math.Pi)

// isDefinite reports whether a lane's covariance was positive definite beyond rounding.
func (b *block) isDefinite(lane int) bool {
	least := b[leastRow][lane]
	return least > 1e-14*b[signalRow][lane] && least > 1e-18
}

// evidenceWith takes the logarithm of the lane's product, and the exponent that was moved aside from it.
func (b *block) evidenceWith(lane, count int, logProduct float64, exponent int) float64 {
	logDeterminant := logProduct + float64(exponent)*math.Ln2
	return -0.5 * (b[misfitRow][lane] + logDeterminant + float64(count)*logTwoPi)
}

// evidence is NaN where the covariance was not positive definite.
func (g grid) evidence(point, count int) float64 {
	b := &g.blocks[point/lanes]
	lane := point % lanes
	if !b.isDefinite(lane) {
		return math.NaN()
	}
	return b.evidenceWith(lane, count, math.Log(b[productRow][lane]), g.exponents[point])
}

// setCeilings takes no logarithm. Each product lies between 1 and 2, where its logarithm is above the chord.
func (b *block) setCeilings(ceilings *[lanes]float64, exponents *[lanes]int, count int) {
	const rounding = 1e-9
	for lane := range lanes {
		chord := (b[productRow][lane]-1)*math.Ln2 - rounding
		ceilings[lane] = b.evidenceWith(lane, count, chord, exponents[lane])
		if !b.isDefinite(lane) {
			ceilings[lane] = math.Inf(1)
		}
	}
}

// advance is the fastest form of advancePortable that the machine runs.
var advance = advancePortable

func advancePortable(b *block, moves []move) {
	for _, m := range moves {
		for i := range lanes {
			before := belief{b[meanRow][i], b[slopeRow][i], b[d00Row][i], b[d01Row][i], b[d11Row][i]}
			after, surprise, variance := before.predict(m).observe(m.y, b[signalRow][i], b[noiseRow][i])
			b[meanRow][i] = after.mean
			b[slopeRow][i] = after.slope
			b[d00Row][i] = after.d00
			b[d01Row][i] = after.d01
			b[d11Row][i] = after.d11
			b[misfitRow][i] += surprise * surprise / variance
			b[productRow][i] *= variance
			b[leastRow][i] = min(b[leastRow][i], variance)
		}
	}
}
