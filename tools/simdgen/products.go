package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// cacheLine is the number of values in one.
const cacheLine = 16

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func products(s isa) {
	for _, height := range []int{1, 4, 8} {
		for _, vectors := range []int{1, 2} {
			if height*vectors > s.lanes {
				continue // more accumulators than the registers hold
			}
			name := fmt.Sprintf("product%dx%d", height, vectors)
			kernel(s, name, func(c call) { c.product(height, vectors, nil) })
			kernel(s, name+"Masked", func(c call) { c.product(height, vectors, s.tailMask(c.field(columns))) })
		}
	}
}

// product multiplies down a panel of columns, a tile of rows at a time. The mask is for the panel's last vector.
func (c call) product(height, vectors int, tail reg.Register) {
	mask := func(column int) reg.Register {
		if column == vectors-1 {
			return tail
		}
		return nil
	}
	at := func(base reg.Register, column int) Mem { return Mem{Base: base, Disp: 4 * c.lanes * column} }
	left := c.register(rows)
	stride := c.register(aStride)
	triple := GP64()
	LEAQ(Mem{Base: stride, Index: stride, Scale: 2}, triple)

	Label("tile")
	sums := make([]vector, height*vectors)
	for i := range sums {
		sums[i] = c.zero()
	}
	// Each of quads points at four rows of the first factor, which an address can reach by multiples of the stride.
	quads := []reg.GPVirtual{GP64(), GP64()}[:(height+3)/4]
	b := GP64()
	steps := c.register(depth)
	MOVQ(c.a, quads[0])
	if len(quads) > 1 {
		LEAQ(Mem{Base: c.a, Index: stride, Scale: 4}, quads[1])
	}
	MOVQ(c.b, b)

	// The tile's own place is far away if it is in a gradient, or has not been written for long.
	ahead := GP64()
	MOVQ(c.dst, ahead)
	for range height {
		for column := range ceilDiv(vectors*c.lanes, cacheLine) {
			PREFETCHT0(Mem{Base: ahead, Disp: 4 * cacheLine * column})
		}
		ADDQ(c.field(dstStride), ahead)
	}

	Label("step")
	if vectors > 1 && height > 1 {
		// The next panel lies beside this one.
		for column := range ceilDiv(vectors*c.lanes, cacheLine) {
			PREFETCHT1(Mem{Base: b, Disp: 4 * (vectors*c.lanes + cacheLine*column)})
		}
	}
	right := make([]vector, vectors)
	for column := range right {
		right[column] = c.load(at(b, column), mask(column))
	}
	for row := range height {
		base := quads[row/4]
		rowsOfQuad := []Mem{
			{Base: base},
			{Base: base, Index: stride, Scale: 1},
			{Base: base, Index: stride, Scale: 2},
			{Base: base, Index: triple, Scale: 1},
		}
		factor := c.broadcast(rowsOfQuad[row%4])
		for column := range right {
			VFMADD231PS(right[column], factor, sums[row*vectors+column])
		}
	}
	for _, quad := range quads {
		ADDQ(c.field(aDepthStride), quad)
	}
	ADDQ(c.field(bStride), b)
	DECQ(steps)
	JNZ(LabelRef("step"))

	eachSum := func(dst reg.Register, do func(sum vector, to Mem, mask reg.Register)) {
		for row := range height {
			for column := range vectors {
				do(sums[row*vectors+column], at(dst, column), mask(column))
			}
			ADDQ(c.field(dstStride), dst)
		}
	}
	CMPQ(c.field(accumulate), U8(0))
	JE(LabelRef("store"))
	earlier := GP64()
	MOVQ(c.dst, earlier)
	eachSum(earlier, func(sum vector, from Mem, mask reg.Register) { VADDPS(c.load(from, mask), sum, sum) })
	Label("store")
	eachSum(c.dst, c.store)
	LEAQ(Mem{Base: c.a, Index: stride, Scale: uint8(height)}, c.a)
	SUBQ(U8(height), left)
	JNZ(LabelRef("tile"))
}
