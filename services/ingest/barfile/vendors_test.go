package barfile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

// fill writes a pattern once for each bar, with $o, $h, $l, $c and $v for its values, $i for its number, and $date,
// $iso, $s and so on for its time.
func fill(pattern, between string, bars []market.Bar) string {
	var parts []string
	for i, b := range bars {
		parts = append(parts, strings.NewReplacer(
			"$date", format(b.Time, time.DateOnly), "$iso", format(b.Time, time.RFC3339),
			"$us", format(b.Time, "01/02/2006"),
			"$ymd", format(b.Time, "20060102"), "$words", format(b.Time, "Monday, January 2, 2006"),
			"$s", fmt.Sprint(b.Time), "$i", fmt.Sprint(i), "$o", fmt.Sprint(b.Open), "$h", fmt.Sprint(b.High),
			"$l", fmt.Sprint(b.Low), "$c", fmt.Sprint(b.Close), "$v", fmt.Sprint(b.Volume),
		).Replace(pattern))
	}
	return strings.Join(parts, between)
}

// expand writes each «pattern» of a template for all the bars: in JSON with commas between, and else a line each.
func expand(template string, bars []market.Bar) string {
	between := "\n"
	if startsJSON.MatchString(strings.ReplaceAll(template, "«", "")) && !strings.HasPrefix(template, "«") {
		between = ","
	}
	text := ""
	for {
		before, rest, found := strings.Cut(template, "«")
		text += before
		if !found {
			return text
		}
		var pattern string
		pattern, template, _ = strings.Cut(rest, "»")
		text += fill(pattern, between, bars)
	}
}

