package findings

import (
	"context"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/web"
)

// What a sweep's folder has, beside a page and a summary that are named as a run's are.
const (
	TableName = "sweep.csv"
	// WinnerFolder has the winner's full run, and SettingsName its settings as --config reads them.
	WinnerFolder = "winner"
	SettingsName = "winner.yaml"
)

// Write puts the table, the page and last the summary into a folder.
func (f *Findings) Write(ctx context.Context, out store.Directory, s *Summary) error {
	table := f.table()
	var group fault.Group
	group.Go(func() error {
		return out.Write(TableName, func(w io.Writer) error { return report.WriteCSV(w, slices.Values(table)) })
	})
	group.Go(func() error {
		return out.Write(report.PageName, func(w io.Writer) error { return f.writePage(w, s, table) })
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return store.PutJSON(ctx, out, report.SummaryName, s)
}

// figureNames are the columns of each span. The score is left out where no forecasts were scored.
var figureNames = []string{"rank", "trades", "profit", "return", "sharpe", "max_drawdown", "profit_factor", "score"}

func (f *Figures) cells() []string {
	return []string{
		strconv.Itoa(f.Rank), strconv.Itoa(f.Trades), f.Profit.String(), cell(&f.Return), cell(&f.Sharpe),
		cell(&f.Drawdown), cell(f.ProfitFactor), cell(f.Score),
	}
}

func cell(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'g', 6, 64)
}

// table has a heading, and then a row for each trial in order.
func (f *Findings) table() [][]string {
	figures := len(figureNames)
	if !f.Plan.Scored {
		figures--
	}
	heading := slices.Concat([]string{"trial"}, f.Plan.Keys, []string{"net_profit", "trades", "drawdown"})
	for _, span := range []string{"selection_", "later_"} {
		for _, name := range figureNames[:figures] {
			heading = append(heading, span+name)
		}
	}
	table := [][]string{append(heading, "note", "error")}
	for i := range f.Rows {
		row := &f.Rows[i]
		trades := strconv.Itoa(row.Selection.Trades + row.Later.Trades)
		whole := []string{row.NetProfit.String(), trades, cell(&row.Drawdown)}
		results := slices.Concat(whole, row.Selection.cells()[:figures], row.Later.cells()[:figures])
		if row.Error != "" {
			clear(results)
		}
		number := []string{strconv.Itoa(row.Trial)}
		table = append(table, slices.Concat(number, row.Values, results, []string{row.Note, row.Error}))
	}
	return table
}

var (
	//go:embed page.html
	pageBody string
	//go:embed page.js
	pageScript string
)

// pageData is what page.js is given.
type pageData struct {
	// Table is that of sweep.csv, and Keys name its columns of settings.
	Table [][]string `json:"table"`
	Keys  []string   `json:"keys"`
	Rank  string     `json:"rank"`
	// Competing counts the ranks that are those of trials which could have won.
	Competing int `json:"competing"`
}

func (f *Findings) writePage(w io.Writer, s *Summary, table [][]string) error {
	page, err := template.New("").Funcs(template.FuncMap{"words": words}).Parse(pageBody)
	if err != nil {
		return err
	}
	var body strings.Builder
	if err := page.Execute(&body, s); err != nil {
		return err
	}
	data := pageData{Table: table, Keys: f.Plan.Keys, Rank: f.Rank}
	for _, row := range f.ranked {
		if f.competes(row) {
			data.Competing++
		}
	}
	document := web.Document[pageData]{
		Title:  "Sweep of " + strings.Join(f.Plan.Keys, ", "),
		Body:   template.HTML(body.String()),
		Style:  "table.heat td, table.heat th { padding-inline: 0.25rem; font-size: 0.8rem; }",
		Script: pageScript,
		Data:   data,
	}
	return document.Write(w)
}
