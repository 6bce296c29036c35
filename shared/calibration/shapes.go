package calibration

import (
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/normal"
)

const (
	// skewDoubt is the number of separate outcomes at which half of their skew is believed.
	skewDoubt = 50
	// knotDoubt is the number of separate outcomes beyond a knot at which they count as much as the prior does.
	knotDoubt = 8
	// rarestFit is the most outcomes between two fits of a shape.
	rarestFit = 256

	// A histogram's first bin is for sizes up to tiny, which count as zero. The rest are equal within each doubling of
	// the size plus binOffset, and reach a size of about 60.
	tiny        = 1e-9
	binOffset   = 0.25
	binsPerSide = 64
	binShift    = 49
)

// tailChances has the chance beyond each knot, counted outward from the median.
var tailChances = func() (chances [market.MiddleKnot + 1]float64) {
	for k := range chances {
		chances[k] = normal.CDF(-float64(k) / market.KnotsPerScore)
	}
	return chances
}()

// binOf uses that the bits of a positive number rise with it: its exponent, and then its first three binary digits.
func binOf(size float64) int {
	if size <= tiny {
		return 0
	}
	bin := math.Float64bits(size+binOffset)>>binShift - math.Float64bits(binOffset)>>binShift
	return int(min(1+bin, binsPerSide-1))
}

// binStart is the least size in a bin.
func binStart(bin int) float64 {
	return math.Float64frombits(math.Float64bits(binOffset)+uint64(max(bin-1, 0))<<binShift) - binOffset
}

// A shapeLearner learns the distribution of some values whose unit is about their standard deviation. It keeps a
// histogram that slowly forgets, which takes under a kilobyte however many values it rests on.
type shapeLearner struct {
	// Sides counts the sizes of the negative values, and of the positive ones.
	Sides [2][binsPerSide]float32
	// Count is the outcomes that the histogram holds, and Fresh those since the last fit.
	Count, Fresh float64
	// Shifts move the normal scores at which the narrow band and the wide one are read, by what track has seen.
	Shifts [2]float64
	// Shape is the last fit, or nil.
	Shape *market.Shape
}

// add counts a value. One outcome's weights must add up to 1.
func (l *shapeLearner) add(x float64, weight float32) {
	switch {
	case x < 0:
		l.Sides[0][binOf(-x)] += weight
	case x > 0:
		l.Sides[1][binOf(x)] += weight
	default:
		// A price that has not moved by a tick is spread over the smallest sizes, so that the CDF has no step.
		l.Sides[0][1] += weight / 2
		l.Sides[1][1] += weight / 2
	}
	l.Count += float64(weight)
	l.Fresh += float64(weight)
}

// bandDensities is how fast the share outside each band falls as its normal score grows.
var bandDensities = [2]float64{2 * normal.PDF(1), 2 * normal.PDF(2)}

// track widens a band a little for a value outside it, and narrows it for one inside. That holds each to its claim
// over about some number of values, where the histogram's long memory would lag behind the market.
func (l *shapeLearner) track(x, memory float64) {
	if l.Shape == nil {
		return
	}
	const mostShift = 0.25
	for band := range l.Shifts {
		knots := (band + 1) * market.KnotsPerScore
		surprise := -2 * tailChances[knots]
		if x < float64(l.Shape[market.MiddleKnot-knots]) || x > float64(l.Shape[market.MiddleKnot+knots]) {
			surprise++
		}
		l.Shifts[band] = clamp(l.Shifts[band]+surprise/(bandDensities[band]*memory), mostShift)
	}
}

// shifted reads a shape at the scores that track has moved.
func (l *shapeLearner) shifted(shape *market.Shape) *market.Shape {
	var moved market.Shape
	for k := range moved {
		score := market.KnotScore(k)
		size := math.Abs(score)
		size += l.Shifts[0]*min(size, 1) + (l.Shifts[1]-l.Shifts[0])*min(max(size-1, 0), 1)
		moved[k] = float32(shape.At(math.Copysign(size, score)))
	}
	return &moved
}

// shape gives the prior itself until minOutcomes have been seen. Then it gives a fit, which is renewed now and then.
func (l *shapeLearner) shape(prior *market.Shape, horizon int, o *options) *market.Shape {
	if l.Count < minOutcomes {
		return prior
	}
	if l.Shape == nil || l.Fresh >= min(max(l.Count/32, market.ShapeRows), rarestFit) {
		l.forget(o.tailMemory())
		fitted := l.fit(prior, l.Count/float64(horizon))
		l.Shape = l.shifted(&fitted)
		l.Fresh = 0
	}
	return l.Shape
}

func (l *shapeLearner) forget(memory float64) {
	if l.Count <= memory {
		return
	}
	kept := float32(memory / l.Count)
	for side := range l.Sides {
		for bin, count := range l.Sides[side] {
			const negligible = 1e-9 // Far smaller numbers would slow the processor down.
			l.Sides[side][bin] = max(count*kept, negligible)
		}
	}
	l.Count = memory
}

// fit makes a shape from a histogram that is worth some separate outcomes. Where few of those lie beyond a knot, the
// knot is mostly a guess from the one before it, so that tails go on growing past the largest value that was seen.
func (l *shapeLearner) fit(prior *market.Shape, separate float64) market.Shape {
	seen := l.quantiles(separate / (separate + skewDoubt))
	median := seen[market.MiddleKnot]
	var shape market.Shape
	shape[market.MiddleKnot] = float32(median)
	for _, side := range [...]int{-1, 1} {
		distance := 0.0
		for k := 1; k <= market.MiddleKnot; k++ {
			guess := float64(prior[market.MiddleKnot+k])
			if k > market.KnotsPerScore {
				guess *= distance / float64(prior[market.MiddleKnot+k-1])
			}
			beyond := separate * tailChances[k]
			knot := market.MiddleKnot + side*k
			weighed := (beyond*math.Abs(seen[knot]-median) + knotDoubt*guess) / (beyond + knotDoubt)
			distance = max(distance, weighed)
			shape[knot] = float32(median + float64(side)*distance)
		}
	}
	return shape
}

// quantiles gives those of the histogram at the knots. Only a share of the difference between its sides is kept.
func (l *shapeLearner) quantiles(skew float64) (knots [market.Knots]float64) {
	var counts [2 * binsPerSide]float64
	total := 0.0
	for bin := range binsPerSide {
		down := float64(l.Sides[0][bin])
		up := float64(l.Sides[1][bin])
		counts[binsPerSide-1-bin] = (down + up + skew*(down-up)) / 2
		counts[binsPerSide+bin] = (down + up - skew*(down-up)) / 2
		total += down + up
	}
	start := func(place int) float64 {
		if place < binsPerSide {
			return -binStart(binsPerSide - place)
		}
		return binStart(place - binsPerSide)
	}
	place := 0
	below := 0.0
	for k := range knots {
		wanted := total * tailChances[max(market.MiddleKnot-k, k-market.MiddleKnot)]
		if k > market.MiddleKnot {
			wanted = total - wanted
		}
		for below+counts[place] < wanted {
			below += counts[place]
			place++
		}
		knots[k] = start(place) + (start(place+1)-start(place))*(wanted-below)/counts[place]
	}
	return knots
}
