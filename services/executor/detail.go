package executor

import (
	"fmt"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Detail is what the ledger's status says beside its count.
type Detail struct {
	Balance trading.Money `json:"balance"`
	Equity  trading.Money `json:"equity"`
	// LastBar is when the latest bar closed. Only a live account has it.
	LastBar   settings.Time `json:"last_bar,omitempty"`
	Positions []Holding     `json:"positions"`
	// Unsettled counts the series with an order that a real broker has not yet answered for.
	Unsettled int `json:"unsettled,omitempty"`
	// Halts say why the account, or a series, may only reduce. Warnings are any other trouble.
	Halts    []string `json:"halts,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Serial is that of the last command that it has obeyed.
	Serial int64 `json:"serial,omitempty"`
	// Unknown says why the rest may no longer be true.
	Unknown string `json:"unknown,omitempty"`
}

// Exposed reports whether the account has, or may have, a position or an order.
func (d Detail) Exposed() bool { return d.Unknown != "" || len(d.Positions)+d.Unsettled > 0 }

// Holding is an open position.
type Holding struct {
	Series string        `json:"series"`
	Side   string        `json:"side"`
	Lots   float64       `json:"lots"`
	Price  float64       `json:"price"`
	Stop   float64       `json:"stop_loss"`
	Target float64       `json:"take_profit"`
	Profit trading.Money `json:"profit"`
}

// detail takes a gateway, or nil.
func (d *desk) detail(g *gateway) Detail {
	detail := Detail{Balance: d.Account.Balance, Equity: d.broker.Equity(), Positions: []Holding{}, Serial: d.Serial}
	if d.live {
		detail.LastBar = settings.Time(d.Now)
	}
	if d.Guard.Halt != "" {
		detail.Halts = []string{d.Guard.Halt}
	}
	for series := range d.Heads {
		h, in := &d.Heads[series], &d.broker.Instruments[series]
		if p := d.Account.Books[series].Position; p != nil {
			detail.Positions = append(detail.Positions, Holding{in.String(), p.Side.String(), p.Lots.Float(), p.OpenPrice.Float(), p.Stop.Float(), p.Target.Float(), d.broker.Floating(series)})
		}
		if d.unsettled(series) {
			detail.Unsettled++
		}
		if h.Halt != "" {
			detail.Halts = append(detail.Halts, in.String()+": "+h.Halt)
		}
		if h.Doubt {
			detail.Warnings = append(detail.Warnings, in.String()+" has an order whose fate is unknown")
		}
		if h.Skipped {
			detail.Warnings = append(detail.Warnings, in.String()+" is late")
		}
	}
	if g != nil {
		if trouble := g.trouble.Load(); trouble != nil {
			detail.Warnings = append(detail.Warnings, *trouble)
		}
	}
	return detail
}

// Describe is a line for the account, and one for each position and each trouble.
func (d Detail) Describe(now time.Time) string {
	lines := []string{fmt.Sprintf("equity %s, %d open", d.Equity, len(d.Positions))}
	if d.LastBar != 0 {
		lines[0] += fmt.Sprintf(", last bar closed %s ago", now.Sub(time.Unix(int64(d.LastBar), 0)).Round(time.Second))
	}
	for _, p := range d.Positions {
		lines = append(lines, fmt.Sprintf("%s %s %v at %v, stop %v, target %v, profit %s", p.Series, p.Side, p.Lots, p.Price, p.Stop, p.Target, p.Profit))
	}
	for _, halt := range d.Halts {
		lines = append(lines, "HALTED: "+halt)
	}
	return strings.Join(append(lines, d.Warnings...), "\n")
}
