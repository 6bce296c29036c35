package report

import (
	"bufio"
	"embed"
	"html/template"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

//go:embed page
var pageFiles embed.FS

// asset is one of our own files, which a page holds as it is.
func asset[T template.CSS | template.JS](name string) (T, error) {
	text, err := pageFiles.ReadFile("page/" + name)
	return T(text), err
}

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"css":    asset[template.CSS],
		"js":     asset[template.JS],
		"money":  money,
		"words":  words,
		"chance": chance,
	}).ParseFS(pageFiles, "page/page.html"))
})

// page is what the template reads. It escapes all of it.
type page struct {
	Title string
	// Warnings stand at the top.
	Warnings []string
	Drawn    drawn

	// These are for one run.
	Summary  *Summary
	Evidence group
	Figures  []group
	Scores   []scoreRow

	// These are for several. A line's values are in the order of the names.
	Names         []string
	Edges, Trials int
	Table         []wideGroup
}

type wideGroup struct {
	Heading string
	Lines   []wideLine
}

type wideLine struct {
	Name   string
	Values []string
}

// drawn is what the page's script reads.
type drawn struct {
	Curves   []namedCurve    `json:"curves"`
	Charts   []Chart         `json:"charts"`
	Fit      bool            `json:"fit"`
	PIT      [][2][10]int    `json:"pit"` // of each chart: calibrated, then raw
	Training []trainingCurve `json:"training"`
}

type namedCurve struct {
	Name string `json:"name"`
	Curve
}

// A trainingCurve is that of one stage.
type trainingCurve struct {
	Title string             `json:"title"`
	Score string             `json:"score"`
	Curve []checkpoint.Score `json:"curve"`
}

// WritePage writes the page of a run into a folder, or that of several side by side. Each run is judged
// as one of the number of runs times some trials, unless it already is as one of more.
func WritePage(folder string, trials int, runs ...Data) error {
	runs = slices.Clone(runs)
	p := page{Trials: trials * len(runs)}
	for i := range runs {
		p.Trials = max(p.Trials, runs[i].Summary.Evidence.Trials)
	}
	for i := range runs {
		run := &runs[i]
		if run.Summary.Evidence.Trials < p.Trials {
			run.judge(p.Trials)
			run.Summary.Symbols = nil
		}
		p.Drawn.Curves = append(p.Drawn.Curves, namedCurve{run.Name, run.Curve})
	}
	if len(runs) == 1 {
		p.detail(&runs[0])
	} else {
		p.compare(runs)
	}
	return store.Directory(folder).Write(PageName, func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		if err := pageTemplate().Execute(buffered, p); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

func (s *Summary) title() string {
	var series []market.Series
	for _, in := range s.Series {
		series = append(series, in.Series)
	}
	if s.Settings.Policy != gate {
		return s.Model + " with policy " + s.Settings.Policy + " on " + list(series)
	}
	return s.Model + " on " + list(series)
}

// warnings say why the results may not be what they seem.
func (d *Data) warnings() (all []string) {
	if d.Summary.Simulated {
		all = append(all, "This market is simulated, with an edge put in on purpose. It says nothing about real ones.")
	}
	if d.Summary.IsFormat1() {
		all = append(all, format1Warning)
	}
	if d.Warning != "" {
		all = append(all, d.Warning)
	}
	return all
}

func (p *page) detail(run *Data) {
	s := &run.Summary
	p.Title = s.title()
	p.Warnings = run.warnings()
	p.Summary = s
	p.Evidence = s.evidence()
	p.Figures = append(s.Trading.figures(), s.Trading.details()...)
	p.Drawn.Charts = run.Charts
	p.Drawn.Fit = forecast.Describe(s.Settings.Model, 0).ReportsFit
	for _, h := range s.Calibration {
		p.Scores = append(p.Scores, newScoreRow(h))
		if h.Horizon == s.Settings.Horizons[0] {
			p.Drawn.PIT = append(p.Drawn.PIT, [2][10]int{h.Calibrated.PIT, h.Raw.PIT})
		}
	}
	if s.Checkpoint == nil {
		return
	}
	p.Drawn.Training = []trainingCurve{{"Encoder", "validation loss", s.Checkpoint.Curve}}
	if agent := s.Checkpoint.Agent; agent != nil {
		const score = "minus the Sharpe ratio of a bar"
		p.Drawn.Training = append(p.Drawn.Training,
			trainingCurve{"Agent, offline", score, agent.Curve}, trainingCurve{"Agent, online", score, agent.Online})
	}
}

// span is the dates of the first statement and the last.
func (c *Curve) span() string {
	if len(c.Times) == 0 {
		return none
	}
	date := func(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.DateOnly) }
	return date(c.Times[0]) + " to " + date(c.Times[len(c.Times)-1])
}

func (p *page) compare(runs []Data) {
	p.Title = english.Sprintf("%d runs side by side", len(runs))
	forecasts, err := compareForecasts(runs, p.Trials)
	if err != nil {
		p.Warnings = append(p.Warnings, "The forecasts are not compared: "+err.Error()+".")
	}
	if slices.ContainsFunc(runs, func(run Data) bool { return run.Curve.span() != runs[0].Curve.span() }) {
		p.Warnings = append(p.Warnings, "The accounts cover different days, so their figures do not compare. "+
			"Give the runs the same bars and the same --trade-from.")
	}
	for i := range runs {
		run := &runs[i]
		s := &run.Summary
		p.Names = append(p.Names, run.Name)
		for _, warning := range run.warnings() {
			p.Warnings = append(p.Warnings, run.Name+": "+warning)
		}
		if s.Verdict == Edge {
			p.Edges++
		}
		groups := []group{{"Each run by itself", []line{
			{"Run", s.title()},
			{"Verdict", words(s.Verdict)},
			{"Cause", words(string(s.Evidence.Cause))},
			{"Skill against calibrated naive", s.Label()},
			{"Days of the account", run.Curve.span()},
		}}}
		if forecasts != nil {
			groups = append(groups, forecasts[i])
		}
		p.addColumn(slices.Concat(groups, []group{s.evidence()}, s.Trading.figures(), []group{s.Trading.costs()}))
	}
}

// addColumn takes one run's groups, which have the same lines as every other's.
func (p *page) addColumn(groups []group) {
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
