package columnar

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

const (
	badPageHeader = "a page's header is malformed"
	badPageSize   = "a page does not unpack to its stated size"
	shortPage     = "a page holds another number of values than it states"
)

// pageChecker checks the pages of one chunk, in order.
type pageChecker struct {
	column *parquetColumn
	codec  format.CompressionCodec
	limits Limits
	// values counts those of the pages so far, with their nulls. A row of a list has several.
	values, rows int64
	// inList is set after a value that is an element of a list, so that the next may continue that list.
	inList        bool
	hasDictionary bool
}

func (p *pageChecker) check(header format.PageHeader, stored []byte) {
	require(header.CRC == 0 || uint32(header.CRC) == crc32.ChecksumIEEE(stored), "a page does not match its checksum")
	size := int(header.UncompressedPageSize)
	require(size >= 0 && int64(size) <= p.limits.Bytes, "a page is larger than the limit for a file of its size")
	switch {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		p.checkDictionary(header.DictionaryPageHeader.V, p.unpack(stored, size))
	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		p.checkVersion1(header.DataPageHeader.V, p.unpack(stored, size))
	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		p.checkVersion2(header.DataPageHeaderV2.V, stored, size)
	default:
		panic(badPageHeader)
	}
}

func (p *pageChecker) unpack(stored []byte, size int) []byte {
	// These two formats state a size of their own, which their decoders would allocate.
	switch {
	case p.codec == format.Uncompressed || len(stored) == 0:
		require(len(stored) == size, badPageSize)
		return stored
	case p.codec == format.Snappy:
		stated, err := snappy.DecodedLen(stored)
		require(err == nil && stated == size, badPageSize)
		page, err := snappy.DecodeStrict(nil, stored)
		check(err)
		return page
	case p.codec == format.Zstd:
		var frame zstd.Header
		check(frame.Decode(stored))
		require(!frame.HasFCS || frame.FrameContentSize <= uint64(size), badPageSize)
	}
	page, err := parquet.LookupCompressionCodec(p.codec).Decode(make([]byte, size), stored)
	check(err)
	require(len(page) == size, badPageSize)
	return page
}

func (p *pageChecker) checkDictionary(header format.DictionaryPageHeader, page []byte) {
	require(!p.hasDictionary && p.values == 0, badPageHeader)
	require(header.Encoding == format.Plain || header.Encoding == format.PlainDictionary, badPageHeader)
	require(header.NumValues >= 0 && int(header.NumValues) <= 8*len(page), shortPage)
	p.checkValues(format.Plain, page, int(header.NumValues))
	p.hasDictionary = true
}

func (p *pageChecker) count(values int32) int {
	p.values += int64(values)
	require(values >= 0 && p.values <= p.limits.Bytes/8, shortPage)
	return int(values)
}

// In a page of version 1, each kind of level has its length before it, and is compressed with the values.
func (p *pageChecker) checkVersion1(header format.DataPageHeader, page []byte) {
	count := p.count(header.NumValues)
	cutLevels := func(encoding format.Encoding) []byte {
		require(encoding == format.RLE, badPageHeader)
		end := 4 + int(binary.LittleEndian.Uint32(page))
		levels := page[4:end:len(page)]
		page = page[end:]
		return levels
	}
	var repetitions, definitions []byte
	if p.column.MaxRepetitionLevel() > 0 {
		repetitions = cutLevels(header.RepetitionLevelEncoding)
	}
	if p.column.MaxDefinitionLevel() > 0 {
		definitions = cutLevels(header.DefinitionLevelEncoding)
	}
	p.checkValues(header.Encoding, page, p.checkLevels(repetitions, definitions, count))
}

// In a page of version 2, the header has the levels' lengths, and only the values are compressed.
func (p *pageChecker) checkVersion2(header format.DataPageHeaderV2, stored []byte, size int) {
	count := p.count(header.NumValues)
	require(header.NumRows >= 0 && header.NumRows <= header.NumValues, badPageHeader)
	start := int(header.RepetitionLevelsByteLength)
	end := start + int(header.DefinitionLevelsByteLength)
	require(start >= 0 && start <= end && end <= min(len(stored), size), badPageHeader)
	count = p.checkLevels(stored[:start], stored[start:end], count)
	require(count == int(header.NumValues-header.NumNulls), shortPage)
	page := stored[end:]
	if !header.IsCompressed.Valid || header.IsCompressed.V {
		page = p.unpack(page, size-end)
	}
	require(len(page) == size-end, badPageSize)
	p.checkValues(header.Encoding, page, count)
}

// checkLevels counts a page's rows, and gives the number of its values that are not null. A value has a repetition
// level, which is 0 where it starts a row, and a definition level, which is the highest unless it is null.
func (p *pageChecker) checkLevels(encodedRepetitions, encodedDefinitions []byte, count int) int {
	highest := p.column.MaxDefinitionLevel()
	p.rows += int64(count)
	if highest == 0 {
		return count
	}
	definitions := decodeLevels(encodedDefinitions, highest, count)
	if p.column.MaxRepetitionLevel() > 0 {
		for i, repetition := range decodeLevels(encodedRepetitions, p.column.MaxRepetitionLevel(), count) {
			isElement := int(definitions[i]) >= p.column.elementLevel
			if repetition > 0 {
				require(p.inList && isElement, "a page marks its lists wrongly")
				p.rows--
			}
			p.inList = isElement
		}
	}
	return bytes.Count(definitions, []byte{byte(highest)})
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

// checkValues requires a page to hold as many values as it states. The library would fill a short one with zeros.
func (p *pageChecker) checkValues(encoding format.Encoding, page []byte, count int) {
	if count == 0 {
		return
	}
	switch encoding {
	case format.PlainDictionary, format.RLEDictionary:
		require(p.hasDictionary && len(page) > 0 && page[0] <= 32, badPageHeader)
		checkRuns(page[1:], int(page[0]), count)
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray, format.DeltaByteArray:
		// The count comes after the size of a block and the number of its parts.
		stated, _ := cutVarint(skipVarint(skipVarint(page)))
		require(stated == count, shortPage)
		if encoding == format.DeltaByteArray && p.column.Type().Kind() == parquet.ByteArray {
			_, offsets, err := parquet.DeltaByteArray.DecodeByteArray(nil, page, nil)
			check(err)
			require(len(offsets) == count+1, shortPage)
		}
	case format.ByteStreamSplit:
		require(len(page) == count*p.valueBytes(), shortPage)
	case format.Plain:
		require(len(page) >= count*p.valueBytes(), shortPage)
		if p.column.Type().Kind() == parquet.ByteArray {
			checkTexts(page, count)
		}
	case format.RLE:
		require(p.column.Type().Kind() == parquet.Boolean, badPageHeader)
		checkRuns(page[4:], 1, count)
	case format.ALP:
	default:
		panic(badPageHeader)
	}
}

// checkTexts walks plain values that each have their length before them.
func checkTexts(page []byte, count int) {
	for range count {
		require(len(page) >= 4, shortPage)
		length := int(binary.LittleEndian.Uint32(page))
		require(length <= len(page)-4, shortPage)
		page = page[4+length:]
	}
}

// valueBytes is the least that a plain value takes.
func (p *pageChecker) valueBytes() int {
	switch kind := p.column.Type(); kind.Kind() {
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