// layouts has what vendors and libraries write, under the symbols that each must give. A file's name is X.
var layouts = []struct{ name, symbols, template string }{
	{"yfinance, by ticker", "A B", "Ticker,A,A,A,A,A,B,B,B,B,B\n" +
		"Price,Open,High,Low,Close,Volume,Open,High,Low,Close,Volume\nDate,,,,,,,,,,\n" +
		"«$date,$o,$h,$l,$c,$v,$o,$h,$l,$c,$v»"},
	{"yfinance, without labels", "1301 A", ",Open,Open,High,High,Low,Low,Close,Close,Volume,Volume\n" +
		",1301,A,1301,A,1301,A,1301,A,1301,A\n«$date,$o,$o,$h,$h,$l,$l,$c,$c,$v,$v»"},
	{"quantmod", "7203.T A", "Index,A.Open,A.High,A.Low,A.Close,A.Volume,A.Adjusted," +
		"7203.T.Open,7203.T.High,7203.T.Low,7203.T.Close,7203.T.Volume\n«$date,$o,$h,$l,$c,$v,$c,$o,$h,$l,$c,$v»"},
	{"numbered owners", "1301 7203", "Date,Open_1301,High_1301,Low_1301,Close_1301,Volume_1301," +
		"Open_7203,High_7203,Low_7203,Close_7203,Volume_7203\n«$date,$o,$h,$l,$c,$v,$o,$h,$l,$c,$v»"},
	{"symbols that are headings", "LOW OPEN", "Date,Open_LOW,High_LOW,Low_LOW,Close_LOW,Volume_LOW," +
		"Open_OPEN,High_OPEN,Low_OPEN,Close_OPEN,Volume_OPEN\n«$date,$o,$h,$l,$c,$v,$o,$h,$l,$c,$v»"},
	{"Tiingo", "X", "date,close,high,low,open,volume,adjClose,adjHigh,adjLow,adjOpen,adjVolume,divCash,splitFactor\n" +
		"«$date,$c,$h,$l,$o,$v,$c,$h,$l,$o,$v,0.0,1.0»"},
	{"Stooq", "A.US", "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n" +
		"«A.US,D,$ymd,000000,$o,$h,$l,$c,$v,0»"},
	{"Stooq in Polish", "X", "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen\n«$date,$o,$h,$l,$c,$v»"},
	{"Nasdaq", "X", "Date,Close/Last,Volume,Open,High,Low\n«$us,$$c,$v,$$o,$$h,$$l»"},
	{"Investing", "X", "Date,Price,Open,High,Low,Vol.,Change %\n«\"$words\",$c,$o,$h,$l,$v,0.1%»"},
	{"IBKR", "X", "date,open,high,low,close,volume\n«$ymd  00:00:00,$o,$h,$l,$c,$v»"},
	{"NinjaTrader", "X", "«$ymd;$o;$h;$l;$c;$v»"},
	{"CryptoDataDownload", "BTCUSD", "Date,Symbol,Open,High,Low,Close,Volume BTC\n«$date 12-AM,BTCUSD,$o,$h,$l,$c,$v»"},
	{"CoinAPI", "X", "time_period_start,price_open,price_high,price_low,price_close,volume_traded\n" +
		"«$iso,$o,$h,$l,$c,$v»"},
	{"CoinMarketCap", "X", "timeOpen;name;open;high;low;close;volume;timestamp\n" +
		"«$iso;2781;$o;$h;$l;$c;$v;$dateT23:59:59.999Z»"},
	{"Tushare", "000001.SZ", "ts_code,trade_date,open,high,low,close,pre_close,vol\n«000001.SZ,$ymd,$o,$h,$l,$c,1,$v»"},
	{"an unknown column of names", "A B", "open,high,low,close,volume,Stamp,What\n" +
		"«$o,$h,$l,$c,$v,$date,A\n$o,$h,$l,$c,$v,$date,B»"},
	{"pandas without names", "X", ",0,1,2,3,4,5\n«$i,$s000,$o,$h,$l,$c,$v»"},
	{"a long table without a header", "A B", "«$date,A,$o,$h,$l,$c,$v\n$date,B,$o,$h,$l,$c,$v»"},
	{"Coinbase", "X", `[«[$s,$l,$h,$o,$c,$v]»]`},
	{"Bitfinex and KuCoin", "X", `{"code":"200000","data":[«["$s","$o","$c","$h","$l","$v","9"]»]}`},
	{"Binance", "X", `[«[$s000,"$o","$h","$l","$c","$v",$s999,"1.5",7,"1","1","0"]»]`},
	{"Kraken", "XXBTZUSD", `{"error":[],"result":{"XXBTZUSD":[«[$s,"$o","$h","$l","$c","$c","$v",7]»],"last":1}}`},
	{"Bybit", "BTCUSDT", `{"result":{"symbol":"BTCUSDT","list":[«["$s000","$o","$h","$l","$c","$v","9"]»]}}`},
	{"Polygon", "A", `{"ticker":"A","results":[«{"v":$v,"vw":1,"o":$o,"c":$c,"h":$h,"l":$l,"t":$s000,"n":1}»]}`},
	{"Polygon, grouped", "A B", `{"results":[«{"T":"A","v":$v,"o":$o,"c":$c,"h":$h,"l":$l,"t":$s000},` +
		`{"T":"B","v":$v,"o":$o,"c":$c,"h":$h,"l":$l,"t":$s000}»]}`},
	{"Alpaca", "A B", `{"bars":{"A":[«{"t":"$iso","o":$o,"h":$h,"l":$l,"c":$c,"v":$v}»],` +
		`"B":[«{"t":"$iso","o":$o,"h":$h,"l":$l,"c":$c,"v":$v}»]},"next_page_token":null}`},
	{"Alpha Vantage", "IBM", `{"Meta Data":{"1. Information":"Daily","2. Symbol":"IBM"},"Time Series (Daily)":` +
		`{«"$date":{"1. open":"$o","2. high":"$h","3. low":"$l","4. close":"$c","5. volume":"$v"}»}}`},
	{"Yahoo's chart", "A", `{"chart":{"result":[{"meta":{"symbol":"A","validRanges":["1d"]},"timestamp":[«$s»],` +
		`"indicators":{"quote":[{"low":[«$l»],"open":[«$o»],"close":[«$c»],"high":[«$h»],"volume":[«$v»]}],` +
		`"adjclose":[{"adjclose":[«$c»]}]}}],"error":null}}`},
	{"Finnhub", "X", `{"c":[«$c»],"h":[«$h»],"l":[«$l»],"o":[«$o»],"s":"ok","t":[«$s»],"v":[«$v»]}`},
	{"OANDA", "EUR_USD", `{"instrument":"EUR_USD","candles":[«{"complete":true,"volume":$v,"time":"$iso",` +
		`"mid":{"o":"$o","h":"$h","l":"$l","c":"$c"}}»]}`},
	{"pandas, by columns", "X", `{"Open":{«"$s000":$o»},"High":{«"$s000":$h»},"Low":{«"$s000":$l»},` +
		`"Close":{«"$s000":$c»},"Volume":{«"$s000":$v»}}`},
	{"pandas, split", "X", `{"columns":["Open","High","Low","Close","Volume"],"index":[«$s000»],` +
		`"data":[«[$o,$h,$l,$c,$v]»]}`},
	{"Databento's lines", "ESM4", `«{"hd":{"ts_event":"$s000000000","rtype":35},"open":"$o","high":"$h","low":"$l",` +
		`"close":"$c","volume":"$v","symbol":"ESM4"}»`},
}

func TestVendorsLayouts(t *testing.T) {
	bars := share(1, 30)
	newestFirst := slices.Clone(bars)
	slices.Reverse(newestFirst)
	for _, l := range layouts {
		t.Run(l.name, func(t *testing.T) {
			for _, written := range [][]market.Bar{bars, newestFirst} {
				var symbols []string
				for _, got := range Must(readAll(t, Options{}, save(t, "X.csv", expand(l.template, written))))(t) {
					symbols = append(symbols, got.Symbol)
					Equal(t, got.bars, bars)
				}
				Equal(t, strings.Join(symbols, " "), l.symbols)
			}
		})
	}
}

