package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Text is the summary for a terminal.
func (s *Summary) Text() string {
	var text strings.Builder
	if s.Simulated {
		text.WriteString("SIMULATED MARKET, with an edge put in on purpose. It says nothing about real ones.\n\n")
	}
	fmt.Fprintf(&text, "%s on %s, %d bars\n", s.Model, s.Device, s.Bars)
	if c := s.Checkpoint; c != nil {
		until, _ := c.SeenUntil.MarshalText() // it cannot fail
		fmt.Fprintf(&text, "Checkpoint %s: trained on %s, best step %d of %d, has seen bars until %s\n", c.ID, c.Device, c.Best.Step, c.Training.Steps, until)
	}
	if n := len(s.Schedule); n > 0 {
		fmt.Fprintf(&text, "It is the last of %d, each used from its own cut-off on\n", n+1)
	}

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSeries\tHorizon\tForecasts\tIn 68%\tIn 95%\tCRPS, bp\tRaw\tRandom walk\tCorrelation")
	for _, h := range s.Calibration {
		fmt.Fprintf(table, "%s\t%d\t%d\t%.1f%%\t%.1f%%\t%.3f\t%.3f\t%.3f\t%+.3f", h.Series, h.Horizon, h.Forecasts,
			100*h.Calibrated.Coverage68, 100*h.Calibrated.Coverage95, h.Calibrated.CRPS, h.Raw.CRPS, h.RandomWalk.CRPS, h.Raw.Correlation)
		if h.Alarms > 0 {
			fmt.Fprintf(table, "  (drift alarms: %d)", h.Alarms)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // into a string

	t := s.Trading
	fmt.Fprintf(&text, "\nTrades: %d", t.Trades)
	if t.Trades > 0 {
		fmt.Fprintf(&text, ", net profit %s %s on %s, drawdown %.1f%%", t.NetProfit, t.Currency, t.Deposit, 100*t.Drawdown)
	}
	if t.ProfitFactor != nil {
		fmt.Fprintf(&text, ", profit factor %.2f", *t.ProfitFactor)
	}
	reasons := t.reasons()
	for i, reason := range reasons {
		reasons[i] = fmt.Sprintf("%s %d", words(reason), t.Refusals[reason])
	}
	if len(reasons) > 0 {
		fmt.Fprintf(&text, "\nNot traded: %s", strings.Join(reasons, ", "))
	}
	if len(t.Halts) > 0 {
		last := t.Halts[len(t.Halts)-1]
		fmt.Fprintf(&text, "\nHalts: %d, the last for %s at %s", len(t.Halts), words(last.Reason), last.Time)
	}
	fmt.Fprintf(&text, "\nVerdict: %s; %s\n", words(s.Verdict), s.Evidence.Reason)
	for _, j := range s.Symbols {
		if j.Verdict == Edge {
			fmt.Fprintf(&text, "  %s alone: edge; %s\n", j.Name, j.Evidence.Reason)
		}
	}
	for _, note := range s.Notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	return text.String()
}
