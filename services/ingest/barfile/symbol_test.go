package barfile

import (
	"path"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

func TestSymbolsInFileNames(t *testing.T) {
	for name, want := range map[string]string{
		"7203.T.csv": "7203.T", "0005.HK.csv": "0005.HK", "BRK-B.csv": "BRK-B", "BRK.B_daily.csv": "BRK.B",
		"^GSPC.csv": "^GSPC", "GC=F.csv": "GC=F", "aapl.us.txt": "aapl.us", "sh.600000.csv": "sh.600000",
		"BAJAJ-AUTO.NS.csv": "BAJAJ-AUTO.NS", "ES 03-24.Last.txt": "ES 03-24", "2330.csv": "2330",
		"NASDAQ_AAPL, 1D.csv": "AAPL", "CME_MINI_ES1!, 60_a1b2c.csv": "ES1!", "NYSE_GOLD, 1D.csv": "GOLD",
		"NSE_DLY_NIFTY, 5 (1).csv": "NIFTY", "BIST_THYAO, 1W.csv": "THYAO", "TSE_7203, 1D.csv": "7203",
		"NYSE_D, 1D.csv": "D", "NYSE_DAY.csv": "DAY", "OPEN.csv": "OPEN", "intraday_5min_IBM.csv": "IBM",
		"AAPL_2020-01-01_2021-01-01.csv": "AAPL", "sample_MSFT.csv": "MSFT", "NFLX_H1.parquet": "NFLX",
		"BTC-USD.csv": "BTCUSD", "DOGE_USDT-5m.json": "DOGEUSDT", "old_BTC_USDT.csv": "BTCUSDT",
		"1000SHIBUSDT-1m-2024-01.zip": "1000SHIBUSDT", "EURUSD=X.csv": "EURUSD", "EURUSD.m_H1.csv": "EURUSD",
		"AAPL/daily.csv": "AAPL", "aapl/2021-01.csv": "aapl", "symbol=MSFT/part-0.parquet": "MSFT",
		"downloads/bars.csv": "bars", "2021.csv": Unnamed,
	} {
		if got := symbolIn([]string{path.Base(name), path.Dir(name)}).symbol; got != want {
			t.Errorf("%s has the symbol %q, want %q", name, got, want)
		}
	}
}

func TestTwoInstrumentsNeverMerge(t *testing.T) {
	bars := share(1, 40)
	for names, want := range map[string]string{
		"ACME_2020.csv|ACME_part2 (1).csv":                                  "ACME:D1 40",
		"raw/acme.csv|more/acme.csv":                                        "acme:D1 40",
		"EURUSD_first.csv|EURUSD_second.csv":                                "EURUSD:D1 40",
		"Bank of America.csv|Bank of Ireland.csv":                           "Bank_America:D1 20, Bank_Ireland:D1 20",
		"XYZ_AAPL.csv|XYZ_TSLA.csv":                                         "XYZ_AAPL:D1 20, XYZ_TSLA:D1 20",
		"000001.SZ.csv|000001.SS.csv":                                       "000001.SS:D1 20, 000001.SZ:D1 20",
		"aapl/prices.csv|msft/prices.csv":                                   "aapl:D1 20, msft:D1 20",
		"FTSE 100.csv|FTSE 250.csv":                                         "FTSE_100:D1 20, FTSE_250:D1 20",
		"BTCUSDT.csv|BYBIT_BTCUSDT.P, 1D.csv":                               "BTCUSDT:D1 20, BTCUSDT.P:D1 20",
		"HistoricalData_1712345678901.csv|HistoricalData_1712345699999.csv": "HistoricalData:D1 40",
	} {
		folder := t.TempDir()
		first, second, _ := strings.Cut(names, "|")
		paths := []string{saveIn(t, folder, first, csvOf(bars[:20])), saveIn(t, folder, second, csvOf(bars[20:]))}
		Equal(t, outline(Must(readAll(t, Options{}, paths...))(t)), want)
	}
	// Where names do not tell them apart, their prices do.
	other := scaled(share(2, 5), 0, 5, 1.3)
	err := refusal(t, Options{}, save(t, "X.csv", csvOf(share(1, 900))), save(t, "X.csv", csvOf(other)))
	Fails(t, err, "more than one series")
}

func TestTheSymbolSettingPicksOneOfSeveral(t *testing.T) {
	table := save(t, "X.csv", "date,symbol,close\n2024-01-01,A,1\n2024-01-01,B,5\n2024-01-02,A,1\n2024-01-02,B,5\n")
	Equal(t, readOne(t, with(settings.Reading{Symbol: "B"}), table).CloseSum, 10)
	Fails(t, refusal(t, with(settings.Reading{Symbol: "C"}), table), `none is "C"`)
	tables := save(t, "X.json", `{"A":{"2024-01-01":1,"2024-01-02":1},"B":{"2024-01-01":5,"2024-01-02":5}}`)
	Equal(t, readOne(t, with(settings.Reading{Symbol: "B"}), tables).CloseSum, 10)
}

func TestFaultyNamesInALongTable(t *testing.T) {
	text := expand("date,symbol,close\n«$date,A,$c\n$date,B,$c»", share(1, 30))
	all := Must(readAll(t, Options{}, save(t, "X.csv", strings.Replace(text, "01-12,B", "01-12,", 1))))(t)
	Equal(t, outline(all), "A:D1 30, B:D1 29")
	Contains(t, all[0].notes(), "line 15: it has no symbol")

	all = Must(readAll(t, Options{}, save(t, "X.csv", strings.Replace(text, "01-12,B", "01-12,b", 1))))(t)
	Contains(t, all[2].notes(), `"B" and "b" were read as two symbols`)
}
