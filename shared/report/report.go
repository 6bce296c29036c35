// Package report writes a run's results from its archives: tables, a summary with a verdict, and a page.
package report

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// The files of a run. The summary is written last, so it stands for them all.
const (
	ForecastsName  = "forecasts.csv"
	TradesName     = "trades.csv"
	ComingBarsName = "coming_bars.csv"
	SummaryName    = "summary.json"
	PageName       = "report.html"
	// dossierKey holds all that the page is made from.
	dossierKey = ".barcast/report.json"
)

// Summary is summary.json.
type Summary struct {
	Format int `json:"format"`
	// Simulated is set where the bars are not a real market's.
	Simulated  bool       `json:"simulated"`
	Bars       int        `json:"bars"`
	Model      string     `json:"model"`
	Device     string     `json:"device"`
	Seed       uint32     `json:"seed"`
	Verdict    string     `json:"verdict"`
	Evidence   Evidence   `json:"evidence"`
	Yardsticks Yardsticks `json:"yardsticks"`
	// Symbols has a verdict on each, where there are several.
	Symbols     []Judged             `json:"symbols,omitempty"`
	Trading     Trading              `json:"trading"`
	Calibration []scores.Horizon     `json:"calibration"`
	Series      []trading.Instrument `json:"series"`
	Checkpoint  *checkpoint.Manifest `json:"checkpoint,omitempty"`
	Schedule    []bus.Turn           `json:"schedule,omitempty"`
	Notes       []string             `json:"notes"`
	Settings    settings.Run         `json:"settings"`
}

// Dossier is all that a page shows of a run.
type Dossier struct {
	Format int `json:"format"`
	// Name tells it from others on the same page.
	Name    string  `json:"name"`
	Summary Summary `json:"summary"`
	Account Trial   `json:"account"`
	Curve   Curve   `json:"curve"`
	Charts  []Chart `json:"charts"`
}

// ReadDossier reads the one in a run's folder.
func ReadDossier(ctx context.Context, folder string) (Dossier, error) {
	return store.GetJSON[Dossier](ctx, store.Directory(folder), dossierKey)
}

// A sink takes a file by its name.
type sink func(name string, produce func(io.Writer) error) error

// Tables is what has been gathered from a run's rows.
type Tables struct {
	run     bus.Run
	book    *ledger
	surveys []*survey
}

// Compile fills in a summary that has what only the services know: the device, the calibration and any notes.
// The verdict counts the run as one of some trials.
func Compile(ctx context.Context, from Source, run bus.Run, trials int, s Summary) (Dossier, error) {
	t, err := gather(ctx, from, run, func(_ string, produce func(io.Writer) error) error { return produce(io.Discard) })
	if err != nil {
		return Dossier{}, err
	}
	return t.compile(trials, s)
}

// WriteTables puts a run's CSV files in a folder.
func WriteTables(ctx context.Context, from Source, run bus.Run, output settings.Output) (Tables, error) {
	out := store.Directory(output.Out)
	t, err := gather(ctx, from, run, out.Write)
	if err == nil && output.WriteBars {
		err = out.Write(ComingBarsName, func(w io.Writer) error { return writeComingBars(ctx, from.Store, run, w) })
	}
	return t, err
}

// Write is Compile that also puts the rest of the run's files beside the tables.
func (t Tables) Write(ctx context.Context, output settings.Output, s Summary) (Summary, error) {
	out := store.Directory(output.Out)
	d, err := t.compile(output.Trials*output.Seeds, s)
	if err != nil {
		return s, err
	}
	var group errgroup.Group
	group.Go(func() error {
		return out.Write(dossierKey, func(w io.Writer) error { return json.NewEncoder(w).Encode(d) })
	})
	group.Go(func() error { return WritePage(output.Out, 1, d) })
	if err := group.Wait(); err != nil {
		return s, err
	}
	return d.Summary, store.PutJSON(ctx, out, SummaryName, d.Summary)
}

func gather(ctx context.Context, from Source, run bus.Run, write sink) (Tables, error) {
	terms, err := trading.NewTerms(run.Listings(), run.Settings.Account)
	if err != nil {
		return Tables{}, err
	}
	t := Tables{run: run, book: newLedger(terms)}
	for i, history := range run.Series {
		t.surveys = append(t.surveys, newSurvey(&terms.Instruments[i], run, history.Count()))
	}
	err = write(TradesName, func(trades io.Writer) error {
		return t.book.read(ctx, from, run, trades, func(r *reading) error {
			return write(ForecastsName, func(w io.Writer) error { return writeForecasts(ctx, from, run, r, t.surveys, w) })
		})
	})
	for i := 0; err == nil && t.book.Trades > 0 && i < len(t.surveys); i++ {
		err = t.surveys[i].readPrices(from.calibrated(ctx, run, run.Series[i].Series))
	}
	return t, err
}

func (t Tables) compile(trials int, s Summary) (Dossier, error) {
	run, book, terms := t.run, t.book, t.book.terms
	d := Dossier{Format: store.Format, Name: run.Name, Account: book.account, Curve: book.curve}
	var series []prices
	for i, survey := range t.surveys {
		if err := survey.finish(i, book.trades); err != nil {
			return d, err
		}
		if survey.jittered > 0 {
			s.Notes = append(s.Notes, fmt.Sprintf("%s: the GP needed jitter for %d forecasts.", survey.Name, survey.jittered))
		}
		s.Bars, d.Charts, series = s.Bars+survey.bars, append(d.Charts, survey.Chart), append(series, survey.prices)
	}
	s.Format, s.Model, s.Seed, s.Settings, s.Series = store.Format, run.Settings.Name, run.Settings.Seed, run.Settings, terms.Instruments
	whole := book.account.judge("", trials)
	s.Trading, s.Schedule, s.Verdict, s.Evidence, s.Yardsticks = book.Trading, run.Schedule, whole.Verdict, whole.Evidence, measure(book.Deposit, book.trades, series)
	if symbols := slices.Sorted(maps.Keys(book.symbols)); len(symbols) > 1 {
		for _, symbol := range symbols {
			s.Symbols = append(s.Symbols, book.symbols[symbol].judge(symbol, trials*len(symbols)))
		}
	}
	s.annotate(run, terms)
	d.Summary = s
	return d, nil
}

func (s *Summary) annotate(run bus.Run, terms *trading.Terms) {
	s.Notes = append(s.Notes, terms.Notes...)
	for _, h := range s.Calibration {
		if h.Forecasts == 0 && h.Horizon == run.Settings.Horizons[0] {
			s.Notes = append(s.Notes, h.String()+" has no forecast with an outcome: too few of its bars come after the warm-up and the training span.")
		}
	}
	for _, history := range run.Series {
		if history.Zone == "" {
			s.Notes = append(s.Notes, history.String()+" states no time zone: its times stand as written, and rollover is taken from when its weeks begin.")
		}
	}
	if a := run.Settings.Account; a.Commission == 0 && a.Slippage == 0 && a.SwapLong == 0 && a.SwapShort == 0 && s.Trading.Trades > 0 {
		s.Notes = append(s.Notes, "Commission, slippage and swap are zero: the spread and its floor stand for the whole cost of a trade.")
	}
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
