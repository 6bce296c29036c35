package simd

import (
	"math"
	"unsafe"

	"github.com/barcast/barcast/kernels/graph"
)

func at(p *float32, bytes int) *float32 { return (*float32)(unsafe.Add(unsafe.Pointer(p), bytes)) }

func unary(f func(float64) float64) func(a, _ float32) float32 {
	return func(a, _ float32) float32 { return float32(f(float64(a))) }
}

var scalar = map[graph.Op]func(a, b float32) float32{
	graph.Sum:  func(a, b float32) float32 { return a + b },
	graph.Max:  func(a, b float32) float32 { return max(a, b) },
	graph.Copy: func(a, _ float32) float32 { return a },
	graph.Add:  func(a, b float32) float32 { return a + b },
	graph.Sub:  func(a, b float32) float32 { return a - b },
	graph.Mul:  func(a, b float32) float32 { return a * b },
	graph.Gate: func(a, b float32) float32 {
		if b > 0 {
			return a
		}
		return 0
	},
	graph.Exp:        unary(math.Exp),
	graph.Reciprocal: func(a, _ float32) float32 { return 1 / a },
	graph.Rsqrt:      unary(func(x float64) float64 { return 1 / math.Sqrt(x) }),
	graph.Sigmoid:    unary(func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }),
	graph.Log:        unary(math.Log),
	graph.Tanh:       unary(math.Tanh),
	graph.Softplus:   unary(func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }),
}

func portableMap(op graph.Op, form string) Kernel {
	var steps [2]int
	for i := range form {
		if form[i] == 'V' {
			steps[i] = 4
		}
	}
	f := scalar[op]
	return func(dst, a, b *float32, s *Shape) {
		for r := range s[Rows] {
			row := unsafe.Slice(at(dst, r*s[DstStride]), s[Columns])
			for c := range row {
				row[c] = f(*at(a, r*s[AStride]+c*steps[0]), *at(b, r*s[BStride]+c*steps[1]))
			}
		}
	}
}

func portableReduce(op graph.Op) Kernel {
	fold := scalar[op]
	return func(dst, a, _ *float32, s *Shape) {
		for r := range s[Rows] {
			total := at(dst, r*s[DstStride])
			for _, x := range unsafe.Slice(at(a, r*s[AStride]), s[Columns]) {
				*total = fold(*total, x)
			}
		}
	}
}

func portableProduct(dst, a, b *float32, s *Shape) {
	for r := range s[Rows] {
		row := unsafe.Slice(at(dst, r*s[DstStride]), s[Columns])
		if s[Accumulate] == 0 {
			clear(row)
		}
		for k := range s[Depth] {
			factor := *at(a, r*s[AStride]+k*s[ADepthStride])
			for c, x := range unsafe.Slice(at(b, k*s[BStride]), len(row)) {
				row[c] += factor * x
			}
		}
	}
}

// Gather copies a block whose rows are not adjacent in memory. Along a row, a moves by the shape's
// ADepthStride and dst by its BStride.
func Gather(dst, a, _ *float32, s *Shape) {
	from, to := s[ADepthStride], s[BStride]
	for r := range s[Rows] {
		source := at(a, r*s[AStride])
		target := at(dst, r*s[DstStride])
		for c := range s[Columns] {
			*at(target, c*to) = *at(source, c*from)
		}
	}
}
