package executor

import (
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// mostSignals is how many series have their last signal in the status, which is encoded at every commit.
const mostSignals = 250

// A Signal is what became of a series' last bar. With neither a Side nor a Refusal, the policy asked for nothing.
type Signal struct {
	Series string        `json:"series"`
	Bar    settings.Time `json:"bar_time"`
	// Side and Lots are those of the order to open. Cut names the limit that made it smaller, if one did.
	Side    string  `json:"side,omitempty"`
	Lots    float64 `json:"lots,omitempty"`
	Cut     string  `json:"cut,omitempty"`
	Refusal string  `json:"refusal,omitempty"`
}

// signals has one for each of the first series of a run that follows its bars. They are in no snapshot.
type signals []Signal

func newSignals(follows bool, instruments []trading.Instrument) (all signals) {
	if !follows {
		return nil
	}
	for i := range min(len(instruments), mostSignals) {
		all = append(all, Signal{Series: instruments[i].String()})
	}
	return all
}

// begin forgets what became of a series' bar before.
func (s signals) begin(series int, bar int64) {
	if series < len(s) {
		s[series] = Signal{Series: s[series].Series, Bar: settings.Time(bar)}
	}
}

func (s signals) refuse(series int, reason string) {
	if series < len(s) {
		s[series].Refusal = reason
	}
}

func (s signals) grant(claim *policy.Claim, in *trading.Instrument) {
	if claim.Series < len(s) {
		signal := &s[claim.Series]
		signal.Side = claim.Order.Side.String()
		signal.Lots = in.LotsFloat(claim.Order.Lots)
		signal.Cut = claim.Cut
	}
}

// known leaves out the series that have had none.
func (s signals) known() (all []Signal) {
	for _, signal := range s {
		if signal.Bar != 0 {
			all = append(all, signal)
		}
	}
	return all
}

// A LimitUse says how much of a risk limit is taken. Both figures are shares of equity.
type LimitUse struct {
	// Limit is the name of its setting, or margin.
	Limit   string  `json:"limit"`
	Used    float64 `json:"used"`
	Allowed float64 `json:"allowed"`
}

// riskInUse counts positions and waiting orders, as the allocator does. It is empty where no limit is enforced.
func (e *engine) riskInUse(equity trading.Money) []LimitUse {
	if !e.settings.Enforced || equity <= 0 {
		return nil
	}
	var used trading.Load
	for _, series := range e.Exposed() {
		book := &e.Account.Books[series]
		staying := e.books.PositionLoad(series, book.Staying())
		closing := e.books.PositionLoad(series, book.Closing)
		var opening trading.Load
		if order := book.Opening; order != nil {
			opening = e.books.OrderLoad(series, *order).Times(e.books.Instruments[series].LotsFloat(order.Lots))
		}
		used.Risk += staying.Risk + max(closing.Risk, opening.Risk)
		used.Value += staying.Value + max(closing.Value, opening.Value)
		used.Margin += staying.Margin + max(closing.Margin, opening.Margin)
	}
	// A load may be infinite, as at a stop of zero, and JSON has no such number.
	share := func(amount float64) float64 {
		const most = 1e9
		if amount/equity.Float() < most {
			return amount / equity.Float()
		}
		return most
	}
	fall := func(from trading.Money) float64 { return max(1-equity.Float()/max(from, 1).Float(), 0) }
	return []LimitUse{
		{"max_total_risk", share(used.Risk), e.settings.TotalRisk},
		{"max_leverage", share(used.Value), e.settings.Gross},
		{"margin", share(used.Margin), min(share(e.books.Capacity(&e.settings.Limits, equity).Margin), 1)},
		{"max_daily_loss", fall(e.risk.DayStart), e.settings.DailyLoss},
		{"max_drawdown", fall(e.risk.Peak), e.settings.Drawdown},
	}
}
