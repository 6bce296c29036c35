package barfile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// startsJSON tells JSON from a header in brackets, such as [Date],[Open].
var startsJSON = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*[\[\]{"])`)

// text reads JSON, or a table whose cells have some separator between them.
func (r *reader) text(ctx context.Context, src source) error {
	text := bufio.NewReader(decoded(src))
	start, err := text.Peek(256)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if startsJSON.Match(start) {
		return r.json(ctx, src, text)
	}
	if r.rawText != nil {
		return r.rawText(text)
	}
	l := newLines(text)
	first, err := firstLines(l)
	if err != nil {
		return err
	}
	// The separator is the first with which the file makes sense. Failing that, the best attempt explains why.
	var best error
	for _, separator := range []byte{',', ';', '\t', '|', ' '} {
		s, err := splitSample(first, separator, r.Decimal)
		if err != nil {
			return err
		}
		found, err := r.findLayout(s)
		if err != nil {
			if best == nil || errors.Is(best, errNoTable) {
				best = err
			}
			continue
		}
		var cells []string
		return r.parse(src, found, s, func() (row, error) {
			text, number, err := l.next()
			cells = splitCells(text, separator, cells)
			return row{cells, number}, err
		})
	}
	return best
}

type line struct {
	text   string
	number int
}

// sampleIsFull bounds a sample by its rows and, where they are very long, by its bytes.
func sampleIsFull(rows, bytes int) bool {
	return rows >= sampleRows || rows > titleRows && bytes > 4<<20
}

// firstLines reads a sample of the lines that are not empty.
func firstLines(l *lines) (first []line, err error) {
	for size := 0; !sampleIsFull(len(first), size); {
		text, number, err := l.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if strings.IndexByte(text, 0) >= 0 {
			return nil, errors.New("it is not text in UTF-8, or in UTF-16 with a byte-order mark")
		}
		if strings.TrimSpace(text) != "" {
			first = append(first, line{strings.Clone(text), number})
			size += len(text)
		}
	}
	return first, nil
}

func splitSample(first []line, separator byte, decimal string) (sample, error) {
	s := sample{decimal: decimal, separator: separator, rows: make([]row, 0, len(first))}
	for _, l := range first {
		columns := strings.Count(l.text, string(separator)) + 1
		if columns > maxColumns {
			return s, fmt.Errorf("line %d has more than the limit of %d columns", l.number, maxColumns)
		}
		s.rows = append(s.rows, row{splitCells(l.text, separator, make([]string, 0, columns)), l.number})
	}
	return s, nil
}
