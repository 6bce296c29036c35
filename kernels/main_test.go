package kernels_test

import (
	"os"
	"testing"

	"github.com/barcast/barcast/kernels/opencl"
)

func TestMain(m *testing.M) {
	if !opencl.UseBuildHelpers(os.Stdin) {
		m.Run()
	}
}
