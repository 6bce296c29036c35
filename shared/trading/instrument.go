package trading

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// Instrument is the terms on which a series trades.
type Instrument struct {
	market.Listing
	Base         string  `json:"base"`
	Quote        string  `json:"quote"`
	ContractSize float64 `json:"contract_size"`
	LotStep      float64 `json:"lot_step"`
	MinLots      float64 `json:"min_lots"`
	MaxLots      float64 `json:"max_lots"`
	// StopLevel and SpreadFloor are in points. A negative floor stands for one basis point of the price.
	StopLevel   float64 `json:"stop_level"`
	SpreadFloor float64 `json:"spread_floor"`
	// Margin is a share of a position's value.
	Margin float64 `json:"margin"`
	// Inferred is set where the terms are neither built in nor given.
	Inferred bool `json:"inferred"`

	// OpensAfter is how long after rollover its week begins.
	OpensAfter int64 `json:"-"`
}

var (
	majors     = strings.Fields("USD EUR GBP JPY CHF CAD AUD NZD")
	currencies = append(strings.Fields("SEK NOK DKK PLN CZK HUF TRY ZAR MXN SGD HKD CNH"), majors...)
	metals     = map[string]struct {
		digits int
		ounces float64
	}{"XAU": {2, 100}, "XAG": {3, 5000}, "XPT": {2, 100}, "XPD": {2, 100}}
	aliases = map[string]string{"GOLD": "XAUUSD", "SILVER": "XAGUSD"}
)

// Pair splits a symbol into its base and its quote currency, ignoring case, separators and a broker's
// suffix. The quote is empty if the symbol shows none.
func Pair(symbol string) (base, quote string) {
	name := strings.NewReplacer("/", "", "_", "", "-", "").Replace(strings.ToUpper(symbol))
	name = cmp.Or(aliases[name], name)
	for _, quote := range append([]string{"USDT", "USDC"}, currencies...) {
		if base, ok := strings.CutSuffix(name, quote); ok && len(base) >= 3 {
			return base, quote
		}
	}
	if len(name) > 6 && isBuiltIn(name[:3], name[3:6]) {
		return name[:3], name[3:6]
	}
	return name, ""
}

// SamePair reports whether two symbols name one instrument, as Pair reads them.
func SamePair(a, b string) bool {
	baseA, quoteA := Pair(a)
	baseB, quoteB := Pair(b)
	return baseA == baseB && quoteA == quoteB
}

// Digits is the number of decimals of a series' point, unless the settings say otherwise.
func Digits(listing market.Listing) int { return newInstrument(listing, settings.Account{}).Digits }

// IsPair reports whether it is a currency pair or a metal, whose market rests at weekends.
func (in *Instrument) IsPair() bool { return isBuiltIn(in.Base, in.Quote) }

func isBuiltIn(base, quote string) bool {
	_, metal := metals[base]
	return (metal || slices.Contains(currencies, base)) && slices.Contains(currencies, quote)
}

func newInstrument(listing market.Listing, account settings.Account) Instrument {
	in := Instrument{Listing: listing, ContractSize: 1, LotStep: 0.0001, MaxLots: 1e12, SpreadFloor: -1, Margin: 1 / account.Leverage, Inferred: true}
	if in.Base, in.Quote = Pair(listing.Symbol); isBuiltIn(in.Base, in.Quote) {
		in.Digits, in.ContractSize, in.LotStep, in.MaxLots, in.Inferred = 5, 100000, 0.01, 100, false
		if metal, ok := metals[in.Base]; ok {
			in.Digits, in.ContractSize, in.OpensAfter = metal.digits, metal.ounces, int64(market.Hour)
		} else if in.Quote == "JPY" || in.Quote == "HUF" {
			in.Digits = 3
		}
		if in.Base == "XAU" && in.Quote == "USD" {
			in.SpreadFloor = 20
		} else if (in.Base == "USD" || in.Quote == "USD") && slices.Contains(majors, in.Base) && slices.Contains(majors, in.Quote) {
			in.SpreadFloor = 10
		}
		// Some brokers quote one digit more, and count their spreads in it.
		if listing.Digits == in.Digits+1 {
			in.setDigits(listing.Digits)
		}
	}
	if given, ok := account.Instruments[listing.Symbol]; ok {
		in.override(given)
	}
	in.MinLots = max(in.MinLots, in.LotStep)
	return in
}

func (in *Instrument) setDigits(digits int) {
	if in.SpreadFloor > 0 {
		in.SpreadFloor *= math.Pow10(digits - in.Digits)
	}
	in.Digits = digits
}

