package report

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// A packer writes rows of integers for page/unpack.js. Each value is a signed varint of its difference from the one
// above it, and the lot is gzipped.
type packer struct {
	data []byte
	last [16]int64
}

func (p *packer) add(row ...int64) {
	for i, value := range row {
		p.data = binary.AppendVarint(p.data, value-p.last[i])
		p.last[i] = value
	}
}

// zippers are used again, since each takes more memory than a short series' rows.
var zippers = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.HuffmanOnly) // The level is valid.
	return w
}}

// packed is nil with no rows.
func (p *packer) packed() ([]byte, error) {
	if len(p.data) == 0 {
		return nil, nil
	}
	var out bytes.Buffer
	w := zippers.Get().(*gzip.Writer)
	defer zippers.Put(w)
	w.Reset(&out)
	if _, err := w.Write(p.data); err != nil {
		return nil, err
	}
	err := w.Close()
	return out.Bytes(), err
}

// unpack shows each row of some width to see, which must not keep it.
func unpack(packed []byte, width int, see func(row []int64)) error {
	if len(packed) == 0 {
		return nil
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	row := make([]int64, width)
	for len(data) > 0 {
		for i := range row {
			difference, size := binary.Varint(data)
			if size <= 0 {
				return errors.New("a row of a chart is cut short")
			}
			row[i] += difference
			data = data[size:]
		}
		see(row)
	}
	return nil
}
