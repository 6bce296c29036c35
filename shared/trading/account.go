package trading

import "github.com/barcast/barcast/shared/market"

// Order asks to open a position at the next bar's open, with a stop and a target at distances from the fill.
// One that adds to a position leaves its stop and target where they are.
type Order struct {
	Ticket, BarTime int64
	Side            Side
	Lots            Lots
	Stop, Target    Price
	// For a real broker: the price that is expected, and the worst that may be paid.
	Expected, Bound Price
}

// Position is an open trade. Its Stop and Target are prices.
type Position struct {
	Order
	OpenTime  int64
	OpenPrice Price
	// Bars counts those that have closed since it opened.
	Bars                               int
	Spread, Slippage, Commission, Swap Money
}

// Book is one series' part of an account.
type Book struct {
	Clock Clock
	// Bar is the latest; its Time and Close are zero before the first.
	Bar market.Bar
	// Bid is the latest price, and Spread what a fill in that bar pays.
	Bid, Spread Price
	Position    *Position
	// The orders that wait for the next open. Closing is how much to close, for a Reason.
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

// Account is the simulated broker's state.
type Account struct {
	Balance Money
	Tickets int64
	Books   []Book
}

// Open starts an account.
func (t *Terms) Open() Account {
	a := Account{Balance: MoneyOf(t.Deposit)}
	for _, in := range t.Instruments {
		a.Books = append(a.Books, Book{Clock: Clock{Zoned: in.Zone != ""}})
	}
	return a
}

// Broker simulates a broker on bars of bid prices. Series are numbered as the Terms' instruments.
// It appends what happens to Ledger, which its owner empties.
type Broker struct {
	*Terms
	*Account
	Ledger []Entry
	// Quiet keeps no ledger.
	Quiet bool
	// Remote fills nothing, and only marks the prices: its owner books what a real broker reports.
	Remote bool
	// Placed counts the orders that open or close, since this Broker was made.
	Placed int
}

// rate converts a series' quote currency. If that takes the series' own price, it is the one given.
func (b *Broker) rate(series int, own Price) Rate {
	c := b.conversions[series]
	if c.fixed != 0 {
		return Rate{c.fixed, unitPrice}
	}
	if c.series != series {
		own = b.Books[c.series].Bid
	}
	if c.inverse && own != 0 {
		return Rate{unitPrice, own}
	}
	return Rate{own, unitPrice}
}

// worth is what a move of the price earns a long position, when the price stands at some level.
func (b *Broker) worth(series int, move Price, lots Lots, at Price) Money {
	if move == 0 {
		return 0
	}
	units := lots.decimal().Mul(LotsOf(b.Instruments[series].ContractSize).decimal())
	return b.rate(series, at).convert(move.decimal().Mul(units))
}

// PerLot is what a move of the price is worth to one lot now. It is 0 while no rate is known.
func (b *Broker) PerLot(series int, move Price) float64 {
	return move.Float() * b.Instruments[series].ContractSize * b.rate(series, b.Books[series].Bid).Float()
}

// exit is the price at which a position closes, given the bid: shorts buy back at the ask.
func (book *Book) exit(bid Price) Price {
	if book.Position.Side == Sell {
		return bid + book.Spread
	}
	return bid
}

// profit is net of the costs so far.
func (b *Broker) profit(series int, p *Position, price Price) Money {
	return b.worth(series, Price(p.Side)*(price-p.OpenPrice), p.Lots, price) + p.Commission + p.Swap
}

// Floating is the profit of a series' position at its latest price, if it has one.
func (b *Broker) Floating(series int) Money {
	if book := &b.Books[series]; book.Position != nil {
		return b.profit(series, book.Position, book.exit(book.Bid))
	}
	return 0
}

// Equity is the balance with the open positions marked at their latest prices.
func (b *Broker) Equity() Money {
	equity := b.Balance
	for i := range b.Books {
		equity += b.Floating(i)
	}
	return equity
}

func (b *Broker) margin(series int, lots Lots) float64 {
	return b.PerLot(series, b.Books[series].Bid) * lots.Float() * b.Instruments[series].Margin
}

func (b *Broker) usedMargin() (used float64) {
	for i := range b.Books {
		if p := b.Books[i].Position; p != nil {
			used += b.margin(i, p.Lots)
		}
	}
	return used
}

// wideFactor multiplies the spread's floor near a rollover, when the bid sags and real spreads are wide.
const wideFactor = 5

// NextSpread is the least that a fill will pay in a bar that opens at a time: the latest bar's recorded
// spread, or the floor. MetaTrader records a bar's lowest spread, which is often zero.
func (b *Broker) NextSpread(series int, opens int64) Price {
	in, book := &b.Instruments[series], &b.Books[series]
	floor := in.Points(in.SpreadFloor)
	if in.SpreadFloor < 0 {
		floor = book.Bid / 10000
	}
	if book.Clock.Wide(opens) {
		floor *= wideFactor
	}
	return max(floor, in.Points(book.Bar.Spread))
}

// Note adds an entry about a series to the ledger.
func (b *Broker) Note(series int, e Entry) {
	if b.Quiet {
		return
	}
	in := &b.Instruments[series]
	e.Symbol, e.Timeframe = in.Symbol, in.Timeframe.String()
	b.Ledger = append(b.Ledger, e)
}
