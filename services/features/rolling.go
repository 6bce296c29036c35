package features

import "math"

// moments are a count, a mean, and a sum of squared deviations.
type moments struct{ Count, Mean, Squares float64 }

func (m moments) merge(other moments) moments {
	if m.Count == 0 {
		return other
	}
	count := m.Count + other.Count
	gap := other.Mean - m.Mean
	share := other.Count / count
	return moments{count, m.Mean + gap*share, m.Squares + other.Squares + gap*gap*share*m.Count}
}

func single(x float64) moments {
	if math.IsNaN(x) {
		return moments{}
	}
	return moments{Count: 1, Mean: x}
}

// rolling gives the moments of a trailing window, without its NaNs. It never subtracts, so rounding
// does not build up and a flat window has no spread. Values come in blocks as long as the window, which
// is then the start of the current block and the rest of the one before.
type rolling struct {
	// Block is the values of the current block so far, and Start is their moments.
	Block []float64
	Start moments
	// Rest has the moments of the previous block from each position on.
	Rest []moments
}

// push adds a value, and gives the moments of the window that ends with it.
func (r *rolling) push(x float64, window int) moments {
	if len(r.Block) == window {
		r.Rest = append(r.Rest[:0], make([]moments, window+1)...)
		for i := window - 1; i >= 0; i-- {
			r.Rest[i] = r.Rest[i+1].merge(single(r.Block[i]))
		}
		r.Block = r.Block[:0]
		r.Start = moments{}
	}
	r.Block = append(r.Block, x)
	r.Start = r.Start.merge(single(x))
	if len(r.Rest) == 0 {
		return r.Start
	}
	return r.Rest[len(r.Block)].merge(r.Start)
}

func mean(values []float64) float64 {
	sum := 0.0
	for _, x := range values {
		sum += x
	}
	return sum / float64(len(values))
}
