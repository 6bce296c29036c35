package report

import (
	"embed"
	"html/template"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/web"
)

//go:embed page
var pageFiles embed.FS

var pageTemplates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"money": money, "words": words, "chance": chance, "percent": percent}
	return template.Must(template.New("").Funcs(functions).ParseFS(pageFiles, "page/*.html"))
})

// WritePage writes the page of a run into a folder, or that of several side by side. Each run is judged
// as one of the number of runs times some trials, unless it already is as one of more.
func WritePage(folder string, trials int, runs ...Data) error {
	return WritePageAt(filepath.Join(folder, PageName), trials, runs...)
}

// WritePageAt is WritePage with the path of the file.
func WritePageAt(path string, trials int, runs ...Data) error {
	runs = slices.Clone(runs)
	trials *= len(runs)
	for i := range runs {
		trials = max(trials, runs[i].Summary.Evidence.Trials)
	}
	for i := range runs {
		if runs[i].Summary.Evidence.Trials < trials {
			runs[i].judgeSymbolsAgain(trials)
			runs[i].judge(trials) // This comes last, since an audit may withhold the symbols' verdicts too.
		}
	}
	folder := filepath.Dir(path)
	return store.Directory(folder).Write(filepath.Base(path), func(w io.Writer) error {
		if len(runs) == 1 {
			return runs[0].WriteHTML(w)
		}
		return writeComparison(w, folder, trials, runs)
	})
}

// judgeSymbolsAgain passes each symbol's verdict, in a run that is one of more trials than it was.
func (d *Data) judgeSymbolsAgain(trials int) {
	judged := slices.Clone(d.Summary.Symbols[:min(len(d.Symbols), len(d.Summary.Symbols))])
	for i := range judged {
		judged[i].Evidence = d.Symbols[i].test(trials * len(judged))
		judged[i].Verdict = d.Symbols[i].decide(&judged[i].Evidence)
	}
	d.Summary.Symbols = judged
}

// writeDocument writes the page whose template and script have a name. The one reads shown, and the other drawn.
func writeDocument[Shown, Drawn any](w io.Writer, name, title string, shown Shown, drawn Drawn) error {
	var body strings.Builder
	if err := pageTemplates().ExecuteTemplate(&body, name+".html", shown); err != nil {
		return err
	}
	own, err := fs.Sub(pageFiles, "page")
	if err != nil {
		return err
	}
	style, err := fs.ReadFile(own, "page.css")
	if err != nil {
		return err
	}
	return web.Document[Drawn]{
		Title:   title,
		Body:    template.HTML(body.String()),
		Style:   template.CSS(style),
		Script:  `import "./` + name + `.js";`,
		Modules: own,
		Data:    drawn,
	}.Write(w)
}

func (s *Summary) title() string {
	var series []market.Series
	for _, in := range s.Series {
		series = append(series, in.Series)
	}
	switch {
	case s.Model == "":
		return "Trades in " + list(series)
	case s.Settings.HasOwnSignals():
		return "Your strategy on " + list(series)
	case s.Settings.Policy != gate:
		return s.Model + " with policy " + s.Settings.Policy + " on " + list(series)
	default:
		return s.Model + " on " + list(series)
	}
}

// SimulatedWarning stands on every page that shows a simulated market.
const SimulatedWarning = "This market is simulated, with an edge put in on purpose. It says nothing about real ones."

// warnings say why the results may not be what they seem.
func (d *Data) warnings() (all []string) {
	if d.Summary.Simulated {
		all = append(all, SimulatedWarning)
	}
	if d.Summary.IsFormat1() {
		all = append(all, format1Warning)
	}
	if d.Warning != "" {
		all = append(all, d.Warning)
	}
	return all
}
