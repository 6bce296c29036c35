package trading

// entry records an order. For an order to close, the caller has already turned its side round.
func (o Order) entry(kind EntryKind, time int64, reason string) Entry {
	return Entry{
		Time:       time,
		Kind:       kind,
		Reason:     reason,
		Ticket:     o.Ticket,
		BarTime:    o.BarTime,
		Side:       o.Side,
		Lots:       o.Lots,
		StopLoss:   o.Stop,
		TakeProfit: o.Target,
		OpenPrice:  o.Expected,
		Price:      o.Bound,
	}
}

// Order is the order that an entry records, or fills.
func (e Entry) Order() Order {
	o := Order{Ticket: e.Ticket, BarTime: e.BarTime, Side: e.Side, Lots: e.Lots, Stop: e.StopLoss, Target: e.TakeProfit}
	if e.Kind == Ordered || e.Kind == Retried {
		o.Fixed = e.Detail == AtPrices
		o.Expected = e.OpenPrice
		o.Bound = e.Price
	}
	return o
}

// AboutOpening is an entry that says what has become of the book's waiting order to open.
func (book *Book) AboutOpening(kind EntryKind, time int64, reason string) Entry {
	e := book.Opening.entry(kind, time, reason)
	e.Detail = Opening
	return e
}

// AboutClosing is an entry that says what has become of the book's waiting order to close.
func (book *Book) AboutClosing(kind EntryKind, time int64, reason string) Entry {
	e := book.closingOrder().entry(kind, time, reason)
	e.Detail = Closing
	return e
}

func (book *Book) closingOrder() Order {
	p := book.Position
	return Order{Ticket: p.Ticket, BarTime: p.BarTime, Side: -p.Side, Lots: book.Closing}
}

// HasOrder reports whether an order to open or to close waits in the book.
func (book *Book) HasOrder() bool { return book.Opening != nil || book.Closing > 0 }

// now is when the series' latest bar closed.
func (b *Broker) now(series int) int64 { return b.Instruments[series].Closes(b.Books[series].Bar.Time) }

// Place queues an order for the series' next open, and gives it a ticket.
func (b *Broker) Place(series int, order Order) {
	book := &b.Books[series]
	b.Tickets++
	b.Placed++
	order.Ticket = b.Tickets
	order.BarTime = book.Bar.Time
	book.Opening = &order
	if b.Quiet {
		return
	}
	entry := order.entry(Ordered, b.now(series), "")
	if order.Fixed {
		entry.Detail = AtPrices
	}
	b.Note(series, entry)
}

// PlaceClose queues the closing of some of the series' position for its next open.
func (b *Broker) PlaceClose(series int, lots Lots, reason string) {
	book := &b.Books[series]
	book.Closing = min(lots, book.Position.Lots)
	book.Reason = reason
	b.Placed++
	if !b.Quiet {
		b.Note(series, book.closingOrder().entry(Ordered, b.now(series), reason))
	}
}

// MoveStops sets the stop and the target of the series' position, at once. A real broker must first confirm them.
func (b *Broker) MoveStops(series int, stop, target Price) {
	p := b.Books[series].Position
	moved := p.Order
	moved.Stop = stop
	moved.Target = target
	if !b.Remote {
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

// Exit is what may be done to a position without adding to its risk. The zero Exit does nothing.
type Exit struct {
	// Lots is how much to close, for a Reason such as ByHorizon.
	Lots   Lots
	Reason string
	// If Move is set, Stop and Target are new prices for them. A stop only ever tightens.
	Move         bool
	Stop, Target Price
}

// PlaceExit places the orders of an exit, if the series has a position.
func (b *Broker) PlaceExit(series int, exit Exit) {
	p := b.Books[series].Position
	if p == nil {
		return
	}
	if exit.Lots > 0 {
		b.PlaceClose(series, exit.Lots, exit.Reason)
	}
	if !exit.Move {
		return
	}
	stop := Tighter(p.Side, p.Stop, exit.Stop)
	if stop != p.Stop || exit.Target != p.Target {
		b.MoveStops(series, stop, exit.Target)
	}
}

// Tighter is whichever of two stops lets a position on a side lose less.
func Tighter(side Side, a, b Price) Price {
	if side == Buy || a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// Towards gives the two steps that take a series to the position that an agent aims at, and changes nothing. The exit
// comes first, and the order to open may have no lots. An aim of no lots is to be flat.
func (b *Broker) Towards(series int, aim Order) (Exit, Order) {
	in := &b.Instruments[series]
	book := &b.Books[series]
	p := book.Position
	if p == nil {
		return Exit{}, aim
	}
	if aim.Lots == 0 || aim.Side != p.Side {
		return Exit{Lots: p.Lots, Reason: ByAgent}, aim
	}
	entry := book.Bid
	if p.Side == Buy {
		entry += b.NextSpread(series, b.now(series))
	}
	side := Price(p.Side)
	exit := Exit{
		Lots:   in.Size(in.LotsFloat(p.Lots - aim.Lots)),
		Reason: ByAgent,
		Move:   true,
		Stop:   entry - side*aim.Stop,
		Target: entry + side*aim.Target,
	}
	aim.Lots = in.Size(in.LotsFloat(aim.Lots - p.Lots))
	return exit, aim
}
