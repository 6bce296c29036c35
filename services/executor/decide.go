package executor

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/trading"
)

// beforeTrading is why a bar that closed by TradeFrom causes no order. It is not counted as a refusal.
const beforeTrading = "warm_up"

// ruinedShare is the share of its deposit under which an account that cannot place an order counts as ruined.
const ruinedShare = 0.2

// whyBarred says why a series' bar must cause no order at all, not even an exit. Otherwise it is empty.
func (e *engine) whyBarred(series int, closes int64) string {
	switch {
	case e.settings.TradeFrom != 0 && closes <= int64(e.settings.TradeFrom):
		return beforeTrading
	case e.live && e.mistiming(series, e.Clock) != "":
		return e.mistiming(series, e.Clock)
	case closes < e.Now:
		return "late_bar"
	case e.unsettled(series):
		return "unsettled"
	case e.risk.CloseAll:
		return "halted" // There is nothing left to decide, and a policy that fails must not undo the closing.
	}
	return ""
}

// decide asks the policy about each arrival, and places its exits. The allocator then sizes all the orders to open
// together. In a recovery the orders in the ledger stand in for those, and the policy only keeps the counts going.
func (e *engine) decide(closes int64, equity trading.Money) {
	if e.policy == nil {
		return
	}
	e.claims = e.claims[:0]
	for i, arrival := range e.arrivals {
		if e.settings.VolTarget > 0 {
			e.seeVolatility(arrival.Series, closes)
		}
		e.consult(arrival.Series, e.barred[i], equity)
		if e.recorded != nil && len(e.recorded.actions) > 0 {
			// In the ledger, a series' exit stands between its own action and the next series'.
			e.repeatOrders(closes, func(o *trading.Entry) bool { return isExit(o) && e.SeriesOf(o) == arrival.Series })
		}
		e.series[arrival.Series].Past = policy.Past{Balance: e.Account.Balance, Equity: equity}
	}
	if e.recorded != nil {
		e.repeatOrders(closes, isExit)
	}
	if len(e.claims) > 0 {
		e.allocate(equity)
	}
	if e.recorded != nil {
		e.repeatOrders(closes, isOpening)
	}
}

// consult asks the policy about one series. It places the exit, and makes a claim of the order to open.
func (e *engine) consult(series int, barred string, equity trading.Money) {
	s := &e.series[series]
	var intent policy.Intent
	if barred == "" && e.err == nil {
		e.view.Series = series
		e.view.Now = e.Now
		e.view.Row = s.Latest
		e.view.Equity = equity
		e.view.Past = s.Past
		e.view.Record = &s.Record
		intent, e.err = e.policy.Decide(e.view)
		if intent.Refusal != policy.NoAnswer {
			s.Record.Decided = s.Latest.Time
		}
		if e.ownSignals && e.risk.Halt != "" {
			e.backstop(series, &intent.Exit)
		}
	}
	e.noteAction(series, &intent)
	if e.recorded == nil && (intent.Exit.Lots > 0 || intent.Exit.Move) {
		e.placeExit(series, intent.Exit)
	}
	if !e.ownSignals && !s.Latest.Usable() || barred == beforeTrading {
		return
	}
	e.Trading = true
	if e.recorded == nil { // A recovery takes its orders from the ledger, and does not know the reasons.
		e.signals.begin(series, s.Latest.Time)
	}
	switch {
	case barred != "":
		e.refuse(series, barred, equity)
	case !e.ownSignals && e.settings.Calibrate && !s.Latest.Horizons[e.tradedIndex].Conformal:
		e.refuse(series, "calibrating", equity)
	case intent.Refusal != "":
		e.refuse(series, intent.Refusal, equity)
	case intent.Open.Side == trading.Buy || intent.Open.Side == trading.Sell:
		e.claims = append(e.claims, policy.Claim{
			Series:    series,
			Order:     intent.Open,
			Strength:  intent.Strength,
			Exclusive: intent.Exclusive,
		})
	}
}

// noteAction records what an agent chose. A recovery repeats what was recorded, which in format 1 is nothing.
func (e *engine) noteAction(series int, intent *policy.Intent) {
	in := &e.books.Instruments[series]
	bar := e.series[series].Latest.Time
	if e.recorded != nil {
		if entry, found := e.recorded.actions[actionKey{in.Symbol, in.Timeframe.String(), bar}]; found {
			e.books.Note(series, entry)
		}
		return
	}
	if action := intent.Action; action != nil {
		e.books.Note(series, trading.Entry{
			Time: e.Now, Kind: trading.Acted, BarTime: bar, Reason: intent.Refusal, Action: action.Values,
			Side: action.Aim.Side, Lots: action.Aim.Lots, StopLoss: action.Aim.Stop, TakeProfit: action.Aim.Target,
		})
	}
}

