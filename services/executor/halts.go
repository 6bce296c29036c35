package executor

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// Why the account is halted. While it is, only orders that reduce its positions pass.
const (
	dailyLoss  = "daily_loss"
	drawdown   = "drawdown"
	byOperator = "operator"
)

// shortestDay keeps series whose days begin at different hours from starting two days in one.
const shortestDay = int64(market.Day) * 5 / 6

func (e *engine) halted(series int) bool { return e.risk.Halt != "" || e.series[series].Halt != "" }

// markEquity takes the equity into the peaks and the drawdowns.
func (e *engine) markEquity(equity trading.Money) {
	e.risk.Drawdowns.Mark(equity, trading.MoneyOf(e.books.Deposit), &e.risk.Highest)
	e.risk.Peak = max(e.risk.Peak, equity)
}

// breached names the loss limit that an equity has reached, the graver first, or is empty.
func (e *engine) breached(equity trading.Money) string {
	dayStart := e.risk.DayStart
	switch {
	case !e.settings.Enforced:
		return ""
	case 1-equity.Float()/e.risk.Peak.Float() >= e.settings.Drawdown:
		return drawdown
	case (dayStart - equity).Float() >= e.settings.DailyLoss*dayStart.Float():
		return dailyLoss
	}
	return ""
}

// checkLosses halts the account at a loss limit. A drawdown's halt replaces a day's, and neither an operator's.
func (e *engine) checkLosses(equity trading.Money) {
	e.markEquity(equity)
	limit := e.breached(equity)
	if limit != "" && e.risk.Halt == "" || limit == drawdown && e.risk.Halt == dailyLoss {
		e.risk.Halt = limit
		e.note(trading.Entry{Kind: trading.Halted, Reason: limit})
	}
}

// rollOver starts a new day if one has begun by a time. It states the day that has ended, and clears that day's halt.
func (e *engine) rollOver(time int64) {
	if e.risk.Day != 0 && time-e.risk.Day < shortestDay {
		return // No clock need be asked.
	}
	began := e.dayBegan(time)
	if e.risk.Day != 0 && began-e.risk.Day < shortestDay {
		return
	}
	if e.Trading && e.Stated != e.Now { // A day with no bar has no statement.
		e.writeStatement()
	}
	e.risk.Day = began
	e.risk.DayStart = e.books.Equity()
	if e.risk.Beneath == dailyLoss {
		e.risk.Beneath = ""
	}
	if e.risk.Halt == dailyLoss {
		e.risk.Halt = ""
		e.note(trading.Entry{Kind: trading.Resumed, Reason: dailyLoss})
	}
}

// dayBegan is the latest rollover, at or before a time, on the clock of any of the arrivals.
func (e *engine) dayBegan(time int64) int64 {
	arrivals := e.arrivals
	if e.books.HasOldTerms() {
		arrivals = arrivals[:1] // Version 0.1.0 went by the first, and its ledgers must be repeated as they are.
	}
	latest := int64(math.MinInt64)
	for i := range arrivals {
		from, _ := e.Account.Books[arrivals[i].Series].Clock.Day(time)
		latest = max(latest, from)
	}
	return latest
}

// haltForOperator puts an operator's halt over any other.
func (e *engine) haltForOperator(closeAll bool) {
	if e.risk.Halt != byOperator {
		e.risk.Beneath = e.risk.Halt
	}
	e.risk.Halt = byOperator
	e.risk.CloseAll = e.risk.CloseAll || closeAll
}

// lossHaltIfResumed is the loss limit that would hold the account if the operator's halt were lifted, or is empty.
func (e *engine) lossHaltIfResumed() string {
	if e.risk.Halt != byOperator {
		return ""
	}
	limit := e.breached(e.books.Equity())
	if limit == "" || e.risk.Beneath == drawdown {
		return e.risk.Beneath
	}
	return limit
}

// countLossesAfresh makes a loss limit that has halted the account count from the present equity.
func (e *engine) countLossesAfresh(limit string) {
	equity := e.books.Equity()
	if limit == drawdown {
		e.risk.Peak = equity
	}
	if limit == drawdown || limit == dailyLoss {
		e.risk.DayStart = equity
	}
}

// resume clears every halt.
func (e *engine) resume() {
	e.countLossesAfresh(e.risk.Halt)
	e.risk.Halt = ""
	e.risk.Beneath = ""
	e.risk.CloseAll = false
	for series := range e.series {
		e.series[series].Halt = ""
	}
}

// liquidate has the broker close whatever is open, for as long as an operator wants that.
func (e *engine) liquidate() {
	if !e.risk.CloseAll {
		return
	}
	for _, series := range slices.Clone(e.Exposed()) {
		first := len(e.books.Ledger)
		e.broker.Liquidate(series)
		e.announce(first)
		e.track(series)
	}
}

// byLossLimit is the reason of the closing of a position that had no stop.
const byLossLimit = "loss_limit"

// backstop closes a position that has no stop while a loss limit halts the account, since nothing else bounds its loss.
func (e *engine) backstop(series int, exit *trading.Exit) {
	position := e.Account.Books[series].Position
	atLimit := e.risk.Halt != byOperator || e.lossHaltIfResumed() != ""
	if position != nil && position.Stop == 0 && atLimit {
		*exit = trading.Exit{Lots: position.Lots, Reason: byLossLimit}
	}
}
