package gp

//go:generate go run github.com/barcast/barcast/tools/kalmangen -pkg gp -out kalman_amd64.s -stubs kalman_amd64.go

import "golang.org/x/sys/cpu"

func vectorised(kernel func(block *[rows][lanes]float64, moves *float64, count int)) func(*block, []move) {
	return func(b *block, moves []move) { kernel((*[rows][lanes]float64)(b), &moves[0].a, len(moves)) }
}

func init() {
	if cpu.X86.HasAVX512F {
		advance = vectorised(advanceAVX512)
	} else if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		advance = vectorised(advanceAVX2)
	}
}
