package trainer

import (
	"testing"

	"github.com/barcast/barcast/kernels/cpu"
	. "github.com/barcast/barcast/kernels/testkit"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// BenchmarkStep is the CPU's training step, for profiling. `barcast bench train` times it on any device.
func BenchmarkStep(b *testing.B) {
	for _, name := range []string{"ginar", "timefound", "raft"} {
		b.Run(name, func(b *testing.B) {
			j := job{Training: settings.Defaults[settings.Training]()}
			j.program = Must(compileStep(cpu.Best(), Must(randomData(Must(network.Named(name, nil, nil))(b), 5000))(b), j.Training))(b)
			Check(b, j.advance(2))
			for b.Loop() {
				Check(b, j.advance(1))
			}
		})
	}
}
