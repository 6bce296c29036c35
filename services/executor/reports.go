package executor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/trading"
)

// ticket is that of one of this run's client ids, or 0.
func (g *gateway) ticket(clientID string) int64 {
	number, ours := strings.CutPrefix(clientID, g.prefix)
	ticket, _ := strconv.ParseInt(number, 10, 64)
	return map[bool]int64{true: ticket}[ours]
}

func (g *gateway) lots(series int, units float64) trading.Lots {
	return trading.LotsOf(math.Abs(units) / g.broker.Instruments[series].ContractSize)
}

// owner finds one of this run's trades. It is nil for anyone else's.
func (g *gateway) owner(trade int64) (series int, t *held) {
	for series := range g.Heads {
		if t := g.Heads[series].trade(trade); t != nil {
			return series, t
		}
	}
	return 0, nil
}

// awaiting finds the series whose order to open has a ticket, or -1.
func (g *gateway) awaiting(ticket int64) int {
	return slices.IndexFunc(g.Account.Books, func(book trading.Book) bool { return book.Opening != nil && book.Opening.Ticket == ticket })
}

// read applies what a transaction says of this run's orders and trades.
func (g *gateway) read(t *oanda.Transaction) {
	report := func(series int, e trading.Entry) {
		e.Time, e.Transaction = t.Time.Unix(), t.ID
		g.apply(g.about(series, e))
	}
	switch t.Type {
	case oanda.OrderFill:
		parts := t.TradesClosed
		if t.TradeReduced != nil {
			parts = append(parts, *t.TradeReduced)
		}
		for _, part := range parts {
			if series, trade := g.owner(part.TradeID); trade != nil {
				report(series, g.closed(series, *trade, t, part))
			}
		}
		if series, e, ours := g.opened(t); ours {
			report(series, e)
		}
	case oanda.OrderCancel, oanda.MarketOrderReject:
		if series := g.awaiting(g.ticket(cmp.Or(t.ClientOrderID, t.ClientExtensions.ID))); series >= 0 {
			report(series, g.rejection(series, opening, oanda.Reason(cmp.Or(t.RejectReason, t.Reason))))
		}
	case oanda.StopLossOrder, oanda.TakeProfitOrder:
		id, _ := t.TradeID.Int64() // 0 is nobody's
		if series, trade := g.owner(id); trade != nil {
			e := trading.Entry{Kind: trading.Moved, Ticket: trade.Ticket, Trade: id, StopLoss: trade.Stop, TakeProfit: trading.PriceOf(t.Price)}
			if t.Type == oanda.StopLossOrder {
				e.StopLoss, e.TakeProfit = e.TakeProfit, trade.Target
			}
			if e.StopLoss != trade.Stop && e.StopLoss != 0 || e.TakeProfit != trade.Target {
				report(series, e)
			}
		}
	case oanda.DailyFinancing:
		for _, position := range t.PositionFinancings {
			for _, part := range position.OpenTradeFinancings {
				if series, trade := g.owner(part.TradeID); trade != nil {
					report(series, trading.Entry{Kind: trading.Financed, Ticket: trade.Ticket, Trade: trade.ID, Swap: trading.MoneyOf(part.Financing)})
				}
			}
		}
	}
}

// opened is the entry of a fill of one of this run's orders, even one that had been given up.
func (g *gateway) opened(t *oanda.Transaction) (series int, e trading.Entry, ours bool) {
	ticket, part := g.ticket(t.ClientOrderID), t.TradeOpened
	if ticket == 0 || part == nil {
		return 0, e, false
	}
	e = trading.Entry{
		Kind: trading.Opened, Ticket: ticket, Trade: part.TradeID, Side: trading.Side(math.Copysign(1, part.Units)), Price: trading.PriceOf(cmp.Or(part.Price, t.Price)),
		Spread: -trading.MoneyOf(part.HalfSpreadCost), Commission: -trading.MoneyOf(t.Commission),
	}
	if series = g.awaiting(ticket); series >= 0 {
		order := g.Account.Books[series].Opening
		e.BarTime, e.StopLoss, e.TakeProfit = order.BarTime, e.Price-trading.Price(e.Side)*order.Stop, order.Expected+trading.Price(e.Side)*order.Target
	} else if series, e.Reason = slices.Index(g.names, t.Instrument), "late"; series < 0 {
		return 0, e, false
	}
	e.Lots = g.lots(series, part.Units)
	return series, e, true
}

