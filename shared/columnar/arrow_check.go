package columnar

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// The shapes and the slots in this file are those of Arrow's Schema.fbs, Message.fbs and File.fbs.

const (
	schemaMessage     = 1
	dictionaryMessage = 2
	batchMessage      = 3
	// continuation stands before the length of each message.
	continuation = 0xffffffff
)

var (
	oneByte  = scalar(1)
	timeUnit = choice(2, 3)
	metadata = tables(func() shape { return shape{required(text), required(text)} })
	integer  = shape{scalar(4), oneByte}

	typeShapes = map[int64]shape{
		2:  integer,
		3:  {choice(2, 2)},                    // FloatingPoint
		7:  {precision, scalar(4), scalar(4)}, // Decimal
		8:  {choice(2, 1)},                    // Date
		9:  {timeUnit, scalar(4)},             // Time
		10: {timeUnit, text},                  // Timestamp
		11: {choice(2, 2)},                    // Interval
		14: {choice(2, 1), scalars(4)},        // Union
		15: {scalar(4)},                       // FixedSizeBinary
		16: {scalar(4)},                       // FixedSizeList
		17: {oneByte},                         // Map
		18: {timeUnit},                        // Duration
	}
	compression = shape{choice(1, 1), choice(1, 0)}
	batchShape  = shape{scalar(8), required(scalars(16)), required(scalars(16)), table(compression), scalars(8)}
)

// precision is the first field of a decimal type, whose third is its width.
func precision(decimal flatTable, slot int) {
	bits := cmp.Or(decimal.integer(2, 4), 128)
	digits := decimal.integer(slot, 4)
	require(digits >= 1 && digits <= int64(decimalDigits(int(bits/8))), badMetadata)
}

func fieldShape() shape {
	dictionary := shape{scalar(8), table(integer), oneByte, scalar(2)}
	return shape{text, oneByte, oneByte, union(typeShapes), table(dictionary), tables(fieldShape), metadata}
}

func schemaShape() shape {
	return shape{choice(2, 1), required(tables(fieldShape)), metadata, scalars(8)}
}

func messageShape() shape {
	headers := map[int64]shape{
		schemaMessage:     schemaShape(),
		dictionaryMessage: {scalar(8), table(batchShape), oneByte},
		batchMessage:      batchShape,
	}
	return shape{scalar(2), oneByte, union(headers), scalar(8), metadata}
}

func footerShape() shape {
	return shape{scalar(2), required(table(schemaShape())), scalars(24), scalars(24), metadata}
}

func checkVersion(root flatTable) {
	const version4, version5 = 3, 4
	version := root.integer(0, 2)
	require(version == version4 || version == version5, "its version of the Arrow format is unknown")
}

// batchSize counts what a record batch lists: a node for each array, and the arrays' buffers. Each array of
// views also has a count of its further buffers.
type batchSize struct{ nodes, buffers, views int }

// ipcChecker checks the messages of one file or stream.
type ipcChecker struct {
	data    *io.SectionReader
	batches []batchSize
}

// checkSizes requires each record batch to list all that a schema needs. The library would read on past a short list.
func (c *ipcChecker) checkSizes(schema *arrow.Schema) {
	var needed batchSize
	for _, field := range schema.Fields() {
		needed.add(field.Type)
	}
	for _, listed := range c.batches {
		enough := listed.nodes >= needed.nodes && listed.buffers >= needed.buffers && listed.views >= needed.views
		require(enough, "a batch lacks a column")
	}
}

func (s *batchSize) add(kind arrow.DataType) {
	if extension, isExtension := kind.(arrow.ExtensionType); isExtension {
		kind = extension.StorageType()
	}
	s.nodes++
	if kind.ID() == arrow.STRING_VIEW || kind.ID() == arrow.BINARY_VIEW {
		s.views++
	}
	// These types list fewer buffers than their layout has.
	irregular := []arrow.Type{arrow.NULL, arrow.RUN_END_ENCODED, arrow.SPARSE_UNION, arrow.DENSE_UNION}
	if !slices.Contains(irregular, kind.ID()) {
		s.buffers += len(kind.Layout().Buffers)
	}
	if nested, isNested := kind.(arrow.NestedType); isNested {
		for _, field := range nested.Fields() {
			s.add(field.Type)
		}
	}
}

