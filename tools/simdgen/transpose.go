package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// transpose takes squares of eight. A column of dst is adjacent in a, and aDepthStride from the next.
func (c call) transpose() {
	rowsLeft := c.register(rows)
	Label("rows")
	columnsLeft := c.register(columns)
	from := GP64()
	to := GP64()
	MOVQ(c.a, from)
	MOVQ(c.dst, to)

	Label("square")
	square := newBundle(8, func(int) vector {
		v := c.load(Mem{Base: from}, nil)
		ADDQ(c.field(aDepthStride), from)
		return v
	})
	row := GP64()
	MOVQ(to, row)
	for _, v := range transposed(square) {
		c.store(v, Mem{Base: row}, nil)
		ADDQ(c.field(dstStride), row)
	}
	ADDQ(U8(4*8), to)
	SUBQ(U8(8), columnsLeft)
	JNZ(LabelRef("square"))

	ADDQ(U8(4*8), c.a)
	LEAQ(Mem{Base: c.dst, Index: c.register(dstStride), Scale: 8}, c.dst)
	SUBQ(U8(8), rowsLeft)
	JNZ(LabelRef("rows"))
}

// transposed turns eight vectors of eight, by interleaving single values, then pairs, then halves.
func transposed(x bundle) bundle {
	mix := func(instruction func(...Op), a, b vector) vector {
		return avx2.apply(instruction, bundle{a}, bundle{b})[0]
	}
	halves := func(which U8) func(...Op) {
		return func(operands ...Op) { VPERM2F128(which, operands[0], operands[1], operands[2]) }
	}
	var quads bundle
	for first := 0; first < 8; first += 4 {
		for _, interleave := range []func(...Op){VUNPCKLPS, VUNPCKHPS} {
			upper := mix(interleave, x[first], x[first+1])
			lower := mix(interleave, x[first+2], x[first+3])
			quads = append(quads, mix(VUNPCKLPD, upper, lower), mix(VUNPCKHPD, upper, lower))
		}
	}
	const lowHalves, highHalves = 0x20, 0x31
	result := make(bundle, 8)
	for i := range 4 {
		result[i] = mix(halves(lowHalves), quads[i], quads[4+i])
		result[4+i] = mix(halves(highHalves), quads[i], quads[4+i])
	}
	return result
}
