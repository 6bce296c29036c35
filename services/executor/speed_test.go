package executor

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkABar is the account's work for one bar, which must hardly grow with the number of series. In a staggered
// run no two series close at the same time.
func BenchmarkABar(b *testing.B) {
	for _, count := range []int{1, 50, 500, 5000} {
		for _, mode := range []string{"replay", "live", "staggered"} {
			b.Run(fmt.Sprintf("series=%d/%s", count, mode), func(b *testing.B) { benchmarkABar(b, count, mode) })
		}
	}
}

func benchmarkABar(b *testing.B, count int, mode string) {
	run, rows := portfolio(count, 50_000/count, 1)
	run.Live = mode == "live"
	run.Settings.Drawdown = 1
	run.Settings.DailyLoss = 1
	bars := 0
	for series := range rows {
		rows[series] = withoutGaps(rows[series])
		bars += len(rows[series])
		for i := 0; mode == "staggered" && i < len(rows[series]); i++ {
			rows[series][i].Time += int64(series)
		}
	}
	for b.Loop() {
		b.StopTimer()
		e := engineOf(b, run)
		e.wall = func() time.Time { return time.Unix(max(e.Now, tuesdayMorning)+3600, 0) }
		b.StartTimer()
		replayEach(e, rows, func() { e.books.Ledger = e.books.Ledger[:0] })
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*bars), "ns/bar")
}
