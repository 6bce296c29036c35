package report

import (
	"cmp"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// lineWriter formats lines on all cores, and writes them in order while the next are being formatted.
type lineWriter struct {
	to      io.Writer
	texts   [2][][]byte
	writing errgroup.Group
}

func newLineWriter(to io.Writer, header string) *lineWriter {
	w := &lineWriter{to: to}
	for i := range w.texts {
		w.texts[i] = make([][]byte, runtime.GOMAXPROCS(0))
	}
	w.writing.Go(func() error {
		_, err := io.WriteString(to, header+"\n")
		return err
	})
	return w
}

func (w *lineWriter) write(rows int, format func(text []byte, row int) []byte) error {
	texts := w.texts[0]
	var group sync.WaitGroup
	for part := range texts {
		group.Go(func() {
			text := texts[part][:0]
			for row := part * rows / len(texts); row < (part+1)*rows/len(texts); row++ {
				text = format(text, row)
			}
			texts[part] = text
		})
	}
	group.Wait()
	if err := w.writing.Wait(); err != nil {
		return err
	}
	w.texts[0], w.texts[1] = w.texts[1], texts
	w.writing.Go(func() (err error) {
		for i := 0; i < len(texts) && err == nil; i++ {
			_, err = w.to.Write(texts[i])
		}
		return err
	})
	return nil
}

// finish waits for the last write, and adds its error to one that there may be already.
func (w *lineWriter) finish(err *error) { *err = cmp.Or(*err, w.writing.Wait()) }
