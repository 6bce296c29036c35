package remote

import (
	"cmp"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/trading"
)

// book writes to the ledger what a report says of this run's orders and trades. It ignores anyone else's.
func (g *Gateway) book(r *Report) {
	if r.Kind == trading.Opened {
		g.bookOpening(r)
		return
	}
	if r.Kind == trading.Rejected {
		g.bookRejection(r)
		return
	}
	series, trade, ours := g.findTrade(r.Trade)
	if !ours {
		return
	}
	e := trading.Entry{Kind: r.Kind, Ticket: trade.Ticket}
	switch r.Kind {
	case trading.Closed:
		e = g.closed(series, trade, r)
	case trading.Financed:
		e.Swap = r.Swap
	default:
		in := &g.Books.Instruments[series]
		e.StopLoss = cmp.Or(in.Price(r.Stop), trade.Stop)
		e.TakeProfit = cmp.Or(in.Price(r.Target), trade.Target)
		if r.NoTarget {
			e.TakeProfit = 0
		}
		if e.StopLoss == trade.Stop && e.TakeProfit == trade.Target {
			return
		}
	}
	g.report(series, e, r)
}

func (g *Gateway) report(series int, e trading.Entry, r *Report) {
	e.Time = r.Time
	e.Transaction = r.Transaction
	e.Trade = r.Trade
	g.Account.Report(series, e)
}

// findTrade finds one of this run's trades.
func (g *Gateway) findTrade(id int64) (series int, _ broker.Trade, found bool) {
	for _, series := range g.Account.Exposed() {
		for _, trade := range g.Account.Standing(series).Trades {
			if trade.ID == id {
				return series, trade, true
			}
		}
	}
	return 0, broker.Trade{}, false
}

// bookOpening books the fill of one of this run's orders, even of one that had been given up.
func (g *Gateway) bookOpening(r *Report) {
	order := g.Books.Books[r.Series].Opening
	ticket := g.ids.ticket(r.ClientID)
	switch {
	case ticket != 0:
	case !r.Own:
		return
	case order != nil && order.Side == r.Side && order.Lots >= r.Lots:
		ticket = order.Ticket
	default:
		ticket = g.Books.Tickets + 1
	}
	e := trading.Entry{
		Kind:       trading.Opened,
		Ticket:     ticket,
		Side:       r.Side,
		Lots:       r.Lots,
		Price:      r.Price,
		Spread:     r.Spread,
		Commission: r.Commission,
	}
	if order != nil && order.Ticket == ticket {
		sent := orderOf(order)
		e.BarTime = order.BarTime
		e.StopLoss = sent.StopAt(r.Price)
		e.TakeProfit = sent.Target
	} else {
		e.Reason = trading.Late
	}
	g.report(r.Series, e, r)
}

func (g *Gateway) bookRejection(r *Report) {
	ticket := g.ids.ticket(r.ClientID)
	if ticket > g.Books.Tickets {
		// The ledger was restored from before this order. Its ticket must not be used again.
		g.report(broker.NoSeries, trading.Entry{Kind: trading.Rejected, Ticket: ticket, Reason: r.Reason}, r)
		return
	}
	for _, series := range g.exposed() {
		if ticket != 0 && g.clientIDUnderWay(series) == r.ClientID {
			g.openingFailed(series, r.Reason, time.Unix(r.Time, 0), r.Transaction)
		}
	}
}

// closed is the entry of a fill that closes some of a trade.
func (g *Gateway) closed(series int, trade broker.Trade, r *Report) trading.Entry {
	book := &g.Books.Books[series]
	part := trade.Split(min(r.Lots, trade.Lots))
	value := g.Books.Instruments[series].LotsFloat(part.Lots) * g.Books.PerLot(series, part.OpenPrice)
	e := trading.Entry{
		Kind:       trading.Closed,
		Reason:     r.Reason,
		Ticket:     part.Ticket,
		BarTime:    part.BarTime,
		Side:       part.Side,
		Lots:       part.Lots,
		Price:      r.Price,
		StopLoss:   part.Stop,
		TakeProfit: part.Target,
		OpenTime:   part.OpenTime,
		OpenPrice:  part.OpenPrice,
		Spread:     part.Spread + r.Spread,
		Swap:       part.Swap + r.Swap,
		Commission: part.Commission + r.Commission,
		Value:      trading.MoneyOf(value),
	}
	switch {
	case e.Reason != "":
	case book.Closing > 0:
		e.Reason = book.Reason
	default:
		e.Reason = trading.ByBroker
	}
	e.Profit = r.Profit + e.Commission + e.Swap
	e.Balance = g.Books.Balance + e.Profit
	return e
}
