package archive_test

import (
	"fmt"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

// BenchmarkCoding writes and reads calibrated rows, as messages and as Parquet. Small counts show the fixed cost.
func BenchmarkCoding(b *testing.B) {
	schema := wire.Calibrated(market.Model{Horizons: []int{1}})
	for _, count := range []int{1, 256, 4096, archive.PartRows} {
		rows := make([]market.Calibrated, count)
		for i := range rows {
			rows[i].Raw = []market.Moments{{Variance: 1}}
			rows[i].Horizons = make([]market.Distribution, 1)
		}
		message := Must(schema.Encode(nil, rows))(b)
		part := Must(archive.Encode(schema, rows))(b)
		run := func(name string, code func() error) {
			b.Run(fmt.Sprintf("%s/%d", name, count), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					Check(b, code())
				}
			})
		}
		run("WriteMessage", func() error {
			_, err := schema.Encode(message[:0], rows)
			return err
		})
		run("ReadMessage", func() error {
			_, err := schema.Decode(message, rows[:0])
			return err
		})
		run("WriteParquet", func() error {
			_, err := archive.Encode(schema, rows)
			return err
		})
		run("ReadParquet", func() error {
			_, err := archive.Decode(b.Context(), schema, part, rows[:0])
			return err
		})
	}
}
