package trainer

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// BenchmarkStep is the CPU's training step, for profiling. `barcast bench train` times it on any device.
func BenchmarkStep(b *testing.B) {
	for _, name := range []string{"ginar", "timefound", "raft"} {
		b.Run(name, func(b *testing.B) {
			k := &kit{device: cpu.Best()}
			step := compileStep(k, Must(randomData(Must(network.Named(name, nil, nil))(b), 5000))(b), settings.Defaults[settings.Training](), nil)
			Check(b, k.err)
			for i := 0; b.Loop(); i++ {
				Must(descend(step, i, 1))(b)
			}
		})
	}
}
