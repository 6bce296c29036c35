package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa hides what differs between the two instruction sets: the width, and how lanes are masked.
type isa struct {
	name  string
	lanes int
}

var (
	avx2   = isa{"AVX2", 8}
	avx512 = isa{"AVX512", 16}

	constants = map[float32]Mem{}
	// ramp is 32 bytes of ones, then 32 of zeros. A load from the right place in it is a mask for AVX2.
	ramp = func() Mem {
		m := GLOBL("ramp", RODATA|NOPTR)
		for i := range 8 {
			DATA(8*i, U64(math.MaxUint64*uint64(1-i/4)))
		}
		return m
	}()
)

// constant is a value in memory.
func constant(value float32) Mem {
	if _, ok := constants[value]; !ok {
		bits := math.Float32bits(value)
		constants[value] = GLOBL(fmt.Sprintf("value%08x", bits), RODATA|NOPTR)
		DATA(0, U32(bits))
	}
	return constants[value]
}

type vector = reg.VecVirtual

func (s isa) vector() vector {
	if s == avx512 {
		return ZMM()
	}
	return YMM()
}

func (s isa) zero() vector { return s.broadcast(constant(0)) }

// tailMask selects the first columns%lanes lanes.
func (s isa) tailMask(columns Mem) reg.Register {
	count := GP64()
	bits := GP64()
	MOVQ(columns, count)
	ANDQ(U8(s.lanes-1), count)
	if s == avx512 {
		mask := K()
		MOVQ(I32(-1), bits)
		BZHIQ(count, bits, bits)
		KMOVW(bits.As32(), mask)
		return mask
	}
	mask := YMM()
	LEAQ(ramp, bits)
	NEGQ(count)
	VMOVUPS(Mem{Base: bits, Index: count, Scale: 4, Disp: 32}, mask)
	return mask
}

// load reads a vector; with a mask, the other lanes are zero and their memory is not touched.
func (s isa) load(from Mem, mask reg.Register) vector {
	v := s.vector()
	switch {
	case mask == nil:
		VMOVUPS(from, v)
	case s == avx512:
		VMOVUPS_Z(from, mask, v)
	default:
		VMASKMOVPS(from, mask, v)
	}
	return v
}

func (s isa) store(v vector, to Mem, mask reg.Register) {
	switch {
	case mask == nil:
		VMOVUPS(v, to)
	case s == avx512:
		VMOVUPS(v, mask, to)
	default:
		VMASKMOVPS(v, mask, to)
	}
}

func (s isa) broadcast(from Mem) vector {
	v := s.vector()
	VBROADCASTSS(from, v)
	return v
}
