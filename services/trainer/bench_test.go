package trainer

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// BenchmarkStep is the training step on the CPU, and on each kind of kernel that a GPU has. `barcast bench train` times
// it on one device, with the best kind.
func BenchmarkStep(b *testing.B) {
	devices := []backend.Device{cpu.Best()}
	if all := opencl.Devices(); len(all) > 0 && all[0].Info.GPU {
		for path := range all[0].Path() + 1 {
			devices = append(devices, all[0].On(path))
		}
	}
	for _, device := range devices {
		for _, name := range []string{"ginar", "timefound", "raft"} {
			b.Run(name+"/"+device.Name(), func(b *testing.B) {
				programs := newProgramSet(b.Context(), device)
				defer programs.close()
				data := Must(randomData(Must(network.Named(name, nil, nil))(b), 5000))(b)
				step := Must(compileEncoderStep(programs, data, settings.Defaults[settings.Training](), nil))(b)
				Must(descend(step, 0, 1))(b)
				for i := 1; b.Loop(); i++ {
					Must(descend(step, i, 1))(b)
				}
			})
		}
	}
}