func (in *Instrument) override(given settings.Instrument) {
	if given.Digits != nil {
		in.setDigits(*given.Digits)
	}
	if given.Quote != nil {
		in.Quote = *given.Quote
	}
	in.Inferred = in.Inferred && given.ContractSize == nil
	for field, value := range map[*float64]*float64{
		&in.ContractSize: given.ContractSize, &in.LotStep: given.LotStep, &in.MinLots: given.MinLots, &in.MaxLots: given.MaxLots,
		&in.StopLevel: given.StopLevel, &in.SpreadFloor: given.SpreadFloor, &in.Margin: given.Margin,
	} {
		if value != nil {
			*field = *value
		}
	}
}

// Points is a distance in points as a price.
func (in *Instrument) Points(points float64) Price {
	return Price(math.Round(points * math.Pow10(9-in.Digits)))
}

// Distance rounds a difference of prices to whole points.
func (in *Instrument) Distance(distance float64) Price {
	return in.Points(math.Round(distance * math.Pow10(in.Digits)))
}

// Size rounds a size down to one that can be traded. It is zero under the least, and for NaN.
func (in *Instrument) Size(lots float64) Lots {
	if !(lots > 0) {
		return 0
	}
	size := Lots(min(lots, in.MaxLots)/in.LotStep+1e-9) * LotsOf(in.LotStep)
	if size < LotsOf(in.MinLots) {
		return 0
	}
	return size
}

// Terms are everything about an account that does not change.
type Terms struct {
	settings.Account
	Instruments []Instrument
	// Notes say what was assumed.
	Notes       []string
	conversions []conversion
}

// A conversion is a fixed rate, or else the price of a series or its inverse.
type conversion struct {
	fixed   Price
	series  int
	inverse bool
}

// NewTerms finds each series' instrument and how its profit reaches the account's currency.
func NewTerms(listings []market.Listing, account settings.Account) (*Terms, error) {
	t := &Terms{Account: account}
	for symbol := range account.Instruments {
		if !slices.ContainsFunc(listings, func(l market.Listing) bool { return l.Symbol == symbol }) {
			t.Notes = append(t.Notes, fmt.Sprintf("The terms given for %s were not used: the run has no such symbol.", symbol))
		}
	}
	slices.Sort(t.Notes)
	for _, listing := range listings {
		in := newInstrument(listing, account)
		if in.Quote = cmp.Or(in.Quote, account.Currency); in.Inferred {
			t.Notes = append(t.Notes, fmt.Sprintf("%s is not built in: taken as %d digits, one unit a lot, quoted in %s. Set --instruments to change that.", in.Symbol, in.Digits, in.Quote))
		}
		t.Instruments = append(t.Instruments, in)
	}
	oneSymbol := !slices.ContainsFunc(listings, func(l market.Listing) bool { return l.Symbol != listings[0].Symbol })
	for i, in := range t.Instruments {
		c, ok := t.findConversion(i)
		if !ok && !oneSymbol {
			return nil, fmt.Errorf("%s pays in %s, and no rate to %s is known: add that pair's bars, or set --rates %[2]s=VALUE", in.Symbol, in.Quote, t.Currency)
		}
		if !ok {
			t.Notes = append(t.Notes, fmt.Sprintf("No rate from %s to %s is known, so the account is kept in %[1]s.", in.Quote, t.Currency))
			t.Currency, c = in.Quote, conversion{fixed: unitPrice}
		}
		t.conversions = append(t.conversions, c)
	}
	return t, nil
}

// Alone is the terms of an account with only one of the series. A rate that another gives is fixed at that one's price.
func (t *Terms) Alone(series int, price func(series int) float64) *Terms {
	c := t.conversions[series]
	if c.fixed == 0 && c.series != series {
		if c.fixed = PriceOf(price(c.series)); c.inverse {
			c.fixed = PriceOf(1 / price(c.series))
		}
	}
	c.series = 0
	return &Terms{Account: t.Account, Instruments: t.Instruments[series : series+1], conversions: []conversion{c}}
}

func (t *Terms) findConversion(series int) (conversion, bool) {
	own := t.Instruments[series]
	if own.Quote == t.Currency {
		return conversion{fixed: unitPrice}, true
	}
	if own.Base == t.Currency {
		return conversion{series: series, inverse: true}, true
	}
	for i, in := range t.Instruments {
		if inverse := in.Base == t.Currency && in.Quote == own.Quote; inverse || in.Base == own.Quote && in.Quote == t.Currency {
			return conversion{series: i, inverse: inverse}, true
		}
	}
	rate, ok := t.Rates[own.Quote]
	return conversion{fixed: PriceOf(rate)}, ok
}
