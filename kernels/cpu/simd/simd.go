// Package simd holds the CPU's micro-kernels: assembly for AVX2 and AVX-512, and plain Go for the rest.
package simd

//go:generate -command simdgen go run github.com/barcast/barcast/tools/simdgen
//go:generate simdgen -pkg simd -out kernels_amd64.s -stubs kernels_amd64.go -table table_amd64.go

import (
	"fmt"

	"golang.org/x/sys/cpu"

	"github.com/barcast/barcast/kernels/graph"
)

// Shape describes a kernel's work, indexed by the constants below. Strides are in bytes.
type Shape = [8]int

// The fields of a Shape. Elements of a row are adjacent, except in a product's first factor.
const (
	Rows = iota
	Columns
	DstStride
	AStride
	BStride // in a product, from one step of Depth to the next
	Depth
	ADepthStride
	Accumulate // 1 if a product adds to dst
)

// Kernel works on a block of rows. The destination may be one of the operands.
type Kernel = func(dst, a, b *float32, shape *Shape)

type key struct {
	lanes int
	name  string
}

// Set is an instruction set, named by its number of float32 lanes.
type Set int

// The instruction sets.
const (
	Portable Set = 1
	AVX2     Set = 8
	AVX512   Set = 16
)

// Supported lists the sets that this machine runs, the best last.
func Supported() []Set {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || len(assembly) == 0:
		return []Set{Portable}
	case cpu.X86.HasAVX512F && cpu.X86.HasBMI2:
		return []Set{Portable, AVX2, AVX512}
	default:
		return []Set{Portable, AVX2}
	}
}

func (s Set) String() string {
	switch s {
	case AVX2:
		return "AVX2"
	case AVX512:
		return "AVX-512"
	default:
		return "portable"
	}
}

// fit narrows the set for short rows, since a load waits for a masked store before it.
func (s Set) fit(columns int) int {
	if columns <= int(AVX2) || columns < 64 && columns%int(AVX512) == int(AVX2) {
		return int(AVX2)
	}
	return int(s)
}

var names = map[graph.Op]string{
	graph.Sum: "sum", graph.Max: "max", graph.Copy: "copy", graph.Add: "add", graph.Sub: "sub", graph.Mul: "mul",
	graph.Gate: "gate", graph.Exp: "exp", graph.Reciprocal: "reciprocal", graph.Rsqrt: "rsqrt",
	graph.Sigmoid: "sigmoid", graph.Tanh: "tanh", graph.Softplus: "softplus", graph.Log: "log",
}

// Map is the kernel of an element-wise operation. The form has a letter for each operand: V if it
// moves along the row, S if it is one value a row. Only a Copy may have no V.
func (s Set) Map(op graph.Op, form string, columns int) Kernel {
	if s == Portable {
		return portableMap(op, form)
	}
	return assembly[key{s.fit(columns), names[op] + form}]
}

// Reduce is the kernel that folds each row of a into one value of dst, by graph.Sum or graph.Max.
func (s Set) Reduce(op graph.Op) Kernel {
	if s == Portable {
		return portableReduce(op)
	}
	return assembly[key{int(AVX2), names[op]}]
}

// Transpose is a faster Gather for a block whose columns are adjacent in a, and whose rows are so in dst.
func (s Set) Transpose(rows, columns int) Kernel {
	if s == Portable || rows%int(AVX2) != 0 || columns%int(AVX2) != 0 {
		return Gather
	}
	return assembly[key{int(AVX2), "transpose"}]
}

// Product gives a kernel for the top left part of a matrix product, and the size of that part.
func (s Set) Product(rows, columns int) (kernel Kernel, partRows, partColumns int) {
	if s == Portable {
		return portableProduct, rows, columns
	}
	lanes := int(s)
	if columns <= int(AVX2) {
		lanes = int(AVX2)
	}
	columns = min(columns, 2*lanes)
	vectors := (columns + lanes - 1) / lanes
	height := 1
	if rows >= 8 && 8*vectors <= lanes {
		height = 8
	} else if rows >= 4 {
		height = 4
	}
	name := fmt.Sprintf("product%dx%d", height, vectors)
	if columns%lanes != 0 {
		name += "Masked"
	}
	return assembly[key{lanes, name}], rows / height * height, columns
}