func TestClosesAlone(t *testing.T) {
	bars := share(1, 30)
	for template, want := range map[string]string{
		"«$date,$c»":                          "X:D1 30",
		"observation_date,SP500\n«$date,$c»":  "SP500:D1 30",
		"Date,Adj Close\n«$date,$c»":          "X:D1 30",
		"Date,Close_A,Close_B\n«$date,$c,$c»": "A:D1 30, B:D1 30",
		"snapped_at,price,market_cap,total_volume\n«$date 00:00:00 UTC,$c,1500000000,$v»":     "X:D1 30",
		`{"prices":[«[$s000,$c]»],"market_caps":[«[$s000,9]»],"total_volumes":[«[$s000,9]»]}`: "X:D1 30",
	} {
		all := Must(readAll(t, Options{}, save(t, "X.csv", expand(template, bars))))(t)
		Equal(t, outline(all), want)
		first := bars[0].Close
		Equal(t, all[0].FirstBar, Prices{first, first, first, first})
	}
}

func TestTradesBecomeBars(t *testing.T) {
	const start = 1717421400
	var trades []market.Bar
	for i, price := range []float64{100.5, 101, 100, 100.25, 100.75, 100.5} {
		trades = append(trades, market.Bar{Time: start + 1 + 15*int64(i), Close: price, Volume: 0.5})
	}
	for _, template := range []string{
		"«$s,$c,$v»",
		"«330000000$i,$c,$v,50,$s000,True,True»",
		"«$i,$c,$v,7,7,$s000,true,true»",
		"agg_trade_id,price,quantity,first_trade_id,transact_time\n«330000000$i,$c,$v,330000000$i,$s000»",
		"timestamp,symbol,side,size,price,tickDirection\n«$s.25,X,Buy,$v,$c,PlusTick»",
		`[«{"trade_id":$i,"side":"buy","size":"$v","price":"$c","time":"$iso"}»]`,
	} {
		Equal(t, readOne(t, Options{}, save(t, "X.csv", expand(template, trades))).bars, []market.Bar{
			{Time: start, Open: 100.5, High: 101, Low: 100, Close: 100.25, Volume: 2},
			{Time: start + 60, Open: 100.75, High: 100.75, Low: 100.5, Close: 100.5, Volume: 1},
		})
	}
}

func TestShapesWithoutAHeader(t *testing.T) {
	for text, symbol := range map[string]string{
		"20240102,170000,1.1,1.1,1.1,1.1\n20240102,170100,1.2,1.2,1.2,1.2\n":               "X",
		"0,2024-01-02 17:00,1.1,1.1,1.1,1.1\n1,2024-01-02 17:01,1.2,1.2,1.2,1.2\n":         "X",
		"20240102 170000123,1.1,1.1001,0\n20240102 170100456,1.2,1.2001,0\n":               "X",
		"20240102 170000 1230000;1.1;1.1;1.101;5\n20240102 170100 0;1.2;1.2;1.201;5\n":     "X",
		"EUR/USD,20240102 17:00:00.1,1.1,1.1001\nEUR/USD,20240102 17:01:00.2,1.2,1.2001\n": "EUR/USD",
	} {
		got := readOne(t, Options{}, save(t, "X.csv", text))
		Equal(t, fmt.Sprint(got.Series, " ", got.First, " ", got.CloseSum), symbol+":M1 2024-01-02T17:00:00Z 2.3")
	}
}

func TestColumnsThatAreNotReadAreListed(t *testing.T) {
	text := expand("Date,Open,High,Low,Close,RSI,Volume,\n«$date,$o,$h,$l,$c,50,$v,»", share(1, 5))
	Equal(t, readOne(t, Options{}, save(t, "X.csv", text)).Ignored, []string{"RSI"})
}

func TestWorkbooks(t *testing.T) {
	bars := share(1, 30)
	for i := range bars {
		bars[i].Time += 13*3600 + 30*60
	}
	book := excelize.NewFile()
	put := func(sheet string, line int, cells ...any) {
		Check(t, book.SetSheetRow(sheet, fmt.Sprint("B", line), &cells))
	}
	put("Sheet1", 1, "Notes on these prices")
	Must(book.NewSheet("AAA"))(t)
	Must(book.NewSheet("BBB"))(t)
	put("AAA", 1, "Prices of AAA")
	put("AAA", 3, "Date", "Open", "High", "Low", "Close", "Volume")
	put("BBB", 1, "Date", "Time", "Open", "High", "Low", "Close", "Volume")
	for i, b := range bars {
		opened := time.Unix(b.Time, 0).UTC()
		put("AAA", i+4, opened, b.Open, b.High, b.Low, b.Close, b.Volume)
		put("BBB", i+2, opened.Truncate(24*time.Hour), 13.5/24, b.Open, b.High, b.Low, b.Close, b.Volume)
	}
	path := filepath.Join(t.TempDir(), "prices.xlsx")
	Check(t, book.SaveAs(path))
	all := Must(readAll(t, Options{}, path))(t)
	Equal(t, outline(all), "AAA:D1 30, BBB:D1 30")
	Equal(t, all[0].bars, bars)
	Equal(t, all[1].bars, bars)

	damaged := Must(book.WriteToBuffer())(t).Bytes()
	damaged[strings.Index(string(damaged), "sheet2.xml")+400] ^= 0xff
	Fails(t, refusal(t, Options{}, save(t, "X.xlsx", string(damaged))), "damaged workbook")
}
