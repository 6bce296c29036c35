package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// mostRows bounds the table of scores on a terminal.
const mostRows = 30

// Text is the summary for a terminal.
func (s *Summary) Text() string {
	var text strings.Builder
	if s.Simulated {
		text.WriteString("SIMULATED MARKET, with an edge put in on purpose. It says nothing about real ones.\n\n")
	}
	outside, _ := settings.SplitHash(cmp.Or(s.Settings.Positions, s.Settings.Forecasts, s.Settings.Plugin))
	if outside != "" {
		fmt.Fprintf(&text, "%s, %d bars\n", outside, s.Bars)
	} else {
		fmt.Fprintf(&text, "%s on %s, %d bars\n", s.Model, s.Device, s.Bars)
	}
	if c := s.Checkpoint; c != nil {
		fmt.Fprintf(&text, "Checkpoint %s: trained on %s, best step %d of %d, has seen bars until %s\n",
			c.ID, c.Device, c.Best.Step, c.StepsTaken(), market.Stamp(int64(c.SeenUntil)))
	}
	if n := len(s.Schedule); n > 0 {
		fmt.Fprintf(&text, "It is the last of %d, each used from its own cut-off on\n", n+1)
	}
	if !s.Settings.HasOwnSignals() || s.Model != market.Naive { // Naive only stands in for a model there.
		s.printScores(&text)
		fmt.Fprintf(&text, "\n%s\n", wrap("Skill: "+s.Label()+". "+s.Sentence))
	}
	s.printRisk(&text)
	s.Trading.print(&text)
	s.printVerdict(&text)
	for _, note := range s.Notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	return text.String()
}

// wrap breaks a paragraph between words, and indents the lines after the first.
func wrap(paragraph string) string {
	const width = 110
	lines := []string{""}
	for word := range strings.FieldsSeq(paragraph) {
		if len(lines[len(lines)-1])+len(word) > width {
			lines = append(lines, " ")
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func (s *Summary) printScores(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSeries\tHorizon\tForecasts\tIn 68.3% band\tIn 95.4% band\t"+
		"CRPS, bp\tNaive's\tRatio\tRank corr.")
	for _, h := range s.Calibration[:min(len(s.Calibration), mostRows)] {
		r := newScoreRow(h)
		cells := []string{
			r.Series, r.Horizon, r.Forecasts, r.Narrow, r.Wide, r.CRPS, r.NaiveCRPS, r.Ratio, r.RankCorrelation,
		}
		fmt.Fprint(table, strings.Join(cells, "\t"))
		if r.Alarms > 0 {
			fmt.Fprintf(table, "  (coverage alarms: %d)", r.Alarms)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // into a string
	if more := len(s.Calibration) - mostRows; more > 0 {
		fmt.Fprintf(w, "The report has %s.\n", counted(more, "more row"))
	}
}

func (t *Trading) print(w io.Writer) {
	fmt.Fprintf(w, "\nTrades: %d", t.Trades)
	if t.Trades > 0 {
		fmt.Fprintf(w, ", net profit %s %s on %s, drawdown %.1f%%", t.NetProfit, t.Currency, t.Deposit, 100*t.Drawdown)
	}
	if t.ProfitFactor != nil {
		fmt.Fprintf(w, ", profit factor %.2f", *t.ProfitFactor)
	}
	fmt.Fprintln(w)
	var refusals []string
	for _, reason := range commonestFirst(t.Refusals) {
		refusals = append(refusals, fmt.Sprintf("%s %d", words(reason), t.Refusals[reason]))
	}
	if refusals != nil {
		fmt.Fprintf(w, "Not traded: %s\n", strings.Join(refusals, ", "))
	}
	if len(t.Halts) > 0 {
		last := t.Halts[len(t.Halts)-1]
		fmt.Fprintf(w, "Halts: %d, the last for %s at %s\n", len(t.Halts), words(last.Reason), last.Time)
	}
}

func (s *Summary) printVerdict(w io.Writer) {
	fmt.Fprintf(w, "Verdict: %s; %s\n", words(s.Verdict), s.Evidence.Reason)
	var edges []string
	for _, j := range s.Symbols {
		if j.Verdict == Edge {
			edges = append(edges, j.Name)
		}
	}
	if edges != nil {
		fmt.Fprintf(w, "Symbols that show an edge alone, corrected for their number: %s\n", list(edges))
	}
}
