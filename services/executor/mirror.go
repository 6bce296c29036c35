package executor

import (
	"slices"

	"github.com/barcast/barcast/shared/trading"
)

// With a real broker the books are a mirror: orders wait in them, and only the broker's reports change a
// position. The broker keeps each addition as a trade of its own.

// held is one of the broker's trades. Its Stop and Target are prices.
type held struct {
	ID int64
	trading.Position
}

// What a Rejected entry's Detail says was not carried out.
const (
	opening = "open"
	closing = "close"
	moving  = "move"
)

func (h *head) trade(id int64) *held {
	if at := slices.IndexFunc(h.Trades, func(t held) bool { return t.ID == id }); at >= 0 {
		return &h.Trades[at]
	}
	return nil
}

// unsettled reports whether a series has an order that the broker has not yet answered for.
func (d *desk) unsettled(series int) bool {
	book := &d.Account.Books[series]
	return d.broker.Remote && (book.Opening != nil || book.Closing > 0)
}

// inDoubt reports whether any order may or may not have been carried out.
func (d *desk) inDoubt() bool {
	return slices.ContainsFunc(d.Heads, func(h head) bool { return h.Doubt })
}

// reflect applies a broker's report.
func (d *desk) reflect(series int, e trading.Entry) {
	h, book := &d.Heads[series], &d.Account.Books[series]
	switch t := h.trade(e.Trade); e.Kind {
	case trading.Unknown:
		h.Doubt = true
	case trading.Rejected:
		switch e.Detail {
		case opening:
			book.Opening = nil
		case closing:
			book.Closing = 0
		}
	case trading.Opened:
		if book.Opening != nil && book.Opening.Ticket == e.Ticket {
			book.Opening = nil
		}
		h.Trades = append(h.Trades, held{e.Trade, trading.Position{Order: e.Order(), OpenTime: e.Time, OpenPrice: e.Price, Spread: e.Spread, Commission: e.Commission}})
	case trading.Moved:
		t.Stop, t.Target = e.StopLoss, e.TakeProfit
	case trading.Financed:
		t.Swap += e.Swap
	case trading.Closed:
		t.Split(e.Lots)
		d.Account.Balance, book.Closing = e.Balance, max(book.Closing-e.Lots, 0)
		h.Trades = slices.DeleteFunc(h.Trades, func(t held) bool { return t.Lots == 0 })
	default:
	}
	if book.Position = h.net(book.Position); book.Position != nil {
		book.Closing = min(book.Closing, book.Position.Lots)
	}
	h.Doubt = h.Doubt && d.unsettled(series)
}

// net is the trades on the side of the oldest as one position, with the loosest of their stops. It keeps its age.
func (h *head) net(was *trading.Position) *trading.Position {
	if len(h.Trades) == 0 {
		return nil
	}
	p := h.Trades[0].Position
	for i := range h.Trades[1:] {
		if t, side := &h.Trades[i+1], trading.Price(p.Side); t.Side == p.Side {
			p.Add(&t.Position)
			p.Stop = side * min(side*p.Stop, side*t.Stop)
		}
	}
	if was != nil && was.Side == p.Side {
		p.Bars = was.Bars
	}
	return &p
}
