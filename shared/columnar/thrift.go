package columnar

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const badThrift = "its footer or a page's header is malformed"

// The types of Thrift's compact protocol, in which Parquet describes itself.
const (
	thriftStop = iota
	thriftTrue
	thriftFalse
	thriftByte
	thriftInt16
	thriftInt32
	thriftInt64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
)

// decodeThrift reads the struct at the start of some bytes, and gives its length. It refuses a field of the wrong
// type, which the library would pass over.
func decodeThrift[T any](bytes []byte, into *T) int {
	length := len(bytes) - len(skipThrift(bytes, thriftStruct, 0))
	decoder := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(bytes[:length]))
	decoder.SetStrict(true)
	check(decoder.Decode(into))
	return length
}

// skipThrift gives what follows a value, which must be of a type that Parquet uses.
func skipThrift(bytes []byte, kind byte, depth int) []byte {
	require(depth < deepestNesting, badThrift)
	switch kind {
	case thriftTrue, thriftFalse:
		return bytes
	case thriftByte:
		return bytes[1:]
	case thriftInt16, thriftInt32, thriftInt64:
		return skipVarint(bytes)
	case thriftDouble:
		return bytes[8:]
	case thriftBinary:
		length, rest := cutVarint(bytes)
		return rest[length:]
	case thriftList:
		return skipThriftList(bytes, depth)
	case thriftStruct:
		return skipThriftStruct(bytes, depth)
	default:
		panic(badThrift)
	}
}

func skipVarint(bytes []byte) []byte {
	for bytes[0] >= 0x80 {
		bytes = bytes[1:]
	}
	return bytes[1:]
}

// A list starts with its length in four bits, where 15 says that a longer one follows, and its elements' type in four.
func skipThriftList(bytes []byte, depth int) []byte {
	if bytes[0] == 0 {
		bytes[0] = thriftStruct // The fastparquet library gives its empty lists no type, and the decoder needs one.
	}
	count := int(bytes[0] >> 4)
	kind := bytes[0] & 15
	bytes = bytes[1:]
	if count == 15 {
		count, bytes = cutVarint(bytes)
	}
	if kind == thriftTrue || kind == thriftFalse {
		kind = thriftByte
	}
	require(kind <= thriftStruct, badThrift)
	for range count {
		bytes = skipThrift(bytes, kind, depth+1)
	}
	return bytes
}

// A field starts with the step from the last field's number in four bits, where 0 says that its own number follows,
// and its type in four.
func skipThriftStruct(bytes []byte, depth int) []byte {
	for bytes[0] != thriftStop {
		head := bytes[0]
		bytes = bytes[1:]
		if head>>4 == 0 {
			bytes = skipVarint(bytes)
		}
		bytes = skipThrift(bytes, head&15, depth+1)
	}
	return bytes[1:]
}
