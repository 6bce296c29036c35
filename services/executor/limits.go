package executor

import (
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// Why trading is halted.
const (
	dailyLoss = "daily_loss"
	drawdown  = "drawdown"
)

// guard is what the risk limits remember.
type guard struct {
	Peak, DayStart trading.Money
	// Day is the rollover at which the current day began.
	Day     int64
	Deepest float64
	Halt    string
}

// mark returns the fall from the peak.
func (g *guard) mark(equity trading.Money) float64 {
	g.Peak = max(g.Peak, equity)
	fall := 1 - equity.Float()/g.Peak.Float()
	g.Deepest = max(g.Deepest, fall)
	return fall
}

// watch halts trading at the loss limits.
func (d *desk) watch(equity trading.Money) {
	g, halt := &d.Guard, d.Guard.Halt
	if fall := g.mark(equity); fall >= d.limits.Drawdown {
		halt = drawdown
	} else if halt == "" && (g.DayStart-equity).Float() >= d.limits.DailyLoss*g.DayStart.Float() {
		halt = dailyLoss
	}
	if d.limits.Enforced && halt != g.Halt {
		g.Halt = halt
		d.note(trading.Entry{Kind: trading.Halted, Reason: halt})
	}
}

// rollOver starts a new day if one has begun by a time. Series on different clocks share one day.
func (d *desk) rollOver(clock *trading.Clock, time int64) {
	g := &d.Guard
	from, _ := clock.Day(time)
	if g.Day != 0 && from-g.Day < int64(market.Day)*5/6 {
		return
	}
	if d.Trading {
		d.statement()
	}
	if g.Day, g.DayStart = from, d.broker.Equity(); g.Halt == dailyLoss {
		g.Halt = ""
		d.note(trading.Entry{Kind: trading.Resumed, Reason: dailyLoss})
	}
}

// limit cuts an order down to what the limits leave room for, counting every position and unsettled order.
func (d *desk) limit(series int, order trading.Order, equity trading.Money) (_ trading.Lots, refusal string) {
	if !d.limits.Enforced {
		return order.Lots, ""
	}
	if d.Guard.Halt != "" {
		return 0, "halted"
	}
	b, own := &d.broker, &d.broker.Instruments[series]
	var total, inBase, inQuote, gross float64
	count := func(i int, side trading.Side, lots trading.Lots, distance trading.Price) {
		in, risk := &b.Instruments[i], lots.Float()*d.riskPerLot(i, side, distance)
		total, gross = total+risk, gross+lots.Float()*b.PerLot(i, b.Books[i].Bid)
		if in.Base == own.Base || in.Quote == own.Base {
			inBase += risk
		}
		if in.Base == own.Quote || in.Quote == own.Quote {
			inQuote += risk
		}
	}
	for i := range b.Books {
		book := &b.Books[i]
		if p := book.Position; d.stays(i, series) {
			// A position in profit can lose that too, and one at a loss still counts in full.
			side := trading.Price(p.Side)
			count(i, p.Side, p.Lots, max(side*(book.Bid-p.Stop), side*(p.OpenPrice-p.Stop)))
		}
		if o := book.Opening; o != nil {
			count(i, o.Side, o.Lots, o.Stop)
		}
	}
	e := equity.Float()
	room := min(d.limits.TradeRisk*e, d.limits.CurrencyRisk*e-max(inBase, inQuote), d.limits.TotalRisk*e-total)
	ask := b.Books[series].Bid + b.NextSpread(series, d.Now)
	lots := own.Size(min(order.Lots.Float(), room/d.riskPerLot(series, order.Side, order.Stop), (d.limits.Gross*e-gross)/b.PerLot(series, ask)))
	if lots == 0 {
		return 0, "risk_limit"
	}
	return lots, ""
}
