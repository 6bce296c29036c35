package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type vector = reg.VecVirtual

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

// eachVector runs body on a row's whole vectors, and once more with the mask for what is left.
func (c call) eachVector(mask reg.Register, inPairs bool, body func(at func(reg.Register) Mem, mask reg.Register)) {
	column := GP64()
	whole := c.register(columns)
	at := func(base reg.Register) Mem { return Mem{Base: base, Index: column, Scale: 4} }
	XORQ(column, column)
	ANDQ(I8(-c.lanes), whole)
	JZ(LabelRef("tail"))
	if inPairs {
		pairs := GP64()
		MOVQ(whole, pairs)
		ANDQ(I8(-2*c.lanes), pairs)
		JZ(LabelRef("vector"))
		Label("pair")
		body(at, nil)
		body(func(base reg.Register) Mem { return at(base).Offset(4 * c.lanes) }, nil)
		ADDQ(U8(2*c.lanes), column)
		CMPQ(column, pairs)
		JB(LabelRef("pair"))
		CMPQ(column, c.field(columns))
		JE(LabelRef("done"))
		CMPQ(column, whole)
		JE(LabelRef("tail"))
	}
	Label("vector")
	body(at, nil)
	ADDQ(U8(c.lanes), column)
	CMPQ(column, whole)
	JB(LabelRef("vector"))
	CMPQ(column, c.field(columns))
	JE(LabelRef("done"))
	Label("tail")
	body(at, mask)
	Label("done")
}

// mapKernel writes an element-wise kernel. Its form has a letter for each operand: V if it moves
// along the row, S if it is one value a row.
func mapKernel(s isa, name, form string, compute func(x []vector) vector) {
	kernel(s, name+form, func(c call) {
		mask := s.tailMask(c.field(columns))
		pointers := []reg.Register{c.a, c.b}
		c.eachRow(func() {
			x := make([]vector, len(form))
			for i := range form {
				if form[i] == 'S' {
					x[i] = s.broadcast(Mem{Base: pointers[i]})
				}
			}
			c.eachVector(mask, len(form) > 1, func(at func(reg.Register) Mem, mask reg.Register) {
				for i := range form {
					if form[i] == 'V' {
						x[i] = s.load(at(pointers[i]), mask)
					}
				}
				s.store(compute(x), at(c.dst), mask)
			})
		})
	})
}

func maps(s isa) {
	for _, form := range []string{"VV", "VS", "SV"} {
		mapKernel(s, "add", form, func(x []vector) vector { return s.apply(VADDPS, x[0], x[1]) })
		mapKernel(s, "sub", form, func(x []vector) vector { return s.apply(VSUBPS, x[0], x[1]) })
		mapKernel(s, "mul", form, func(x []vector) vector { return s.apply(VMULPS, x[0], x[1]) })
		mapKernel(s, "gate", form, func(x []vector) vector { return s.gate(x[0], x[1]) })
	}
	mapKernel(s, "copy", "V", func(x []vector) vector { return x[0] })
	mapKernel(s, "copy", "S", func(x []vector) vector { return x[0] })
	mapKernel(s, "exp", "V", func(x []vector) vector { return s.exp(x[0]) })
	mapKernel(s, "reciprocal", "V", func(x []vector) vector { return s.over(1, x[0]) })
	mapKernel(s, "rsqrt", "V", func(x []vector) vector {
		VSQRTPS(x[0], x[0])
		return s.over(1, x[0])
	})
	mapKernel(s, "sigmoid", "V", func(x []vector) vector { return s.logistic(1, x[0]) })
	mapKernel(s, "tanh", "V", func(x []vector) vector { return s.apply(VSUBPS, s.logistic(2, x[0]), constant(1)) })
	mapKernel(s, "softplus", "V", func(x []vector) vector { return s.softplus(x[0]) })
	mapKernel(s, "log", "V", func(x []vector) vector { return s.log(x[0]) })
}

