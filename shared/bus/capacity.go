package bus

import "github.com/barcast/barcast/shared/wire"

// RowsInMessage is MaxRows for a schema that may have so many columns that their descriptions take much of the room.
func RowsInMessage[T any](b *Bus, schema wire.Schema[T]) int {
	return max((b.MaxRows(1)-schema.FixedBytes())/schema.RowBytes(), 1)
}
