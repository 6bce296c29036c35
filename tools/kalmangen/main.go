// Command kalmangen writes the vector forms of advancePortable in shared/forecast/gp. Both widths give the same bits.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The rows of a block, and its width.
const (
	signal = iota
	noise
	mean
	slope
	d00
	d01
	d11
	misfit
	product
	least
	lanes = 32
)

type vector = reg.VecVirtual

func main() {
	one := ConstData("one", F64(1.0))
	advance("advanceAVX2", 4, YMM, one)
	advance("advanceAVX512", 8, ZMM, one)
	Generate()
}

// advance keeps the block in memory: each move is then several independent chains, which hides the division.
func advance(name string, width int, fresh func() vector, oneInMemory Mem) {
	TEXT(name, NOSPLIT, "func(block *[10][32]float64, moves *float64, count int)")
	Pragma("noescape")
	block := Load(Param("block"), GP64())
	moves := Load(Param("moves"), GP64())
	count := Load(Param("count"), GP64())
	from := func(instruction func(...Op), operands ...Op) vector {
		v := fresh()
		instruction(append(operands, v)...)
		return v
	}
	one := from(VBROADCASTSD, oneInMemory)

	Label("move")
	field := func(i int) vector { return from(VBROADCASTSD, Mem{Base: moves, Disp: 8 * i}) }
	// These are the fields of a move. first and second are the two results of move.apply.
	a := field(0)
	b := field(1)
	d := field(2)
	y := field(3)
	first := func(u, v Op) vector {
		sum := from(VMULPD, u, a)
		VFMADD231PD(v, b, sum)
		return sum
	}
	second := func(u, v Op) vector {
		sum := from(VMULPD, v, d)
		VFNMADD231PD(u, b, sum)
		return sum
	}
	lane := GP64()
	XORQ(lane, lane)
	Label("lanes")
	row := func(r int) Mem { return Mem{Base: block, Index: lane, Scale: 8, Disp: 8 * lanes * r} }

	t00 := first(row(d00), row(d01))
	t01 := first(row(d01), row(d11))
	e11 := second(second(row(d00), row(d01)), second(row(d01), row(d11)))
	e00 := first(t00, t01)
	e01 := second(t00, t01)
	p00 := from(VSUBPD, e00, from(VMOVUPD, row(signal)))
	variance := from(VADDPD, row(noise), p00)
	inverse := from(VDIVPD, variance, one)
	VMOVUPD(from(VMULPD, row(product), variance), row(product))
	VMOVUPD(from(VMINPD, row(least), variance), row(least))

	// The state's covariance with the observation is (p00, -e01).
	k0 := from(VMULPD, inverse, p00)
	k1 := from(VMULPD, inverse, e01)
	VFMADD231PD(k0, p00, e00)
	VMOVUPD(e00, row(d00))
	VFMADD231PD(k1, e01, e11)
	VMOVUPD(e11, row(d11))
	VFNMADD231PD(k0, e01, e01)
	VMOVUPD(e01, row(d01))

	m0 := first(row(mean), row(slope))
	m1 := second(row(mean), row(slope))
	surprise := from(VSUBPD, m0, y)
	VFMADD231PD(k0, surprise, m0)
	VMOVUPD(m0, row(mean))
	VFNMADD231PD(k1, surprise, m1)
	VMOVUPD(m1, row(slope))
	VMULPD(surprise, inverse, inverse)
	VFMADD213PD(row(misfit), surprise, inverse)
	VMOVUPD(inverse, row(misfit))

	ADDQ(U8(width), lane)
	CMPQ(lane, U8(lanes))
	JB(LabelRef("lanes"))
	ADDQ(U8(32), moves)
	DECQ(count)
	JNZ(LabelRef("move"))
	VZEROUPPER()
	RET()
}
