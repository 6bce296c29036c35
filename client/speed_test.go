package client_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/barcast/barcast/client"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
)

// saveSeries gives a folder with a file of simulated minutes for each of some series.
func saveSeries(t testing.TB, series, length int) string {
	folder := t.TempDir()
	for i := range series {
		bars := simulate.Market{Bars: length, Seed: uint64(i + 1)}.Generate()
		for k := range bars {
			bars[k].Time = bars[0].Time + int64(k)*int64(market.Minute)
		}
		Check(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("S%d.csv", i)), simulate.CSV(bars), 0o600))
	}
	return folder
}

// BenchmarkRun takes files to their report, for one long series and for many short ones.
func BenchmarkRun(b *testing.B) {
	for _, size := range []struct{ series, bars int }{{1, 400_000}, {100, 600}, {1000, 600}, {5000, 600}} {
		b.Run(fmt.Sprintf("%dx%d", size.series, size.bars), func(b *testing.B) {
			folder := saveSeries(b, size.series, size.bars)
			options := settings.Defaults[client.RunOptions]()
			options.Name = "naive"
			for b.Loop() {
				options.Out = b.TempDir()
				Must(client.Run(b.Context(), []string{folder}, options))(b)
			}
		})
	}
}
