package trading

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// Terms are everything about an account that does not change. They follow from the run's listings and settings alone,
// so every service that is given those finds the same terms.
type Terms struct {
	settings.Account
	Instruments []Instrument
	// Notes state the terms, and whatever was assumed.
	Notes []string
	// RoughRate says that no rate to the account's currency was known, and a built-in one is used.
	RoughRate   bool
	conversions []conversion
	// everySeries has the number of each.
	everySeries []int
}

// NewTerms finds each series' instrument, and how its profit reaches the account's currency.
func NewTerms(listings []market.Listing, account settings.Account) (*Terms, error) {
	t := &Terms{Account: account, conversions: make([]conversion, len(listings))}
	t.Instruments = make([]Instrument, len(listings))
	for i, listing := range listings {
		in, err := newInstrument(listing, &account)
		if err != nil {
			return nil, err
		}
		t.Instruments[i] = in
		t.everySeries = append(t.everySeries, i)
	}
	if err := t.checkKeys(); err != nil {
		return nil, err
	}
	if err := t.checkCurrency(); err != nil {
		return nil, err
	}
	t.noteTerms()

	var missing []int
	if t.HasOldTerms() {
		missing = t.findOriginalConversions()
	} else {
		missing = t.findConversions()
	}
	if len(missing) > 0 {
		return nil, t.missingRates(missing)
	}
	return t, nil
}

// Alone is the terms of an account with only one of the series. A rate that another series gives is fixed at that
// one's price.
func (t *Terms) Alone(series int, price func(series int) float64) *Terms {
	c := t.conversions[series]
	switch {
	case c.series == noSeries:
	case c.series == series:
		c.series = 0
	case c.inverse:
		c = fixedAt(t.rateOf(1 / price(c.series)))
	default:
		c = fixedAt(t.rateOf(price(c.series)))
	}
	return &Terms{
		Account: t.Account, Instruments: t.Instruments[series : series+1],
		conversions: []conversion{c}, everySeries: []int{0},
	}
}

func (t *Terms) hasOneSymbol() bool {
	for i := range t.Instruments {
		if t.Instruments[i].Symbol != t.Instruments[0].Symbol {
			return false
		}
	}
	return true
}

// otherClassNames are words that a user may try for a class.
var otherClassNames = map[string]market.Class{
	"currencies": market.CurrencyPair, "forex": market.CurrencyPair, "fx": market.CurrencyPair,
	"pair": market.CurrencyPair, "currency_pair": market.CurrencyPair, "metals": market.Metal,
	"coins": market.Coin, "crypto": market.Coin, "shares": market.Share, "stock": market.Share, "stocks": market.Share,
	"equity": market.Share, "indices": market.Index, "indexes": market.Index, "futures": market.Future,
}

// checkKeys refuses a key of the instruments setting that was meant for a class and is none. It notes a symbol that the
// run lacks, since one file of settings may serve many runs.
func (t *Terms) checkKeys() error {
	symbols := set{}
	for i := range t.Instruments {
		symbols[t.Instruments[i].Symbol] = true
	}
	var unused []string
	for _, key := range slices.Sorted(maps.Keys(t.Account.Instruments)) {
		isClass := slices.Contains(market.Classes, market.Class(key))
		switch {
		case symbols[key]:
		case isClass && t.Account.Instruments[key].Class != nil:
			return fmt.Errorf("instruments: %s is a class, and only a symbol can be given a class", key)
		case isClass:
		case otherClassNames[key] != "" && !t.HasOldTerms():
			return fmt.Errorf("instruments: there is no class %s; did you mean %s?", key, otherClassNames[key])
		default:
			unused = append(unused, key)
		}
	}
	if len(unused) > 0 {
		t.note("The terms given for %s were not used: the run has no such symbol.", someNames(unused))
	}
	return nil
}

// checkCurrency refuses a currency whose hundredths are too coarse to count in, and notes a deposit that is worth far
// less than its figure suggests.
func (t *Terms) checkCurrency() error {
	const (
		dearestUnit  = 10   // dollars
		smallDeposit = 1000 // dollars
	)
	if t.HasOldTerms() {
		return nil
	}
	dollars := roughDollars[t.Currency]
	if dollars > dearestUnit || isMetal(t.Currency) {
		return fmt.Errorf("an account cannot be kept in %s, since money is counted in hundredths: "+
			"keep it in USD, and give the worth of one %[1]s with --rates %[1]s=VALUE", t.Currency)
	}
	if worth := dollars * t.Deposit; dollars > 0 && dollars < 0.5 && worth < smallDeposit {
		t.note("The deposit of %s %s is worth only about %.0f USD: --deposit is in the account's currency.",
			plainNumber(t.Deposit), t.Currency, worth)
	}
	return nil
}

// missingRates names every currency that has no rate, with the symbols that pay in it.
func (t *Terms) missingRates(missing []int) error {
	payers := map[string][]string{}
	for _, series := range missing {
		in := &t.Instruments[series]
		payers[in.Quote] = append(payers[in.Quote], in.Symbol)
	}
	var causes, rates []string
	for _, currency := range slices.Sorted(maps.Keys(payers)) {
		causes = append(causes, fmt.Sprintf("%s (for %s)", currency, someNames(payers[currency])))
		rates = append(rates, currency+"=VALUE")
	}
	return fmt.Errorf("no rate to %s is known from %s: add the bars of each against %[1]s, or set --rates %[3]s",
		t.Currency, strings.Join(causes, ", "), strings.Join(rates, ","))
}
