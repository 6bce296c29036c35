package barfile

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/barcast/barcast/shared/trading"
)

// Unnamed is the symbol of bars that show none, as on standard input.
const Unnamed = "UNNAMED"

// A symbolName is a symbol, and what is known of it if it was read from a file's name.
type symbolName struct {
	symbol string
	// fullName has all the words that may tell it from another instrument with the same symbol.
	fullName string
	// isPair says that it names two currencies, and vague that no word looked like a symbol at all.
	isPair, vague bool
}

// keepApart gives segments their full names where those differ though their symbols are the same.
func keepApart(segments []*segment) {
	firstName := map[string]string{}
	shared := map[string]bool{}
	for _, s := range segments {
		if s.fullName == "" {
			continue
		}
		if first, seen := firstName[s.symbol]; !seen {
			firstName[s.symbol] = s.fullName
		} else if !strings.EqualFold(first, s.fullName) {
			shared[s.symbol] = true
		}
	}
	for _, s := range segments {
		if shared[s.symbol] && s.fullName != "" {
			s.symbol = s.fullName
		}
	}
}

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
	timeframeWord = regexp.MustCompile(`(?i)^((m|h|d|w|s|mn|q|v)\d+|\d+(s|m|h|d|w|y|mo|min|mins|minute|hour|day|wk|yr))$`)
	// dateWord matches a year, perhaps with more of a date after it.
	dateWord = regexp.MustCompile(`(?i)^(19[7-9]|20[0-3])\d((0\d|1[0-2])(\d\d(T?\d+Z?)?)?|q\d|h\d)?$`)
	// chartName matches the name of a chart's export: the exchange, the symbol and the timeframe.
	chartName = regexp.MustCompile(`^[A-Z0-9]+_(.+), \d{0,3}[SDWM]?( ?\(\d+\)|_\w+)?$`)
	// contractName matches a future with its month, such as ES 03-24.
	contractName = regexp.MustCompile(`^[A-Z0-9]{1,4} (0\d|1[0-2])-\d\d\b`)
	// A word is letters, digits and the signs of tickers such as ^GSPC, GC=F, ES1! and M&M.
	wordPattern = regexp.MustCompile(`[\pL\pN^=!&]+`)
)

func isNoise(word string) bool {
	lower := strings.ToLower(word)
	if allDigits(word) {
		counts := len(word) < 3 || len(word) > 6 || len(word) < 6 && strings.HasPrefix(word, "0")
		return counts || dateWord.MatchString(word) || slices.Contains(strings.Fields("120 240 720 1440 10080 43200"), word)
	}
	return plain(word) == "" || slices.Contains(noiseWords, strings.TrimRight(lower, "0123456789")) && !isContract(word) ||
		timeframeWord.MatchString(word) || dateWord.MatchString(word) || slices.Contains([]string{"d", "w", "m", "h"}, word)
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

// stem is a file's name without what is known to be no part of a symbol.
func stem(name string) string {
	for hasExtension(name, dataExtensions) || hasExtension(name, mixedExtensions) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if match := chartName.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	if key, value, found := strings.Cut(name, "="); found && means(key, symbol) {
		return value
	}
	return name
}

// symbolIn finds a symbol in the names of a file and of what holds it.
func symbolIn(hints []string) symbolName {
	var vague string
	for i, hint := range hints {
		name, found := symbolInName(stem(hint))
		if found && (vague == "" || name.isPair || isTicker(name.symbol)) {
			// In folders that are named as symbols are, a file's name in small letters says something else.
			if i+1 < len(hints) && !name.isPair && !isTicker(name.symbol) && isSymbolFolder(hints[i+1]) {
				name.fullName = hints[i+1] + "_" + name.fullName
			}
			return name
		}
		if found {
			return symbolName{symbol: vague, fullName: name.fullName, vague: true}
		}
		all := words(stem(hint))
		if at := slices.IndexFunc(all, func(word string) bool { return plain(word) != "" }); at >= 0 && vague == "" {
			vague = all[at]
		}
	}
	if vague == "" {
		vague = Unnamed
	}
	return symbolName{symbol: vague, vague: true}
}

func isSymbolFolder(name string) bool {
	return isTicker(name) && !slices.ContainsFunc(words(name), isNoise)
}

// symbolInName takes a pair of currencies, or else the first word in capitals, or else the first word that says anything.
func symbolInName(name string) (symbolName, bool) {
	if pair, found := pairIn(name); found {
		return pair, true
	}
	if contract := contractName.FindString(name); contract != "" {
		return symbolName{symbol: contract, fullName: contract}, true
	}
	all := words(name)
	telling := slices.DeleteFunc(slices.Clone(all), isNoise)
	if last := len(telling) - 1; last > 0 && (telling[last] == "D" || telling[last] == "W") {
		telling = telling[:last]
	}
	canLead := func(word string) bool { return !allDigits(word) || len(word) >= 4 }
	if !slices.ContainsFunc(telling, canLead) {
		// Many a plain word is a ticker too, when it stands in capitals.
		telling = slices.DeleteFunc(all, func(word string) bool {
			return !isTicker(word) || hasDigit(word) || len(word) > 4 && word != name
		})
		telling = telling[max(len(telling)-1, 0):]
	}
	at := slices.IndexFunc(telling, func(word string) bool { return isTicker(word) && !allDigits(word) })
	if at < 0 {
		at = slices.IndexFunc(telling, canLead)
	}
	if at < 0 {
		return symbolName{}, false
	}
	return symbolName{symbol: telling[at], fullName: strings.Join(telling, "_")}, true
}

// contractWords tell a coin's futures from the coin.
var contractWords = strings.Fields("p perp perpetual swap futures mark")

// quoteAfter gives the word after another if the two are a pair.
func quoteAfter(words []string, at int) string {
	if at+1 >= len(words) {
		return ""
	}
	base, quote := trading.Pair(words[at] + "_" + words[at+1])
	if !strings.EqualFold(base, words[at]) {
		return ""
	}
	return quote
}

// pairIn finds a word, or two, that name a pair. A name that only stands for one, such as GOLD, is left as it is.
func pairIn(name string) (symbolName, bool) {
	all := wordPattern.FindAllString(name, -1)
	for i, word := range all {
		base, quote := trading.Pair(word)
		// In old_BTC_USDT, the first two words would make a pair too.
		if quote == "" && !isNoise(word) && quoteAfter(all, i) != "" && (quoteAfter(all, i+1) == "" || isTicker(word)) {
			base, quote = strings.ToUpper(word), quoteAfter(all, i)
		}
		if quote == "" || !strings.HasPrefix(strings.ToUpper(word), base) {
			continue
		}
		pair := symbolName{symbol: base + quote, fullName: base + quote, isPair: true}
		for _, other := range all[i+1:] {
			if slices.Contains(contractWords, strings.ToLower(other)) || len(other) == 6 && allDigits(other) && !isNoise(other) {
				pair.fullName += "." + other
			}
		}
		return pair, true
	}
	return symbolName{}, false
}
