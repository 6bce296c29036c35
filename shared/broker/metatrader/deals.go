package metatrader

import (
	"context"
	"math"
	"regexp"
	"slices"

	"github.com/barcast/barcast/shared/broker/remote"
	dwx "github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/trading"
)

// A deal that opens is the run's if it has the run's magic number. One that closes is harder to tell. It names no
// position, and it has no magic number if it was made by hand, or by the advisor after a restart. So such a deal is
// taken only as far as the run's positions have shrunk, and only if its profit shows that it closed a position which
// was opened at the run's price.

// An explanation is what some deals have done to the trades of a series.
type explanation struct {
	series int
	in     *trading.Instrument
	// tickValue is what a tick is worth to one lot.
	tickValue float64
	trades    []trade
	// reports have their times on the terminal's clock.
	reports []remote.Report
	// agrees says that the trades then add up to the terminal's positions.
	agrees bool
}

func (v *venue) explainAll(ctx context.Context, s snapshot, deals []dwx.Deal) (all []explanation, _ error) {
	for series, name := range s.names {
		relevant := slices.DeleteFunc(slices.Clone(deals), func(d dwx.Deal) bool { return d.Symbol != name })
		var quote dwx.Quote
		if slices.ContainsFunc(relevant, dwx.Deal.Closes) {
			var err error
			quote, err = v.terminal.Quote(ctx, name)
			if err != nil {
				return nil, err
			}
		}
		all = append(all, v.explain(series, relevant, s.own[series], quote.TickValue))
	}
	return all, nil
}

// explain first takes only the deals with the run's magic number, and then any others that it needs.
func (v *venue) explain(series int, deals []dwx.Deal, positions []dwx.Position, tickValue float64) explanation {
	surplus := func(e explanation) map[trading.Side]trading.Lots {
		return map[trading.Side]trading.Lots{
			trading.Buy:  e.lotsOn(trading.Buy) - v.lotsOn(series, positions, trading.Buy),
			trading.Sell: e.lotsOn(trading.Sell) - v.lotsOn(series, positions, trading.Sell),
		}
	}
	marked := v.play(series, deals, tickValue, nil)
	e := v.play(series, deals, tickValue, surplus(marked))
	left := surplus(e)
	e.agrees = left[trading.Buy] == 0 && left[trading.Sell] == 0
	return e
}

// play applies deals to a copy of a series' trades. Deals that lack the run's magic number may close up to some lots
// on each side.
func (v *venue) play(series int, deals []dwx.Deal, tickValue float64, gone map[trading.Side]trading.Lots) explanation {
	e := explanation{series: series, in: &v.instruments[series], tickValue: tickValue}
	e.trades = slices.Clone(v.trades[series])
	for _, d := range deals {
		own := d.Magic == v.magic
		lots := e.in.Lots(d.Lots)
		side := -d.Side()
		closed := min(lots, e.closable(d))
		if closed > 0 {
			if !own && (closed > gone[side] || v.mode != netting && !e.fits(d)) {
				continue
			}
			if !own {
				gone[side] -= closed
			}
			e.close(d, closed)
		}
		if own && d.Opens() && lots > closed {
			e.open(d, lots-closed)
		}
	}
	return e
}

func (e *explanation) lotsOn(side trading.Side) (lots trading.Lots) {
	for _, t := range e.trades {
		if t.side == side {
			lots += t.lots
		}
	}
	return lots
}

func (t trade) closableBy(d dwx.Deal) bool {
	return d.Closes() && t.side == -d.Side() && t.id < d.Ticket
}

func (e *explanation) closable(d dwx.Deal) (lots trading.Lots) {
	for _, t := range e.trades {
		if t.closableBy(d) {
			lots += t.lots
		}
	}
	return lots
}

// profit is what a deal makes if it closes some lots that were opened at a price.
func (e *explanation) profit(d dwx.Deal, lots trading.Lots, opened trading.Price) float64 {
	ticks := float64(d.Side()) * (e.in.PriceFloat(opened) - d.Price) / e.in.Tick
	return ticks * e.tickValue * e.in.LotsFloat(lots)
}

