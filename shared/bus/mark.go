package bus

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/barcast/barcast/shared/store"
)

// Mark is what every message says, in its headers, of its place in the log.
type Mark struct {
	// Epoch rises by one with each new owner of the subject.
	Epoch int64
	// Row is the number of the message's first row, and Rows is how many it holds.
	Row, Rows int64
	// Inputs is how far the writer has read in each of its inputs.
	Inputs []int64
	// Notes are the writer's decisions that its inputs do not explain.
	Notes string
	// End says that no row will follow.
	End bool
}

// Next is the number of the first row after the message.
func (m Mark) Next() int64 { return m.Row + m.Rows }

const (
	formatHeader = "Barcast-Format"
	epochHeader  = "Barcast-Epoch"
	rowHeader    = "Barcast-Row"
	rowsHeader   = "Barcast-Rows"
	inputsHeader = "Barcast-Inputs"
	notesHeader  = "Barcast-Notes"
	endHeader    = "Barcast-End"
)

func (m Mark) header() nats.Header {
	h := nats.Header{
		formatHeader: {formatInt(store.Format)}, epochHeader: {formatInt(m.Epoch)}, rowHeader: {formatInt(m.Row)}, rowsHeader: {formatInt(m.Rows)},
	}
	if len(m.Inputs) > 0 {
		h.Set(inputsHeader, strings.Trim(fmt.Sprint(m.Inputs), "[]"))
	}
	if m.Notes != "" {
		h.Set(notesHeader, m.Notes)
	}
	if m.End {
		h.Set(endHeader, "true")
	}
	return h
}

func readMark(subject string, h nats.Header) (Mark, error) {
	var failure error
	number := func(text string) int64 {
		n, err := strconv.ParseInt(text, 10, 64)
		failure = errors.Join(failure, err)
		return n
	}
	format := number(h.Get(formatHeader))
	if failure == nil && format > store.Format {
		// It is worth trying again: this replica may be the last of an upgrade.
		return Mark{}, errors.New(store.CheckFormat("a message on "+subject, int(format)).Error())
	}
	m := Mark{
		Epoch: number(h.Get(epochHeader)), Row: number(h.Get(rowHeader)), Rows: number(h.Get(rowsHeader)),
		Notes: h.Get(notesHeader), End: h.Get(endHeader) == "true",
	}
	for _, text := range strings.Fields(h.Get(inputsHeader)) {
		m.Inputs = append(m.Inputs, number(text))
	}
	if failure != nil || format < 1 || m.Row < 0 || m.Rows < 0 {
		return Mark{}, malformed{errors.New("it lacks valid Barcast headers")}
	} else if m.Rows > mostRows {
		return Mark{}, malformed{fmt.Errorf("it has more than %d rows", mostRows)}
	}
	return m, nil
}
