package gp

import (
	"testing"

	"golang.org/x/sys/cpu"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

func TestBothWidthsGiveTheSameBits(t *testing.T) {
	if !cpu.X86.HasAVX512F {
		t.Skip("without AVX-512, the other tests run the AVX2 kernel")
	}
	f := newChain(settings.Defaults[settings.GP](), 3)
	f.Forecast(walk(1, Span(f.GP, f.horizon)), nil)
	narrow := f.grid.blocks[0]
	wide := f.grid.blocks[0]
	vectorised(advanceAVX2)(&narrow, f.moves)
	vectorised(advanceAVX512)(&wide, f.moves)
	Equal(t, narrow, wide)
	if narrow == f.grid.blocks[0] {
		t.Errorf("the kernels left the block as it was: %v", narrow)
	}
}
