package trading

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// Instrument is the terms on which a series trades. A point is one unit of the last of its Digits, and its Tick is the
// step in which prices move, as far as its first bars show.
type Instrument struct {
	market.Listing
	Scale        `json:"scale,omitempty"`
	Class        market.Class `json:"class"`
	Base         string       `json:"base"`
	Quote        string       `json:"quote"`
	Sessions     Sessions     `json:"sessions"`
	ContractSize float64      `json:"contract_size"`
	LotStep      float64      `json:"lot_step"`
	MinLots      float64      `json:"min_lots"`
	MaxLots      float64      `json:"max_lots"`
	// StopLevel is the least distance of a stop or a target beyond the spread, in points.
	StopLevel float64 `json:"stop_level"`
	// SpreadFloor and SpreadBPS are the least spread, in points and in basis points of the price.
	SpreadFloor float64 `json:"spread_floor"`
	SpreadBPS   float64 `json:"spread_bps"`
	// Commission is for each lot, in the account's currency, and FeeBPS is of a fill's value. Each side pays both.
	Commission float64 `json:"commission"`
	FeeBPS     float64 `json:"fee_bps"`
	// Slippage and the swaps are in points.
	Slippage  float64 `json:"slippage"`
	SwapLong  float64 `json:"swap_long"`
	SwapShort float64 `json:"swap_short"`
	// Margin is a share of a position's value.
	Margin float64 `json:"margin"`
	// Rollover says that spreads widen at the end of each trading day.
	Rollover bool `json:"rollover"`
	// Inferred is set where the size of a lot is neither built in nor given.
	Inferred bool `json:"inferred"`

	// original says that these are the terms of version 0.1.0.
	original bool
	// opensAfter is how long after rollover its week begins.
	opensAfter int64
	// quoteAssumed says that neither the symbol nor the settings gave Quote, so it is the account's currency.
	quoteAssumed bool
	// These say that the settings gave a term, which the broker then takes at its word.
	tickGiven, spreadGiven, sessionsGiven bool
	// digitsKnown says that Digits are customary or given, and so do not depend on the bars.
	digitsKnown bool
	// Prices are read to the nearest grain: always if onGrain is set, and otherwise where that removes only noise.
	grain   float64
	onGrain bool

	// These are worked out once, since every bar needs them. The point and the grain are in the units of a Price.
	timeframeName string
	pointUnits    float64
	grainUnits    Price
	exactContract udecimal.Decimal
	// wholeContract is ContractSize if that is a whole number, and otherwise zero.
	wholeContract uint64
}

// IsPair reports whether it is a currency pair or a metal, whose market rests at weekends.
func (in *Instrument) IsPair() bool {
	return in.Class == market.CurrencyPair || in.Class == market.Metal
}

// Currencies gives the base and the quote under the codes by which exposures add up. A dollar stablecoin is USD.
func (in *Instrument) Currencies() (base, quote string) {
	return plainCurrency(in.Base), plainCurrency(in.Quote)
}

// OpenSeconds is for how long its market is open between two times.
func (in *Instrument) OpenSeconds(from, until int64) int64 {
	return in.Sessions.OpenSeconds(from, until)
}

// Points is a distance in points as a price.
func (in *Instrument) Points(points float64) Price { return Price(whole(points * in.pointUnits)) }

// Size rounds a size down to one that can be traded. It is zero under the least, and for NaN.
func (in *Instrument) Size(lots float64) Lots {
	if !(lots > 0) {
		return 0
	}
	steps := Lots(min(lots, in.MaxLots)/in.LotStep + 1e-9)
	size := steps * in.Lots(in.LotStep)
	if size < in.Lots(in.MinLots) {
		return 0
	}
	return size
}

