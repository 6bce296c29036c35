package trading

import (
	"cmp"

	"github.com/quagmt/udecimal"

	"github.com/barcast/barcast/shared/market"
)

// Why a series' profit cannot be converted, so that no position may be opened in it.
const (
	NoRate    = "no_rate"
	StaleRate = "stale_rate"
)

// staleAfter is for how long a series' last price serves as a rate after its next bar was due. No holiday is as long.
const staleAfter = 7 * day

// rate converts a quote currency into the account's: times multiplier, over divisor, times 10^exponent. The zero rate
// is unknown.
type rate struct {
	multiplier, divisor Price
	exponent            Scale
}

const unitPrice = Price(1e9)

// par is the rate of a currency to itself.
var par = rate{multiplier: unitPrice, divisor: unitPrice}

// float is 0 for an unknown rate.
func (r rate) float() float64 {
	if r == par {
		return 1
	}
	return float64(r.multiplier) / float64(max(r.divisor, 1)) * powerOfTen(int(r.exponent))
}

func (r rate) convert(amount udecimal.Decimal) Money {
	if r.multiplier != r.divisor {
		// The division fails only for a divisor of zero.
		amount, _ = amount.Mul(r.multiplier.decimal()).Div(max(r.divisor, 1).decimal())
	}
	if r.exponent != 0 {
		amount = timesPowerOfTen(amount, r.exponent)
	}
	return roundMoney(amount)
}

func (t *Terms) rateOf(value float64) rate {
	var scale Scale
	if !t.HasOldTerms() {
		scale = scaleFor(value)
	}
	return rate{multiplier: scale.Price(value), divisor: unitPrice, exponent: -scale}
}

// conversion is where a series' rate comes from: the price of a series or its inverse, or else a fixed rate. Where it
// has both, the fixed rate stands in while that series has no fresh price.
type conversion struct {
	series  int
	inverse bool
	fixed   rate
}

const noSeries = -1

func fixedAt(r rate) conversion { return conversion{series: noSeries, fixed: r} }

// findConversions gives each series its conversion, and returns those that have none.
func (t *Terms) findConversions() (missing []int) {
	own := plainCurrency(t.Currency)
	sources := t.rateSources()
	var atPar []string
	for i := range t.Instruments {
		in := &t.Instruments[i]
		base, quote := in.Currencies()
		given := cmp.Or(t.Rates[in.Quote], t.Rates[quote])
		source, found := sources[quote]
		switch {
		case in.Quote == t.Currency || quote == own && t.Rates[in.Quote] == 0:
			t.conversions[i] = fixedAt(par)
		case base == own && quote != own && in.pricesCurrency():
			t.conversions[i] = conversion{series: i, inverse: true}
			atPar = append(atPar, in.Base)
		case found && given > 0:
			source.fixed = t.rateOf(given)
			t.conversions[i] = source
		case found:
			t.conversions[i] = source
		case given > 0:
			t.conversions[i] = fixedAt(t.rateOf(given))
		default:
			missing = append(missing, i)
		}
		if in.Quote != t.Currency && t.Rates[in.Quote] == 0 {
			atPar = append(atPar, in.Quote, t.Currency)
		}
	}
	t.noteStablecoins(atPar)
	if len(missing) > 0 && t.hasOneSymbol() && t.assumeRate() {
		return nil
	}
	return missing
}

// pricesCurrency reports whether its price is that of its base, which a share that is called EUR would not be.
func (in *Instrument) pricesCurrency() bool { return !in.quoteAssumed && in.Class != market.Share }

// rateSources finds, for each currency, the series that prices it against the account's. Of several it takes the one
// with the shortest bars, whatever their order.
func (t *Terms) rateSources() map[string]conversion {
	own := plainCurrency(t.Currency)
	sources := map[string]conversion{}
	for i := range t.Instruments {
		in := &t.Instruments[i]
		base, quote := in.Currencies()
		if !in.pricesCurrency() || (base == own) == (quote == own) {
			continue
		}
		other := base
		if base == own {
			other = quote
		}
		if best, found := sources[other]; !found || betterSource(in, &t.Instruments[best.series]) {
			sources[other] = conversion{series: i, inverse: base == own}
		}
	}
	return sources
}

func betterSource(a, b *Instrument) bool {
	return cmp.Or(cmp.Compare(a.Timeframe, b.Timeframe), cmp.Compare(a.Symbol, b.Symbol)) < 0
}

// assumeRate gives an account of one symbol a rough rate, if one is built in. Sizes are shares of the equity, so
// there the rate decides only how many lots are traded.
func (t *Terms) assumeRate() (found bool) {
	_, quote := t.Instruments[0].Currencies()
	from := roughDollars[quote]
	to := roughDollars[plainCurrency(t.Currency)]
	if from == 0 || to == 0 {
		return false
	}
	value := roundSignificant(from/to, 2)
	for i := range t.conversions {
		t.conversions[i] = fixedAt(t.rateOf(value))
	}
	t.RoughRate = true
	t.note("No rate from %s to %s is known, so one %[1]s is taken as roughly %[3]s %[2]s throughout. That decides how "+
		"many lots the deposit buys, and what a fixed --lots earns. Set --rates %[1]s=VALUE for a true rate.",
		quote, t.Currency, plainNumber(value))
	return true
}

// rate converts a series' quote currency. If that takes the series' own price, it is the one given.
func (b *Broker) rate(series int, price Price) rate {
	if c := &b.conversions[series]; c.series == noSeries {
		return c.fixed
	}
	return b.movingRate(series, price)
}

func (b *Broker) movingRate(series int, price Price) rate {
	c := &b.conversions[series]
	if c.series != series {
		price = b.Books[c.series].Bid
		if c.fixed.multiplier != 0 && (price == 0 || b.isStale(series)) {
			return c.fixed
		}
	}
	scale := b.Instruments[c.series].Scale
	if c.inverse && price != 0 {
		return rate{multiplier: unitPrice, divisor: price, exponent: scale}
	}
	return rate{multiplier: price, divisor: unitPrice, exponent: -scale}
}

// isStale reports whether the series that gives another's rate has fallen far behind it.
func (b *Broker) isStale(series int) bool {
	source := b.conversions[series].series
	in := &b.Instruments[source]
	due := in.Closes(in.Closes(b.Books[source].Bar.Time))
	return b.Books[series].Bar.Time > due+staleAfter
}

// RateRefusal says why a series' profit cannot be converted now. It is empty if it can.
func (b *Broker) RateRefusal(series int) string {
	c := &b.conversions[series]
	switch {
	case c.series == noSeries || c.fixed.multiplier != 0:
		return ""
	case b.Books[c.series].Bid == 0:
		return NoRate
	case !b.HasOldTerms() && b.isStale(series):
		return StaleRate
	default:
		return ""
	}
}

// ConvertsAtOwnPrice reports whether a series' base is the account's currency, as with USDJPY in dollars. Its profit
// is then divided by its own price.
func (b *Broker) ConvertsAtOwnPrice(series int) bool {
	if b.HasOldTerms() {
		return b.Instruments[series].Base == b.Currency
	}
	return b.conversions[series].series == series
}