// checkMessage checks the message at an offset, and gives the lengths of its two parts. Both are 0 at a stream's end.
func (c *ipcChecker) checkMessage(offset int64) (head, body int64) {
	data := c.data
	const kindSlot, headerSlot, bodySlot = 1, 2, 3
	prefix := readAt(data, offset, 8)
	require(binary.LittleEndian.Uint32(prefix) == continuation, "a message does not start where it should")
	length := int64(binary.LittleEndian.Uint32(prefix[4:]))
	if length == 0 {
		return 0, 0
	}
	message := verify(readAt(data, offset+8, length), messageShape())
	checkVersion(message)
	head = 8 + length
	body = message.integer(bodySlot, 8)
	require(body >= 0 && body <= data.Size()-offset-head, "it is cut off")
	header := message.child(headerSlot)
	switch message.integer(kindSlot, 1) {
	case schemaMessage:
		require(body == 0, "its schema has a body")
	case dictionaryMessage:
		checkBatch(header.child(1), body)
	case batchMessage:
		c.batches = append(c.batches, checkBatch(header, body))
	default:
		panic("it has a message of an unknown kind")
	}
	return head, body
}

func checkBatch(batch flatTable, body int64) batchSize {
	const nodesSlot, buffersSlot, viewsSlot = 1, 2, 4
	require(batch.integer(0, 8) >= 0, "a batch has fewer than no rows")
	nodes := batch.elements(nodesSlot, 16)
	for _, node := range nodes {
		values := int64At(node, 0)
		nulls := int64At(node, 8)
		require(nulls >= 0 && nulls <= values, "a column has more nulls than values")
	}
	buffers := batch.elements(buffersSlot, 16)
	end := int64(0)
	for _, buffer := range buffers {
		offset := int64At(buffer, 0)
		length := int64At(buffer, 8)
		require(offset >= 0 && length >= 0 && length <= body-offset, "a buffer lies outside its message")
		if length > 0 {
			require(offset >= end && offset%8 == 0, "its buffers overlap")
			end = offset + length
		}
	}
	views := batch.elements(viewsSlot, 8)
	for _, count := range views {
		require(uint64(int64At(count, 0)) <= uint64(len(buffers)), "a column has more buffers than its message")
	}
	return batchSize{nodes: len(nodes), buffers: len(buffers), views: len(views)}
}

func int64At(bytes []byte, offset int) int64 {
	return int64(binary.LittleEndian.Uint64(bytes[offset:]))
}

func (c *ipcChecker) checkStream() {
	data := c.data
	for offset := int64(0); offset < data.Size(); {
		head, body := c.checkMessage(offset)
		offset += head + body
		if head == 0 {
			require(offset+8 == data.Size(), "it goes on after its end")
			return
		}
	}
}

func (c *ipcChecker) checkFile() {
	data := c.data
	const magic = "ARROW1"
	const dictionariesSlot, batchesSlot, blockBytes = 2, 3, 24
	require(string(readAt(data, 0, int64(len(magic)))) == magic, "it does not start as one should")
	end := data.Size() - int64(len(magic)) - 4
	trailer := readAt(data, end, data.Size()-end)
	require(string(trailer[4:]) == magic, "it is cut off")
	length := int64(binary.LittleEndian.Uint32(trailer))
	footer := verify(readAt(data, end-length, length), footerShape())
	checkVersion(footer)
	for _, slot := range []int{dictionariesSlot, batchesSlot} {
		for _, block := range footer.elements(slot, blockBytes) {
			head, body := c.checkMessage(int64At(block, 0))
			listedHead := int64(binary.LittleEndian.Uint32(block[8:]))
			require(head > 0 && head == listedHead && body == int64At(block, 16),
				"its index does not match its messages")
		}
	}
}
