package statement

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Series is some bars that trades may have been made on.
type Series struct {
	market.Listing
	Bars []market.Bar
}

// at is the place of the bar that a time lies in, or of the last before it. It is -1 outside the bars. The close of
// the last bar counts as inside.
func (s *Series) at(time int64) int {
	if len(s.Bars) == 0 || time > s.Closes(s.Bars[len(s.Bars)-1].Time) {
		return -1
	}
	return sort.Search(len(s.Bars), func(i int) bool { return s.Bars[i].Time > time }) - 1
}

// symbol is one that the statement trades.
type symbol struct {
	Series
	// books is an account of the symbol alone, which knows its spread and what a move is worth.
	books *trading.Broker
	// pointValue is what a move of 1 earns one lot, if the statement shows that.
	pointValue float64
}

// findSeries gives the first bars that are a symbol's. It may carry a broker's suffix, as EURUSD.m and US500.cash do.
func findSeries(name string, all []Series) Series {
	isSame := func(s Series) bool { return external.PlainSymbol(s.Symbol) == external.PlainSymbol(name) }
	isSamePair := func(s Series) bool { return trading.SamePair(s.Symbol, name) }
	isSuffixed := func(s Series) bool { return hasSuffixAfter(name, s.Symbol) || hasSuffixAfter(s.Symbol, name) }
	for _, matches := range []func(Series) bool{isSame, isSamePair, isSuffixed} {
		if at := slices.IndexFunc(all, matches); at >= 0 {
			return all[at]
		}
	}
	return Series{}
}

// hasSuffixAfter reports whether a name is a symbol and then a suffix, which only a pair needs no mark before.
func hasSuffixAfter(name, symbol string) bool {
	suffix, found := strings.CutPrefix(strings.ToUpper(name), strings.ToUpper(symbol))
	return found && (len(symbol) == len("EURUSD") || strings.IndexAny(suffix, "._-#+") == 0)
}

func newSymbol(name string, trades []Trade, all []Series, account settings.Account) (*symbol, error) {
	s := &symbol{Series: findSeries(name, all)}
	if s.Bars == nil {
		s.Listing = listingOf(name, trades)
	}
	s.Symbol = name
	if err := market.CheckSymbol(name); err != nil {
		return nil, err
	}
	if math.IsNaN(s.FirstPrice) {
		return nil, fmt.Errorf("the trades in %s have no prices: add the columns open_price and close_price, "+
			"or give its bars with --bars", name)
	}
	terms, err := trading.NewTerms([]market.Listing{s.Listing}, account)
	if err != nil {
		return nil, err
	}
	s.books = &trading.Broker{Terms: terms, Account: new(terms.Open()), Quiet: true}
	return s, nil
}

// listingOf describes a symbol that has no bars by its trades' prices.
func listingOf(name string, trades []Trade) market.Listing {
	const mostDigits = 8
	listing := market.Listing{Series: market.Series{Timeframe: market.Hour}, Zone: "UTC", FirstPrice: math.NaN()}
	for i := range trades {
		if price := trades[i].ClosePrice; trades[i].Symbol == name && price > 0 {
			_, decimals, _ := strings.Cut(strconv.FormatFloat(price, 'f', -1, 64), ".")
			listing.Digits = max(listing.Digits, min(len(decimals), mostDigits))
			listing.FirstPrice = price
		}
	}
	return listing
}

// priced is a trade with all that its entries in the ledger need.
type priced struct {
	Trade
	series int
	// perPoint is what a move of 1 earns it, and spread is an estimate of what it paid for that.
	perPoint, spread float64
	// covered says that the bars span it, and show its prices.
	covered bool
	// spanned says only the first.
	spanned bool
}

// price fills in what the file left out of a trade.
func (s *symbol) price(t Trade, st *Statement) (priced, error) {
	fromBars := math.IsNaN(t.OpenPrice + t.ClosePrice)
	switch {
	case fromBars && st.DatesOnly: // The trader may have seen all of that day.
		t.Opened = s.endOfDay(t.Opened)
		t.Closed = s.endOfDay(t.Closed)
	case fromBars && s.Bars != nil: // A trade's own prices would show that it is on another clock.
		if err := external.CheckZones(st.Name, st.Zone, s.Listing); err != nil {
			return priced{}, err
		}
	}
	p := priced{Trade: t}
	opened := s.at(t.Opened)
	closed := s.at(t.Closed)
	p.spanned = opened >= 0 && closed >= 0
	if fromBars && !p.spanned {
		return p, fmt.Errorf("the trade in %s of %s has no prices, and no bars to take them from",
			t.Symbol, market.Stamp(t.Opened))
	}
	if fromBars {
		p.OpenPrice = s.nextPrice(opened, t.Opened)
		p.ClosePrice = s.nextPrice(closed, t.Closed)
	}
	in := &s.books.Instruments[0]
	s.books.Books[0].Bid = in.Price(p.OpenPrice)
	spread := in.PriceFloat(s.books.NextSpread(0, t.Opened))
	p.covered = p.spanned && (fromBars || s.shows(opened, p.OpenPrice, spread))
	perLot := s.books.PerLot(0, s.books.Books[0].Bid) / p.OpenPrice
	if st.InUnits {
		perLot /= in.ContractSize
	}
	p.perPoint = cmp.Or(s.pointValue, perLot) * t.Lots
	p.spread = spread * p.perPoint
	if math.IsNaN(p.Gross) {
		p.Gross = p.move() * p.perPoint
	}
	if fromBars && math.IsNaN(t.Gross) {
		p.Gross -= p.spread
	}
	return p, nil
}

