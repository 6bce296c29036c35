package statement

import (
	"cmp"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Account is a statement as a ledger.
type Account struct {
	// Terms has an instrument for each symbol, and Series its bars while the account traded. Those may be none.
	Terms  *trading.Terms
	Series []Series
	Ledger []trading.Entry
	// Covered says, for each closing in the ledger, whether the bars show its trade.
	Covered []bool
	Audit   external.Audit
	Notes   []string
}

// NewAccount plays a statement's trades over any bars. The settings give what the statement does not.
func NewAccount(st *Statement, bars []Series, account settings.Account) (*Account, error) {
	account.Deposit = cmp.Or(st.Deposit, account.Deposit)
	account.Currency = cmp.Or(st.Currency, account.Currency)
	p, err := priceAll(st, bars, account)
	if err != nil {
		return nil, err
	}
	if len(p.symbols) == 1 && math.IsNaN(st.Trades[0].Gross) {
		account.Currency = p.symbols[0].books.Currency
	}
	first, last := p.span()
	a := &Account{Terms: &trading.Terms{Account: account}}
	for _, s := range p.symbols {
		a.Terms.Instruments = append(a.Terms.Instruments, s.books.Instruments[0])
		during := slices.DeleteFunc(slices.Clone(s.Bars), func(bar market.Bar) bool {
			return s.Closes(bar.Time) <= first || bar.Time > last
		})
		a.Series = append(a.Series, Series{Listing: s.Listing, Bars: during})
	}
	a.audit(st, &p, bars)
	a.play(&p, first, last)
	a.note(st, &p)
	return a, nil
}

// An event is a bar's close, a trade's opening or closing, or the end of a day. At one time they come in that order.
type event struct {
	time int64
	kind int
	// index is that of the series, or of the trade.
	index int
	price float64
}

const (
	barCloses = iota
	tradeOpens
	// tradeStaysOpen is the opening of one that never closes.
	tradeStaysOpen
	tradeCloses
	dayEnds
)

func (a *Account) events(p *pricing, first, last int64) (events []event) {
	trades := p.closed
	const day = int64(market.Day)
	endOfDay := func(time int64) int64 { return time - market.Phase(time, day) + day }
	ends := map[int64]bool{}
	for series := range a.Series {
		s := &a.Series[series]
		for _, bar := range s.Bars {
			closes := s.Closes(bar.Time)
			events = append(events, event{closes, barCloses, series, bar.Close})
			ends[endOfDay(closes-1)] = true
		}
	}
	for i := range trades {
		events = append(events, event{time: trades[i].Opened, kind: tradeOpens, index: i})
		events = append(events, event{time: trades[i].Closed, kind: tradeCloses, index: i})
		ends[endOfDay(trades[i].Closed)] = true
	}
	for i := range p.stillOpen {
		events = append(events, event{time: p.stillOpen[i].Opened, kind: tradeStaysOpen, index: i})
	}
	if slices.ContainsFunc(trades, func(t priced) bool { return !t.spanned }) {
		const firstSaturday = 2 * day // of 1970
		for end := endOfDay(first); end < last; end += day {
			ends[end] = ends[end] || market.Phase(end-day-firstSaturday, 7*day) >= 2*day
		}
	}
	for end, counts := range ends {
		if counts {
			events = append(events, event{time: end, kind: dayEnds})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.time, b.time), a.kind-b.kind) })
	return events
}

// exposure is a series' open trades together. Their profit at a price is perPoint times that, less cost.
type exposure struct{ perPoint, cost, price float64 }

func (x *exposure) profit() float64 { return x.perPoint*x.price - x.cost }

func (x *exposure) add(t *priced, sign float64) {
	if x.price == 0 {
		x.price = t.OpenPrice
	}
	x.perPoint += sign * float64(t.Side) * t.perPoint
	x.cost += sign * float64(t.Side) * t.perPoint * t.OpenPrice
}

// play writes the ledger. It marks the open trades at each bar's close, so a loss counts before it is taken.
func (a *Account) play(p *pricing, first, last int64) {
	trades := p.closed
	deposit := trading.MoneyOf(a.Terms.Deposit)
	balance := deposit
	peak := deposit
	var drawdowns trading.Drawdowns
	exposures := make([]exposure, len(a.Series))
	floating := func() trading.Money {
		total := 0.0
		for i := range exposures {
			total += exposures[i].profit()
		}
		return trading.MoneyOf(total)
	}
	events := a.events(p, first, last)
	for i, e := range events {
		switch e.kind {
		case barCloses:
			exposures[e.index].price = e.price
		case tradeStaysOpen:
			exposures[p.stillOpen[e.index].series].add(&p.stillOpen[e.index], 1)
		case tradeOpens, tradeCloses:
			balance = a.book(&trades[e.index], e.kind, &exposures[trades[e.index].series], balance)
		}
		// Between bars the marks are stale, and at one time some series have yet to be marked.
		moreToMark := i+1 < len(events) && events[i+1].time == e.time && events[i+1].kind == barCloses
		hasNoBars := e.kind == tradeCloses && !trades[e.index].covered
		if e.kind == barCloses && !moreToMark || hasNoBars || e.kind == dayEnds {
			drawdowns.Mark(balance+floating(), deposit, &peak)
		}
		if e.kind == dayEnds {
			a.Ledger = append(a.Ledger, trading.Entry{
				Time:      e.time,
				Kind:      trading.Statement,
				Balance:   balance,
				Equity:    balance + floating(),
				Drawdowns: drawdowns,
			})
		}
	}
}

// book writes a trade's opening or its closing, and gives the balance after it.
func (a *Account) book(t *priced, kind int, held *exposure, balance trading.Money) trading.Money {
	in := &a.Terms.Instruments[t.series]
	entry := trading.Entry{
		Time:       t.Opened,
		Kind:       trading.Opened,
		Symbol:     in.Symbol,
		Timeframe:  in.Timeframe.String(),
		Scale:      in.Scale,
		Side:       t.Side,
		Lots:       in.Lots(t.Lots),
		Price:      in.Price(t.OpenPrice),
		StopLoss:   in.Price(t.Stop),
		TakeProfit: in.Price(t.Target),
	}
	sign := 1.0
	if kind == tradeCloses {
		sign = -1
		entry.Kind = trading.Closed
		entry.OpenTime = t.Opened
		entry.OpenPrice = entry.Price
		entry.Time = t.Closed
		entry.Price = in.Price(t.ClosePrice)
		entry.Spread = -trading.MoneyOf(t.spread)
		entry.Commission = trading.MoneyOf(t.Commission)
		entry.Swap = trading.MoneyOf(t.Swap)
		entry.Profit = trading.MoneyOf(t.Gross) + entry.Commission + entry.Swap
		entry.Value = trading.MoneyOf(t.perPoint * t.OpenPrice)
		balance += entry.Profit
		entry.Balance = balance
		a.Covered = append(a.Covered, t.covered)
	}
	if t.covered {
		held.add(t, sign)
	}
	a.Ledger = append(a.Ledger, entry)
	return balance
}
