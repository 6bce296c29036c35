package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// A bundle is some vectors that take each instruction in turn, so that the waits of a long formula overlap. A bundle of
// one stands for any number of the same vector.
type bundle []vector

// bundleSize is how many vectors the longest formula has the registers for.
func (s isa) bundleSize() int { return s.lanes / 4 }

func newBundle(count int, write func(i int) vector) bundle {
	b := make(bundle, count)
	for i := range b {
		b[i] = write(i)
	}
	return b
}

func (b bundle) at(i int) vector { return b[i%len(b)] }

func (s isa) splat(value float32) bundle { return bundle{s.broadcast(constant(value))} }

// apply computes instruction(a, b) into new registers.
func (s isa) apply(instruction func(...Op), a, b bundle) bundle {
	return newBundle(max(len(a), len(b)), func(i int) vector {
		v := s.vector()
		instruction(b.at(i), a.at(i), v)
		return v
	})
}

// convert computes an instruction of one operand into new registers.
func (s isa) convert(instruction func(...Op), x bundle) bundle {
	return newBundle(len(x), func(i int) vector {
		v := s.vector()
		instruction(x[i], v)
		return v
	})
}

// byExponent shifts each lane by the bits of a mantissa.
func (s isa) byExponent(shift func(...Op), x bundle) bundle {
	return s.convert(func(operands ...Op) { shift(U8(23), operands[0], operands[1]) }, x)
}

// fused has a fused multiplication and addition change a bundle.
func fused(instruction func(...Op), a, b, changed bundle) bundle {
	for i, v := range changed {
		instruction(a.at(i), b.at(i), v)
	}
	return changed
}

func (s isa) gate(x, condition bundle) bundle {
	const greater = U8(14)
	zero := s.zero()
	return newBundle(max(len(x), len(condition)), func(i int) vector {
		result := s.vector()
		if s == avx512 {
			positive := K()
			VCMPPS(greater, zero, condition.at(i), positive)
			VMOVAPS_Z(x.at(i), positive, result)
		} else {
			VCMPPS(greater, zero, condition.at(i), result)
			VANDPS(x.at(i), result, result)
		}
		return result
	})
}

func (s isa) over(numerator float32, x bundle) bundle { return s.apply(VDIVPS, s.splat(numerator), x) }

// logistic is k / (1 + exp(-k x)).
func (s isa) logistic(k float32, x bundle) bundle {
	return s.over(k, s.apply(VADDPS, s.exp(s.apply(VMULPS, x, s.splat(-k))), s.splat(1)))
}

// polynomial evaluates by Horner's rule, from the highest coefficient.
func (s isa) polynomial(x bundle, coefficients ...float32) bundle {
	sum := newBundle(len(x), func(int) vector { return s.broadcast(constant(coefficients[0])) })
	for _, c := range coefficients[1:] {
		fused(VFMADD213PS, s.splat(c), x, sum)
	}
	return sum
}

// exp splits x into n ln 2 + r, and takes Taylor's series in r. The clamp keeps results normal, and
// lets a NaN through, since these instructions return their last source when either is one.
func (s isa) exp(x bundle) bundle {
	const ln2High = 0.693359375 // few enough bits that its product with n is exact
	x = s.apply(VMINPS, s.splat(88), x)
	x = s.apply(VMAXPS, s.splat(-80), x)
	whole := s.convert(VCVTPS2DQ, s.apply(VMULPS, x, s.splat(math.Log2E)))
	n := s.convert(VCVTDQ2PS, whole)
	fused(VFNMADD231PS, s.splat(ln2High), n, x)
	fused(VFNMADD231PS, s.splat(math.Ln2-ln2High), n, x)
	power := s.apply(VPADDD, s.byExponent(VPSLLD, whole), s.splat(1))
	return s.apply(VMULPS, s.polynomial(x, 1.0/5040, 1.0/720, 1.0/120, 1.0/24, 1.0/6, 0.5, 1, 1), power)
}

// softplus is max(x, 0) + log(1 + e) with e = exp(-|x|), and log(1 + e) = 2 atanh(e / (2 + e)).
func (s isa) softplus(x bundle) bundle {
	e := s.exp(s.apply(VMINPS, s.apply(VSUBPS, s.splat(0), x), x))
	ratio := s.apply(VDIVPS, e, s.apply(VADDPS, e, s.splat(2)))
	series := s.polynomial(s.apply(VMULPS, ratio, ratio), 2.0/13, 2.0/11, 2.0/9, 2.0/7, 2.0/5, 2.0/3, 2)
	return fused(VFMADD213PS, s.apply(VMAXPS, s.splat(0), x), ratio, series)
}

// log splits x into 2^n m, with m within a factor of sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
func (s isa) log(x bundle) bundle {
	whole := s.byExponent(VPSRAD, s.apply(VPSUBD, x, s.splat(math.Sqrt2/2)))
	n := s.convert(VCVTDQ2PS, whole)
	m := s.apply(VPSUBD, x, s.byExponent(VPSLLD, whole))
	ratio := s.apply(VDIVPS, s.apply(VSUBPS, m, s.splat(1)), s.apply(VADDPS, m, s.splat(1)))
	series := s.polynomial(s.apply(VMULPS, ratio, ratio), 2.0/9, 2.0/7, 2.0/5, 2.0/3, 2)
	fused(VFMADD213PS, s.apply(VMULPS, n, s.splat(math.Ln2)), ratio, series)
	// Zero times the root adds nothing, unless x is negative or a NaN.
	return fused(VFMADD231PS, s.splat(0), s.convert(VSQRTPS, x), series)
}
