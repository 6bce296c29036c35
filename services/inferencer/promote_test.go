package inferencer

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestAChangeStaysInTheNotesUntilTwoSnapshotsAfterItAreStored(t *testing.T) {
	p := &promoter{changes: []change{{Bar: 5}}}
	for snapshot, want := range []int{1, 1, 0} {
		p.forgetChanges(int64(10 + snapshot))
		Equal(t, len(p.changes), want)
	}
}
