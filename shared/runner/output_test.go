package runner

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
)

func TestWatchingFindsInTheArchiveWhatHasLeftTheBus(t *testing.T) {
	onEachBus(t, func(t *testing.T, r rig) {
		ctx, all, log := t.Context(), []int64{0, 1, 2, 3, 4, 5}, Archive(r.Store, r.out, numbers)
		w := Must(bus.Claim(ctx, r.Bus, r.out, numbers))(t)
		Check(t, w.Append(ctx, all[:4], bus.Mark{Inputs: []int64{40}}))
		Check(t, w.Append(ctx, all[4:], bus.Mark{Inputs: []int64{60}, End: true}))
		Check(t, log.Put(ctx, 0, all[:2]))
		var got, position []int64
		for batch := range Watch(ctx, r.Store, r.Bus, r.out, numbers) {
			Check(t, batch.Err)
			if len(got) == 0 { // the archive has been listed, and the bus not yet read
				Check(t, log.Put(ctx, 2, all[2:4]))
				Check(t, Must(bus.Follow(ctx, r.Bus, r.out, numbers, bus.Cursor{}))(t).Release(ctx, w.Sequence))
			}
			got, position = append(got, batch.Rows...), batch.Inputs
		}
		Equal(t, got, all)
		Equal(t, position, []int64{60})
	})
}
