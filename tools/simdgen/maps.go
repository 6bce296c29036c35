package main

import (
	"fmt"
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// eachRow runs body on every row, then moves the three pointers on.
func (c call) eachRow(body func()) {
	left := c.register(rows)
	Label("row")
	body()
	ADDQ(c.field(dstStride), c.dst)
	ADDQ(c.field(aStride), c.a)
	ADDQ(c.field(bStride), c.b)
	DECQ(left)
	JNZ(LabelRef("row"))
}

// eachVector runs body on a row: on bundles of some whole vectors, then on single ones, and once more with the mask for
// what is left.
func (c call) eachVector(mask reg.Register, together int, body func(places, reg.Register)) {
	column := GP64()
	XORQ(column, column)
	for _, count := range slices.Compact([]int{together, 1}) {
		loop := fmt.Sprint("by", count)
		end := c.register(columns)
		ANDQ(I8(-count*c.lanes), end)
		CMPQ(column, end)
		JE(LabelRef(loop + "done"))
		Label(loop)
		body(places{column, c.lanes, count}, nil)
		ADDQ(U8(count*c.lanes), column)
		CMPQ(column, end)
		JB(LabelRef(loop))
		CMPQ(column, c.field(columns))
		JE(LabelRef("done"))
		Label(loop + "done")
	}
	body(places{column, c.lanes, 1}, mask)
	Label("done")
}

// places are those of some adjacent vectors of a row.
type places struct {
	column       reg.Register
	lanes, count int
}

func (p places) at(base reg.Register, i int) Mem {
	return Mem{Base: base, Index: p.column, Scale: 4, Disp: 4 * p.lanes * i}
}

// mapKernel writes an element-wise kernel. Its form has a letter for each operand: V if it moves
// along the row, S if it is one value a row.
func mapKernel(s isa, name, form string, compute func(x []bundle) bundle) {
	kernel(s, name+form, func(c call) {
		mask := s.tailMask(c.field(columns))
		pointers := []reg.Register{c.a, c.b}
		c.eachRow(func() {
			x := make([]bundle, len(form))
			for i := range form {
				if form[i] == 'S' {
					x[i] = bundle{s.broadcast(Mem{Base: pointers[i]})}
				}
			}
			c.eachVector(mask, s.bundleSize(), func(p places, mask reg.Register) {
				for i := range form {
					if form[i] == 'V' {
						x[i] = newBundle(p.count, func(j int) vector { return s.load(p.at(pointers[i], j), mask) })
					}
				}
				result := compute(x)
				for j := range p.count {
					s.store(result.at(j), p.at(c.dst, j), mask)
				}
			})
		})
	})
}

func maps(s isa) {
	for _, form := range []string{"VV", "VS", "SV"} {
		mapKernel(s, "add", form, func(x []bundle) bundle { return s.apply(VADDPS, x[0], x[1]) })
		mapKernel(s, "sub", form, func(x []bundle) bundle { return s.apply(VSUBPS, x[0], x[1]) })
		mapKernel(s, "mul", form, func(x []bundle) bundle { return s.apply(VMULPS, x[0], x[1]) })
		mapKernel(s, "gate", form, func(x []bundle) bundle { return s.gate(x[0], x[1]) })
	}
	unary := func(name string, f func(bundle) bundle) {
		mapKernel(s, name, "V", func(x []bundle) bundle { return f(x[0]) })
	}
	mapKernel(s, "copy", "S", func(x []bundle) bundle { return x[0] })
	unary("copy", func(x bundle) bundle { return x })
	unary("exp", s.exp)
	unary("reciprocal", func(x bundle) bundle { return s.over(1, x) })
	unary("rsqrt", func(x bundle) bundle { return s.over(1, s.convert(VSQRTPS, x)) })
	unary("sigmoid", func(x bundle) bundle { return s.logistic(1, x) })
	unary("tanh", func(x bundle) bundle { return s.apply(VSUBPS, s.logistic(2, x), s.splat(1)) })
	unary("softplus", s.softplus)
	unary("log", s.log)
}

// reductions fold each row into its destination. They exist at one width only, so that every
// machine with the assembly adds in the same order.
func reductions(s isa) {
	reduction(s, "sum", 0, VADDPS)
	reduction(s, "max", -math.MaxFloat32, VMAXPS)
}

func reduction(s isa, name string, identity float32, fold func(...Op)) {
	kernel(s, name, func(c call) {
		mask := s.tailMask(c.field(columns))
		c.eachRow(func() {
			neutral := s.broadcast(constant(identity))
			total := s.broadcast(constant(identity))
			c.eachVector(mask, 1, func(p places, mask reg.Register) {
				x := s.load(p.at(c.a, 0), mask)
				if mask != nil {
					VBLENDVPS(mask, x, neutral, x)
				}
				fold(x, total, total)
			})
			low := total.AsX()
			high := XMM()
			VEXTRACTF128(U8(1), total, high)
			fold(high, low, low)
			VMOVHLPS(low, low, high)
			fold(high, low, low)
			VMOVSHDUP(low, high)
			fold(high, low, low)
			VMOVSS(Mem{Base: c.dst}, high)
			fold(high, low, low)
			VMOVSS(low, Mem{Base: c.dst})
		})
	})
}
