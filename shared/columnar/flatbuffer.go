package columnar

import (
	"encoding/binary"
	"slices"
)

// Arrow describes its data in FlatBuffers, which Go's library reads without any verification. This file verifies a
// buffer against a shape, as the C++ library does: every offset, length and alignment.

// A shape lists the fields of a kind of table, in the order of their slots.
type shape []field

// A field is verified by a function that is given the table and the field's slot. The field may be absent.
type field func(t flatTable, slot int)

// flatTable is a table at a position of a buffer.
type flatTable struct {
	*flatBuffer
	position, depth int
}

type flatBuffer struct {
	bytes []byte
	// budget counts down the bytes that offsets lead to, since many of them could lead to the same ones.
	budget int
}

const (
	deepestNesting = 64
	badMetadata    = "its description of its columns is malformed"
)

// verify checks a whole buffer, and gives its root.
func verify(bytes []byte, root shape) flatTable {
	buffer := &flatBuffer{bytes: bytes, budget: 8 * len(bytes)}
	table := flatTable{flatBuffer: buffer, position: buffer.follow(0)}
	table.verify(root)
	return table
}

func (b *flatBuffer) span(position, length, alignment int) []byte {
	require(position >= 0 && length >= 0 && length <= len(b.bytes)-position && position%alignment == 0, badMetadata)
	return b.bytes[position : position+length]
}

func (b *flatBuffer) spend(bytes int) {
	b.budget -= bytes
	require(b.budget >= 0, badMetadata)
}

func (b *flatBuffer) int32At(position int) int {
	return int(int32(binary.LittleEndian.Uint32(b.span(position, 4, 4))))
}

// follow gives the position to which an offset leads.
func (b *flatBuffer) follow(position int) int {
	offset := b.int32At(position)
	require(offset > 0, badMetadata)
	return position + offset
}

// slots gives the table's vtable, without its two sizes.
func (t flatTable) slots() []byte {
	vtable := t.position - t.int32At(t.position)
	size := int(binary.LittleEndian.Uint16(t.span(vtable, 2, 2)))
	require(size >= 4 && size%2 == 0, badMetadata)
	return t.span(vtable, size, 2)[4:]
}

// find gives the position of a field, or 0 if it is absent.
func (t flatTable) find(slot int) int {
	slots := t.slots()
	if 2*slot >= len(slots) {
		return 0
	}
	offset := int(binary.LittleEndian.Uint16(slots[2*slot:]))
	if offset == 0 {
		return 0
	}
	return t.position + offset
}

func (t flatTable) verify(fields shape) {
	require(t.depth < deepestNesting, badMetadata)
	t.spend(8)
	t.slots()
	for slot, verify := range fields {
		verify(t, slot)
	}
}

// integer reads a field of some bytes, which is 0 if it is absent.
func (t flatTable) integer(slot, size int) int64 {
	var bytes [8]byte
	if position := t.find(slot); position != 0 {
		copy(bytes[:], t.span(position, size, size))
	}
	return int64(binary.LittleEndian.Uint64(bytes[:]))
}

func (t flatTable) tableAt(position int) flatTable {
	require(position != 0, badMetadata)
	return flatTable{t.flatBuffer, t.follow(position), t.depth + 1}
}

func (t flatTable) child(slot int) flatTable { return t.tableAt(t.find(slot)) }

// vector gives the position of a vector's first element, and how many there are.
func (t flatTable) vector(slot, size int) (first, count int) {
	if t.find(slot) == 0 {
		return 0, 0
	}
	start := t.follow(t.find(slot))
	count = t.int32At(start)
	t.span(start+4, count*size, 1)
	return start + 4, count
}

// elements gives the bytes of each element of a vector of numbers or structs.
func (t flatTable) elements(slot, size int) [][]byte {
	first, count := t.vector(slot, size)
	return slices.Collect(slices.Chunk(t.span(first, count*size, 1), size))
}

func scalar(size int) field {
	return func(t flatTable, slot int) { t.integer(slot, size) }
}

func scalars(size int) field {
	return func(t flatTable, slot int) { t.vector(slot, size) }
}

// required is a field that may not be absent.
func required(verify field) field {
	return func(t flatTable, slot int) {
		require(t.find(slot) != 0, badMetadata)
		verify(t, slot)
	}
}

func text(t flatTable, slot int) {
	if t.find(slot) == 0 {
		return
	}
	first, length := t.vector(slot, 1)
	t.spend(length)
	require(t.span(first+length, 1, 1)[0] == 0, badMetadata)
}

func table(fields shape) field {
	return func(t flatTable, slot int) {
		if t.find(slot) != 0 {
			t.child(slot).verify(fields)
		}
	}
}

// tables takes its shape from a function, since a shape may contain itself.
func tables(fields func() shape) field {
	return func(t flatTable, slot int) {
		first, count := t.vector(slot, 4)
		for i := range count {
			t.tableAt(first + 4*i).verify(fields())
		}
	}
}

// union is a required table whose kind stands in the slot before it. Kinds that are not listed have no fields.
func union(kinds map[int64]shape) field {
	return func(t flatTable, slot int) { t.child(slot).verify(kinds[t.integer(slot-1, 1)]) }
}

// choice is an enumeration of some bytes, whose values run from 0 to a last.
func choice(size int, last int64) field {
	return func(t flatTable, slot int) { require(t.integer(slot, size) <= last, badMetadata) }
}
