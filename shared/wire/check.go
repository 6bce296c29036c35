package wire

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/barcast/barcast/shared/market"
)

// Arrow's IPC reader allocates whatever a message's lengths say. checkStream walks those lengths first,
// and panics at the first that the message cannot back. The slot numbers are from Arrow's Message.fbs
// and Schema.fbs.

// mostColumns allows for the nine that a calibrated row has for each horizon.
const mostColumns = 256 + 9*market.MostHorizons

// These are the slots of the fields that are checked, each named by its table.
const (
	messageHeaderKind = 1
	messageHeader     = 2
	messageBodyLength = 3

	schemaFields   = 1
	schemaMetadata = 2

	fieldName       = 0
	fieldTypeKind   = 2
	fieldDictionary = 4
	fieldChildren   = 5
	fieldMetadata   = 6

	batchRows        = 0
	batchNodes       = 1
	batchBuffers     = 2
	batchCompression = 3
	batchViewCounts  = 4
)

// These are two kinds of a message's header, and one kind of type.
const (
	schemaKind = 1
	batchKind  = 3
	unionKind  = 14
)

type table struct{ flatbuffers.Table }

func require(ok bool, otherwise string) {
	if !ok {
		panic(otherwise)
	}
}

func (t table) slot(index int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*index)))
}

func (t table) child(index int) table {
	require(t.slot(index) != 0, "a part is missing")
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + t.slot(index))}}
}

func (t table) integer(index int) int64 { return t.GetInt64Slot(flatbuffers.VOffsetT(4+2*index), 0) }

func (t table) byte(index int) byte { return t.GetByteSlot(flatbuffers.VOffsetT(4+2*index), 0) }

// each visits the position of every element in a vector.
func (t table) each(index, size, most int, visit func(at flatbuffers.UOffsetT)) {
	if offset := t.slot(index); offset != 0 {
		require(t.VectorLen(offset) <= most, "too many parts")
		for i := range t.VectorLen(offset) {
			visit(t.Vector(offset) + flatbuffers.UOffsetT(i*size))
		}
	}
}

func (t table) eachTable(index, most int, visit func(table)) {
	t.each(index, 4, most, func(at flatbuffers.UOffsetT) {
		visit(table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}})
	})
}

// textBudget counts strings down, since many fields could point at one long string.
type textBudget int

func (b *textBudget) spend(t table, index int) {
	if t.slot(index) != 0 {
		*b -= textBudget(len(t.ByteVector(t.Pos + t.slot(index))))
		require(*b >= 0, "too much text")
	}
}

func (b *textBudget) metadata(t table, index int) {
	t.eachTable(index, 16, func(pair table) {
		b.spend(pair, 0)
		b.spend(pair, 1)
	})
}

func (b *textBudget) field(field table, children int) {
	require(field.slot(fieldDictionary) == 0, "dictionaries are not supported")
	require(field.byte(fieldTypeKind) != unionKind, "unions are not supported")
	b.spend(field, fieldName)
	b.metadata(field, fieldMetadata)
	field.eachTable(fieldChildren, children, func(child table) { b.field(child, 0) })
}

// frame cuts the next message off a stream, and gives its header and the length of its body.
func frame(stream *[]byte, wantKind byte) (header table, body int64) {
	require(binary.LittleEndian.Uint32(*stream) == 0xffffffff, "not an Arrow IPC stream")
	end := 8 + int64(binary.LittleEndian.Uint32((*stream)[4:]))
	require(end <= int64(len(*stream)), "the message is cut off")
	metadata := (*stream)[8:end:end]
	message := table{flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}}
	body = message.integer(messageBodyLength)
	require(body >= 0 && body <= int64(len(*stream))-end, "the message is cut off")
	require(message.byte(messageHeaderKind) == wantKind, "expected a schema and one record batch")
	*stream = (*stream)[end+body:]
	return message.child(messageHeader), body
}

func checkStream(stream []byte) {
	// Many fields could point at one, so they are also bounded by the bytes that each would take by itself.
	const leastFieldBytes = 64
	maxColumns := min(mostColumns, len(stream)/leastFieldBytes)
	budget := textBudget(len(stream))
	schema, _ := frame(&stream, schemaKind)
	budget.metadata(schema, schemaMetadata)
	schema.eachTable(schemaFields, maxColumns, func(field table) { budget.field(field, 1) })

	batch, body := frame(&stream, batchKind)
	require(batch.slot(batchCompression) == 0, "compression is not supported")
	require(batch.integer(batchRows) >= 0 && batch.integer(batchRows) <= body/8, "more rows than data")
	batch.each(batchViewCounts, 8, 0, nil)
	batch.each(batchNodes, 16, 2*maxColumns, func(at flatbuffers.UOffsetT) {
		require(batch.GetInt64(at) >= 0 && batch.GetInt64(at) <= body, "more values than data")
	})
	batch.each(batchBuffers, 16, 6*maxColumns, func(at flatbuffers.UOffsetT) {
		length := batch.GetInt64(at + 8)
		require(length >= 0 && length <= body, "buffers are larger than the message")
		body -= length
	})
	require(len(stream) <= 8, "more than one record batch")
}
