package barfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decoded gives UTF-8, whichever encoding a byte-order mark names.
func decoded(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

// lines gives a text line by line, whichever way its lines end.
type lines struct {
	*bufio.Scanner
	number int
}

func newLines(text io.Reader) *lines {
	l := &lines{Scanner: bufio.NewScanner(text)}
	l.Buffer(make([]byte, 1<<13), maxLineBytes)
	l.Split(splitLines)
	return l
}

func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n')
	found := end >= 0
	if !found {
		end = len(data)
	}
	carriageReturn := bytes.IndexByte(data[:end], '\r')
	switch {
	case carriageReturn >= 0 && carriageReturn < end-1:
		return carriageReturn + 1, data[:carriageReturn], nil
	case found && carriageReturn < 0:
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// next joins lines while a quoted cell is open. The text is valid until the next call.
func (l *lines) next() (text string, number int, err error) {
	number = l.number + 1
	if !l.Scan() {
		return "", number, l.end()
	}
	l.number++
	text = unsafe.String(unsafe.SliceData(l.Bytes()), len(l.Bytes()))
	if !openQuote(text) {
		return text, number, nil
	}
	joined := []byte(text)
	for len(joined) <= maxLineBytes && l.Scan() {
		l.number++
		joined = append(append(joined, '\n'), l.Bytes()...)
		if bytes.Count(l.Bytes(), []byte(`"`))%2 == 1 {
			return string(joined), number, nil
		}
	}
	if err := l.end(); !errors.Is(err, io.EOF) {
		return "", number, err
	}
	return "", number, fmt.Errorf("line %d: a quote is never closed", number)
}

// end says why there is no further line.
func (l *lines) end() error {
	err := l.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d bytes", l.number+1, maxLineBytes)
	}
	if err != nil {
		return err
	}
	return io.EOF
}

// openQuote reports whether a cell starts with a quote that has not ended. A stray quote inside a cell is text.
func openQuote(text string) bool {
	if strings.IndexByte(text, '"') < 0 || strings.Count(text, `"`)%2 == 0 {
		return false
	}
	return text[0] == '"' || slices.ContainsFunc([]string{`,"`, `;"`, "\t\"", `|"`}, func(start string) bool {
		return strings.Contains(text, start)
	})
}

// splitCells cuts a line into cells, in place of those given.
func splitCells(text string, separator byte, cells []string) []string {
	cells = cells[:0]
	switch {
	case strings.IndexByte(text, '"') >= 0:
		quoted := csv.NewReader(strings.NewReader(text))
		quoted.Comma = rune(separator)
		quoted.LazyQuotes = true
		quoted.TrimLeadingSpace = separator != '\t'
		cells, _ = quoted.Read() // With lazy quotes it fails only on an empty line.
	case separator == ' ':
		cells = strings.Fields(text)
	default:
		start := 0
		for i := range len(text) {
			if text[i] == separator {
				cells = append(cells, text[start:i])
				start = i + 1
			}
		}
		cells = append(cells, text[start:])
	}
	trimCells(cells)
	return cells
}

func trimCells(cells []string) {
	printable := func(c byte) bool { return c > ' ' && c <= '~' }
	for i, cell := range cells {
		if cell != "" && (!printable(cell[0]) || !printable(cell[len(cell)-1])) {
			cells[i] = strings.Trim(cell, " \t\r\n\x1a\u00a0\u200b\ufeff")
		}
	}
}
