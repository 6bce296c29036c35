package main

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
)

// casePath is a small file of bars whose right result is known. Most have a planted edge, so that they trade.
func casePath(t *testing.T, name string) string {
	return Must(filepath.Abs(filepath.Join("testdata", "instruments", name+".csv.gz")))(t)
}

func runCase(t *testing.T, name string, args ...string) results {
	return run(t, with(args, casePath(t, name), "--horizons", "1")...)
}

func (r results) notes(t *testing.T) string { return strings.Join(r.summary(t).Notes, "\n") }

func (r results) trades(t *testing.T) []reference.Row {
	return reference.Table(t, r.path(report.TradesName))
}

// spreadPaid is the mean spread of a run's trades, as a price. The account must be in their quote currency.
func (r results) spreadPaid(t *testing.T) float64 {
	s := r.summary(t)
	AtLeast(t, "the count of trades", s.Trading.Trades, 100)
	units := 0.0
	for _, trade := range r.trades(t) {
		units += trade.Number(t, "lots") * s.Series[0].ContractSize
	}
	return -s.Trading.Spread.Float() / units
}

func TestBounceBetweenTicksIsNoEdge(t *testing.T) {
	t.Parallel()
	share := run(t, casePath(t, "01-tick-bounce/F")).summary(t)
	coin := runCase(t, "02-zero-spread/PEPEUSDT").summary(t)
	for _, s := range []report.Summary{share, coin} {
		Equal(t, s.Verdict, report.NoEvidence)
		Equal(t, s.Trading.Trades, 0)
		AtLeast(t, "the forecasts that were under the cost", s.Trading.Refusals["below_cost"], 90)
	}
}

func TestTheTermsOfTheFirstReleaseGiveItsResults(t *testing.T) {
	t.Parallel()
	// These are the release's own figures. Its calibrator gave other spreads, so both runs do without one.
	old := run(t, casePath(t, "01-tick-bounce/F"), "--terms", "0.1.0", "--calibrate=false").summary(t).Trading
	Equal(t, old.Trades, 339)
	Equal(t, old.NetProfit.String(), "5618.45")
}

func TestACrossIsTradedWithTheWholeDeposit(t *testing.T) {
	t.Parallel()
	out := runCase(t, "05-jpy-account/GBPJPY")
	s := out.summary(t)
	Equal(t, s.Trading.Deposit.String()+" "+s.Trading.Currency, "10000.00 USD")
	Equal(t, s.Trading.Trades, 353)
	Equal(t, s.Verdict, report.Edge)
	Contains(t, out.notes(t), "No rate from JPY to USD is known", "--rates JPY=VALUE")
}

func TestAFilesOwnSpreadIsPaidAtItsTrueScale(t *testing.T) {
	t.Parallel()
	index := runCase(t, "06-digits/US500_H1")
	Equal(t, index.summary(t).Series[0].Digits, 2)
	Near(t, "the index's spread", index.spreadPaid(t), 0.5, 0.2) // One basis point is more while it is over 5,500.
	AtLeast(t, "the index's trades", index.summary(t).Trading.Trades, 350)

	for _, name := range []string{"06-ask-columns/EURUSD", "06-spread-in-price/EURUSD"} {
		// Two bars in 24 are near the rollover, and pay 50 points.
		Near(t, name+"'s spread", runCase(t, name).spreadPaid(t), 0.00032, 0.00002)
	}
}

func TestDailySharesPayNoRollover(t *testing.T) {
	t.Parallel()
	dated := runCase(t, "06-daily-floor/DAY")
	Equal(t, runCase(t, "06-daily-floor/DAY", "--timezone", "Etc/GMT+5").summary(t).Trading.Spread,
		dated.summary(t).Trading.Spread)
	// The price stays under 150, where one tick is the nearest to one basis point.
	Near(t, "the spread", dated.spreadPaid(t), 0.01, 0.0001)
}

func TestTheGuessForGoldIsStatedAndCanBeUndone(t *testing.T) {
	t.Parallel()
	Contains(t, runCase(t, "07-barrick/GOLD").notes(t), "GOLD was taken as the metal", "{class: share}")

	share := runCase(t, "07-barrick/GOLD", "--instruments", "{GOLD: {class: share}}").summary(t).Trading
	AtLeast(t, "the trades of the share", share.Trades, 200)
	Equal(t, runCase(t, "07-barrick/GOLD", "--symbol", "BARRICK").summary(t).Trading, share)
}

func TestACoinMayBeQuotedInAnother(t *testing.T) {
	t.Parallel()
	out := runCase(t, "07-quote/ETHBTC")
	s := out.summary(t)
	Equal(t, []string{s.Series[0].Base, s.Series[0].Quote, s.Trading.Currency}, []string{"ETH", "BTC", "USD"})
	Contains(t, out.notes(t), "a coin", "fee 10 bp a side", "No rate from BTC to USD is known")
	addsUp(t, out)
	refused(t, "an account cannot be kept in BTC",
		"run", casePath(t, "07-quote/ETHBTC"), "--currency", "BTC", "--out", t.TempDir())
}

func TestTheSizeOfAPriceChangesNoResult(t *testing.T) {
	t.Parallel()
	// times runs one market, whose prices are near 1.1 times a power of ten.
	times := func(exponent int) results {
		bars := edgeBars(700, 1)
		for i := range bars {
			b := &bars[i]
			b.Spread = 0
			for _, price := range []*float64{&b.Open, &b.High, &b.Low, &b.Close} {
				*price = math.Round(*price*1e5) * math.Pow10(exponent-5)
			}
		}
		return run(t, save(t, "COINUSDT", bars), "--horizons", "1", "--instruments", "{coin: {fee_bps: 1}}")
	}
	ordinary := times(0)
	want := ordinary.summary(t).Trading
	AtLeast(t, "the count of trades", want.Trades, 100)
	for _, exponent := range []int{-9, 9} {
		out := times(exponent)
		got := out.summary(t)
		Equal(t, got.Series[0].Class, market.Coin)
		Equal(t, got.Trading.Trades, want.Trades)
		Near(t, "the profit", got.Trading.NetProfit.Float(), want.NetProfit.Float(), 1)
		addsUp(t, out)

		first := out.trades(t)[0]
		same := ordinary.trades(t)[0]
		factor := math.Pow10(exponent)
		Near(t, "the first price", first.Number(t, "open_price")/factor, same.Number(t, "open_price"), 1e-12)
		Near(t, "the first size", first.Number(t, "lots")*factor, same.Number(t, "lots"), 0.1)
	}
}
