package cpu

import "math"

// mix scrambles 32 bits. The OpenCL back end draws the same noise, in prelude.cl.
func mix(x uint32) uint32 {
	x = (x ^ x>>16) * 0x85ebca6b
	x = (x ^ x>>13) * 0xc2b2ae35
	return x ^ x>>16
}

// drawNoise fills an even number of values with normal draws, by Box and Muller's method.
func drawNoise(values []float32, seed uint32, step, sample int) {
	key := mix(mix(mix(seed)+uint32(step)) + uint32(sample))
	uniform := func(i int) float64 { return float64(mix(key^mix(uint32(i)))>>8+1) / (1 << 24) }
	for i := 0; i < len(values); i += 2 {
		radius := math.Sqrt(-2 * math.Log(uniform(i)))
		sin, cos := math.Sincos(2 * math.Pi * uniform(i+1))
		values[i] = float32(radius * cos)
		values[i+1] = float32(radius * sin)
	}
}