func (s isa) gate(x, condition vector) vector {
	const greater = U8(14)
	result := s.vector()
	if s == avx512 {
		positive := K()
		VCMPPS(greater, constant(0), condition, positive)
		VMOVAPS_Z(x, positive, result)
	} else {
		VCMPPS(greater, constant(0), condition, result)
		VANDPS(x, result, result)
	}
	return result
}

func (s isa) over(numerator float32, x vector) vector {
	return s.apply(VDIVPS, s.load(constant(numerator), nil), x)
}

// logistic is k / (1 + exp(-k x)).
func (s isa) logistic(k float32, x vector) vector {
	return s.over(k, s.apply(VADDPS, s.exp(s.apply(VMULPS, x, constant(-k))), constant(1)))
}

// polynomial evaluates by Horner's rule, from the highest coefficient.
func (s isa) polynomial(x vector, coefficients ...float32) vector {
	sum := s.load(constant(coefficients[0]), nil)
	for _, c := range coefficients[1:] {
		VFMADD213PS(constant(c), x, sum)
	}
	return sum
}

// exp splits x into n ln 2 + r, and takes Taylor's series in r. The clamp keeps results normal, and
// lets a NaN through, since these instructions return their last source when either is one.
func (s isa) exp(x vector) vector {
	const ln2High = 0.693359375 // few enough bits that its product with n is exact
	x = s.apply(VMINPS, s.load(constant(88), nil), x)
	x = s.apply(VMAXPS, s.load(constant(-80), nil), x)
	whole := s.vector()
	n := s.apply(VMULPS, x, constant(math.Log2E))
	VCVTPS2DQ(n, whole)
	VCVTDQ2PS(whole, n)
	VFNMADD231PS(constant(ln2High), n, x)
	VFNMADD231PS(constant(math.Ln2-ln2High), n, x)
	VPSLLD(U8(23), whole, whole)
	power := s.apply(VPADDD, whole, constant(1))
	return s.apply(VMULPS, s.polynomial(x, 1.0/5040, 1.0/720, 1.0/120, 1.0/24, 1.0/6, 0.5, 1, 1), power)
}

// softplus is max(x, 0) + log(1 + e) with e = exp(-|x|), and log(1 + e) = 2 atanh(e / (2 + e)).
func (s isa) softplus(x vector) vector {
	e := s.exp(s.apply(VMINPS, s.apply(VSUBPS, s.zero(), x), x))
	ratio := s.apply(VDIVPS, e, s.apply(VADDPS, e, constant(2)))
	series := s.polynomial(s.apply(VMULPS, ratio, ratio), 2.0/13, 2.0/11, 2.0/9, 2.0/7, 2.0/5, 2.0/3, 2)
	VFMADD213PS(s.apply(VMAXPS, s.zero(), x), ratio, series)
	return series
}

// log splits x into 2^n m, with m within a factor of sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
func (s isa) log(x vector) vector {
	whole := s.apply(VPSUBD, x, constant(math.Sqrt2/2))
	VPSRAD(U8(23), whole, whole)
	n := s.vector()
	VCVTDQ2PS(whole, n)
	VPSLLD(U8(23), whole, whole)
	m := s.apply(VPSUBD, x, whole)
	ratio := s.apply(VDIVPS, s.apply(VSUBPS, m, constant(1)), s.apply(VADDPS, m, constant(1)))
	series := s.polynomial(s.apply(VMULPS, ratio, ratio), 2.0/9, 2.0/7, 2.0/5, 2.0/3, 2)
	VFMADD213PS(s.apply(VMULPS, n, constant(math.Ln2)), ratio, series)
	// Zero times the root adds nothing, unless x is negative or a NaN.
	VSQRTPS(x, x)
	VFMADD231PS(constant(0), x, series)
	return series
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
			neutral := s.load(constant(identity), nil)
			total := s.load(constant(identity), nil)
			c.eachVector(mask, false, func(at func(reg.Register) Mem, mask reg.Register) {
				x := s.load(at(c.a), mask)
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
