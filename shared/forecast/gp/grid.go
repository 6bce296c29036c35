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
}

func newGrid(signals, noises []float64) grid {
	count := len(signals) * len(noises)
	g := grid{blocks: make([]block, (count+lanes-1)/lanes)}
	g.exponents = make([]int, len(g.blocks)*lanes)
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
		exponents := g.exponents[i*lanes:][:lanes]
		clear(b[meanRow:])
		for lane := range lanes {
			b[productRow][lane], b[leastRow][lane] = 1, math.MaxFloat64
		}
		for part := range slices.Chunk(moves, stretch) {
			advance(b, part)
			for lane, product := range b[productRow] {
				bits := math.Float64bits(product)
				exponents[lane] += int(bits>>52) - one
				b[productRow][lane] = math.Float64frombits(bits&mantissa | one<<52)
			}
		}
	}
}

// evidence is NaN where the covariance was not positive definite beyond rounding.
func (g grid) evidence(point, count int) float64 {
	b := &g.blocks[point/lanes]
	lane := point % lanes
	if !(b[leastRow][lane] > max(1e-14*b[signalRow][lane], 1e-18)) {
		return math.NaN()
	}
	logDeterminant := math.Log(b[productRow][lane]) + float64(g.exponents[point])*math.Ln2
	return -0.5 * (b[misfitRow][lane] + logDeterminant + float64(count)*math.Log(2*math.Pi))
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
