package barfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// noiseWords say where bars come from, or what they are, and so are no symbol.
var noiseWords = strings.Fields(`
	nasdaq nyse amex arca bats cboe otc lse tse tsx asx nse bse xetr xetra fwb euronext hkex sse szse krx twse moex
	cme cbot comex nymex eurex iceus iceeur mini tvc fx idc dly dl oanda fxcm forexcom capitalcom pepperstone
	binance coinbase kraken bybit okx kucoin bitstamp bitfinex gemini yahoo yfinance stooq investing tiingo polygon
	alpaca alphavantage ibkr databento dukascopy histdata tradingview kaggle mt com dat ascii
	data historicaldata historical history hist price prices quote quotes bars bar candles candlestick klines kline
	ohlc ohlcv ticks tick trades aggtrades rates stock stocks share shares export download table sheet result results
	list values chart time series daily weekly monthly hourly intraday minute minutes min hour day week month year
	adjusted adj unadjusted raw full all clean cleaned final copy new old latest part chunk train test valid
	validation sample bid ask mid last to from of the and my utc symbol ticker coin
	jan feb mar apr may jun jul aug sep oct nov dec january february march april june july august september
	october november december`)

var (
	// timeframeWord matches H1, 5min, 1d, Q3, v2 and the like.
	timeframeWord = regexp.MustCompile(`(?i)^(([mhdwsqv]|mn)\d+|\d+([smhdwy]|mo|min|mins|minute|hour|day|wk|yr))$`)
	// dateWord matches a year, perhaps with more of a date after it.
	dateWord = regexp.MustCompile(`(?i)^(19[7-9]|20[0-3])\d((0\d|1[0-2])(\d\d(T?\d+Z?)?)?|q\d|h\d)?$`)
	// chartName matches the name of a chart's export: the exchange, the symbol and the timeframe.
	chartName = regexp.MustCompile(`^[A-Z0-9]+_(.+), \d{0,3}[SDWM]?( ?\(\d+\)|_\w+)?$`)
	// contractName matches a future with its month, such as ES 03-24.
	contractName = regexp.MustCompile(`^[A-Z0-9]{1,4} (0\d|1[0-2])-\d\d\b`)
	// A word is letters, digits and the signs of tickers such as ^GSPC, GC=F, ES1! and M&M.
	wordPattern = regexp.MustCompile(`[\pL\pN^=!&]+`)
)

// timeframeNames are timeframes in minutes, or in one letter.
var timeframeNames = strings.Fields("120 240 720 1440 10080 43200 d w m h")

func isNoise(word string) bool {
	if timeframeWord.MatchString(word) || dateWord.MatchString(word) || slices.Contains(timeframeNames, word) {
		return true
	}
	if allDigits(word) { // Numbers that count something are told from the codes of shares.
		return len(word) < 3 || len(word) > 6 || len(word) < 6 && strings.HasPrefix(word, "0")
	}
	unnumbered := strings.TrimRight(strings.ToLower(word), "0123456789")
	return plain(word) == "" || slices.Contains(noiseWords, unnumbered) && !isContract(word)
}

// isContract reports whether a word is a short code in capitals with a number, as a future's is.
func isContract(word string) bool { return isTicker(word) && hasDigit(word) && len(plain(word)) == 3 }

// isTicker reports whether a name is written as symbols are: short, in capitals or digits, and in one word.
func isTicker(name string) bool {
	const longest = 32
	odd := func(r rune) bool { return unicode.IsLower(r) || unicode.IsSpace(r) || r > unicode.MaxASCII || r < ' ' }
	return len(name) <= longest && wordPattern.MatchString(name) && !strings.ContainsFunc(name, odd)
}

// words cuts a name into words. A suffix stays with its word, as in 7203.T, aapl.us, sh.600000 and BRK-B.
func words(name string) (all []string) {
	end := -1
	for _, at := range wordPattern.FindAllStringIndex(name, -1) {
		word := name[at[0]:at[1]]
		joint := ""
		if at[0] == end+1 && end > 0 {
			joint = name[end:at[0]]
		}
		end = at[1]
		suffix := len(word) <= 3 && !hasDigit(word) || len(word) == 6 && allDigits(word)
		shareClass := !hasDigit(word) && (isTicker(word) || len(word) == 1)
		joins := joint == "." && suffix || joint == "-" && shareClass && !isNoise(all[len(all)-1])
		if joins && (!isNoise(word) || len(word) == 1 && joint == ".") {
			all[len(all)-1] += joint + word
		} else {
			all = append(all, word)
		}
	}
	return all
}
