package barfile

import (
	"bufio"
	"io"
	"os"
	"unsafe"

	"github.com/barcast/barcast/shared/market"
)

// A record is a parsed row. A tick has its bid as all four prices, and its spread as a price.
type record struct {
	stamp
	bar  market.Bar // its Time is set once the stamp's meaning is known
	line int64
}

const recordSize = int64(unsafe.Sizeof(record{}))

// spool is a temporary file of records as they lie in memory. Only this process reads it.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	count  int64
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "barcast-*")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, even a killed process leaves nothing
	return &spool{file: file, writer: bufio.NewWriterSize(file, 1<<16)}, nil
}

func (s *spool) close() {
	_ = s.file.Close() // nothing in it is needed any more
	_ = os.Remove(s.file.Name())
}

func (s *spool) add(r *record) error {
	s.count++
	_, err := s.writer.Write(unsafe.Slice((*byte)(unsafe.Pointer(r)), recordSize))
	return err
}

// each visits a run of records.
func (s *spool) each(first, count int64, visit func(*record) error) error {
	if err := s.writer.Flush(); err != nil {
		return err
	}
	section, records := io.NewSectionReader(s.file, first*recordSize, count*recordSize), make([]record, min(count, 1024))
	for ; count > 0; count -= int64(len(records)) {
		records = records[:min(count, int64(len(records)))]
		if _, err := io.ReadFull(section, unsafe.Slice((*byte)(unsafe.Pointer(&records[0])), int64(len(records))*recordSize)); err != nil {
			return err
		}
		for i := range records {
			if err := visit(&records[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
