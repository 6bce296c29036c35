package executor

import (
	"fmt"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// mostListed bounds each list of a Detail, so that the status of thousands of series fits in one message.
const mostListed = 1000

// Detail is what the ledger's status says beside its count.
type Detail struct {
	Balance trading.Money `json:"balance"`
	Equity  trading.Money `json:"equity"`
	// LastBar is when the latest bar closed. Only a live account has it.
	LastBar settings.Time `json:"last_bar,omitempty"`
	// Stale lists the series that have missed a bar while their markets were open.
	Stale     []StaleSeries `json:"stale,omitempty"`
	Positions []Holding     `json:"positions"`
	// Unlisted counts the positions that there was no room to list.
	Unlisted int `json:"unlisted,omitempty"`
	// Orders have been placed, and not yet filled.
	Orders []PendingOrder `json:"orders,omitempty"`
	// Unsettled counts the series with an order that a real broker has not yet carried out.
	Unsettled int `json:"unsettled,omitempty"`
	// Halts say why the account, or a series, may only reduce. Warnings are any other trouble.
	Halts    []string `json:"halts,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Signals and Risk are given only for a run that follows its bars.
	Signals []Signal   `json:"signals,omitempty"`
	Risk    []LimitUse `json:"risk,omitempty"`
	// Serial is that of the last command that the account has obeyed.
	Serial int64 `json:"serial,omitempty"`
	// Unknown says why nobody knows how the account stands now. The rest is then the last that was known, if any is.
	Unknown string `json:"unknown,omitempty"`
}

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

// PendingOrder is an order that has not been filled.
type PendingOrder struct {
	Series string `json:"series"`
	// Action is open or close.
	Action string  `json:"action"`
	Side   string  `json:"side"`
	Lots   float64 `json:"lots"`
	// Held says why a real broker has not carried it out, if it waits to be sent again.
	Held string `json:"held,omitempty"`
}

// StaleSeries is a series whose bars have stopped.
type StaleSeries struct {
	Series  string        `json:"series"`
	LastBar settings.Time `json:"last_bar"`
	// OpenMinutes is for how long its market has been open since then.
	OpenMinutes int64 `json:"open_minutes"`
}

// Exposed reports whether the account has, or may have, a position or an order.
func (d Detail) Exposed() bool { return d.Unknown != "" || !d.isFlat() }

func (d Detail) isFlat() bool { return len(d.Positions)+len(d.Orders)+d.Unsettled == 0 }

// Describe is a line for the account, and one for each position, each order and each trouble.
func (d Detail) Describe(now time.Time) string {
	if d.Unknown != "" {
		lines := []string{"UNKNOWN: " + d.Unknown}
		for _, p := range d.Positions {
			lines = append(lines, "last known: "+p.String())
		}
		return strings.Join(lines, "\n")
	}
	lines := []string{fmt.Sprintf("equity %s, %d open", d.Equity, len(d.Positions)+d.Unlisted)}
	if d.LastBar != 0 {
		age := now.Sub(time.Unix(int64(d.LastBar), 0))
		lines[0] += fmt.Sprintf(", last bar closed %s ago", age.Round(time.Second))
	}
	for _, p := range d.Positions {
		lines = append(lines, p.String())
	}
	for _, order := range d.Orders {
		lines = append(lines, order.String())
	}
	for _, halt := range d.Halts {
		lines = append(lines, "HALTED: "+halt)
	}
	for _, s := range d.Stale {
		lines = append(lines, fmt.Sprintf("STALE: %s has had no bar in %d min of open market", s.Series, s.OpenMinutes))
	}
	return strings.Join(append(lines, d.Warnings...), "\n")
}

func (h Holding) String() string {
	return fmt.Sprintf("%s %s %v at %v, stop %s, target %s, profit %s",
		h.Series, h.Side, h.Lots, h.Price, levelText(h.Stop), levelText(h.Target), h.Profit)
}

func levelText(price float64) string {
	if price == 0 {
		return "none"
	}
	return fmt.Sprint(price)
}

func (o PendingOrder) String() string {
	text := fmt.Sprintf("%s pending: %s %v to %s", o.Series, o.Side, o.Lots, o.Action)
	if o.Held != "" {
		text += ", held for " + o.Held
	}
	return text
}