// endOfDay is the last moment that the bars have of a date. It is the date itself if they have none.
func (s *symbol) endOfDay(date int64) int64 {
	next := date + int64(market.Day)
	later := sort.Search(len(s.Bars), func(i int) bool { return s.Bars[i].Time >= next })
	if later == 0 {
		return date
	}
	return max(min(s.Closes(s.Bars[later-1].Time), next)-1, date)
}

// nextPrice is the first that the bars have at a time in one of them, or after it.
func (s *symbol) nextPrice(bar int, time int64) float64 {
	switch {
	case s.Bars[bar].Time == time:
		return s.Bars[bar].Open
	case s.Closes(s.Bars[bar].Time) <= time && bar+1 < len(s.Bars): // The market is closed.
		return s.Bars[bar+1].Open
	}
	return s.Bars[bar].Close
}

// shows reports whether a price could have been dealt at in a bar. Another broker's prices differ a little.
func (s *symbol) shows(bar int, price, spread float64) bool {
	b := &s.Bars[bar]
	leeway := 3*spread + (b.High-b.Low)/10
	return price >= b.Low-leeway && price <= b.High+leeway
}

// A pricing is a statement's symbols in order of name, and its trades.
type pricing struct {
	symbols []*symbol
	// closed are in order of closing. stillOpen has only the open trades that the bars show.
	closed, stillOpen []priced
}

func priceAll(st *Statement, all []Series, account settings.Account) (p pricing, err error) {
	names := symbolsOf(st, all)
	values := pointValues(st.Trades)
	for _, name := range names {
		s, err := newSymbol(name, st.Trades, all, account)
		if err != nil {
			return p, err
		}
		s.pointValue = values[name]
		p.symbols = append(p.symbols, s)
	}
	for _, t := range st.Trades {
		series, _ := slices.BinarySearch(names, t.Symbol)
		s := p.symbols[series]
		if math.IsNaN(t.Gross) && len(names) > 1 && s.books.Currency != account.Currency {
			return p, fmt.Errorf("%s gives no profits, and no rate from %s is known: set --rates %[2]s=VALUE",
				st.Name, s.books.Currency)
		}
		closed, err := s.price(t, st)
		if err != nil {
			return p, err
		}
		closed.series = series
		closed.Commission += st.Charges / float64(len(st.Trades))
		p.closed = append(p.closed, closed)
	}
	slices.SortStableFunc(p.closed, func(a, b priced) int { return cmp.Compare(a.Closed, b.Closed) })
	p.priceStillOpen(st, names)
	return p, nil
}

// symbolsOf lists those with a trade that has closed, and those with an open one that has bars to be marked by.
func symbolsOf(st *Statement, all []Series) []string {
	names := map[string]bool{}
	for i := range st.Trades {
		names[st.Trades[i].Symbol] = true
	}
	for i := range st.StillOpen {
		if name := st.StillOpen[i].Symbol; !names[name] && findSeries(name, all).Bars != nil {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func (p *pricing) priceStillOpen(st *Statement, names []string) {
	for _, t := range st.StillOpen {
		series, found := slices.BinarySearch(names, t.Symbol)
		if !found {
			continue
		}
		t.Closed = t.Opened
		t.ClosePrice = t.OpenPrice
		open, err := p.symbols[series].price(t, st)
		if err == nil && open.covered {
			open.series = series
			p.stillOpen = append(p.stillOpen, open)
		}
	}
}

// span is from the first opening to the last opening or closing.
func (p *pricing) span() (first, last int64) {
	first = math.MaxInt64
	last = math.MinInt64
	for _, t := range slices.Concat(p.closed, p.stillOpen) {
		first = min(first, t.Opened)
		last = max(last, t.Closed)
	}
	return first, last
}
