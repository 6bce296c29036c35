package barfile

import (
	"io"
	"os"
	"unsafe"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/pool"
)

// A record is a parsed row. A tick or a lone close has one price four times.
type record struct {
	// bar has its spread as the file gave it. In the spool its Time is the wall time with the day read first.
	bar market.Bar
	// monthFirst is the wall time with the month read first, and offset is the wall clock's seconds east of UTC.
	monthFirst int64
	offset     int32
	line       uint32
	// factor turns its prices into adjusted ones, and split is the ratio in its column of splits, or 0.
	factor float64
	split  float32
	// segment is the place among its series' segments of the one that it was read from.
	segment int32
}

const recordSize = int64(unsafe.Sizeof(record{}))

func bytesOf(records []record) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(records))), int64(len(records))*recordSize)
}

// A temporary file is deleted when it is closed.
type temporary struct{ *os.File }

func newTemporary() (temporary, error) {
	file, err := os.CreateTemp("", "barcast-*")
	if err != nil {
		return temporary{}, err
	}
	_ = os.Remove(file.Name()) // Where an open file can be removed, even a killed process leaves nothing.
	return temporary{file}, nil
}

func (t temporary) close() {
	_ = t.Close() // Nothing in it is needed any more.
	_ = os.Remove(t.Name())
}

// spool is a file of records as they lie in memory. Only this process reads it.
type spool struct {
	temporary
	count int64
}

// An extent is a run of records in the spool.
type extent struct{ first, count int64 }

// A recordList is some of a spool's records. Several lists can grow at once, as the series of a long table do.
type recordList struct {
	spool   *spool
	extents []extent
	pending []record
	count   int64
}

// add appends a record, and writes to the spool once a batch of them is pending.
func (l *recordList) add(r *record, batch int) error {
	l.pending = append(pool.Grow(l.pending, 1), *r)
	l.count++
	if len(l.pending) < batch {
		return nil
	}
	return l.flush()
}

func (l *recordList) flush() error {
	if len(l.pending) == 0 {
		return nil
	}
	if _, err := l.spool.Write(bytesOf(l.pending)); err != nil {
		return err
	}
	count := int64(len(l.pending))
	if last := len(l.extents) - 1; last >= 0 && l.extents[last].first+l.extents[last].count == l.spool.count {
		l.extents[last].count += count
	} else {
		l.extents = append(l.extents, extent{l.spool.count, count})
	}
	l.spool.count += count
	l.pending = l.pending[:0]
	return nil
}

// finish ends the adding.
func (l *recordList) finish() error {
	err := l.flush()
	pool.Put(l.pending)
	l.pending = nil
	return err
}

// batches visits the records in the order in which they were added.
func (l *recordList) batches(visit func([]record) error) error {
	const mostRecords = 256
	buffer := pool.Get[record](mostRecords)[:mostRecords]
	defer pool.Put(buffer)
	for _, e := range l.extents {
		section := io.NewSectionReader(l.spool, e.first*recordSize, e.count*recordSize)
		for left := e.count; left > 0; left -= int64(len(buffer)) {
			records := buffer[:min(left, int64(len(buffer)))]
			if _, err := io.ReadFull(section, bytesOf(records)); err != nil {
				return err
			}
			if err := visit(records); err != nil {
				return err
			}
		}
	}
	return nil
}
