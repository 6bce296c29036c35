package trading

import (
	"github.com/quagmt/udecimal"

	"github.com/barcast/barcast/shared/market"
)

// Order asks to open a position at the next bar's open, with a stop and a target at distances from the fill.
// One that adds to a position leaves its stop and target where they are.
type Order struct {
	Ticket, BarTime int64
	Side            Side
	Lots            Lots
	Stop, Target    Price
	// Fixed says that Stop and Target are prices. Only then may either be zero, which is none.
	Fixed bool
	// For a real broker, Expected is the price that is expected, and Bound the worst that may be paid.
	Expected, Bound Price
}

// Position is an open trade. Its Stop and Target are prices, or zero for none.
type Position struct {
	Order
	OpenTime  int64
	OpenPrice Price
	// Bars counts those that have closed since it opened.
	Bars                               int
	Spread, Slippage, Commission, Swap Money
}

// Add merges a fill into a position, at their average price.
func (p *Position) Add(fill *Position) {
	p.Lots += fill.Lots
	p.OpenPrice += prorate(fill.OpenPrice-p.OpenPrice, fill.Lots, p.Lots)
	p.Spread += fill.Spread
	p.Slippage += fill.Slippage
	p.Commission += fill.Commission
	p.Swap += fill.Swap
}

// Split takes some lots out of a position, with their share of its costs.
func (p *Position) Split(lots Lots) Position {
	part := *p
	if lots == p.Lots {
		*p = Position{Order: p.Order, OpenTime: p.OpenTime, OpenPrice: p.OpenPrice, Bars: p.Bars}
		p.Lots = 0
		return part
	}
	part.Lots = lots
	part.Spread = prorate(p.Spread, lots, p.Lots)
	part.Slippage = prorate(p.Slippage, lots, p.Lots)
	part.Commission = prorate(p.Commission, lots, p.Lots)
	part.Swap = prorate(p.Swap, lots, p.Lots)

	p.Lots -= part.Lots
	p.Spread -= part.Spread
	p.Slippage -= part.Slippage
	p.Commission -= part.Commission
	p.Swap -= part.Swap
	return part
}

// Book is one series' part of an account.
type Book struct {
	Clock Clock
	Grid  Grid
	// Bar is the latest. Its Time and Close are zero before the first.
	Bar market.Bar
	// Bid is the latest price, and Spread what a fill in that bar pays.
	Bid, Spread Price
	Position    *Position
	// Closing and Opening are the orders that wait for the next open. Closing is how much to close, for a Reason.
	Closing Lots
	Reason  string
	Opening *Order
}

// Staying is how much of the position is not about to be closed.
func (book *Book) Staying() Lots {
	if book.Position == nil {
		return 0
	}
	return book.Position.Lots - book.Closing
}

// Clone shares nothing that the broker changes.
func (book Book) Clone() Book {
	if book.Position != nil {
		book.Position = new(*book.Position)
	}
	return book
}

// exit is the price at which a position closes, given the bid. Shorts buy back at the ask.
func (book *Book) exit(bid Price) Price {
	if book.Position.Side == Sell {
		return bid + book.Spread
	}
	return bid
}

// Account is the simulated broker's state.
type Account struct {
	Balance Money
	Tickets int64
	Books   []Book
}

// Open starts an account.
func (t *Terms) Open() Account {
	a := Account{Balance: MoneyOf(t.Deposit), Books: make([]Book, len(t.Instruments))}
	for i := range t.Instruments {
		in := &t.Instruments[i]
		a.Books[i] = Book{Clock: Clock{Zoned: in.Zone != ""}, Grid: newGrid(in)}
	}
	return a
}

// Broker simulates a broker on bars of bid prices. Series are numbered as the Terms' instruments.
// It appends what happens to Ledger, which its owner empties.
type Broker struct {
	*Terms
	*Account
	Ledger []Entry
	// Quiet writes nothing to the ledger.
	Quiet bool
	// OnTrade, if set, is told of each fill that closes, whether or not there is a ledger.
	OnTrade func(time int64, profit Money)
	// Remote fills nothing, and only marks the prices: its owner books what a real broker reports.
	Remote bool
	// Placed counts the orders that open or close, since this Broker was made.
	Placed int
	// MayHold, if set, lists every series that has a position, and perhaps others. No sum then visits the rest.
	MayHold func() []int
}

func (b *Broker) mayHold() []int {
	if b.MayHold == nil {
		return b.everySeries
	}
	return b.MayHold()
}

// units is how many shares, coins or ounces some lots are.
func (in *Instrument) units(lots Lots) udecimal.Decimal {
	if in.ContractSize == 1 {
		return lots.decimal()
	}
	return lots.decimal().Mul(in.exactContract)
}

// worth is what a move of the price earns a long position, when the price stands at some level.
func (b *Broker) worth(series int, move Price, lots Lots, at Price) Money {
	if move == 0 {
		return 0
	}
	in := &b.Instruments[series]
	rate := b.rate(series, at)
	if amount, fits := rate.convertProduct(move, lots, in.wholeContract); fits {
		return amount
	}
	return rate.convert(move.decimal().Mul(in.units(lots)))
}

// PerLot is what a move of the price is worth to one lot now. It is 0 while no rate is known.
func (b *Broker) PerLot(series int, move Price) float64 {
	in := &b.Instruments[series]
	return in.PriceFloat(move) * in.ContractSize * b.rate(series, b.Books[series].Bid).float()
}

// profit is net of the costs so far.
func (b *Broker) profit(series int, p *Position, price Price) Money {
	return b.worth(series, Price(p.Side)*(price-p.OpenPrice), p.Lots, price) + p.Commission + p.Swap
}

// Floating is the profit of a series' position at its latest price, if it has one.
func (b *Broker) Floating(series int) Money {
	book := &b.Books[series]
	if book.Position == nil {
		return 0
	}
	return b.profit(series, book.Position, book.exit(book.Bid))
}

// Equity is the balance with the open positions marked at their latest prices.
func (b *Broker) Equity() Money {
	equity := b.Balance
	for _, i := range b.mayHold() {
		if b.Books[i].Position != nil {
			equity += b.Floating(i)
		}
	}
	return equity
}

// MarginPerLot is the margin that one lot needs now.
func (b *Broker) MarginPerLot(series int) float64 {
	return b.PerLot(series, b.Books[series].Bid) * b.Instruments[series].Margin
}

func (b *Broker) margin(series int, lots Lots) float64 {
	in := &b.Instruments[series]
	return b.PerLot(series, b.Books[series].Bid) * in.LotsFloat(lots) * in.Margin
}

// usedMargin is that of all the positions.
func (b *Broker) usedMargin() float64 {
	used := 0.0
	for _, i := range b.mayHold() {
		if p := b.Books[i].Position; p != nil {
			used += b.margin(i, p.Lots)
		}
	}
	return used
}

// Note adds an entry about a series to the ledger.
func (b *Broker) Note(series int, e Entry) {
	if b.Quiet {
		return
	}
	in := &b.Instruments[series]
	e.Symbol = in.Symbol
	e.Timeframe = in.timeframeName
	e.Scale = in.Scale
	if e.Kind == Opened && !b.HasOldTerms() {
		e.Value = b.worth(series, e.Price, e.Lots, e.Price)
	}
	b.Ledger = append(b.Ledger, e)
}
