package bus

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/barcast/barcast/shared/store"
)

// Header is what every message says of its place in the log.
type Header struct {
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
func (m Header) Next() int64 { return m.Row + m.Rows }

const (
	formatHeader = "Barcast-Format"
	epochHeader  = "Barcast-Epoch"
	rowHeader    = "Barcast-Row"
	rowsHeader   = "Barcast-Rows"
	inputsHeader = "Barcast-Inputs"
	packedHeader = "Barcast-Inputs-Packed"
	notesHeader  = "Barcast-Notes"
	endHeader    = "Barcast-End"
)

// mostPlainInputs is the most inputs that are written in decimal. More are packed, since JetStream takes at most
// 64 KiB of headers.
const mostPlainInputs = 256

func (m Header) encode() nats.Header {
	h := nats.Header{
		formatHeader: {formatInt(store.Format)},
		epochHeader:  {formatInt(m.Epoch)},
		rowHeader:    {formatInt(m.Row)},
		rowsHeader:   {formatInt(m.Rows)},
	}
	if len(m.Inputs) > mostPlainInputs {
		h.Set(packedHeader, packInputs(m.Inputs))
	} else if len(m.Inputs) > 0 {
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

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }

// packInputs writes the difference of each count from the one before as a signed varint, and all of them in base64.
func packInputs(counts []int64) string {
	packed := make([]byte, 0, 2*len(counts))
	previous := int64(0)
	for _, count := range counts {
		packed = binary.AppendVarint(packed, count-previous)
		previous = count
	}
	return base64.StdEncoding.EncodeToString(packed)
}

func unpackInputs(text string) ([]int64, error) {
	packed, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	var counts []int64
	count := int64(0)
	for len(packed) > 0 {
		difference, size := binary.Varint(packed)
		if size <= 0 {
			return nil, errors.New("a count is cut short")
		}
		count += difference
		counts = append(counts, count)
		packed = packed[size:]
	}
	return counts, nil
}

func readHeader(subject string, h nats.Header) (Header, error) {
	errInvalid := malformed{errors.New("it lacks valid Barcast headers")}
	format, err := strconv.Atoi(h.Get(formatHeader))
	if err != nil || format < 1 {
		return Header{}, errInvalid
	}
	if format > store.Format {
		// The error is not left permanent, since this replica may be the last of an upgrade.
		return Header{}, errors.New(store.CheckFormat("a message on "+subject, format).Error())
	}
	m := Header{Notes: h.Get(notesHeader), End: h.Get(endHeader) == "true"}
	var failure error
	m.Inputs, failure = unpackInputs(h.Get(packedHeader))
	number := func(text string) int64 {
		n, err := strconv.ParseInt(text, 10, 64)
		failure = errors.Join(failure, err)
		return n
	}
	m.Epoch = number(h.Get(epochHeader))
	m.Row = number(h.Get(rowHeader))
	m.Rows = number(h.Get(rowsHeader))
	for text := range strings.FieldsSeq(h.Get(inputsHeader)) {
		m.Inputs = append(m.Inputs, number(text))
	}
	if failure != nil || m.Row < 0 || m.Rows < 0 {
		return Header{}, errInvalid
	}
	if m.Rows > mostRows {
		return Header{}, malformed{fmt.Errorf("it has more than %d rows", mostRows)}
	}
	return m, nil
}
