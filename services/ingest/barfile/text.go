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

// lines gives a text line by line, whichever way its lines end.
type lines struct {
	*bufio.Scanner
	number int
}

func newLines(text io.Reader) *lines {
	l := &lines{Scanner: bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))}
	l.Buffer(make([]byte, maxLineBytes), maxLineBytes)
	l.Split(splitLines)
	return l
}

func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && cr < end-1 {
		return cr + 1, data[:cr], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// next joins lines while a quoted cell is open. The text is valid until the next call.
func (l *lines) next() (text string, number int, err error) {
	for number = l.number + 1; l.Scan(); text += "\n" {
		l.number++
		if line := unsafe.String(unsafe.SliceData(l.Bytes()), len(l.Bytes())); text == "" {
			text = line
		} else if text += line; len(text) > maxLineBytes {
			return "", number, fmt.Errorf("line %d: a quote is never closed", number)
		}
		if !openQuote(text) {
			return text, number, nil
		}
	}
	switch err := l.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", number, fmt.Errorf("line %d is longer than the limit of %d bytes", l.number+1, maxLineBytes)
	case err != nil:
		return "", number, err
	case text != "":
		return "", number, fmt.Errorf("line %d: a quote is never closed", number)
	}
	return "", number, io.EOF
}

// openQuote reports whether a cell starts with a quote that has not ended. A stray quote inside a cell is text.
func openQuote(text string) bool {
	if strings.IndexByte(text, '"') < 0 || strings.Count(text, `"`)%2 == 0 {
		return false
	}
	return text[0] == '"' || slices.ContainsFunc([]string{`,"`, `;"`, "\t\"", `|"`}, func(start string) bool { return strings.Contains(text, start) })
}

// split cuts a line into cells, in place of those given.
func split(text string, separator byte, cells []string) []string {
	cells = cells[:0]
	switch {
	case strings.IndexByte(text, '"') >= 0:
		quoted := csv.NewReader(strings.NewReader(text))
		quoted.Comma, quoted.LazyQuotes, quoted.TrimLeadingSpace = rune(separator), true, separator != '\t'
		cells, _ = quoted.Read() // with lazy quotes it fails only on an empty line
	case separator == ' ':
		cells = strings.Fields(text)
	default:
		start := 0
		for i := range len(text) {
			if text[i] == separator {
				cells, start = append(cells, text[start:i]), i+1
			}
		}
		cells = append(cells, text[start:])
	}
	for i, cell := range cells {
		if cell != "" && (cell[0] <= ' ' || cell[0] > '~' || cell[len(cell)-1] <= ' ' || cell[len(cell)-1] > '~') {
			cells[i] = strings.Trim(cell, " \t\r\n\x1a\u00a0\u200b\ufeff")
		}
	}
	return cells
}

func (r *reader) text(src source) error {
	l := newLines(src)
	var texts []string
	var numbers []int
	for len(texts) < sampleRows {
		text, number, err := l.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if strings.IndexByte(text, 0) >= 0 {
			return errors.New("it is not text in UTF-8, or in UTF-16 with a byte-order mark")
		}
		if strings.TrimSpace(text) != "" {
			texts, numbers = append(texts, strings.Clone(text)), append(numbers, number)
		}
	}

	// The separator is the first with which the file makes sense. Failing that, the best attempt explains why.
	var best error
	for _, separator := range []byte{',', ';', '\t', '|', ' '} {
		sample := make([]row, len(texts))
		for i, text := range texts {
			if strings.Count(text, string(separator)) >= maxColumns {
				return fmt.Errorf("line %d has more than the limit of %d columns", numbers[i], maxColumns)
			}
			sample[i] = row{split(text, separator, nil), numbers[i]}
		}
		found, err := findLayout(sample, r.Decimal, separator)
		if err != nil {
			if best == nil || errors.Is(best, errNoTable) {
				best = err
			}
			continue
		}
		var cells []string
		return r.parse(src, found, sample, func() (row, error) {
			text, number, err := l.next()
			cells = split(text, separator, cells)
			return row{cells, number}, err
		})
	}
	return best
}