func (e *engine) placeExit(series int, exit trading.Exit) {
	// The ledger tells an exit from other orders by its reason.
	if exit.Reason == "" || exit.Reason == trading.Move || exit.Reason == trading.ByOperator {
		exit.Reason = trading.ByAgent
	}
	e.books.PlaceExit(series, exit)
	e.track(series)
}

// allocate refuses the claims that the account may not act on now, shares the limits among the rest, and places them.
func (e *engine) allocate(equity trading.Money) {
	inDoubt := e.inDoubt()
	e.claims = slices.DeleteFunc(e.claims, func(claim policy.Claim) bool {
		refusal := e.whyNotOpen(claim.Series, inDoubt)
		if refusal != "" {
			e.refuse(claim.Series, refusal, equity)
		}
		return refusal != ""
	})
	e.allocator.Allocate(e.claims, e.Exposed(), equity, e.ordersLeft())
	for i := range e.claims {
		claim := &e.claims[i]
		if claim.Refusal != "" {
			e.refuse(claim.Series, claim.Refusal, equity)
			continue
		}
		if claim.Cut != "" && !e.books.Quiet {
			e.Cuts[claim.Cut]++
		}
		if e.recorded == nil {
			e.placeOpening(claim.Series, e.bounded(claim.Series, claim.Order))
			e.signals.grant(claim, &e.books.Instruments[claim.Series])
		}
	}
}

// whyNotOpen says why a series may add no exposure now, whatever the size. Otherwise it is empty.
func (e *engine) whyNotOpen(series int, inDoubt bool) string {
	switch {
	case e.halted(series):
		return "halted"
	case inDoubt:
		return "unsettled"
	case e.live && e.settings.Enforced && e.spreadIsWide(series):
		return "wide_spread"
	}
	return ""
}

func (e *engine) spreadIsWide(series int) bool {
	row := &e.series[series].Latest
	spread := e.books.Instruments[series].PriceFloat(e.books.RecordedSpread(series, row.Spread))
	return spread > e.settings.MaxSpread*row.ATR
}

// ordersLeft is how many more orders may add exposure in this minute.
func (e *engine) ordersLeft() int {
	for len(e.Recent) > 0 && e.Recent[0] <= e.Now-int64(market.Minute) {
		e.Recent = e.Recent[1:]
	}
	if !e.live || !e.settings.Enforced {
		return math.MaxInt
	}
	return e.settings.MaxOrderRate - len(e.Recent)
}

func (e *engine) refuse(series int, reason string, equity trading.Money) {
	if e.books.Quiet {
		return
	}
	tooSmall := reason == "under_least_lot" || reason == "risk_limit"
	if tooSmall && equity.Float() < ruinedShare*e.books.Deposit {
		reason = trading.Ruined
	}
	e.Refusals[reason]++
	e.signals.refuse(series, reason)
}

// bounded gives an order to a real broker the price that is expected, and the worst that may be paid.
func (e *engine) bounded(series int, order trading.Order) trading.Order {
	if !e.books.Remote {
		return order
	}
	spread := e.books.NextSpread(series, e.Now)
	order = e.books.Relative(series, order, spread)
	order.Expected = e.Account.Books[series].Bid
	if order.Side == trading.Buy {
		order.Expected += spread
	}
	leeway := e.books.Distance(series, e.settings.PriceBound*e.series[series].Latest.ATR)
	order.Bound = order.Expected + trading.Price(order.Side)*leeway
	return order
}

func (e *engine) placeOpening(series int, order trading.Order) {
	e.books.Place(series, order)
	e.track(series)
	if e.live {
		e.Recent = append(e.Recent, e.Now)
	}
}

// seeVolatility gives a series' volatility the forecast of the bar that is being played.
func (e *engine) seeVolatility(series int, closes int64) {
	s := &e.series[series]
	variance := 0.0
	if s.Latest.Usable() {
		variance = s.Latest.Horizons[e.tradedIndex].Variance / float64(e.settings.Horizons[e.tradedIndex])
	}
	s.Record.Volatility.See(closes, e.books.Instruments[series].Timeframe, variance)
}
