package barfile

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// rawRows are the rows of a file that may hold several tables, with titles and totals between them.
type rawRows struct {
	rows      []row
	separator byte
	cells     int
}

// readRawRows takes a page of HTML, or any form that bars come in.
func readRawRows(ctx context.Context, location string, options Options) (*rawRows, error) {
	raw := &rawRows{separator: ','}
	r := &reader{Options: options, general: &Table{}}
	r.rawText = func(text *bufio.Reader) error {
		r.tables++
		return raw.readText(text)
	}
	r.rawTable = func(header []string, next func() (row, error)) error {
		r.tables++
		raw.rows = append(raw.rows, row{cells: header})
		return raw.readAll(next)
	}
	return raw, r.location(ctx, location)
}

func (raw *rawRows) add(r row) error {
	raw.cells += len(r.cells) + 1
	if raw.cells > maxCells {
		return errors.New("it has too many cells for a list of trades")
	}
	r.cells = slices.Clone(r.cells)
	for i, cell := range r.cells {
		r.cells[i] = strings.Clone(cell)
	}
	raw.rows = append(raw.rows, r)
	return nil
}

func (raw *rawRows) readAll(next func() (row, error)) error {
	for {
		r, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := raw.add(r); err != nil {
			return err
		}
	}
}

func (raw *rawRows) readText(text *bufio.Reader) error {
	start, _ := text.Peek(256) // A file that is shorter gives what it has.
	lower := strings.ToLower(string(start))
	if strings.Contains(lower, "<html") || strings.Contains(lower, "<!doctype") || strings.Contains(lower, "<table") {
		return raw.readPage(text)
	}
	l := newLines(text)
	return raw.readAll(func() (row, error) {
		line, number, err := l.next()
		for _, separator := range []byte{',', ';', '\t', '|'} {
			if _, isHeader := findTradeColumns(splitCells(line, separator, nil)); isHeader {
				raw.separator = separator
			}
		}
		return row{splitCells(line, raw.separator, nil), number}, err
	})
}

// readPage takes the rows of all a page's tables, and numbers them from 1.
func (raw *rawRows) readPage(text io.Reader) error {
	page, err := html.Parse(text)
	if err != nil {
		return err
	}
	for node := range page.Descendants() {
		if node.Type != html.ElementNode || node.Data != "tr" {
			continue
		}
		if err := raw.add(row{shownCells(node), len(raw.rows) + 1}); err != nil {
			return err
		}
	}
	return nil
}

// shownCells has a row's text by column, as a browser lays it out. MetaTrader hides some cells.
func shownCells(tr *html.Node) (cells []string) {
	for cell := range tr.ChildNodes() {
		if cell.Type != html.ElementNode || slices.Contains(strings.Fields(attribute(cell, "class")), "hidden") {
			continue
		}
		var text strings.Builder
		for node := range cell.Descendants() {
			if node.Type == html.TextNode {
				text.WriteString(node.Data)
			}
		}
		cells = append(cells, strings.Join(strings.Fields(text.String()), " "))
		if span, err := strconv.Atoi(attribute(cell, "colspan")); err == nil && span > 1 {
			cells = append(cells, make([]string, min(span, maxColumns)-1)...)
		}
	}
	return cells
}

func attribute(node *html.Node, name string) string {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
