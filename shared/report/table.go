package report

import (
	"bufio"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
)

// WriteCSV writes rows of cells. A cell that is not a number stays text in a spreadsheet, on one line.
func WriteCSV(w io.Writer, rows iter.Seq[[]string]) error {
	buffered := bufio.NewWriter(w)
	var line []byte
	for cells := range rows {
		line = line[:0]
		for _, cell := range cells {
			if number, err := strconv.ParseFloat(cell, 64); err != nil || math.IsInf(number, 0) {
				cell = textCell(strings.Join(strings.Fields(cell), " "))
			}
			line = append(append(line, cell...), ',')
		}
		line[len(line)-1] = '\n'
		if _, err := buffered.Write(line); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
