package findings

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/barcast/barcast/shared/market"
)

const none = "-"

func percent(share float64, decimals int) string {
	return strconv.FormatFloat(100*share, 'f', decimals, 64) + "%"
}

func optional(value *float64, decimals int) string {
	if value == nil {
		return none
	}
	return strconv.FormatFloat(*value, 'f', decimals, 64)
}

// words turns a name such as no_evidence into prose.
func words(name string) string { return strings.ReplaceAll(name, "_", " ") }

// Heading says what was searched, and how.
func (s *Summary) Heading() string {
	by := "Sharpe ratio"
	switch s.Rank {
	case ByProfit:
		by = "return"
	case ByScore:
		by = "forecast score"
	}
	return fmt.Sprintf("%d trials, ranked by %s until %s", s.Trials, by, market.Stamp(int64(s.SelectUntil)))
}

// Choice names the winner by its values.
func (s *Summary) Choice() string {
	var values []string
	for _, key := range s.Swept {
		values = append(values, key+"="+s.Winner.Settings[key])
	}
	return fmt.Sprintf("trial %d, %s", s.Winner.Trial, strings.Join(values, " "))
}

// Spans is a table of the winner's figures, with a heading and a row for each span.
func (s *Summary) Spans() [][]string {
	rows := [][]string{{"Span", "Rank", "Trades", "Profit, " + s.Currency, "Sharpe", "Drawdown", "Score"}}
	for span, name := range []string{"Selection", "Later"} {
		f := s.Winner.in(span)
		rows = append(rows, []string{
			name, strconv.Itoa(f.Rank), strconv.Itoa(f.Trades), f.Profit.String(), optional(&f.Sharpe, 2),
			percent(f.Drawdown, 1), optional(f.Score, 4),
		})
	}
	if s.Winner.Selection.Score == nil {
		for i, row := range rows {
			rows[i] = row[:len(row)-1]
		}
	}
	return rows
}

// A Measure is one figure of the evidence, for a person.
type Measure struct{ Name, Value, Meaning string }

// Measures lists the figures.
func (e *Evidence) Measures() []Measure {
	independent := none
	if e.PValue != nil {
		independent = fmt.Sprintf("%.0f of %d", e.EffectiveTrials, e.Trials)
	}
	return []Measure{
		{
			"Independent trials", independent,
			"Trials that move together count as one.",
		},
		{
			"p-value of the search", optional(e.PValue, 4),
			"How often the best trial would look as good by luck (Hansen's test). It must be under 0.05.",
		},
		{
			"p-value afterwards", optional(e.LaterPValue, 4),
			"How often the winner would do as well in the later span by luck. It must be under 0.05.",
		},
		{
			"Deflated Sharpe ratio", optional(e.DeflatedSharpe, 3),
			"The probability that the winner's ratio is more than the best of so many gets by luck. Near 1 is good.",
		},
		{
			"Probability of overfitting", optional(e.Overfitting, 3),
			"How often the best on half of the days is below the median on the rest. A coin gives 0.5.",
		},
	}
}

// Text says in a few lines what the sweep showed.
func (s *Summary) Text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\nWinner: %s\n\n", s.Heading(), s.Choice())
	writeTable(&text, s.Spans())

	evidence := []*Evidence{&s.Evidence}
	rows := [][]string{{"", "Returns"}}
	if s.SkillEvidence != nil {
		evidence = append(evidence, s.SkillEvidence)
		rows[0] = append(rows[0], "Forecasts")
	}
	for i, measure := range s.Evidence.Measures() {
		row := []string{measure.Name}
		for _, e := range evidence {
			row = append(row, e.Measures()[i].Value)
		}
		rows = append(rows, row)
	}
	writeTable(&text, rows)

	if s.Skill != "" {
		fmt.Fprintf(&text, "Skill: %s; %s\n", s.Skill, s.SkillReason)
	}
	fmt.Fprintf(&text, "Verdict: %s; %s\n", words(s.Verdict), s.Reason)
	for _, note := range s.Notes {
		fmt.Fprintln(&text, "Note:", note)
	}
	return text.String()
}

func writeTable(text *strings.Builder, rows [][]string) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // A builder never fails.
	text.WriteString("\n")
}
