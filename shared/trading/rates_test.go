package trading

import (
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

// gainOneYen buys a lot of the first series, a pair quoted in yen, which then earns 100,000 yen after its spread.
func gainOneYen(b *Broker, spread float64) Entry {
	return play(b, 150, buyWithin(1, 9), bar{150 - spread, 151, 150 - spread, 151})
}

func TestProfitIsConverted(t *testing.T) {
	account := accountWith(t, "")
	Equal(t, gainOneYen(newBroker(t, account, hourly("USDJPY")...), 0.01).Profit.String(), "662.25")

	both := newBroker(t, account, hourly("EURJPY", "USDJPY")...)
	both.Advance([]Arrival{{Series: 1, Bar: flat(100).at(tuesdayMorning)}})
	Equal(t, gainOneYen(both, 0.015).Profit.String(), "1000.00")

	account.Rates = map[string]float64{"JPY": 0.005}
	Equal(t, gainOneYen(newBroker(t, account, hourly("EURJPY")...), 0.015).Profit.String(), "500.00")
}

func TestTheDepositKeepsItsWorth(t *testing.T) {
	account := accountWith(t, "")
	b := newBroker(t, account, hourly("EURJPY")...)
	Equal(t, b.Currency+" "+b.Balance.String(), "USD 10000.00")
	Contains(t, strings.Join(b.Notes, "\n"), "one JPY is taken as roughly 0.0067 USD", "--rates JPY=VALUE")
	Equal(t, gainOneYen(b, 0.015).Profit.String(), "670.00")

	account.Currency = "JPY"
	notes := newBroker(t, account, hourly("EURJPY")...).Notes
	Contains(t, strings.Join(notes, "\n"), "The deposit of 10000 JPY is worth only about 67 USD")

	account.Currency = "BTC"
	_, err := NewTerms(hourly("ETHBTC"), account)
	Fails(t, err, "an account cannot be kept in BTC, since money is counted in hundredths")
}

func TestAllMissingRatesAreNamedAtOnce(t *testing.T) {
	_, err := NewTerms(hourly("GBPJPY", "ETHBTC", "EURGBP", "EURJPY", "EURUSD", "SOLUSDC"), accountWith(t, ""))
	Fails(t, err, "no rate to USD is known from BTC (for ETHBTC), GBP (for EURGBP), JPY (for EURJPY and GBPJPY)")
	Fails(t, err, "--rates BTC=VALUE,GBP=VALUE,JPY=VALUE")
}

func TestAStablecoinIsADollarUnlessItHasARate(t *testing.T) {
	profit := func(currency string, rates map[string]float64) string {
		account := accountWith(t, "{coin: {fee_bps: 0, spread_floor: 0}}")
		account.Currency = currency
		account.Rates = rates
		b := newBroker(t, account, hourly("SOLUSDT")...)
		return play(b, 100, buyWithin(10, 50), bar{100, 110, 100, 110}).Profit.String()
	}
	Equal(t, profit("USD", nil), "100.00")
	Equal(t, profit("USDC", nil), "100.00")
	Equal(t, profit("USD", map[string]float64{"USDT": 0.98}), "98.00")
	Equal(t, profit("EUR", map[string]float64{"USD": 0.9}), "90.00")
}

func TestAStaleRateOpensNoPosition(t *testing.T) {
	afterDays := func(days int64, rates map[string]float64) string {
		account := accountWith(t, "")
		account.Rates = rates
		b := newBroker(t, account, hourly("EURJPY", "USDJPY")...)
		b.Advance([]Arrival{{Series: 1, Bar: flat(100).at(tuesdayMorning - days*day)}})
		return outcome(gainOneYen(b, 0.015))
	}
	Equal(t, afterDays(5, nil), "150 151 end 1000.00")
	Equal(t, afterDays(8, nil), "0 0 stale_rate 0.00")
	Equal(t, afterDays(8, map[string]float64{"JPY": 0.005}), "150 151 end 500.00")

	early := newBroker(t, accountWith(t, ""), hourly("EURJPY", "USDJPY")...)
	Equal(t, early.RateRefusal(0), NoRate)
}

func TestARateMayComeFromASeriesAtAnyScale(t *testing.T) {
	account := accountWith(t, "{coin: {fee_bps: 0, spread_floor: 0}}")
	account.Currency = "IDR"
	account.Deposit = 1e9
	listings := hourly("ETHBTC", "BTCIDR")
	listings[1] = market.Listing{Series: listings[1].Series, FirstPrice: 1.6e9}
	b := newBroker(t, account, listings...)
	b.Advance([]Arrival{{Series: 1, Bar: flat(1.6e9).at(tuesdayMorning)}})
	Equal(t, play(b, 0.05, buyWithin(1, 0.04), bar{0.05, 0.06, 0.05, 0.06}).Profit.String(), "16000000.00")
}
