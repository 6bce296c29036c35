package columnar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// Each value of a page has a repetition level, which is 0 where it starts a row, and a definition level, which is the
// column's highest unless it is null. Only the values that are not null are stored.

// pageLevels says which of a page's values are null.
type pageLevels struct {
	count, present int
	// definitions is nil for a column that can have no nulls.
	definitions []byte
}

// readLevels also counts the page's values and rows.
func (c *chunkReader) readLevels(encodedRepetitions, encodedDefinitions []byte, count int) pageLevels {
	require(count >= 0 && int64(count) <= c.valuesLeft, unevenColumns)
	c.valuesLeft -= int64(count)
	c.rows += int64(count)
	highest := c.column.MaxDefinitionLevel()
	if highest == 0 {
		return pageLevels{count: count, present: count}
	}
	definitions := decodeLevels(encodedDefinitions, highest, count)
	if c.column.isList() {
		for i, repetition := range decodeLevels(encodedRepetitions, c.column.MaxRepetitionLevel(), count) {
			isElement := int(definitions[i]) >= c.column.elementLevel
			if repetition > 0 {
				require(c.inList && isElement, "a page marks its lists wrongly")
				c.rows--
			}
			c.inList = isElement
		}
	}
	return pageLevels{count: count, present: bytes.Count(definitions, []byte{byte(highest)}), definitions: definitions}
}

func decodeLevels(encoded []byte, highest, count int) []byte {
	width := bits.Len(uint(highest))
	encoded = checkRuns(encoded, width, count)
	levels, err := (&rle.Encoding{BitWidth: width}).DecodeLevels(nil, encoded)
	check(err)
	for _, level := range levels[:count] {
		require(int(level) <= highest, "a page marks its nulls wrongly")
	}
	return levels[:count]
}

// readValues decodes the stored values, and spreads them among the nulls.
func (c *chunkReader) readValues(encoding format.Encoding, page []byte, levels pageLevels) []parquet.Value {
	c.values = slices.Grow(c.values[:0], levels.count)[:levels.count]
	present := levels.present
	_, onlyNulls := logicalTypeOf(c.column.Column).(*format.NullType)
	require(!onlyNulls || present == 0, "a page marks its nulls wrongly")
	if encoding == oldDictionary || encoding == format.RLEDictionary {
		c.lookUp(page, c.values[:present])
	} else {
		c.decode(encoding, page, c.values[:present])
	}
	highest := byte(c.column.MaxDefinitionLevel())
	for i := levels.count - 1; i >= present; i-- {
		if levels.definitions[i] == highest {
			present--
			c.values[i] = c.values[present]
		} else {
			c.values[i] = parquet.NullValue()
		}
	}
	return c.values
}

// lookUp reads a page of indexes into the dictionary. Its first byte is their width in bits.
func (c *chunkReader) lookUp(page []byte, values []parquet.Value) {
	require(c.dictionary != nil && (len(page) == 0 || page[0] <= 32), badPageHeader)
	if len(values) == 0 {
		return
	}
	width := int(page[0])
	indexes, err := (&rle.Encoding{BitWidth: width}).DecodeInt32(nil, checkRuns(page[1:], width, len(values)))
	check(err)
	for i, index := range indexes[:len(values)] {
		require(index >= 0 && int(index) < len(c.dictionary), "a page points outside its dictionary")
		values[i] = c.dictionary[index]
	}
}

func (c *chunkReader) decode(encoding format.Encoding, page []byte, values []parquet.Value) {
	kind := c.column.Type()
	require(suits(encoding, kind.Kind()), "a page has an encoding that its column cannot have")
	if len(values) == 0 && !isDelta(encoding) {
		return
	}
	page = c.measure(encoding, page, len(values))
	decoded, err := kind.Decode(kind.NewValues(nil, nil), page, parquet.LookupEncoding(encoding))
	check(err)
	data, offsets := decoded.Data()
	switch kind.Kind() {
	case parquet.ByteArray:
		require(len(offsets) == len(values)+1, shortPage)
	case parquet.Boolean:
		require(8*len(data) >= len(values), shortPage)
	default:
		require(len(data) == len(values)*valueBytes(c.column.Column), shortPage)
	}
	if len(values) == 0 {
		return
	}
	count, err := kind.NewPage(0, len(values), decoded).Values().ReadValues(values)
	if !errors.Is(err, io.EOF) {
		check(err)
	}
	require(count == len(values), shortPage)
}

