package runner

import (
	"testing"

	"github.com/barcast/barcast/internal/reference"
)

func TestStoredStateOfFormat1OpensWhole(t *testing.T) {
	reference.OpensWhole[snapshot[int]](t, "snapshot.1", 6)
}
