// Package report writes a run's results from its archives: tables, a summary with a verdict, and a page.
package report

import (
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// The files of a run. The summary is written last, so it stands for them all.
const (
	ForecastsName  = "forecasts.csv"
	TradesName     = "trades.csv"
	EquityName     = "equity.csv"
	ComingBarsName = "coming_bars.csv"
	SummaryName    = "summary.json"
	PageName       = "report.html"
	dataName       = ".barcast/report.json"
)

// Data is all that a page shows of a run, and all that is needed to judge it again among more trials.
type Data struct {
	Format int `json:"format"`
	// Name tells it from others on the same page.
	Name     string          `json:"name"`
	Summary  Summary         `json:"summary"`
	Account  Performance     `json:"account"`
	Measures scores.Measures `json:"measures"`
	Curve    Curve           `json:"curve"`
	Charts   []Chart         `json:"charts"`
	// Symbols has the performance behind each of the summary's verdicts on a symbol.
	Symbols []Performance `json:"symbols,omitempty"`
	// Folder holds its forecasts.csv, which a page of several runs compares.
	Folder string `json:"-"`
	// Warning, if any, says at the top of a page that the run has failed or has not ended.
	Warning string `json:"-"`
}

// ReadData reads that of the run in a folder.
func ReadData(ctx context.Context, folder string) (Data, error) {
	d, err := store.GetJSON[Data](ctx, store.Directory(folder), dataName)
	if err != nil {
		return d, err
	}
	d.Folder = folder
	if d.Summary.IsFormat1() {
		d.upgrade()
	}
	return d, nil
}

// judge passes the verdict and the judgement of skill, on a run that is one of some trials.
func (d *Data) judge(trials int) {
	s := &d.Summary
	if !s.IsFormat1() {
		s.Skill = judgeSkill(d.Measures, trials)
	}
	s.Evidence = d.Account.test(trials)
	s.Verdict = d.Account.decide(&s.Evidence)
	s.explain()
	s.heedAudit(s.Outside)
}

// Tables is what has been gathered from a run's rows.
type Tables struct {
	run         bus.Run
	ledger      *ledger
	surveys     []*survey
	comparison  *scores.Comparison
	accountRisk *AccountRisk
	// quantiles are the levels that forecasts.csv has columns for.
	quantiles []Typed
	audit     *external.Audit
}

// A sink takes a file by its name.
type sink func(name string, produce func(io.Writer) error) error

// Gather reads a run's rows, and writes no files.
func Gather(ctx context.Context, from Source, run bus.Run) (Tables, error) {
	discard := func(_ string, produce func(io.Writer) error) error { return produce(io.Discard) }
	return gather(ctx, from, run, nil, discard)
}

// WriteTables is Gather that also puts the run's CSV files in a folder.
func WriteTables(ctx context.Context, from Source, run bus.Run, output settings.Output) (Tables, error) {
	out := store.Directory(output.Out)
	quantiles, err := ParseLevels(output.Quantiles)
	if err != nil {
		return Tables{}, err
	}
	t, err := gather(ctx, from, run, quantiles, out.Write)
	if err != nil || !output.WriteBars {
		return t, err
	}
	if err := t.drawComingBars(ctx, from.Store); err != nil {
		return t, err
	}
	return t, out.Write(ComingBarsName, func(w io.Writer) error { return writeComingBars(ctx, from.Store, run, w) })
}

func gather(ctx context.Context, from Source, run bus.Run, quantiles []Typed, write sink) (Tables, error) {
	terms, err := trading.NewTerms(run.Listings(), run.Settings.Account)
	if err != nil {
		return Tables{}, err
	}
	t := Tables{run: run, ledger: newLedger(terms), comparison: &scores.Comparison{}, quantiles: quantiles}
	t.audit, err = external.LoadAudit(ctx, from.Store, run)
	if err != nil {
		return t, err
	}
	err = write(TradesName, func(trades io.Writer) error {
		reader := newLedgerReader(t.ledger, from.ledger(ctx, run), trades)
		defer reader.stop()
		err := write(ForecastsName, func(w io.Writer) error { return t.readForecasts(ctx, from, reader, w) })
		if err != nil {
			return err
		}
		return reader.finish()
	})
	if err != nil {
		return t, err
	}
	for _, each := range t.ledger.trades {
		t.surveys[each.series].trades = append(t.surveys[each.series].trades, each)
	}
	held, err := t.revisitTraded(ctx, from)
	if err != nil {
		return t, err
	}
	t.accountRisk = held.score()
	return t, write(EquityName, func(w io.Writer) error { return t.writeEquity(w, held) })
}

// revisitTraded reads the series that were traded once more, now that their trades are known.
func (t *Tables) revisitTraded(ctx context.Context, from Source) (*portfolio, error) {
	index := t.run.Settings.TradedIndex()
	held := &portfolio{horizon: t.run.Settings.Horizons[index]}
	for i, survey := range t.surveys {
		changes := t.ledger.changes[i]
		if len(changes) == 0 {
			continue
		}
		history := t.run.Series[i]
		h := &holdings{}
		held.series = append(held.series, h)
		rows := h.gather(from.calibrated(ctx, t.run, history), history.Series, changes, index)
		if len(survey.trades) > 0 {
			rows = survey.chart.revisit(rows, survey.trades, index)
		}
		if err := survey.readPrices(rows); err != nil {
			return nil, err
		}
	}
	return held, nil
}

// Write compiles the run, and puts the rest of its files beside the tables.
func (t Tables) Write(ctx context.Context, output settings.Output, s Summary) (Summary, error) {
	out := store.Directory(output.Out)
	d, err := t.Compile(output.Trials*output.Seeds, s)
	if err != nil {
		return s, err
	}
	var group fault.Group
	group.Go(func() error {
		return out.Write(dataName, func(w io.Writer) error { return json.NewEncoder(w).Encode(d) })
	})
	group.Go(func() error { return WritePage(output.Out, 1, d) })
	if err := group.Wait(); err != nil {
		return s, err
	}
	return d.Summary, store.PutJSON(ctx, out, SummaryName, d.Summary)
}

// textCell makes a user's text one CSV cell, which no spreadsheet takes for a formula.
func textCell(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		text = "'" + text
	}
	if strings.ContainsAny(text, `",; `) {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
