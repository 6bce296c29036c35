package barfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// These tests give each row of the reference's cases/expected.tsv that concerns reading its right result.

func casePath(t *testing.T, name string) string { return reference.Path(t, "data", "cases", name) }

func readCase(t *testing.T, name string) result { return readOne(t, Options{}, casePath(t, name)) }

func TestCasesGiveTheirSeries(t *testing.T) {
	const days, minutes = "2021-01-04T00:00:00Z", "2024-06-03T13:30:00Z"
	for _, c := range []struct{ file, series, first, note string }{
		{file: "03-bad-print/ACME.csv", series: "ACME:D1 499", note: "line 352"},
		{file: "07-two-stocks-joined", series: "6758.T:D1 200, 7203.T:D1 200"},
		{file: "07-tradingview-merged", series: "AAPL:D1 200, TSLA:D1 40"},
		{file: "07-barrick/GOLD.csv", series: "GOLD:D1 500"},
		{file: "07-quote/ETHBTC.csv", series: "ETHBTC:H1 700"},
		{file: "08-flat-wide/flat.csv", series: "AAA:D1 300, BBB:D1 300"},
		{file: "08-long-name/stagger_name.csv", series: "AAA:D1 3000, BBB:D1 200"},
		{file: "09-timeframe/WKHOL.csv", series: "WKHOL:W1 300"},
		{file: "09-timeframe/MSTART.csv", series: "MSTART:MN1 200"},
		{file: "09-timeframe/DSTFOUR.csv", series: "DSTFOUR:H4 400"},
		{file: "09-timeframe/DLIVE.csv", series: "DLIVE:D1 60", note: "line 62"},
		{file: "09-timeframe/DLIVEB.csv", series: "DLIVEB:D1 300", note: "line 302"},
		{file: "09-timeframe/SPARSE.csv", series: "SPARSE:M1 520"},
		{file: "10-revised/BTCUSDT.csv", series: "BTCUSDT:H1 48"},
		{file: "11-refused/ibmid_EURUSD.csv", series: "EURUSD:M1 30"},
		{file: "11-refused/ibzone_ACME.csv", series: "ACME:M1 30", first: "2024-06-03T17:30:00Z"},
		{file: "11-refused/polyflat.csv", series: "ACME:M1 30", first: minutes},
		{file: "11-refused/600000.csv", series: "600000:D1 30", first: days},
		{file: "11-refused/databento_raw.csv", series: "ESM4:M1 30", note: "billionths"},
		{file: "11-refused/AAA.parquet", series: "AAA:D1 300", first: days},
		{file: "11-refused/BTC_USDT-1m.json", series: "BTCUSDT:M1 30", first: minutes},
		{file: "11-refused/BTCUSDT-trades.csv", series: "BTCUSDT:M1 3", first: minutes},
		{file: "11-refused/long_symbol.csv", series: "AAA:D1 300, BBB:D1 300"},
		{file: "11-refused/by_price.csv", series: "AAA:D1 300, BBB:D1 300"},
		{file: "11-refused/close_only.csv", series: "close:D1 300", note: "closes alone"},
		{file: "11-refused/empty_close.csv", series: "empty:D1 29", note: "line 31"},
		{file: "11-refused/BABYDOGEUSDT.csv", series: "BABYDOGEUSDT:H1 30"},
		{file: "12-columnar/EURUSD_lz4.parquet", series: "EURUSD:M1 4000"},
		{file: "12-columnar/EURUSD_split.parquet", series: "EURUSD:M1 4000"},
	} {
		t.Run(c.file, func(t *testing.T) {
			all := Must(readAll(t, Options{}, casePath(t, c.file)))(t)
			Equal(t, outline(all), c.series)
			Contains(t, all[0].First, c.first)
			Contains(t, all[0].notes(), c.note)
			if c.note == "" {
				Equal(t, all[0].Notes, []string{})
			}
		})
	}
}

func TestCasesGiveTheirValues(t *testing.T) {
	for file, want := range map[string]Prices{
		"11-refused/600000.csv":        {11, 11.12, 11, 11.04},
		"11-refused/databento_raw.csv": {200, 200.21, 200, 200.07},
		"11-refused/polyflat.csv":      {200, 200.21, 200, 200.07},
		"11-refused/BABYDOGEUSDT.csv":  {2e-9, 2.0169e-9, 1.9997e-9, 2.0055e-9},
	} {
		Equal(t, readCase(t, file).FirstBar, want)
	}
	for file, want := range map[string]float64{
		"10-revised/BTCUSDT.csv":           2017764.5,
		"12-columnar/EURUSD_lz4.parquet":   4385.74548,
		"12-columnar/EURUSD_split.parquet": 4385.74548,
	} {
		Near(t, file, readCase(t, file).CloseSum, want, 1e-6)
	}
	for _, file := range []string{"03-split/ACME.csv", "03-dividends/ACME.csv"} {
		bars := readCase(t, file).bars
		for i, row := range reference.Table(t, casePath(t, file)) {
			Equal(t, bars[i].Close, row.Number(t, "Adj Close"))
		}
	}
	for _, file := range []string{"06-ask-columns/EURUSD.csv", "06-spread-in-price/EURUSD.csv"} {
		for _, bar := range readCase(t, file).bars {
			Equal(t, bar.Spread, 30)
		}
	}
	index := readCase(t, "06-digits/US500_H1.csv")
	Equal(t, index.Digits, 2)
	Equal(t, index.bars[0].Spread, 50)
	Equal(t, fmt.Sprint(readCase(t, "11-refused/ibmid_EURUSD.csv").bars[0].Volume), "NaN")
	Equal(t, readCase(t, "11-refused/empty_close.csv").Counts, Counts{Skipped: 1})
}

func TestCasesWithSettings(t *testing.T) {
	daily := with(settings.Reading{Timeframe: market.Day})
	Equal(t, readOne(t, daily, casePath(t, "09-timeframe/DLIVEB.csv")).Bars, 300)
	monthly := with(settings.Reading{Timeframe: market.Month})
	Equal(t, readOne(t, monthly, casePath(t, "09-timeframe/MSTART.csv")).Bars, 200)
	beforeApril := Options{Span: settings.Span{Until: settings.Time(at(t, "2020-04-01 00:00"))}}
	Equal(t, readOne(t, beforeApril, casePath(t, "11-refused/CL.csv")).Bars, 217)
}

func TestCasesThatAreRefused(t *testing.T) {
	for file, causes := range map[string]string{
		"04-mixed-adjust/ACME.csv":           "400 of 400 bars|adjusted",
		"08-four-closes/closes4.csv":         "the header names no open, high or low",
		"11-refused/CL.csv":                  "line 232|--until",
		"12-columnar/EURUSD_damaged.parquet": "damaged",
	} {
		for cause := range strings.SplitSeq(causes, "|") {
			Fails(t, refusal(t, Options{}, casePath(t, file)), cause)
		}
	}
}
