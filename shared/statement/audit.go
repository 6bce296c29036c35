package statement

import (
	"fmt"
	"math"
	"strings"

	"github.com/barcast/barcast/shared/external"
)

// leastCovered is the share of the trades that the bars must show for a verdict of an edge.
const leastCovered = 0.9

// audit finds out whether the bars show enough of the trades to prove an edge.
func (a *Account) audit(st *Statement, p *pricing, bars []Series) {
	trades := p.closed
	a.Audit = external.Audit{File: st.Name, Rows: len(trades)}
	spanned := 0
	for i := range trades {
		if trades[i].spanned {
			spanned++
		}
		if !trades[i].covered {
			a.Audit.Unmatched++
		}
	}
	covered := len(trades) - a.Audit.Unmatched
	const without = "a profit cannot be told from the market's drift, nor losses be seen while they were open"
	switch {
	case bars == nil:
		a.Audit.Unproven = "without --bars, " + without
	case float64(covered) < leastCovered*float64(spanned):
		a.Audit.Unproven = fmt.Sprintf("%d of the trades opened at prices that their bars do not have, so the two "+
			"files may be on different clocks, or only one may be adjusted for splits and dividends: "+
			"see --timezone, --trades-timezone and --adjust", spanned-covered)
		for i := range trades { // The rest fit their bars only by chance.
			trades[i].covered = false
		}
		p.stillOpen = nil
	case float64(covered) < leastCovered*float64(len(trades)):
		a.Audit.Unproven = fmt.Sprintf("the bars show only %d of the %d trades%s, and for the rest %s",
			covered, len(trades), p.describeMissingBars(), without)
	case len(p.stillOpen) < len(st.StillOpen):
		a.Audit.Unproven = fmt.Sprintf("the bars do not show %d of the trades that were still open, "+
			"which may hide a loss", len(st.StillOpen)-len(p.stillOpen))
	}
}

func (p *pricing) describeMissingBars() string {
	var names []string
	for _, s := range p.symbols {
		if s.Bars == nil {
			names = append(names, s.Symbol)
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf(" (none are named %.80s)", strings.Join(names, " or "))
}

// note says what a reader of the results should know, once the ledger is written.
func (a *Account) note(st *Statement, p *pricing) {
	if a.Audit.Unproven != "" {
		a.Notes = append(a.Notes, "No edge can be shown: "+a.Audit.Unproven+".")
	}
	if st.Deposit == 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("No deposit is named, so returns are on --deposit %v.", a.Terms.Deposit))
	}
	if st.Transfers > 1 {
		a.Notes = append(a.Notes, fmt.Sprintf("Money was paid in or out %d times. Returns are on the most that "+
			"had been paid in, %v.", st.Transfers, a.Terms.Deposit))
	}
	if st.Charges < 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("Charges of %.2f belong to no trade, and are shared equally among "+
			"the trades as commission.", -st.Charges))
	}
	if len(st.StillOpen) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("Trades that were still open are left out of the profit: %d.",
			len(st.StillOpen)))
	}
	if len(p.stillOpen) > 0 {
		end := &a.Ledger[len(a.Ledger)-1]
		a.Notes = append(a.Notes, fmt.Sprintf("The open trades count in the equity and the verdict. "+
			"At the end they stood at %s.", end.Equity-end.Balance))
	}
	switch hasPrices := !math.IsNaN(st.Trades[0].OpenPrice); {
	case !hasPrices && st.DatesOnly:
		a.Notes = append(a.Notes, "The file has no prices and no times of day, so each price is its day's close.")
	case !hasPrices:
		a.Notes = append(a.Notes, "The file has no prices, so each is the next that the bars have.")
	default:
		a.Notes = append(a.Notes, "The file's prices are taken to include the spread. Its size, which the test at "+
			"1.5 times the costs needs, is an estimate.")
	}
}
