package trading

import (
	"math"
	"path"
	"strings"
	"sync"

	"github.com/barcast/barcast/shared/market"
)

// classTerms are what a retail account pays in a class. A stored run replays its ledger from these, so they change only
// under a new name in settings.Account.CostModel.
type classTerms struct {
	spreadBPS, feeBPS float64
	// margin is zero where the account's leverage alone decides it.
	margin   float64
	sessions string
}

const (
	currencyHours = "Sun-Thu 17:00-17:00 America/New_York"
	futureHours   = "Sun-Thu 18:00-17:00 America/New_York"
)

var retailTerms = map[market.Class]classTerms{
	market.CurrencyPair: {spreadBPS: 1, sessions: currencyHours},
	market.Metal:        {spreadBPS: 2, sessions: futureHours},
	market.Coin:         {spreadBPS: 1, feeBPS: 10, margin: 0.5, sessions: alwaysOpen},
	market.Share:        {spreadBPS: 1, margin: 0.5, sessions: "Mon-Fri 09:30-16:00 America/New_York"},
	market.Index:        {spreadBPS: 1, margin: 0.05, sessions: futureHours},
	market.Future:       {spreadBPS: 1, feeBPS: 0.25, margin: 0.1, sessions: futureHours},
}

// exchangeHours are the sessions of shares whose symbol ends in an exchange's suffix.
var exchangeHours = map[string]string{
	".L":  "Mon-Fri 08:00-16:30 Europe/London",
	".DE": "Mon-Fri 09:00-17:30 Europe/Berlin",
	".PA": "Mon-Fri 09:00-17:30 Europe/Paris",
	".AS": "Mon-Fri 09:00-17:30 Europe/Amsterdam",
	".T":  "Mon-Fri 09:00-11:30,12:30-15:30 Asia/Tokyo",
	".HK": "Mon-Fri 09:30-12:00,13:00-16:00 Asia/Hong_Kong",
	".NS": "Mon-Fri 09:15-15:30 Asia/Kolkata",
	".AX": "Mon-Fri 10:00-16:00 Australia/Sydney",
}

// builtInSessions has each of the texts above, parsed once.
var builtInSessions = sync.OnceValue(func() map[string]Sessions {
	parsed := map[string]Sessions{}
	for _, terms := range retailTerms {
		parsed[terms.sessions] = mustParseSessions(terms.sessions)
	}
	for _, text := range exchangeHours {
		parsed[text] = mustParseSessions(text)
	}
	return parsed
})

// retailInstrument has the defaults of a class, which is guessed from the symbol unless it is given.
func retailInstrument(listing market.Listing, class *market.Class) Instrument {
	in := Instrument{Listing: listing, Scale: scaleOf(listing)}
	in.Base, in.Quote = Pair(listing.Symbol)
	in.Class = classOf(listing.Symbol, in.Base, in.Quote)
	if class != nil && *class != "" {
		in.Class = *class
	}
	if in.Class != market.Metal && isMetalName(listing.Symbol) {
		in.Base = listing.Symbol
		in.Quote = ""
	}

	terms := retailTerms[in.Class]
	if hours := exchangeHours[strings.ToUpper(path.Ext(listing.Symbol))]; hours != "" && in.Class == market.Share {
		terms.sessions = hours
	}
	in.SpreadBPS = terms.spreadBPS
	in.FeeBPS = terms.feeBPS
	in.Margin = terms.margin
	in.Sessions = builtInSessions()[terms.sessions]

	in.Digits = Digits(listing)
	in.grain = max(math.Pow10(-listing.Digits), in.PriceFloat(1))
	in.Tick = max(listing.Tick, in.grain)
	if in.IsPair() {
		in.setPairTerms()
	} else {
		in.setUnitLots()
	}
	return in
}

// scaleOf keeps Scale 0 for small prices whose digits fit it, so that their ledger stays in billionths.
func scaleOf(listing market.Listing) Scale {
	const leastOrdinary = 1e-6
	fits := listing.Digits <= priceDecimals && !listing.Provisional
	if fits && listing.FirstPrice >= leastOrdinary && listing.FirstPrice < largePrice {
		return 0
	}
	return scaleFor(listing.FirstPrice)
}

// setUnitLots makes a lot one share, coin or point of an index, and lets it be split finely.
func (in *Instrument) setUnitLots() {
	in.Inferred = true
	in.ContractSize = 1
	in.MaxLots = in.LotsFloat(mostLots)
	in.LotStep = in.LotsFloat(100)
	if in.LotStep*in.FirstPrice > 1 {
		in.LotStep = in.LotsFloat(1)
	}
}

// setPairTerms gives a currency pair or a metal its lots, its spread and its rollover.
func (in *Instrument) setPairTerms() {
	const exoticBPS = 5
	in.setCustomaryLots()
	in.Rollover = in.Timeframe < market.Day

	digits, customary := customaryDigits(in.Base, in.Quote)
	points := dollarPairPoints(in.Base, in.Quote)
	switch {
	case points > 0:
		in.SpreadBPS = 0
		in.SpreadFloor = points * math.Pow10(in.Digits-digits)
	case isMetal(in.Base):
		in.SpreadBPS = metals[in.Base].spreadBPS
	case isCurrency(in.Base) && (!majors[in.Base] || !majors[in.Quote]):
		in.SpreadBPS = exoticBPS
	}
	if customary {
		in.setCustomaryTick()
	}
}

// setCustomaryTick makes a point the finest tick, unless the price is so small that a point is a large part of it.
func (in *Instrument) setCustomaryTick() {
	const coarsestPoint = 1e-4 // as a share of the price
	in.digitsKnown = true
	point := math.Pow10(-in.Digits)
	shown := in.Tick
	if in.FirstPrice == 0 {
		in.setTick(point)
	} else if point <= coarsestPoint*in.FirstPrice {
		in.setTick(point)
		in.Tick = max(shown, point)
	}
}

// dollarPairPoints is the spread of gold or a major currency against the dollar, at its customary digits. It is zero
// for any other pair.
func dollarPairPoints(base, quote string) float64 {
	switch {
	case base == "XAU" && quote == "USD":
		return 20
	case majors[base] && majors[quote] && (base == "USD" || quote == "USD"):
		return 10
	default:
		return 0
	}
}

// setCustomaryLots gives a currency pair or a metal the lots that brokers have in common.
func (in *Instrument) setCustomaryLots() {
	in.Inferred = false
	in.ContractSize = 100000
	in.LotStep = 0.01
	in.MaxLots = 100
	if in.Class == market.Metal || isMetal(in.Base) {
		in.ContractSize = max(metals[in.Base].ounces, 100)
		in.opensAfter = hour
	}
}

// customaryDigits is the number of decimals that most brokers quote a pair to, if there is one.
func customaryDigits(base, quote string) (digits int, found bool) {
	switch {
	case !isCustomary(base, quote):
		return 0, false
	case isMetal(base):
		return metals[base].digits, true
	case quote == "JPY" || quote == "HUF":
		return 3, true
	default:
		return 5, true
	}
}

// Digits is the number of decimals of a series' point, unless the settings say otherwise. Spreads are counted in it.
func Digits(listing market.Listing) int {
	base, quote := Pair(listing.Symbol)
	return digitsOf(listing, base, quote)
}

func digitsOf(listing market.Listing, base, quote string) int {
	digits, customary := customaryDigits(base, quote)
	// Some brokers quote one digit more, and count their spreads in it.
	if !customary || listing.Digits == digits+1 {
		return listing.Digits
	}
	return digits
}