func (g *gateway) closed(series int, trade held, t *oanda.Transaction, part oanda.Part) trading.Entry {
	p, book := trade.Split(min(g.lots(series, part.Units), trade.Lots)), &g.Account.Books[series]
	reason := map[string]string{"STOP_LOSS_ORDER": trading.ByStop, "TAKE_PROFIT_ORDER": trading.ByTarget, "MARKET_ORDER_MARGIN_CLOSEOUT": trading.ByStopOut}[t.Reason]
	if reason == "" && book.Closing > 0 {
		reason = book.Reason
	}
	e := trading.Entry{
		Kind: trading.Closed, Reason: cmp.Or(reason, trading.ByBroker), Ticket: p.Ticket, BarTime: p.BarTime, Trade: trade.ID, Side: p.Side, Lots: p.Lots,
		Price: trading.PriceOf(cmp.Or(part.Price, t.Price)), StopLoss: p.Stop, TakeProfit: p.Target, OpenTime: p.OpenTime, OpenPrice: p.OpenPrice,
		Spread: p.Spread - trading.MoneyOf(part.HalfSpreadCost), Swap: p.Swap + trading.MoneyOf(part.Financing),
		Commission: p.Commission - trading.MoneyOf(t.Commission*math.Abs(part.Units/cmp.Or(t.Units, part.Units))),
		Value:      trading.MoneyOf(p.Lots.Float() * g.broker.PerLot(series, p.OpenPrice)),
	}
	e.Profit = trading.MoneyOf(part.RealizedPL) + e.Commission + e.Swap
	e.Balance = g.Account.Balance + e.Profit
	return e
}

// rejection is the entry for a series' waiting order that was not carried out.
func (g *gateway) rejection(series int, what, reason string) trading.Entry {
	e, book := trading.Entry{Kind: trading.Rejected, Reason: reason, Detail: what}, &g.Account.Books[series]
	if what == opening {
		e.Ticket, e.BarTime, e.Side, e.Lots = book.Opening.Ticket, book.Opening.BarTime, book.Opening.Side, book.Opening.Lots
	} else if p := book.Position; p != nil {
		e.Ticket, e.BarTime = p.Ticket, p.BarTime
	}
	return e
}

// difference says how the broker's trades in a series differ from the ledger's, or is empty.
func (g *gateway) difference(series int, trades []oanda.Trade) string {
	h := &g.Heads[series]
	for _, own := range h.Trades {
		at := slices.IndexFunc(trades, func(t oanda.Trade) bool { return t.ID == own.ID })
		switch {
		case at < 0:
			return fmt.Sprintf("the ledger has trade %d of %s lots, and the broker does not", own.ID, own.Lots)
		case g.lots(series, trades[at].CurrentUnits) != own.Lots:
			return fmt.Sprintf("trade %d is %s lots in the ledger, and %s at the broker", own.ID, own.Lots, g.lots(series, trades[at].CurrentUnits))
		case trades[at].StopLossOrder == nil:
			return fmt.Sprintf("trade %d has no stop at the broker", own.ID)
		case own.Side != h.Trades[0].Side:
			return fmt.Sprintf("trade %d was filled late, against the position", own.ID)
		}
	}
	for _, t := range trades {
		if _, known := g.owner(t.ID); known == nil && t.Instrument == g.names[series] && g.ticket(t.ClientExtensions.ID) != 0 {
			return fmt.Sprintf("the broker has trade %d of %s lots, and the ledger does not", t.ID, g.lots(series, t.CurrentUnits))
		}
	}
	return ""
}
