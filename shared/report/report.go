// Package report writes a run's results from its archives.
package report

import (
	"context"
	"io"
	"strings"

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
)

// Summary is summary.json.
type Summary struct {
	Format int `json:"format"`
	// Simulated is set where the bars are not a real market's.
	Simulated   bool                 `json:"simulated"`
	Bars        int                  `json:"bars"`
	Model       string               `json:"model"`
	Device      string               `json:"device"`
	Seed        uint32               `json:"seed"`
	Verdict     string               `json:"verdict"`
	Evidence    Evidence             `json:"evidence"`
	Trading     Trading              `json:"trading"`
	Calibration []scores.Horizon     `json:"calibration"`
	Series      []trading.Instrument `json:"series"`
	Checkpoint  *checkpoint.Manifest `json:"checkpoint,omitempty"`
	Schedule    []bus.Turn           `json:"schedule,omitempty"`
	Notes       []string             `json:"notes"`
	Settings    settings.Run         `json:"settings"`
}

// Write fills in a summary that has what only the services know: the device, the calibration and any notes.
func Write(ctx context.Context, from store.Store, run bus.Run, output settings.Output, s *Summary) error {
	terms, err := trading.NewTerms(run.Listings(), run.Settings.Account)
	if err != nil {
		return err
	}
	out, book := store.Directory(output.Out), newLedger(terms)
	if err := out.Write(TradesName, func(w io.Writer) error { return book.read(ctx, from, run, w) }); err != nil {
		return err
	}
	if err := out.Write(ForecastsName, func(w io.Writer) error { return writeForecasts(ctx, from, run, terms, book.traded, w) }); err != nil {
		return err
	}
	if output.WriteBars {
		if err := out.Write(ComingBarsName, func(w io.Writer) error { return writeComingBars(ctx, from, run, w) }); err != nil {
			return err
		}
	}

	s.Format, s.Model, s.Seed, s.Settings, s.Series = store.Format, run.Settings.Name, run.Settings.Seed, run.Settings, terms.Instruments
	s.Trading, s.Schedule = book.Trading, run.Schedule
	s.Verdict, s.Evidence = judge(book.Trading, book.returns)
	s.Notes = append(s.Notes, terms.Notes...)
	for _, h := range s.Calibration {
		if h.Forecasts == 0 && h.Horizon == run.Settings.Horizons[0] {
			s.Notes = append(s.Notes, h.String()+" has no forecast with an outcome: too few of its bars come after the warm-up and the training span.")
		}
	}
	for _, history := range run.Series {
		if s.Bars += history.Count(); history.Zone == "" {
			s.Notes = append(s.Notes, history.String()+" states no time zone: its times stand as written, and rollover is taken from when its weeks begin.")
		}
	}
	if a := run.Settings.Account; a.Commission == 0 && a.Slippage == 0 && a.SwapLong == 0 && a.SwapShort == 0 && s.Trading.Trades > 0 {
		s.Notes = append(s.Notes, "Commission, slippage and swap are zero: the spread and its floor stand for the whole cost of a trade.")
	}
	return store.PutJSON(ctx, out, SummaryName, s)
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
