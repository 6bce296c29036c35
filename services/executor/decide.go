package executor

import (
	"github.com/barcast/barcast/shared/trading"
)

// A decision is a series' exits or its entry, at a closing time.
type decision struct {
	symbol, timeframe string
	time              int64
	exits             bool
}

// warmUp bars a bar from before the run trades. It is not counted as a refusal.
const warmUp = "warm_up"

// bar says why a series' bar must cause no order at all, if it must not.
func (d *desk) bar(series int, closes int64) string {
	switch {
	case d.terms.TradeFrom != 0 && closes <= int64(d.terms.TradeFrom):
		return warmUp
	case d.live && d.timing(series, d.Clock) != "":
		return d.timing(series, d.Clock)
	case closes < d.Now:
		return "late_bar"
	case d.unsettled(series):
		return "unsettled"
	}
	return ""
}

func (d *desk) recall(ledger []trading.Entry) {
	if d.recorded == nil {
		d.recorded = map[decision][]trading.Entry{}
	}
	for _, e := range ledger {
		if key := (decision{e.Symbol, e.Timeframe, e.Time, e.Reason != ""}); e.Kind == trading.Ordered && e.Reason != trading.ByOperator {
			d.recorded[key] = append(d.recorded[key], e)
		} else if e.Step > 0 {
			d.events = append(d.events, e)
		}
	}
}

// decide lets the policy place a series' exits or its entry. During a recovery the recorded orders stand in
// for those, and only its refusals count.
func (d *desk) decide(series int, exits bool, policy func()) {
	if d.recorded == nil {
		policy()
		return
	}
	b, in := &d.broker, &d.broker.Instruments[series]
	book, tickets, entries := b.Books[series].Clone(), b.Tickets, len(b.Ledger)
	policy()
	b.Books[series], b.Tickets, b.Ledger = book, tickets, b.Ledger[:entries]
	for _, e := range d.recorded[decision{in.Symbol, in.Timeframe.String(), in.Closes(book.Bar.Time), exits}] {
		b.Repeat(series, e)
	}
}

func (d *desk) exit(series int, equity trading.Money) {
	if d.actors != nil {
		d.steer(series, equity)
	} else if p := d.Account.Books[series].Position; p != nil && d.gate.TimeExit && p.Bars >= d.horizon {
		d.broker.PlaceClose(series, p.Lots, trading.ByHorizon)
	}
}

func (d *desk) enter(series int, barred string, equity trading.Money) {
	row := &d.Heads[series].Row
	if !row.Usable() || d.idle || barred == warmUp {
		return
	}
	d.Trading = true
	var order trading.Order
	var refusal string
	switch {
	case barred != "":
		refusal = barred
	case d.calibrated && !row.Horizons[d.index].Conformal:
		refusal = "calibrating"
	case d.actors != nil:
		order, refusal = d.pursue(series)
	default:
		order, refusal = d.propose(series, row, equity)
	}
	if refusal == "" && order.Lots > 0 {
		order, refusal = d.limit(series, order, equity)
	}
	if refusal != "" {
		if d.Refusals == nil {
			d.Refusals = map[string]int64{}
		}
		d.Refusals[refusal]++
	} else if order.Lots > 0 {
		d.broker.Place(series, order)
	}
}
