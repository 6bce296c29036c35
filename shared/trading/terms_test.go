package trading

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

func TestASymbolShowsItsClassAndCurrencies(t *testing.T) {
	for want, symbols := range map[string]string{
		"currency EUR USD": "EURUSD eur/usd EUR_USD EURUSD.pro EURUSDm EURUSD=X OANDA:EURUSD EURUSD-ECN",
		"currency USD JPY": "USDJPY JPY=X",
		"currency USD THB": "USD_THB USDTHB",
		"metal XAU USD":    "XAUUSD XAU_USD GOLD gold XAUUSD.raw",
		"metal XAG EUR":    "XAGEUR",
		"coin BTC USDT":    "BTCUSDT BTC/USDT BTC-USDT BTCUSDT.P BINANCE:BTCUSDT BTC/USDT:USDT BTCUSDTPERP",
		"coin BTC USD":     "BTCUSD BTC-USD BTCUSDm BTCUSD_PERP",
		"coin ETH BTC":     "ETHBTC ETH_BTC",
		"coin OP USDT":     "OPUSDT",
		"coin ARB USD":     "ARBUSD",
		"coin BNB USD":     "BNBUSD",
		"coin SOL BUSD":    "SOLBUSD",
		"coin DOT USD":     "DOTUSD",
		"coin BTC IDR":     "BTCIDR",
		"coin USDT TRY":    "USDTTRY",
		"coin USDT USD":    "USDTUSD",
		"coin EUR USDT":    "EURUSDT",
		"coin ETHFI USDT":  "ETHFIUSDT",
		"coin BTCDOM USDT": "BTCDOMUSDT",
		"index SPX500 USD": "SPX500_USD",
		"future WTICO USD": "WTICO_USD",
	} {
		for symbol := range strings.FieldsSeq(symbols) {
			base, quote := Pair(symbol)
			if got := fmt.Sprint(classOf(symbol, base, quote), " ", base, " ", quote); got != want {
				t.Errorf("%s is %s, want %s", symbol, got, want)
			}
		}
	}
	for want, symbols := range map[market.Class]string{
		market.Share:  "F AAPL BRK.B 7203.T aapl.us GBTC COIN CHEVRON BARRICK GOLD.US CL ES 600000",
		market.Index:  "US500 US500.cash ^GSPC SPX DE40 GER40 USTEC JP225 NAS100",
		market.Future: "ES1! GC=F ESM4 CLZ24 MNQH2025 BRENT",
		market.Coin:   "BTC bitcoin SOL-PERP",
	} {
		for symbol := range strings.FieldsSeq(symbols) {
			base, quote := Pair(symbol)
			if got := classOf(symbol, base, quote); got != want || quote != "" {
				t.Errorf("%s is a %s quoted in %q, want a %s with no quote", symbol, got, quote, want)
			}
		}
	}
}

func TestInstrumentsHaveTheirClassesDefaults(t *testing.T) {
	account := accountWith(t, "{US500: {digits: 1, contract_size: 10}, SIM: {class: currency}}")
	for symbol, want := range map[string]string{
		"EURUSD":  "digits 5, lot 100000, spread 10 points 0 bp, fee 0, margin 0.01",
		"usd/jpy": "digits 3, lot 100000, spread 10 points 0 bp, fee 0, margin 0.01",
		"EURGBP":  "digits 5, lot 100000, spread 0 points 1 bp, fee 0, margin 0.01",
		"USDTRY":  "digits 5, lot 100000, spread 0 points 5 bp, fee 0, margin 0.01",
		"SIM":     "digits 2, lot 100000, spread 0 points 1 bp, fee 0, margin 0.01",
		"GOLD":    "digits 2, lot 100, spread 20 points 0 bp, fee 0, margin 0.01",
		"XAGUSD":  "digits 3, lot 5000, spread 0 points 8 bp, fee 0, margin 0.01",
		"BTCUSDT": "digits 2, lot 1, spread 0 points 1 bp, fee 10, margin 0.5",
		"AAPL":    "digits 2, lot 1, spread 0 points 1 bp, fee 0, margin 0.5",
		"US500":   "digits 1, lot 10, spread 0 points 1 bp, fee 0, margin 0.05",
		"ES1!":    "digits 2, lot 1, spread 0 points 1 bp, fee 0.25, margin 0.1",
	} {
		in := newBroker(t, account, hourly(symbol)...).Instruments[0]
		got := fmt.Sprintf("digits %d, lot %v, spread %v points %v bp, fee %v, margin %v",
			in.Digits, in.ContractSize, in.SpreadFloor, in.SpreadBPS, in.FeeBPS, in.Margin)
		if got != want {
			t.Errorf("%s has %s, want %s", symbol, got, want)
		}
	}
}

