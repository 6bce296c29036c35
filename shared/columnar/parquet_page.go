package columnar

import (
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	badPageHeader = "a page's header is malformed"
	badPageSize   = "a page does not unpack to its stated size"
	shortPage     = "a page holds another number of values than it states"
)

// oldDictionary is the former encoding of a dictionary and of indexes into it, which many programs still write.
const oldDictionary = format.PlainDictionary //nolint:staticcheck // Their files must be read.

// chunkReader takes the pages of one chunk apart, and has the library decode their pieces. The library's own reader
// would fill a short page with zeros.
type chunkReader struct {
	column *parquetColumn
	codec  format.CompressionCodec
	limits Limits
	// rest is the pages that are still to be read. They hold valuesLeft values, with their nulls.
	rest       []byte
	valuesLeft int64
	// rows counts those so far. A row of a list has several values.
	rows int64
	// inList is set after a value that is an element of a list, so that the next may continue that list.
	inList     bool
	dictionary []parquet.Value
	// values is used again for each page.
	values []parquet.Value
}

func newChunkReader(
	data *io.SectionReader, chunk format.ColumnMetaData, column *parquetColumn, limits Limits,
) *chunkReader {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	require(chunk.DataPageOffset >= start, outsideFile)
	pages := readAt(data, start, chunk.TotalCompressedSize)
	return &chunkReader{column: column, codec: chunk.Codec, limits: limits, rest: pages, valuesLeft: chunk.NumValues}
}

// nextPage gives a page's values, with its nulls. They are valid until the next call. A dictionary's page gives none.
func (c *chunkReader) nextPage() []parquet.Value {
	require(len(c.rest) > 0, unevenColumns)
	var header format.PageHeader
	c.rest = c.rest[decodeThrift(c.rest, &header):]
	length := int(header.CompressedPageSize)
	require(length >= 0 && length <= len(c.rest), badPageHeader)
	stored := c.rest[:length:length]
	c.rest = c.rest[length:]

	require(header.CRC == 0 || uint32(header.CRC) == crc32.ChecksumIEEE(stored), "a page does not match its checksum")
	size := int(header.UncompressedPageSize)
	require(size >= 0 && int64(size) <= c.limits.Bytes, "a page is larger than the limit for a file of its size")
	switch {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		c.readDictionary(header.DictionaryPageHeader.V, c.unpack(stored, size))
		return nil
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		return c.readVersion1(header.DataPageHeader.V, c.unpack(stored, size))
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		return c.readVersion2(header.DataPageHeaderV2.V, stored, size)
	default:
		panic(badPageHeader)
	}
}

func (c *chunkReader) unpack(stored []byte, size int) []byte {
	// These two formats state a size of their own, which their decoders would allocate.
	switch {
	case c.codec == format.Uncompressed || len(stored) == 0:
		require(len(stored) == size, badPageSize)
		return stored
	case c.codec == format.Snappy:
		stated, err := snappy.DecodedLen(stored)
		require(err == nil && stated == size, badPageSize)
		page, err := snappy.DecodeStrict(nil, stored)
		check(err)
		return page
	case c.codec == format.Zstd:
		var frame zstd.Header
		check(frame.Decode(stored))
		require(!frame.HasFCS || frame.FrameContentSize <= uint64(size), badPageSize)
	}
	page, err := parquet.LookupCompressionCodec(c.codec).Decode(make([]byte, size), stored)
	check(err)
	require(len(page) == size, badPageSize)
	return page
}

func (c *chunkReader) readDictionary(header format.DictionaryPageHeader, page []byte) {
	require(c.dictionary == nil && c.rows == 0, badPageHeader)
	require(header.Encoding == format.Plain || header.Encoding == oldDictionary, badPageHeader)
	count := int(header.NumValues)
	require(count >= 0 && count*max(8*valueBytes(c.column.Column), 1) <= 8*len(page), shortPage)
	c.dictionary = make([]parquet.Value, count)
	c.decode(format.Plain, page, c.dictionary)
}

// In a page of version 1, each kind of level has its length before it, and is compressed with the values.
func (c *chunkReader) readVersion1(header format.DataPageHeader, page []byte) []parquet.Value {
	cutLevels := func(highest int, encoding format.Encoding) []byte {
		if highest == 0 {
			return nil
		}
		require(encoding == format.RLE, badPageHeader)
		end := 4 + int(binary.LittleEndian.Uint32(page))
		levels := page[4:end:len(page)]
		page = page[end:]
		return levels
	}
	repetitions := cutLevels(c.column.MaxRepetitionLevel(), header.RepetitionLevelEncoding)
	definitions := cutLevels(c.column.MaxDefinitionLevel(), header.DefinitionLevelEncoding)
	levels := c.readLevels(repetitions, definitions, int(header.NumValues))
	return c.readValues(header.Encoding, page, levels)
}

// In a page of version 2, the header has the levels' lengths, and only the values are compressed.
func (c *chunkReader) readVersion2(header format.DataPageHeaderV2, stored []byte, size int) []parquet.Value {
	require(header.NumRows >= 0 && header.NumRows <= header.NumValues, badPageHeader)
	start := int(header.RepetitionLevelsByteLength)
	end := start + int(header.DefinitionLevelsByteLength)
	require(start >= 0 && start <= end && end <= min(len(stored), size), badPageHeader)
	levels := c.readLevels(stored[:start], stored[start:end], int(header.NumValues))
	require(levels.present == int(header.NumValues-header.NumNulls), shortPage)
	page := stored[end:]
	if !header.IsCompressed.Valid || header.IsCompressed.V {
		page = c.unpack(page, size-end)
	}
	require(len(page) == size-end, badPageSize)
	return c.readValues(header.Encoding, page, levels)
}
