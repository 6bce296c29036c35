package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/store"
)

// A machine keeps its latest two snapshots in the store, and its inputs keep their messages from the earlier one on.
// So if the latest is damaged, the machine recovers from the one before, and loses nothing.

// savedState is what a runner knows of its objects in the store. While a snapshot is being stored, it belongs to the
// goroutine that does that.
type savedState struct {
	// keys are those of the snapshots, in order. Some may be damaged.
	keys []string
	// latest is the last snapshot that was loaded or stored. Its key is empty if there is none.
	latest snapshotHeader
	// damage says what was wrong with the snapshots that a recovery passed over.
	damage error
	// released is the sequence before which each input has been purged.
	released []uint64
	// archived is the number of the first row of the output that the archive lacks.
	archived int64
	// stored is closed once the snapshot that is under way has been stored, or has failed.
	stored chan struct{}
	// hurry ends that snapshot's wait for a lull.
	hurry context.CancelFunc
}

// A snapshotHeader is a snapshot without the machine's state, which gob then skips.
type snapshotHeader struct {
	key    string
	Inputs []place
	Output bus.Cursor
}

func snapshotFolder(output bus.Topic) string { return output.Folder("snapshots") }

// snapshotKey names a snapshot by how far it has come, first in rows and then in messages. So later snapshots sort
// later, and a replaced owner that wakes up cannot overwrite one.
func snapshotKey(output bus.Topic, inputs []place, next bus.Cursor) string {
	rows := next.Row
	var sequences uint64
	for _, in := range inputs {
		rows += in.position()
		sequences += in.Sequence
	}
	return path.Join(snapshotFolder(output), fmt.Sprintf("%015d-%015d", rows, sequences))
}

// position counts an input's end as one more row.
func (p place) position() int64 {
	if p.Ended {
		return p.Row + 1
	}
	return p.Row
}

// readHeaders gives those of some snapshots that can be read, latest first. It leaves out any that is damaged, or that
// a later one has just replaced.
func readHeaders(ctx context.Context, s store.Store, keys []string) ([]snapshotHeader, error) {
	var headers []snapshotHeader
	for _, key := range slices.Backward(keys) {
		header, err := store.GetSealed[snapshotHeader](ctx, s, key)
		if fault.IsPermanent(err) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		header.key = key
		headers = append(headers, header)
	}
	return headers, nil
}

// Saved is the earliest that a machine may go on from after a restart, in its first input and in its output.
func Saved(ctx context.Context, s store.Store, t bus.Topic) (input, output bus.Cursor, err error) {
	keys, err := s.List(ctx, snapshotFolder(t))
	if err != nil || len(keys) < 2 {
		return input, output, err
	}
	headers, err := readHeaders(ctx, s, keys)
	if err != nil || len(headers) == 0 {
		return input, output, err
	}
	earliest := headers[len(headers)-1]
	return earliest.Inputs[0].Cursor, earliest.Output, nil
}

// snapshotPeriod is how many messages of one input a machine reads between two snapshots. A subject must have room
// for two periods and one message, or its writer and its reader would wait for each other. The third period lets
// the writer go on while a snapshot is stored.
func (r *runner[In, Out, State]) snapshotPeriod() int { return max((r.Flow.Backlog-1)/3, 1) }

// idleRows is how many rows that are not yet archived make a waiting machine take a snapshot, so that reports see
// them. Output that comes from events could not be made again if the bus were lost, so there one row is enough.
func (r *runner[In, Out, State]) idleRows() int {
	if r.Events.Poll != nil {
		return 1
	}
	return archive.PartRows / 64
}

// explainGap is for a gap in an input, when no later owner has claimed the output. An earlier owner may have stored a
// last snapshot, and purged behind it, while this one was starting. That is worth another try.
func (r *runner[In, Out, State]) explainGap(ctx context.Context, gap error) error {
	keys, err := r.host.Store.List(ctx, snapshotFolder(r.Output))
	if err != nil {
		return err
	}
	headers, err := readHeaders(ctx, r.host.Store, keys)
	if err != nil {
		return err
	}
	if len(headers) > 0 && headers[0].key > r.saved.latest.key {
		return errors.New("the input has moved on to a later snapshot")
	}
	const advice = "no snapshot reaches the rows that are left, and `barcast runs restore` rebuilds the run"
	return errors.Join(fmt.Errorf("%w; %s", gap, advice), r.saved.damage)
}
