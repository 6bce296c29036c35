package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// These functions set where a machine will go on from, after the bus has lost its messages. It must not be running.

func allHeaders(ctx context.Context, s store.Store, output bus.Topic) ([]snapshotHeader, error) {
	keys, err := s.List(ctx, snapshotFolder(output))
	if err != nil {
		return nil, err
	}
	return readHeaders(ctx, s, keys)
}

func (h snapshotHeader) position() (position []int64) {
	for _, in := range h.Inputs {
		position = append(position, in.position())
	}
	return position
}

// HighestSequence is the highest that a machine's snapshots name, in any input or in the output.
func HighestSequence(ctx context.Context, s store.Store, output bus.Topic) (highest uint64, err error) {
	headers, err := allHeaders(ctx, s, output)
	for _, header := range headers {
		highest = max(highest, header.Output.Sequence)
		for _, in := range header.Inputs {
			highest = max(highest, in.Sequence)
		}
	}
	return highest, err
}

// IsIntact reports whether the bus still has a machine's output, at least as far as its latest snapshot.
func IsIntact[T any](
	ctx context.Context, s store.Store, b *bus.Bus, output bus.Topic, schema wire.Schema[T],
) (bool, error) {
	tail, _, err := bus.Tail(ctx, b, output, schema)
	if bus.IsGone(err) {
		return false, nil
	}
	if err != nil || len(tail.Inputs) == 0 {
		return false, err
	}
	headers, err := allHeaders(ctx, s, output)
	if err != nil || len(headers) == 0 {
		return true, err
	}
	latest := headers[0]
	return latest.Output.Row <= tail.Next() && slices.Compare(latest.position(), tail.Inputs) <= 0, nil
}

// StartOver makes a machine begin again at the first row of its inputs. It will leave alone the rows in its archive.
func StartOver(ctx context.Context, s store.Store, output bus.Topic) error {
	return store.DeleteAll(ctx, s, snapshotFolder(output))
}

// StartAt makes a machine with one input and no state begin at a row of that input, with an empty output.
func StartAt(ctx context.Context, s store.Store, b *bus.Bus, output bus.Topic, row int64) error {
	if err := StartOver(ctx, s, output); err != nil || row == 0 {
		return err
	}
	header := snapshotHeader{Inputs: []place{{Cursor: bus.Cursor{Row: row}}}}
	if err := store.PutSealed(ctx, s, snapshotKey(output, header.Inputs, header.Output), &header); err != nil {
		return err
	}
	return bus.BeginAt(ctx, b, output, wire.Schema[struct{}]{}, 0, header.position())
}

// A ResumePoint is the snapshot from which a machine can go on when its output is in its archive alone.
type ResumePoint struct {
	// Row is the number of the next row of the output, and Position is how far the inputs had been read.
	Row      int64
	Position []int64
}

// LatestPoint is that of a machine's latest snapshot. It has no position if there is none.
func LatestPoint(ctx context.Context, s store.Store, output bus.Topic) (ResumePoint, error) {
	headers, err := allHeaders(ctx, s, output)
	if err != nil || len(headers) == 0 {
		return ResumePoint{}, err
	}
	return ResumePoint{Row: headers[0].Output.Row, Position: headers[0].position()}, nil
}

// KeepOnlyResumePoint finds the latest snapshot whose output has all been archived, and deletes the others, which
// would need messages that are lost. With no snapshot at all, the point is the start.
func KeepOnlyResumePoint(ctx context.Context, s store.Store, output bus.Topic, archived int64) (ResumePoint, error) {
	keys, err := s.List(ctx, snapshotFolder(output))
	if err != nil || len(keys) == 0 {
		return ResumePoint{}, err
	}
	headers, err := readHeaders(ctx, s, keys)
	if err != nil {
		return ResumePoint{}, err
	}
	at := slices.IndexFunc(headers, func(header snapshotHeader) bool { return header.Output.Row <= archived })
	if at < 0 {
		const problem = "each snapshot in %s is damaged, or ahead of the %d archived rows: use a backup of the store"
		return ResumePoint{}, fmt.Errorf(problem, snapshotFolder(output), archived)
	}
	kept := headers[at]
	for _, key := range keys {
		if key == kept.key {
			continue
		}
		if err := s.Delete(ctx, key); err != nil {
			return ResumePoint{}, err
		}
	}
	return ResumePoint{Row: kept.Output.Row, Position: kept.position()}, nil
}
