package report

import (
	"io"
	"math"
	"runtime"
	"strconv"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
)

// lineWriter formats lines on all cores, and writes them in order while the next are being formatted.
type lineWriter struct {
	to io.Writer
	// Each core has a buffer in both: it fills one while the other is written.
	filling, written [][]byte
	writing          fault.Group
}

func newLineWriter(to io.Writer, header string) *lineWriter {
	cores := runtime.GOMAXPROCS(0)
	w := &lineWriter{to: to, filling: make([][]byte, cores), written: make([][]byte, cores)}
	w.writing.Go(func() error {
		_, err := io.WriteString(to, header+"\n")
		return err
	})
	return w
}

func (w *lineWriter) write(rows int, format func(text []byte, row int) []byte) error {
	texts := w.filling
	var formatting fault.Group
	for part := range texts {
		formatting.Go(func() error {
			text := texts[part][:0]
			for row := part * rows / len(texts); row < (part+1)*rows/len(texts); row++ {
				text = format(text, row)
			}
			texts[part] = text
			return nil
		})
	}
	if err := formatting.Wait(); err != nil {
		return err
	}
	if err := w.writing.Wait(); err != nil {
		return err
	}
	w.filling, w.written = w.written, w.filling
	w.writing.Go(func() error {
		for _, text := range texts {
			if _, err := w.to.Write(text); err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

// finish waits for the last write. It gives the earlier error if there is one, and else that write's.
func (w *lineWriter) finish(earlier error) error {
	err := w.writing.Wait()
	if earlier != nil {
		return earlier
	}
	return err
}

// appendNumbers writes each number after a comma, with the fewest digits that read back the same. NaN is an empty cell.
func appendNumbers[N float32 | float64](text []byte, bits int, numbers ...N) []byte {
	for _, n := range numbers {
		text = append(text, ',')
		switch {
		case math.Float64bits(float64(n)) == 0:
			text = append(text, '0')
		case !math.IsNaN(float64(n)):
			text = strconv.AppendFloat(text, float64(n), 'g', -1, bits)
		}
	}
	return text
}

// prefix is the cells that name a forecast, between its bar and its horizon.
type prefix string

func newPrefix(run bus.Run, series market.Series) prefix {
	return prefix("," + textCell(series.Symbol) + "," + series.Timeframe.String() + "," + run.Settings.Name + ",")
}

func (p prefix) append(text []byte, bar int64) []byte {
	text = time.Unix(bar, 0).UTC().AppendFormat(text, time.RFC3339)
	return append(text, p...)
}
