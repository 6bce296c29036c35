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
	Day       int64
	Drawdowns trading.Drawdowns
	Halt      string
}

// mark returns the fall from the peak.
func (d *desk) mark(equity trading.Money) float64 {
	return d.Guard.Drawdowns.Mark(equity, trading.MoneyOf(d.broker.Deposit), &d.Guard.Peak).Share
}

// watch halts trading at the loss limits.
func (d *desk) watch(equity trading.Money) {
	g, halt := &d.Guard, d.Guard.Halt
	if fall := d.mark(equity); fall >= d.limits.Drawdown {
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
	if d.Trading && d.Stated != d.Now { // a weekend is no trading day
		d.statement()
	}
	if g.Day, g.DayStart = from, d.broker.Equity(); g.Halt == dailyLoss {
		g.Halt = ""
		d.note(trading.Entry{Kind: trading.Resumed, Reason: dailyLoss})
	}
}

// limit stands between any policy and the broker.
func (d *desk) limit(series int, order trading.Order, equity trading.Money) (_ trading.Lots, refusal string) {
	if d.Guard.Halt != "" {
		return 0, "halted"
	}
	if lots := d.broker.Allowed(series, order, &d.limits, equity); lots > 0 {
		return lots, ""
	}
	return 0, "risk_limit"
}