func suits(encoding format.Encoding, kind parquet.Kind) bool {
	switch encoding {
	case format.Plain:
		return true
	case format.RLE:
		return kind == parquet.Boolean
	case format.DeltaBinaryPacked:
		return kind == parquet.Int32 || kind == parquet.Int64
	case format.DeltaLengthByteArray:
		return kind == parquet.ByteArray
	case format.DeltaByteArray:
		return kind == parquet.ByteArray || kind == parquet.FixedLenByteArray
	case format.ByteStreamSplit:
		return kind != parquet.Boolean && kind != parquet.Int96 && kind != parquet.ByteArray
	case format.ALP:
		return kind == parquet.Float || kind == parquet.Double
	default:
		return false
	}
}

// isDelta reports whether an encoding starts with a header, which even a page without values has.
func isDelta(encoding format.Encoding) bool {
	return encoding == format.DeltaBinaryPacked ||
		encoding == format.DeltaLengthByteArray ||
		encoding == format.DeltaByteArray
}

// measure checks the counts in a page, which its decoder would allocate. It cuts off any padding after the values.
func (c *chunkReader) measure(encoding format.Encoding, page []byte, count int) []byte {
	kind := c.column.Type().Kind()
	switch {
	case encoding == format.Plain && kind == parquet.ByteArray:
		return plainTexts(page, count)
	case encoding == format.Plain && kind != parquet.Boolean:
		require(len(page) >= count*valueBytes(c.column.Column), shortPage)
		return page[:count*valueBytes(c.column.Column)]
	case encoding == format.RLE:
		checkRuns(page[4:], 1, count)
	case isDelta(encoding):
		// The count comes after the size of a block and the number of its parts.
		stated, _ := cutVarint(skipVarint(skipVarint(page)))
		require(stated == count, shortPage)
	}
	return page
}

// plainTexts gives a count of values that each have their length before them.
func plainTexts(page []byte, count int) []byte {
	end := 0
	for range count {
		require(end+4 <= len(page), shortPage)
		end += 4 + int(binary.LittleEndian.Uint32(page[end:]))
	}
	require(end <= len(page), shortPage)
	return page[:end]
}

// valueBytes is the least that a plain value takes.
func valueBytes(column *parquet.Column) int {
	switch kind := column.Type(); kind.Kind() {
	case parquet.Int32, parquet.Float, parquet.ByteArray:
		return 4
	case parquet.Int64, parquet.Double:
		return 8
	case parquet.Int96:
		return 12
	case parquet.FixedLenByteArray:
		return kind.Length()
	default:
		return 0
	}
}

// checkRuns walks Parquet's mix of repeated and bit-packed runs up to a count of values, and gives those runs.
func checkRuns(encoded []byte, width, count int) []byte {
	rest := encoded
	for count > 0 {
		var head int
		head, rest = cutVarint(rest)
		values := head / 2
		size := (width + 7) / 8
		if head%2 == 1 {
			// A packed run has groups of eight values, and its writer may pad the last one far beyond the count.
			size = values * width
			values *= 8
			require(values <= count+mostPadding, shortPage)
		} else {
			require(values <= count && size <= len(rest), shortPage)
			require(width%8 == 0 || rest[size-1]>>(width%8) == 0, "a page repeats a value that is too wide")
		}
		require(values > 0 && size <= len(rest), shortPage)
		rest = rest[size:]
		count -= values
	}
	return encoded[:len(encoded)-len(rest)]
}

// mostPadding is more values than any writer adds to fill a packed run.
const mostPadding = 1 << 12

func cutVarint(bytes []byte) (value int, rest []byte) {
	wide, length := binary.Uvarint(bytes)
	require(length > 0 && wide < 1<<32, shortPage)
	return int(wide), bytes[length:]
}
