package trading

import "strings"

// set is a set of names.
type set map[string]bool

func setOf(names string) set {
	s := set{}
	for name := range strings.FieldsSeq(names) {
		s[name] = true
	}
	return s
}

// roughDollars is about what one unit of each quote currency is worth in US dollars. These figures only tell how many
// lots a deposit buys where nothing better is known, and the summary says so whenever one is used.
var roughDollars = map[string]float64{
	"USD": 1, "EUR": 1.1, "GBP": 1.3, "JPY": 0.0067, "CHF": 1.2, "CAD": 0.73, "AUD": 0.66, "NZD": 0.6,
	"SEK": 0.1, "NOK": 0.095, "DKK": 0.15, "PLN": 0.26, "CZK": 0.045, "HUF": 0.0028, "TRY": 0.025, "ZAR": 0.055,
	"MXN": 0.053, "SGD": 0.76, "HKD": 0.13, "CNH": 0.14, "CNY": 0.14, "THB": 0.03, "INR": 0.012, "SAR": 0.27,
	"TWD": 0.032, "KRW": 0.00072, "IDR": 0.000062, "VND": 0.00004, "BRL": 0.18, "ARS": 0.0008, "CLP": 0.0011,
	"COP": 0.00025, "RUB": 0.012, "UAH": 0.024, "ILS": 0.28, "AED": 0.27, "RON": 0.22, "PHP": 0.017, "MYR": 0.23,
	"NGN": 0.00065, "BIDR": 0.000062, "BTC": 80000, "XBT": 80000, "ETH": 3000, "BNB": 600,
}

var (
	majors = setOf("USD EUR GBP JPY CHF CAD AUD NZD")
	// minors are the other currencies whose pairs brokers quote to a customary number of digits.
	minors      = setOf("SEK NOK DKK PLN CZK HUF TRY ZAR MXN SGD HKD CNH")
	stablecoins = setOf("USDT USDC BUSD FDUSD TUSD USDP DAI")
	// quoteCoins are the other coins that markets are quoted in.
	quoteCoins = setOf("BTC XBT ETH BNB BIDR")
)

// metal is how a precious metal is quoted and sold.
type metal struct {
	digits            int
	ounces, spreadBPS float64
}

var metals = map[string]metal{
	"XAU": {digits: 2, ounces: 100, spreadBPS: 2},
	"XAG": {digits: 3, ounces: 5000, spreadBPS: 8},
	"XPT": {digits: 2, ounces: 100, spreadBPS: 20},
	"XPD": {digits: 2, ounces: 100, spreadBPS: 20},
}

func isMetal(code string) bool {
	_, found := metals[code]
	return found
}

// isCurrency reports whether a code names a country's money.
func isCurrency(code string) bool { return roughDollars[code] > 0 && !quoteCoins[code] }

// isQuote reports whether markets are quoted in a currency or a coin.
func isQuote(code string) bool { return roughDollars[code] > 0 || stablecoins[code] }

// isCustomary reports whether a pair has the same number of digits at nearly every broker.
func isCustomary(base, quote string) bool {
	return (isMetal(base) || majors[base] || minors[base]) && (majors[quote] || minors[quote])
}

// plainCurrency gives one code to currencies that count as the same. A dollar stablecoin is USD.
func plainCurrency(code string) string {
	switch {
	case stablecoins[code]:
		return "USD"
	case code == "XBT":
		return "BTC"
	default:
		return code
	}
}
