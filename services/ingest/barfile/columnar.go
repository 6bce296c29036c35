package barfile

import (
	"context"
	"io"

	"github.com/barcast/barcast/shared/columnar"
)

// columnar reads Parquet, Feather and Arrow streams. Their cells come as text, and so pass the same checks as any
// other file's.
func (r *reader) columnar(ctx context.Context, src source, data *io.SectionReader) error {
	table, err := columnar.Open(data, columnar.Limits{Columns: maxColumns, Bytes: freeUnpacked + maxRatio*data.Size()})
	if err != nil {
		return err
	}
	return r.table(src, table.Names, func() ([]string, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return table.Next()
	})
}
