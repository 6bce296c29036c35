package executor

import (
	"slices"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/trading"
)

// With a real broker, orders wait in the books until the broker answers for them, and only its reports change a
// position. The broker keeps each addition as a trade of its own, and the books' position is the sum of those.

// Standing implements broker.Account.
func (e *engine) Standing(series int) broker.Standing {
	s := &e.series[series]
	return broker.Standing{
		Trades:     s.Trades,
		InDoubt:    s.Doubt,
		Hold:       s.Hold,
		Mismatched: s.Halt != "",
		Halted:     e.halted(series),
	}
}

// LastTransaction implements broker.Account.
func (e *engine) LastTransaction() int64 { return e.Cursor }

// unsettled reports whether a series has an order that a real broker has not yet carried out.
func (e *engine) unsettled(series int) bool {
	return e.books.Remote && e.Account.Books[series].HasOrder()
}

// inDoubt reports whether any order may or may not have been carried out.
func (e *engine) inDoubt() bool {
	return e.books.Remote && slices.ContainsFunc(e.Exposed(), func(series int) bool { return e.series[series].Doubt })
}

// applyReport applies a broker's report, which is the ledger's last entry.
func (e *engine) applyReport(series int, report trading.Entry) {
	// After a run is restored, its broker may know of tickets that its ledger has lost.
	e.Account.Tickets = max(e.Account.Tickets, report.Ticket)
	if series == broker.NoSeries {
		return
	}
	s := &e.series[series]
	book := &e.Account.Books[series]
	s.applyToOrders(book, &report)
	s.applyToTrades(&report)
	if report.Kind == trading.Closed {
		e.Account.Balance = report.Balance
	}
	book.Position = s.position(book.Position)
	if book.Position == nil {
		book.Closing = 0
	} else {
		book.Closing = min(book.Closing, book.Position.Lots)
	}
	s.forgetSettled(book)
	e.announce(len(e.books.Ledger) - 1)
	e.track(series)
}

func (s *seriesState) applyToOrders(book *trading.Book, report *trading.Entry) {
	opening := report.Detail == trading.Opening
	closing := report.Detail == trading.Closing
	switch kind := report.Kind; {
	case kind == trading.Unknown:
		s.Doubt = true
	case kind == trading.Rejected && opening:
		book.Opening = nil
	case kind == trading.Rejected && closing:
		book.Closing = 0
	case kind == trading.Held && opening:
		s.Hold.Opening = report.Reason
	case kind == trading.Held && closing:
		s.Hold.Closing = report.Reason
	case kind == trading.Retried && opening:
		s.Hold.Opening = ""
		s.Hold.Retries = report.Count
	case kind == trading.Retried && closing:
		s.Hold.Closing = ""
	case kind == trading.Opened && book.Opening != nil && book.Opening.Ticket == report.Ticket:
		rest := *book.Opening
		rest.Lots -= report.Lots
		book.Opening = nil
		if rest.Lots > 0 {
			book.Opening = &rest // It waits for another fill, or lapses.
		}
	case kind == trading.Closed:
		book.Closing = max(book.Closing-report.Lots, 0)
	}
}

func (s *seriesState) applyToTrades(report *trading.Entry) {
	at := slices.IndexFunc(s.Trades, func(t broker.Trade) bool { return t.ID == report.Trade })
	switch report.Kind {
	case trading.Opened:
		s.Trades = append(s.Trades, broker.Trade{ID: report.Trade, Position: trading.Position{
			Order:      report.Order(),
			OpenTime:   report.Time,
			OpenPrice:  report.Price,
			Spread:     report.Spread,
			Commission: report.Commission,
		}})
	case trading.Moved:
		s.Trades[at].Stop = report.StopLoss
		s.Trades[at].Target = report.TakeProfit
	case trading.Financed:
		s.Trades[at].Swap += report.Swap
	case trading.Closed:
		s.Trades[at].Split(report.Lots)
		s.Trades = slices.DeleteFunc(s.Trades, func(t broker.Trade) bool { return t.Lots == 0 })
	default:
	}
}

// forgetSettled drops the hold on an order that is gone, and the doubt once no order waits for an answer.
func (s *seriesState) forgetSettled(book *trading.Book) {
	if book.Opening == nil {
		s.Hold.Opening = ""
		s.Hold.Retries = 0
	}
	if book.Closing == 0 {
		s.Hold.Closing = ""
	}
	opening, closing := s.Hold.UnderWay(book)
	s.Doubt = s.Doubt && (opening || closing)
}

// position is the trades on the side of the oldest as one, with the loosest of their stops. It keeps its age in bars.
func (s *seriesState) position(was *trading.Position) *trading.Position {
	if len(s.Trades) == 0 {
		return nil
	}
	p := s.Trades[0].Position
	for _, trade := range s.Trades[1:] {
		if trade.Side == p.Side {
			p.Add(&trade.Position)
			p.Stop = looser(p.Side, p.Stop, trade.Stop)
		}
	}
	if was != nil && was.Side == p.Side {
		p.Bars = was.Bars
	}
	return &p
}

// looser is whichever of two stops lets a position on a side lose more. None is the loosest.
func looser(side trading.Side, a, b trading.Price) trading.Price {
	if trading.Tighter(side, a, b) == a {
		return b
	}
	return a
}

// dropHeldOpening gives up an order that is still held when its series' next bar closes. The policy decides afresh.
func (e *engine) dropHeldOpening(series int, closes int64) {
	s := &e.series[series]
	book := &e.Account.Books[series]
	first := len(e.books.Ledger)
	e.books.Note(series, book.AboutOpening(trading.Rejected, closes, s.Hold.Opening))
	book.Opening = nil
	s.forgetSettled(book)
	e.announce(first)
}
