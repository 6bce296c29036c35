package barfile

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

func TestRealExports(t *testing.T) {
	folder := reference.Path(t, "data", "exports")
	for _, want := range reference.Table(t, filepath.Join(folder, "expected.tsv")) {
		t.Run(want["file"], func(t *testing.T) {
			got := readOne(t, Options{}, filepath.Join(folder, want["file"]))
			Equal(t, fmt.Sprint(got.Bars), want["bars"])
			Equal(t, []string{got.First, got.Last}, []string{want["first"], want["last"]})
			first := got.FirstBar
			for column, value := range map[string]float64{
				"open": first.Open, "high": first.High, "low": first.Low, "close": first.Close,
				"close_sum": got.CloseSum,
			} {
				Near(t, column, value/want.Number(t, column), 1, 1e-9)
			}
		})
	}
	archive := readOne(t, Options{}, filepath.Join(folder, "HISTDATA_COM_ASCII_EURUSD_M12019.zip"))
	Equal(t, archive.String(), "EURUSD:M1")
	Equal(t, archive.Counts, Counts{Duplicates: 60})
}

func TestRealTicks(t *testing.T) {
	export := func(name string) result { return readOne(t, Options{}, reference.Path(t, "data", "exports", name)) }
	ticks := export("dukascopy__USA500_ticks_local_time.csv")
	Equal(t, ticks.First, "2023-09-03T22:00:00Z")
	Near(t, "the first bid, which stands after the ask", ticks.FirstBar.Open, 4515.664, 1e-9)

	// MetaTrader's own bars of the same minutes have the same prices as those made from its ticks.
	made := export("mt5_ticks__AUDUSD_ticks.csv").bars
	exported := export("mt5_export_bars__AUDUSD_M1.csv").bars
	Equal(t, []float64{made[0].Spread, made[3].Spread}, []float64{50, 58}) // The means of 46 and 53, and of 76 and 40.
	for i, bar := range made[:18] {
		bar.Volume = exported[i].Volume
		bar.Spread = exported[i].Spread
		Equal(t, bar, exported[i])
	}
}

// These hold a share that fell 35% overnight, oil in 2020, the pound's flash crash, and coins that halved for a moment.
func TestRealCrashesStay(t *testing.T) {
	for _, name := range []string{
		"pool/NFLX_H1.parquet", "pool/BRENT_H1.parquet", "pool/GBPUSD_H1.parquet", "pool/ETHUSDT_H1.parquet",
		"pool/XRPUSDT_H1.parquet", "coins/LDOUSDT_M5.parquet", "coins/ARBUSDT_M5.parquet",
	} {
		got := readOne(t, Options{}, reference.Path(t, "data", name))
		Equal(t, got.Counts, Counts{})
		Equal(t, got.Notes, []string{})
	}
}

func TestABrokersClockUnderALabelOfUTCIsPointedOut(t *testing.T) {
	path := reference.Path(t, "data", "bars", "USDJPY_H1.csv")
	Contains(t, readOne(t, Options{}, path).notes(), "labelled UTC", "--timezone mt5")
	Omits(t, readOne(t, with(settings.Reading{Timezone: "mt5"}), path).notes(), "labelled UTC")
}
