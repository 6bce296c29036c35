package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// comparisonPage is what page/comparison.html reads. It escapes all of it.
type comparisonPage struct {
	Headline      string
	Warnings      []string
	Edges, Trials int
	// Runs are in order of rank, and so are the values of each line of the Table.
	Runs  []rankedRun
	Table []wideGroup
}

// A rankedRun is what page/comparison.js reads of a run.
type rankedRun struct {
	Name string `json:"name"`
	// Link is empty where the run has no page of its own.
	Link     string   `json:"link"`
	Return   float64  `json:"return"`
	Drawdown float64  `json:"drawdown"`
	Trades   int      `json:"trades"`
	Verdict  string   `json:"verdict"`
	Skill    string   `json:"skill"`
	Ratio    *float64 `json:"ratio"`
	Deposit  float64  `json:"deposit"`
	Curve    Curve    `json:"curve"`

	groups []group
}

type wideGroup struct {
	Heading string
	Lines   []wideLine
}

type wideLine struct {
	Name   string
	Values []string
}

// writeComparison writes the page of several runs, for a folder that its links start from.
func writeComparison(w io.Writer, folder string, trials int, runs []Data) error {
	p := comparisonPage{Trials: trials, Warnings: differences(runs)}
	forecasts, err := compareForecasts(runs, trials)
	if err != nil {
		p.Warnings = append(p.Warnings, "The forecasts are not compared: "+err.Error()+".")
	}
	p.Warnings = append(p.Warnings, ownWarnings(runs)...)
	for i := range runs {
		ranked := runs[i].ranked(folder)
		if forecasts != nil {
			ranked.groups = slices.Insert(ranked.groups, 1, forecasts[i])
		}
		if runs[i].Summary.Verdict == Edge {
			p.Edges++
		}
		p.Runs = append(p.Runs, ranked)
	}
	slices.SortStableFunc(p.Runs, rankedRun.compare)
	for _, run := range p.Runs {
		p.addColumn(run.groups)
	}
	p.Headline = headline(p.Runs)
	return writeDocument(w, "comparison", english.Sprintf("%d runs side by side", len(runs)), p, p.Runs)
}

// compare puts the higher return first, and of equal ones the better forecasts.
func (r rankedRun) compare(other rankedRun) int {
	ratio := func(r rankedRun) float64 {
		if r.Ratio == nil {
			return math.Inf(1)
		}
		return *r.Ratio
	}
	return cmp.Or(cmp.Compare(other.Return, r.Return), cmp.Compare(ratio(r), ratio(other)))
}

func headline(ranked []rankedRun) string {
	best := ranked[0]
	switch {
	case !slices.ContainsFunc(ranked, func(r rankedRun) bool { return r.Trades > 0 }):
		return "No run made a trade, so they are ranked by their forecasts"
	case best.Trades == 0:
		return best.Name + " did best, by making no trade"
	case best.Return < 0:
		return fmt.Sprintf("Every run lost, and %s lost least, with %s", best.Name, signedPercent(best.Return))
	default:
		return fmt.Sprintf("%s did best, with %s", best.Name, signedPercent(best.Return))
	}
}

// differences warn of what keeps the runs' figures from comparing.
func differences(runs []Data) (warnings []string) {
	differ := func(of func(*Data) string) bool {
		return slices.ContainsFunc(runs, func(run Data) bool { return of(&run) != of(&runs[0]) })
	}
	markets := func(d *Data) string {
		var names []string
		for _, in := range d.Summary.Series {
			names = append(names, in.String())
		}
		slices.Sort(names)
		return strings.Join(names, "\n")
	}
	if differ(markets) {
		warnings = append(warnings, "The runs are on different markets, so their ranks say little about their models.")
	}
	if differ(func(d *Data) string { return d.Curve.span() }) {
		warnings = append(warnings, "The accounts cover different days, so their figures do not compare. "+
			"Give the runs the same bars and the same --trade-from.")
	}
	if differ(func(d *Data) string { return d.Summary.Trading.Currency }) {
		warnings = append(warnings, "The accounts are in different currencies, so compare only their percentages.")
	}
	return warnings
}

// ownWarnings gives each of the runs' own once, after the names of those that have it.
func ownWarnings(runs []Data) (warnings []string) {
	names := map[string][]string{}
	for i := range runs {
		for _, warning := range runs[i].warnings() {
			if names[warning] == nil {
				warnings = append(warnings, warning)
			}
			names[warning] = append(names[warning], runs[i].Name)
		}
	}
	for i, warning := range warnings {
		warnings[i] = list(names[warning]) + ": " + warning
	}
	return warnings
}

func (d *Data) ranked(from string) rankedRun {
	s := &d.Summary
	itself := group{"Each run by itself", []line{
		{"Run", s.title()},
		{"Verdict", words(s.Verdict)},
		{"Cause", cmp.Or(words(string(s.Evidence.Cause)), none)},
		{"Skill against calibrated naive", s.Label()},
		{"Days of the account", d.Curve.span()},
		{"Currency", s.Trading.Currency},
		{"Trades", english.Sprint(s.Trading.Trades)},
	}}
	figures := slices.Concat([]group{s.evidence()}, s.Trading.figures(), []group{s.Trading.costs()})
	if s.Trading.Trades == 0 {
		blank(figures)
	}
	return rankedRun{
		Name:     d.Name,
		Link:     linkTo(filepath.Join(d.Folder, PageName), from),
		Return:   s.Trading.growth(),
		Drawdown: s.Trading.Drawdown,
		Trades:   s.Trading.Trades,
		Verdict:  words(s.Verdict),
		Skill:    s.Label(),
		Ratio:    s.Ratio,
		Deposit:  s.Trading.Deposit.Float(),
		Curve:    d.Curve,
		groups:   slices.Insert(figures, 0, itself),
	}
}

// blank takes away the figures of a run that made no trade, whose zeros would read as measurements.
func blank(groups []group) {
	for _, g := range groups {
		for i := range g.Lines {
			g.Lines[i].Value = none
		}
	}
}

// linkTo is the relative URL of a file from a folder. It is empty if there is no such file, or no way there.
func linkTo(file, folder string) string {
	if _, err := os.Stat(file); err != nil {
		return ""
	}
	file, _ = filepath.Abs(file) // If either of these fails, so does Rel.
	folder, _ = filepath.Abs(folder)
	relative, err := filepath.Rel(folder, file)
	if err != nil {
		return ""
	}
	return (&url.URL{Path: "./" + filepath.ToSlash(relative)}).String()
}

// addColumn takes one run's groups, which have the same lines as every other's.
func (p *comparisonPage) addColumn(groups []group) {
	for g, each := range groups {
		if g == len(p.Table) {
			p.Table = append(p.Table, wideGroup{each.Heading, make([]wideLine, len(each.Lines))})
		}
		for l, line := range each.Lines {
			wide := &p.Table[g].Lines[l]
			wide.Name = line.Name
			wide.Values = append(wide.Values, line.Value)
		}
	}
}