// fits reports whether a deal's profit is what it would have made from one of the trades that it could have closed, or
// from a position that they all make up. The profit was rounded to a cent, and converted at an earlier rate.
func (e *explanation) fits(d dwx.Deal) bool {
	const rateDrift, rounding = 0.03, 0.011
	from := func(opened trading.Price) bool {
		profit := e.profit(d, e.in.Lots(d.Lots), opened)
		return math.Abs(profit-d.Profit) <= rateDrift*math.Abs(d.Profit)+rounding
	}
	var whole trading.Position
	for _, t := range e.trades {
		if !t.closableBy(d) {
			continue
		}
		if from(t.price) && e.in.Lots(d.Lots) <= t.lots {
			return true
		}
		whole.Add(&trading.Position{Order: trading.Order{Lots: t.lots}, OpenPrice: t.price})
	}
	return from(whole.OpenPrice) && e.in.Lots(d.Lots) <= whole.Lots
}

func (e *explanation) report(kind trading.EntryKind, d dwx.Deal, lots trading.Lots) remote.Report {
	return remote.Report{
		Kind:        kind,
		Transaction: d.Ticket,
		Time:        int64(d.Time),
		Series:      e.series,
		Lots:        lots,
		Price:       e.in.Price(d.Price),
	}
}

func (e *explanation) open(d dwx.Deal, lots trading.Lots) {
	r := e.report(trading.Opened, d, lots)
	r.ClientID = d.Comment
	r.Own = true
	r.Trade = d.Ticket
	r.Side = d.Side()
	if lots == e.in.Lots(d.Lots) { // Otherwise the part that closed has paid it.
		r.Commission = trading.MoneyOf(d.Commission)
	}
	e.reports = append(e.reports, r)
	e.trades = append(e.trades, trade{id: d.Ticket, side: r.Side, lots: lots, price: r.Price})
}

// close takes lots from the trades that best fit a deal's profit. They share its money, to the cent.
func (e *explanation) close(d dwx.Deal, lots trading.Lots) {
	rest := trading.Position{
		Order:      trading.Order{Lots: lots},
		Commission: trading.MoneyOf(d.Commission),
		Swap:       trading.MoneyOf(d.Swap),
	}
	profit := trading.MoneyOf(d.Profit)
	for rest.Lots > 0 {
		t := e.bestFit(d, lots)
		share := float64(min(t.lots, rest.Lots)) / float64(rest.Lots)
		part := rest.Split(min(t.lots, rest.Lots))
		r := e.report(trading.Closed, d, part.Lots)
		r.Trade = t.id
		r.Reason = closingReason(d.Comment)
		r.Commission = part.Commission
		r.Swap = part.Swap
		r.Profit = trading.MoneyOf(share * profit.Float())
		e.reports = append(e.reports, r)
		profit -= r.Profit
		t.lots -= part.Lots
		e.trades = slices.DeleteFunc(e.trades, func(t trade) bool { return t.lots == 0 })
	}
}

// bestFit is the oldest trade from which a deal could close some lots, unless a later one fits its profit better.
func (e *explanation) bestFit(d dwx.Deal, lots trading.Lots) (found *trade) {
	distance := func(t *trade) float64 { return math.Abs(e.profit(d, lots, t.price) - d.Profit) }
	for i := range e.trades {
		t := &e.trades[i]
		if t.closableBy(d) && (found == nil || distance(t) < distance(found)) {
			found = t
		}
	}
	return found
}

// serverComment matches what a trade server writes on a deal of its own, such as "[sl 1.09510]" or "so 49.8%".
var serverComment = regexp.MustCompile(`^\[?(sl|tp|so)\b`)

var closingReasons = map[string]string{"sl": trading.ByStop, "tp": trading.ByTarget, "so": trading.ByStopOut}

func closingReason(comment string) string {
	if match := serverComment.FindStringSubmatch(comment); match != nil {
		return closingReasons[match[1]]
	}
	return ""
}
