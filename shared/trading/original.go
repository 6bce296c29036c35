package trading

import (
	"math"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

// This file has the terms of version 0.1.0. A run that it stored replays its ledger from them, so they never change.
// They know no tick, fee or scale, and every series has a rollover.

// fitsOriginalTerms reports whether a price can be counted in billionths. One that is unknown, which is zero, is from a
// run that 0.1.0 admitted.
func fitsOriginalTerms(price float64) bool { return price == 0 || price >= 1e-7 && price <= 1e9 }

func originalInstrument(listing market.Listing) Instrument {
	in := Instrument{Listing: listing, SpreadBPS: 1, Rollover: true, original: true}
	in.Base, in.Quote = originalPair(listing.Symbol)
	in.Class = classOf(listing.Symbol, in.Base, in.Quote)
	in.Digits = min(digitsOf(listing, in.Base, in.Quote), priceDecimals)
	in.Tick = math.Pow10(-in.Digits)
	in.Sessions = builtInSessions()[retailTerms[in.Class].sessions]

	digits, customary := customaryDigits(in.Base, in.Quote)
	if !customary {
		in.Inferred = true
		in.ContractSize = 1
		in.LotStep = 0.0001
		in.MaxLots = 1e12
		return in
	}
	in.setCustomaryLots()
	if points := dollarPairPoints(in.Base, in.Quote); points > 0 {
		in.SpreadBPS = 0
		in.SpreadFloor = points * math.Pow10(in.Digits-digits)
	}
	return in
}

// originalPair is Pair as 0.1.0 had it.
func originalPair(symbol string) (base, quote string) {
	name := withoutSeparators.Replace(strings.ToUpper(symbol))
	if code := metalNames[name]; code != "" {
		return code, "USD"
	}
	for _, quote := range []string{"USDT", "USDC", name[max(len(name)-3, 0):]} {
		known := quote == "USDT" || quote == "USDC" || majors[quote] || minors[quote]
		if base, found := strings.CutSuffix(name, quote); found && known && len(base) >= 3 {
			return base, quote
		}
	}
	if len(name) > 6 && isCustomary(name[:3], name[3:6]) {
		return name[:3], name[3:6]
	}
	return name, ""
}

// originalSpread is NextSpread as 0.1.0 had it.
func (b *Broker) originalSpread(series int, opens int64) Price {
	in := &b.Instruments[series]
	book := &b.Books[series]
	floor := max(in.Points(in.SpreadFloor), Price(float64(book.Bid/10000)*in.SpreadBPS))
	if book.Clock.Wide(opens) {
		floor *= wideFactor
	}
	return max(floor, in.Points(book.Bar.Spread))
}

// findOriginalConversions takes the first series that gives each rate. An account of one symbol with no rate is kept in
// that symbol's quote currency. It returns the series that lack a rate.
func (t *Terms) findOriginalConversions() (missing []int) {
	sources := map[string]conversion{}
	for i := len(t.Instruments) - 1; i >= 0; i-- {
		in := &t.Instruments[i]
		if in.Quote == t.Currency {
			sources[in.Base] = conversion{series: i}
		} else if in.Base == t.Currency {
			sources[in.Quote] = conversion{series: i, inverse: true}
		}
	}
	for i := range t.Instruments {
		in := &t.Instruments[i]
		c, found := sources[in.Quote]
		switch {
		case in.Quote == t.Currency:
			c = fixedAt(par)
		case in.Base == t.Currency:
			c = conversion{series: i, inverse: true}
		case found:
		case t.Rates[in.Quote] > 0:
			c = fixedAt(t.rateOf(t.Rates[in.Quote]))
		case t.hasOneSymbol():
			t.note("No rate from %s to %s is known, so the account is kept in %[1]s.", in.Quote, t.Currency)
			t.Currency = in.Quote
			c = fixedAt(par)
		default:
			missing = append(missing, i)
		}
		t.conversions[i] = c
	}
	return missing
}