// newInstrument starts from the defaults of the symbol's class. The account's own costs override those, then the
// settings for the class, and last the settings for the symbol.
func newInstrument(listing market.Listing, account *settings.Account) (Instrument, error) {
	own := account.Instruments[listing.Symbol]
	var in Instrument
	switch {
	case !account.HasOldTerms():
		in = retailInstrument(listing, own.Class)
	case fitsOriginalTerms(listing.FirstPrice):
		in = originalInstrument(listing)
	default:
		return in, fmt.Errorf("--terms 0.1.0 cannot count prices such as %v, which %s has",
			listing.FirstPrice, listing.Symbol)
	}
	in.Margin = max(in.Margin, 1/account.Leverage)
	in.Commission = account.Commission
	in.Slippage = account.Slippage
	in.SwapLong = account.SwapLong
	in.SwapShort = account.SwapShort
	for _, key := range []string{string(in.Class), listing.Symbol} {
		if err := in.override(account.Instruments[key]); err != nil {
			return in, fmt.Errorf("instruments: %s: %w", key, err)
		}
	}
	if in.Quote == "" {
		in.Quote = account.Currency
		in.quoteAssumed = true
	}
	in.LotStep = max(in.LotStep, in.LotsFloat(1))
	in.MinLots = max(in.MinLots, in.LotStep)
	in.MaxLots = min(in.MaxLots, in.LotsFloat(mostLots))
	in.precompute()
	return in, nil
}

func (in *Instrument) precompute() {
	in.pointUnits = math.Pow10(priceDecimals + int(in.Scale) - in.Digits)
	in.grainUnits = max(in.Price(in.grain), 1)
	in.exactContract = decimalOf(in.ContractSize, 6)
	in.wholeContract = 0
	if in.ContractSize == math.Trunc(in.ContractSize) {
		in.wholeContract = uint64(in.ContractSize)
	}
	in.timeframeName = in.Timeframe.String()
}

// mostLots is the largest size of one order.
const mostLots = Lots(1e18)

func (in *Instrument) override(given settings.Instrument) error {
	if given.Digits != nil {
		in.setDigits(*given.Digits)
	}
	if given.Tick != nil {
		if in.Price(*given.Tick) == 0 {
			return fmt.Errorf("tick %v is too small for prices near %v", *given.Tick, in.FirstPrice)
		}
		in.setTick(*given.Tick)
		in.tickGiven = true
	}
	if given.Quote != nil {
		in.Quote = *given.Quote
	}
	if given.Sessions != nil {
		if err := in.setSessions(*given.Sessions); err != nil {
			return fmt.Errorf("sessions: %w", err)
		}
	}
	if given.SpreadFloor != nil || given.SpreadBPS != nil {
		in.SpreadFloor = 0
		in.SpreadBPS = 0
		// A share of the price cannot know the tick, so only points, or no spread at all, may go under one.
		in.spreadGiven = given.SpreadBPS == nil || *given.SpreadBPS == 0
	}
	if given.ContractSize != nil {
		in.Inferred = false
	}
	take(&in.ContractSize, given.ContractSize)
	take(&in.LotStep, given.LotStep)
	take(&in.MinLots, given.MinLots)
	take(&in.MaxLots, given.MaxLots)
	take(&in.StopLevel, given.StopLevel)
	take(&in.SpreadFloor, given.SpreadFloor)
	take(&in.SpreadBPS, given.SpreadBPS)
	take(&in.Commission, given.Commission)
	take(&in.FeeBPS, given.FeeBPS)
	take(&in.Slippage, given.Slippage)
	take(&in.SwapLong, given.SwapLong)
	take(&in.SwapShort, given.SwapShort)
	take(&in.Margin, given.Margin)
	return nil
}

// take sets a term, if it was given.
func take(term, given *float64) {
	if given != nil {
		*term = *given
	}
}

// setDigits changes the size of a point, and keeps a built-in spread the same in price.
func (in *Instrument) setDigits(digits int) {
	if !in.spreadGiven {
		in.SpreadFloor *= math.Pow10(digits - in.Digits)
	}
	if in.original || in.onGrain && in.grain == math.Pow10(-in.Digits) {
		in.setTick(math.Pow10(-digits))
	}
	in.Digits = digits
	in.digitsKnown = true
}

// setTick rounds every price to a tick, however finely the bars give it.
func (in *Instrument) setTick(tick float64) {
	in.Tick = tick
	in.grain = tick
	in.onGrain = true
}

func (in *Instrument) setSessions(text string) error {
	sessions, err := ParseSessions(strings.TrimSpace(text))
	if err != nil {
		return err
	}
	if in.Zone == "" && sessions.zone != nil {
		sessions.zone = time.UTC // The series' times stand as they were written, and so do the hours.
	}
	in.Sessions = sessions
	in.sessionsGiven = true
	return nil
}