func notesOf(t *testing.T, instruments string, symbols ...string) string {
	return strings.Join(newBroker(t, accountWith(t, instruments), hourly(symbols...)...).Notes, "\n")
}

func TestTheTermsAndTheGuessesAreStated(t *testing.T) {
	Contains(t, notesOf(t, "", "BTCUSDT", "ETHUSDT"),
		"Terms of BTCUSDT and ETHUSDT: a coin", "fee 10 bp a side", "50% margin", "USDT is counted as one US dollar")
	Contains(t, notesOf(t, "", "GOLD"), "GOLD was taken as the metal, XAUUSD")
	Contains(t, notesOf(t, "{AAPK: {margin: 1}}", "AAPL"), "The terms given for AAPK were not used")
	Contains(t, notesOf(t, "", manyShares(100)...), "and 96 more: a share")

	asShare := notesOf(t, "{GOLD: {class: share}}", "GOLD")
	Contains(t, asShare, "Terms of GOLD: a share", "one unit a lot")
	Omits(t, asShare, "metal")
}

func TestBadTermsAreRefused(t *testing.T) {
	for instruments, message := range map[string]string{
		"{shares: {margin: 1}}":                       "there is no class shares; did you mean share?",
		"{share: {class: coin}}":                      "only a symbol can be given a class",
		"{F: {sessions: weekdays}}":                   `F: sessions: "weekdays" is neither always nor hours such as`,
		"{F: {sessions: Mon-Fri 09:30-16:00 Mars/X}}": `"Mars/X" is not a time zone`,
		"{F: {tick: 1e-12}}":                          "tick 1e-12 is too small",
	} {
		_, err := NewTerms(hourly("F"), accountWith(t, instruments))
		Fails(t, err, message)
	}
}

func TestSessions(t *testing.T) {
	sessionsOf := func(symbol string) Sessions {
		return newBroker(t, accountWith(t, ""), hourly(symbol)...).Instruments[0].Sessions
	}
	// The clocks of New York go forward on the Sunday that ends this week.
	for symbol, hours := range map[string]float64{
		"BTCUSDT": 168, "EURUSD": 121, "XAUUSD": 116, "AAPL": 32.5, "7203.T": 27.5,
	} {
		open := sessionsOf(symbol).OpenSeconds(at("2024-03-04 00:00"), at("2024-03-11 00:00"))
		Near(t, symbol+"'s hours", float64(open)/3600, hours, 0)
	}
	for when, open := range map[string]bool{
		"2024-01-12 21:59": true, "2024-01-12 22:00": false, "2024-01-14 21:59": false, "2024-01-14 22:00": true,
	} {
		if sessionsOf("EURUSD").IsOpen(at(when)) != open {
			t.Errorf("at %s open should be %v", when, open)
		}
	}
}

func TestTermsDoNotDependOnOtherSymbols(t *testing.T) {
	symbols := strings.Fields("EURJPY USDJPY USD_JPY ETHBTC BTCUSDT JPY AAPL GOLD US500 coin")
	account := accountWith(t, "{coin: {fee_bps: 5}}")
	// describe gives a symbol's instrument, and the symbol whose price converts its profit.
	describe := func(symbols []string, symbol string) string {
		terms := Must(NewTerms(hourly(symbols...), account))(t)
		series := slices.Index(symbols, symbol)
		source := "a fixed rate"
		if c := terms.conversions[series]; c.series != noSeries {
			source = symbols[c.series]
		}
		return terms.Instruments[series].Describe() + ", converted by " + source
	}
	Contains(t, describe(symbols, "EURJPY"), "converted by USDJPY")
	Contains(t, describe(symbols, "ETHBTC"), "converted by BTCUSDT")
	Property(t, func(r *rapid.T) {
		stranger := rapid.StringMatching(`[A-Z]{1,3}\.[A-Z]`).Draw(r, "another share")
		shuffled := rapid.Permutation(append([]string{stranger}, symbols...)).Draw(r, "order")
		symbol := rapid.SampledFrom(symbols).Draw(r, "symbol")
		Equal(t, describe(shuffled, symbol), describe(symbols, symbol))
	})
}

func manyShares(count int) []string {
	symbols := make([]string, count)
	for i := range symbols {
		symbols[i] = fmt.Sprint("SHARE", i)
	}
	return symbols
}

func BenchmarkNewTerms(b *testing.B) {
	for _, count := range []int{50, 5000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			listings := hourly(manyShares(count)...)
			account := accountWith(b, "")
			for b.Loop() {
				Must(NewTerms(listings, account))(b)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/series")
		})
	}
}
