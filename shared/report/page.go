package report

import (
	"bufio"
	"cmp"
	"embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/barcast/barcast/shared/checkpoint"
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
		"css": asset[template.CSS], "js": asset[template.JS], "percent": percent, "money": money, "signed": signedPercent, "words": words,
		"chance": func(e Evidence) string { return e.chance() },
	}).ParseFS(pageFiles, "page/page.html"))
})

// page is what the template reads. It escapes all of it.
type page struct {
	Title string
	Runs  []Dossier
	// For one run.
	Evidence         group
	Figures, Details []group
	// For several. A line's values are in the order of the runs.
	Edges, Trials int
	Table         []wideGroup
	Drawn         drawn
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
	Curves  []namedCurve `json:"curves"`
	Charts  []Chart      `json:"charts"`
	GP      bool         `json:"gp"`
	PIT     [][2][10]int `json:"pit"` // of each chart: calibrated, then raw
	Lessons []lesson     `json:"lessons"`
}

type namedCurve struct {
	Name string `json:"name"`
	Curve
}

// A lesson is a stage's training curve.
type lesson struct {
	Title string             `json:"title"`
	Score string             `json:"score"`
	Curve []checkpoint.Score `json:"curve"`
}

// WritePage writes the page of a run into a folder, or that of several side by side. Each verdict is
// corrected for the number of runs times some trials, unless it already is for more.
func WritePage(folder string, trials int, runs ...Dossier) error {
	p := page{Runs: slices.Clone(runs)}
	for _, run := range runs {
		p.Trials = max(p.Trials, trials*len(runs), run.Summary.Evidence.Trials)
	}
	for i := range p.Runs {
		run, s := &p.Runs[i], &p.Runs[i].Summary
		if s.Evidence.Trials < p.Trials {
			j := run.Account.judge("", p.Trials)
			s.Verdict, s.Evidence, s.Symbols = j.Verdict, j.Evidence, nil
		}
		if p.Drawn.Curves = append(p.Drawn.Curves, namedCurve{run.Name, run.Curve}); s.Verdict == Edge {
			p.Edges++
		}
	}
	if len(runs) == 1 {
		p.detail(&p.Runs[0])
	} else {
		p.compare()
	}
	return store.Directory(folder).Write(PageName, func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		return cmp.Or(pageTemplate().Execute(buffered, p), buffered.Flush())
	})
}

func (s *Summary) title() string {
	const named = 3
	var names []string
	for _, in := range s.Series[:min(len(s.Series), named)] {
		names = append(names, in.String())
	}
	if more := len(s.Series) - named; more > 0 {
		names = append(names, english.Sprintf("and %d more", more))
	}
	return s.Model + map[string]string{"agent": " agent"}[s.Settings.Policy] + " on " + strings.Join(names, ", ")
}

func (p *page) detail(run *Dossier) {
	s := &run.Summary
	p.Title, p.Evidence, p.Figures = s.title(), s.evidence(), s.Trading.figures()
	p.Details = slices.DeleteFunc([]group{s.Trading.costs(), s.Trading.refusals(), s.Trading.halts()}, func(g group) bool { return g.Lines == nil })
	p.Drawn.Charts, p.Drawn.GP = run.Charts, s.Model == market.GP
	for _, h := range s.Calibration {
		if h.Horizon == s.Settings.Horizons[0] {
			p.Drawn.PIT = append(p.Drawn.PIT, [2][10]int{h.Calibrated.PIT, h.Raw.PIT})
		}
	}
	if c := s.Checkpoint; c != nil {
		p.Drawn.Lessons = []lesson{{"Encoder", "validation loss", c.Curve}}
		if a := c.Agent; a != nil {
			p.Drawn.Lessons = append(p.Drawn.Lessons, lesson{"Agent, offline", "minus the Sharpe ratio of a bar", a.Curve}, lesson{"Agent, online", "minus the Sharpe ratio of a bar", a.Online})
		}
	}
}

func (p *page) compare() {
	p.Title = english.Sprintf("%d runs side by side", len(p.Runs))
	for i := range p.Runs {
		s := &p.Runs[i].Summary
		h := s.Calibration[0]
		groups := slices.Concat([]group{
			{"Verdict", []line{{"Run", s.title()}, {"Verdict", words(s.Verdict)}}}, s.evidence(),
			{"Forecasts of the first series, at the shortest horizon", []line{
				{"Horizon", english.Sprint(h.Horizon)}, {"Scored", english.Sprint(h.Forecasts)},
				{"In the 68.27% band", percent(h.Calibrated.Coverage68)}, {"In the 95.45% band", percent(h.Calibrated.Coverage95)},
				{"CRPS over the random walk's", english.Sprintf("%.3f", finite(h.Calibrated.CRPS/h.RandomWalk.CRPS))}, {"Correlation", english.Sprintf("%+.3f", h.Raw.Correlation)},
			}},
		}, s.Trading.figures(), []group{s.Trading.costs()})
		for g, each := range groups {
			if i == 0 {
				p.Table = append(p.Table, wideGroup{each.Heading, make([]wideLine, len(each.Lines))})
			}
			for l, line := range each.Lines {
				wide := &p.Table[g].Lines[l]
				wide.Name, wide.Values = line.Name, append(wide.Values, line.Value)
			}
		}
	}
}
