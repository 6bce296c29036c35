package executor

import (
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// Why trading is halted.
const (
	dailyLoss  = "daily_loss"
	drawdown   = "drawdown"
	byOperator = "operator"
)

// guard is what the risk limits remember.
type guard struct {
	// Highest is the equity's peak, and Peak that since the last resume.
	Highest, Peak, DayStart trading.Money
	// CloseAll is set from an operator's command until the resume.
	CloseAll bool
	// Day is the rollover at which the current day began.
	Day       int64
	Drawdowns trading.Drawdowns
	Halt      string
}

// mark returns the fall from the peak.
func (d *desk) mark(equity trading.Money) float64 {
	g := &d.Guard
	g.Drawdowns.Mark(equity, trading.MoneyOf(d.broker.Deposit), &g.Highest)
	g.Peak = max(g.Peak, equity)
	return 1 - equity.Float()/g.Peak.Float()
}

// watch halts trading at the loss limits.
func (d *desk) watch(equity trading.Money) {
	g, halt := &d.Guard, d.Guard.Halt
	if fall := d.mark(equity); fall >= d.limits.Drawdown && halt != byOperator {
		halt = drawdown
	} else if halt == "" && (g.DayStart-equity).Float() >= d.limits.DailyLoss*g.DayStart.Float() {
		halt = dailyLoss
	}
	if d.limits.Enforced && halt != g.Halt {
		g.Halt = halt
		d.note(trading.Entry{Kind: trading.Halted, Reason: halt})
	}
}

// resume clears every halt, and counts losses from here.
func (d *desk) resume() {
	g, equity := &d.Guard, d.broker.Equity()
	if g.Halt == drawdown || g.Halt == dailyLoss {
		g.Peak, g.DayStart = map[string]trading.Money{drawdown: equity, dailyLoss: g.Peak}[g.Halt], equity
	}
	g.Halt, g.CloseAll = "", false
	for series := range d.Heads {
		d.Heads[series].Halt = ""
	}
}

// rollOver starts a new day if one has begun by a time. Series on different clocks share one day.
func (d *desk) rollOver(clock *trading.Clock, time int64) {
	g := &d.Guard
	from, _ := clock.Day(time)
	if g.Day != 0 && from-g.Day < int64(market.Day)*5/6 {
		return
	}
	if d.Trading && d.Stated != d.Now { // a weekend is no trading day
		d.statement()
	}
	if g.Day, g.DayStart = from, d.broker.Equity(); g.Halt == dailyLoss {
		g.Halt = ""
		d.note(trading.Entry{Kind: trading.Resumed, Reason: dailyLoss})
	}
}

// limit stands between any policy and the broker. It cuts an order down, and gives it its price bound.
func (d *desk) limit(series int, order trading.Order, equity trading.Money) (_ trading.Order, refusal string) {
	b, h, in := &d.broker, &d.Heads[series], &d.broker.Instruments[series]
	d.Recent = slices.DeleteFunc(d.Recent, func(placed int64) bool { return placed <= d.Now-int64(market.Minute) })
	switch guarded := d.live && d.limits.Enforced; {
	case d.Guard.Halt != "" || h.Halt != "":
		return order, "halted"
	case b.Remote && d.inDoubt():
		return order, "unsettled"
	case guarded && len(d.Recent) >= d.terms.MaxOrderRate:
		return order, "order_rate"
	case guarded && in.Points(h.Row.Spread).Float() > d.terms.MaxSpread*h.Row.ATR:
		return order, "wide_spread"
	}
	if order.Lots = b.Allowed(series, order, &d.limits, equity); order.Lots == 0 {
		return order, "risk_limit"
	}
	if b.Remote {
		if order.Expected = b.Books[series].Bid; order.Side == trading.Buy {
			order.Expected += b.NextSpread(series, d.Now)
		}
		order.Bound = order.Expected + trading.Price(order.Side)*in.Distance(d.terms.PriceBound*h.Row.ATR)
	}
	return order, ""
}
