package backend

import "math"

// AdamW is the optimiser. It first scales the gradient down to a global norm of Clip.
type AdamW struct {
	Rate, Beta1, Beta2, Epsilon, Decay, Clip float32
	// Schedule, if set, gives a factor on Rate for each step. It may be called from any goroutine.
	Schedule func(step int) float32
	// Averaging, if set, is how far the Average moves towards the weights after a step (Polyak averaging). While
	// there have been fewer than 1/Averaging steps, the Average is their plain mean.
	Averaging float32
}

// Update is the optimiser's numbers at one step. Kernels read it as it lies in memory.
type Update struct {
	Rate, Beta1, Beta2, Epsilon, Decay, Clip float32
	// These are the factors that unbias the two moments.
	UnbiasFirst, UnbiasSecond float32
	Averaging                 float32
}

// At gives the numbers for a step, counted from 0.
func (a AdamW) At(step int) Update {
	unbias := func(beta float32) float32 { return float32(1 / (1 - math.Pow(float64(beta), float64(step+1)))) }
	u := Update{
		Rate: a.Rate, Beta1: a.Beta1, Beta2: a.Beta2, Epsilon: a.Epsilon, Decay: a.Decay, Clip: a.Clip,
		UnbiasFirst: unbias(a.Beta1), UnbiasSecond: unbias(a.Beta2),
	}
	if a.Schedule != nil {
		u.Rate *= a.Schedule(step)
	}
	if a.Averaging > 0 {
		u.Averaging = max(a.Averaging, 1/float32(step+1))
	}
	return u
}
