package scores

import (
	"math"
	"slices"
)

// Ranks are those of some forecasts' means and outcomes.
type Ranks struct {
	means, outcomes ranking
	// Correlation is Spearman's.
	Correlation float64
}

// Rank reports false where the means or the outcomes are all the same.
func Rank(forecasts []Paired) (Ranks, bool) {
	if !slices.ContainsFunc(forecasts, func(f Paired) bool { return f.Mean != forecasts[0].Mean }) {
		return Ranks{}, false
	}
	r := Ranks{
		means:    newRanking(len(forecasts), func(i int) float32 { return forecasts[i].Mean }),
		outcomes: newRanking(len(forecasts), func(i int) float32 { return forecasts[i].Outcome }),
	}
	if r.means.std == 0 || r.outcomes.std == 0 {
		return Ranks{}, false
	}
	for i := range forecasts {
		r.Correlation += r.means.standardised(i) * r.outcomes.standardised(i)
	}
	r.Correlation /= float64(len(forecasts))
	return r, true
}

// A ranking holds twice the rank of each value, counted from 0. Equal values get their mean rank, which may be a half.
type ranking struct {
	doubled   []int32
	mean, std float64
}

func (r *ranking) standardised(i int) float64 { return (float64(r.doubled[i]) - r.mean) / r.std }

func newRanking(n int, value func(i int) float32) ranking {
	// A key holds a value above its index, since plain integers sort several times as fast as pairs do.
	keys := make([]uint64, n)
	for i := range keys {
		keys[i] = uint64(orderedBits(value(i)))<<32 | uint64(i)
	}
	slices.Sort(keys)
	r := ranking{doubled: make([]int32, n), mean: float64(n - 1)}
	squares := 0.0
	for first := 0; first < n; {
		last := first
		for last+1 < n && keys[last+1]>>32 == keys[first]>>32 {
			last++
		}
		deviation := float64(first+last) - r.mean
		for _, key := range keys[first : last+1] {
			r.doubled[uint32(key)] = int32(first + last)
			squares += deviation * deviation
		}
		first = last + 1
	}
	r.std = math.Sqrt(squares / float64(n))
	return r
}

// orderedBits maps numbers to integers in the same order.
func orderedBits(x float32) uint32 {
	const sign = 1 << 31
	if x < 0 {
		return ^math.Float32bits(x)
	}
	return math.Float32bits(x) | sign
}

// rankCounter is a Fenwick tree, which counts the ranks that have been added. They must be under its length less one.
type rankCounter []int32

func (c rankCounter) add(rank int) {
	for i := rank + 1; i < len(c); i += i & -i {
		c[i]++
	}
}

func (c rankCounter) below(rank int) (count int) {
	for i := rank; i > 0; i -= i & -i {
		count += int(c[i])
	}
	return count
}
