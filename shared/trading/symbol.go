package trading

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/barcast/barcast/shared/market"
)

// metalNames are what some brokers call the metals. GOLD is also the ticker of a share.
var metalNames = map[string]string{"GOLD": "XAU", "SILVER": "XAG"}

var (
	// bareCoins are coins whose name is taken for the coin even with no quote currency after it.
	bareCoins = setOf("BTC XBT ETH BNB XRP DOGE ADA SHIB PEPE AVAX BITCOIN ETHEREUM SOLANA DOGECOIN LITECOIN")
	// otherCoins settle where a name splits: ARBUSD is ARB in USD, and SOLBUSD is SOL in BUSD.
	otherCoins = setOf("SOL LTC BCH DOT LINK TRX TON XLM ETC UNI ATOM NEAR MATIC ARB OP APT SUI FIL EOS")
	// commonQuotes may end the symbol of any coin. Other currencies need a known base, or CHEVRON would be in RON.
	commonQuotes = setOf("USD BTC XBT ETH BNB KRW IDR BRL INR")

	indexNames  = setOf("SPX NDX DJI DJIA RUT VIX DXY USDX USTEC USTECH DAX FTSE CAC NIKKEI HSI NIFTY BANKNIFTY SENSEX")
	commodities = setOf("BRENT WTI WTICO BCO USOIL UKOIL XTI XBR XNG NATGAS NGAS XCU COPPER SOYBN WHEAT SUGAR")

	// numberedIndex matches a country or an index and a count of its shares, such as US500, GER40 or JP225.
	numberedIndex = regexp.MustCompile(`^(USA?|NAS|NDX|SPX?|DJ|WS|DEU?|GER|DAX|UK|GBR|FTSE|JPN?|NI?|FRA?|CAC|EU|` +
		`E?U?STO?XX?|AUS?|ASX|HKG?|CN|CHINAA?|ESP|SPA|IT|CH|SWI|NL|SG|IN|NIFTY)\d{2,4}(CASH|IDX|M)?$`)
	// futureCode matches Yahoo's GC=F, TradingView's ES1!, and a common root with a month and a year, such as ESM4.
	futureCode = regexp.MustCompile(`=F$|\d!$|^(M?(ES|NQ|YM|CL|GC)|RTY|M2K|SI|HG|NG|HO|RB|Z[BNFTCSW]|6[ABCEJS]|` +
		`FDAX|FESX|FGBL|VX|NKD)[FGHJKMNQUVXZ](\d\d?|\d{4})$`)
)

// Pair splits a symbol into its base and its quote currency, ignoring case, separators and a broker's
// suffix. The quote is empty if the symbol shows none.
func Pair(symbol string) (base, quote string) {
	name := strings.ToUpper(symbol)
	if currency, found := strings.CutSuffix(name, "=X"); found && isCurrency(currency) {
		return "USD", currency // Yahoo leaves the dollar out.
	}
	words := wordsOf(name)
	if len(words) == 1 && metalNames[words[0]] != "" {
		return metalNames[words[0]], "USD"
	}
	for i, word := range words {
		if i+1 < len(words) && len(word) >= 2 && isQuote(words[i+1]) && !isJoinedPair(word) {
			return word, words[i+1]
		}
		if base, quote := splitWord(word); quote != "" {
			return base, quote
		}
	}
	return withoutSeparators.Replace(name), ""
}

var withoutSeparators = strings.NewReplacer("/", "", "_", "", "-", "")

func wordsOf(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func isJoinedPair(word string) bool {
	base, _ := splitWord(word)
	return isKnownBase(base)
}

func isKnownBase(code string) bool {
	return isQuote(code) || isMetal(code) || bareCoins[code] || otherCoins[code]
}

// splitWord splits a pair that is written as one word. It gives nothing if the word is not a pair.
func splitWord(word string) (base, quote string) {
	const shortestQuote, longestQuote = 3, 5
	// A known base comes first, and only it may have a broker's suffix after the quote, as in EURUSDm.
	for _, suffixed := range []bool{false, true} {
		for at := min(len(word)-shortestQuote, longestQuote); at >= 2; at-- {
			if !isKnownBase(word[:at]) {
				continue
			}
			for end := min(len(word), at+longestQuote); end >= at+shortestQuote; end-- {
				if isQuote(word[at:end]) && (suffixed || end == len(word)) {
					return word[:at], word[at:end]
				}
			}
		}
	}
	for _, quote := range []string{"FDUSD", "USDT", "USDC"} {
		if base, found := strings.CutSuffix(word, quote); found && base != "" {
			return base, quote
		}
	}
	at := len(word) - shortestQuote
	if at >= 3 && (commonQuotes[word[at:]] || majors[word[at:]] || minors[word[at:]]) {
		return word[:at], word[at:]
	}
	return "", ""
}

// SamePair reports whether two symbols name one instrument, as Pair reads them.
func SamePair(a, b string) bool {
	baseA, quoteA := Pair(a)
	baseB, quoteB := Pair(b)
	return baseA == baseB && quoteA == quoteB
}

// isMetalName reports whether Pair takes a symbol for a metal by its everyday name.
func isMetalName(symbol string) bool {
	words := wordsOf(strings.ToUpper(symbol))
	return len(words) == 1 && metalNames[words[0]] != ""
}

// classOf guesses a symbol's class, given what Pair makes of it. A symbol that shows no class is a share.
func classOf(symbol, base, quote string) market.Class {
	name := strings.ToUpper(symbol)
	if words := wordsOf(name); quote == "" && len(words) > 0 {
		base = words[0] // The rest is an exchange or a broker's suffix, as in US500.cash.
	}
	switch {
	case futureCode.MatchString(name) || commodities[base] || strings.HasSuffix(base, "CMD"):
		return market.Future
	case isCurrency(quote) && isCurrency(base):
		return market.CurrencyPair
	case isCurrency(quote) && isMetal(base):
		return market.Metal
	case stablecoins[quote] || quoteCoins[quote]:
		return market.Coin
	case strings.HasPrefix(name, "^") || indexNames[base] || numberedIndex.MatchString(base):
		return market.Index
	case quote != "" || bareCoins[base] || strings.HasSuffix(name, "PERP"):
		return market.Coin
	default:
		return market.Share
	}
}
