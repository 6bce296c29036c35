package inferencer

import (
	"testing"

	"github.com/barcast/barcast/internal/reference"
)

func TestStoredStateOfFormat1OpensWhole(t *testing.T) {
	reference.OpensWhole[state](t, "network.1", 7)
	reference.OpensWhole[state](t, "gp.1", 2)
}
