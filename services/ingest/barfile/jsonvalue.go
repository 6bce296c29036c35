package barfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// A value is a piece of valid JSON. It is taken apart only where it is looked at, which keeps a large file small.
type value []byte

// A member is a value with its name. An item of an array has none.
type member struct {
	name string
	value
}

func (v value) isObject() bool { return len(v) > 0 && v[0] == '{' }
func (v value) isArray() bool  { return len(v) > 0 && v[0] == '[' }
func (v value) isScalar() bool { return !v.isObject() && !v.isArray() }

func newDecoder(data []byte) *jsontext.Decoder {
	// A decoder reads a bytes.Buffer in place.
	buffer := bytes.NewBuffer(data)
	return jsontext.NewDecoder(buffer, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// nextValue gives the next value as a part of the decoder's data.
func nextValue(decoder *jsontext.Decoder, data []byte) (value, error) {
	read, err := decoder.ReadValue()
	end := int(decoder.InputOffset())
	return data[end-len(read) : end], err
}

// topValues checks a text, and gives its one value, or those of its lines.
func topValues(data []byte) (values []member, err error) {
	decoder := newDecoder(data)
	for {
		v, err := nextValue(decoder, data)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, errors.New("the file is cut off")
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			line := 1 + bytes.Count(data[:min(syntax.ByteOffset, int64(len(data)))], []byte("\n"))
			return nil, fmt.Errorf("line %d: it is not valid JSON at byte %d: %w", line, syntax.ByteOffset, syntax.Err)
		}
		if err != nil {
			return nil, err
		}
		values = append(values, member{value: v})
	}
}

// members gives those of an object or an array.
func (v value) members() iter.Seq[member] {
	return func(yield func(member) bool) {
		if v.isScalar() {
			return
		}
		decoder := newDecoder(v)
		_, err := decoder.ReadToken()
		for err == nil {
			var m member
			m, err = v.nextMember(decoder)
			if err != nil || !yield(m) { // In valid JSON, only the end is an error.
				return
			}
		}
	}
}

func (v value) nextMember(decoder *jsontext.Decoder) (m member, err error) {
	if kind := decoder.PeekKind(); kind == ']' || kind == '}' {
		return m, io.EOF
	}
	if v.isObject() {
		name, err := nextValue(decoder, v)
		if err != nil {
			return m, err
		}
		m.name = name.text()
	}
	m.value, err = nextValue(decoder, v)
	return m, err
}

// first gives the first member, whose value is empty if there is none.
func (v value) first() member {
	for m := range v.members() {
		return m
	}
	return member{}
}

// text is a scalar as a cell. Anything else, and null, is an empty cell.
func (v value) text() string {
	switch {
	case len(v) == 0 || !v.isScalar() || v[0] == 'n':
		return ""
	case v[0] != '"':
		return string(v)
	}
	unquoted, _ := jsontext.AppendUnquote(nil, v) // It replaces bytes that are not UTF-8, and says so.
	return string(unquoted)
}

// cells gives the members of an array as a row.
func (v value) cells(row []string) []string {
	for m := range v.members() {
		row = append(row, m.text())
	}
	return row
}

// eachField visits the scalars of an object and of the objects within it, whose names are joined: bid_o.
func (v value) eachField(visit func(name, cell string)) {
	for outer := range v.members() {
		if outer.isScalar() {
			visit(outer.name, outer.text())
		} else if outer.isObject() {
			for inner := range outer.members() {
				visit(outer.name+"_"+inner.name, inner.text())
			}
		}
	}
}
