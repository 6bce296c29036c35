package trainer

import (
	"testing"

	"github.com/barcast/barcast/internal/reference"
	"github.com/barcast/barcast/shared/bus"
)

func TestStoredStateOfFormat1OpensWhole(t *testing.T) {
	reference.OpensWhole[loopState](t, "progress.1", 11)
	reference.OpensWhole[bus.Job](t, "stage.1", 9)
}
