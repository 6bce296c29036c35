package trading

func (o Order) entry(kind EntryKind, time int64, reason string) Entry {
	return Entry{
		Time: time, Kind: kind, Reason: reason, Ticket: o.Ticket, BarTime: o.BarTime, Side: o.Side, Lots: o.Lots, StopLoss: o.Stop, TakeProfit: o.Target,
		OpenPrice: o.Expected, Price: o.Bound,
	}
}

// Order is the order that an entry records, or fills.
func (e Entry) Order() Order {
	o := Order{Ticket: e.Ticket, BarTime: e.BarTime, Side: e.Side, Lots: e.Lots, Stop: e.StopLoss, Target: e.TakeProfit}
	if e.Kind == Ordered {
		o.Expected, o.Bound = e.OpenPrice, e.Price
	}
	return o
}

// now is when the series' latest bar closed.
func (b *Broker) now(series int) int64 { return b.Instruments[series].Closes(b.Books[series].Bar.Time) }

// Place queues an order for the series' next open, and gives it a ticket.
func (b *Broker) Place(series int, order Order) {
	book := &b.Books[series]
	b.Tickets, b.Placed = b.Tickets+1, b.Placed+1
	order.Ticket, order.BarTime = b.Tickets, book.Bar.Time
	book.Opening = &order
	b.Note(series, order.entry(Ordered, b.now(series), ""))
}

// PlaceClose queues the closing of some of the series' position for its next open.
func (b *Broker) PlaceClose(series int, lots Lots, reason string) {
	book := &b.Books[series]
	p := book.Position
	book.Closing, book.Reason, b.Placed = min(lots, p.Lots), reason, b.Placed+1
	b.Note(series, Order{Ticket: p.Ticket, BarTime: p.BarTime, Side: -p.Side, Lots: book.Closing}.entry(Ordered, b.now(series), reason))
}

// MoveStops sets the stop and the target of the series' position, at once.
func (b *Broker) MoveStops(series int, stop, target Price) {
	p := b.Books[series].Position
	moved := p.Order
	if moved.Stop, moved.Target = stop, target; !b.Remote {
		p.Order = moved
	}
	b.Note(series, moved.entry(Ordered, b.now(series), Move))
}

// Repeat places the order that an entry of kind Ordered records.
func (b *Broker) Repeat(series int, e Entry) {
	switch {
	case e.Reason == "":
		b.Place(series, e.Order())
	case b.Books[series].Position == nil:
	case e.Reason == Move:
		b.MoveStops(series, e.StopLoss, e.TakeProfit)
	default:
		b.PlaceClose(series, e.Lots, e.Reason)
	}
}

// Trim takes a position towards an aim as far as that needs no new exposure. It closes, or it reduces
// and moves the stop and the target. A stop only tightens. An aim of no lots is to be flat.
func (b *Broker) Trim(series int, aim Order) {
	book := &b.Books[series]
	p := book.Position
	if p == nil {
		return
	}
	if aim.Lots == 0 || aim.Side != p.Side {
		b.PlaceClose(series, p.Lots, ByAgent)
		return
	}
	if excess := b.Instruments[series].Size((p.Lots - aim.Lots).Float()); excess > 0 {
		b.PlaceClose(series, excess, ByAgent)
	}
	side, entry := Price(p.Side), book.Bid
	if p.Side == Buy {
		entry += b.NextSpread(series, b.now(series))
	}
	if stop, target := side*max(side*p.Stop, side*entry-aim.Stop), entry+side*aim.Target; stop != p.Stop || target != p.Target {
		b.MoveStops(series, stop, target)
	}
}

// Shortfall is the order that takes a trimmed position the rest of the way to its aim. It may have no lots.
func (b *Broker) Shortfall(series int, aim Order) Order {
	aim.Lots = b.Instruments[series].Size((aim.Lots - b.Books[series].Staying()).Float())
	return aim
}
