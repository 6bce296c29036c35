package runner

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
)

func TestReadersFindInTheArchiveWhatHasLeftTheBus(t *testing.T) {
	s := newSummer(t)
	ctx := t.Context()
	all := []int64{0, 1, 2, 3, 4, 5}
	log := Archive(s.host.Store, s.out, counts)
	w := Must(bus.Claim(ctx, s.host.Bus, s.out, counts))(t)
	Check(t, w.Append(ctx, all[:4], bus.Header{Inputs: []int64{40}}))
	Check(t, w.Append(ctx, all[4:], bus.Header{Inputs: []int64{60}, End: true}))
	Check(t, log.Put(ctx, 0, all[:2]))

	var watched, position []int64
	for batch := range Watch(ctx, s.host.Store, s.host.Bus, s.out, counts) {
		Check(t, batch.Err)
		if len(watched) == 0 { // The archive has been listed, and the bus has not yet been read.
			Check(t, log.Put(ctx, 2, all[2:4]))
			Check(t, s.host.Bus.Release(ctx, s.out, w.Sequence))
		}
		watched = append(watched, batch.Rows...)
		position = batch.Inputs
	}
	Equal(t, watched, all)
	Equal(t, position, []int64{60})
}
