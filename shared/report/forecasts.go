package report

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/normal"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// visitor is given some rows in order. The first ready of them are new, and the rest hold their outcomes.
type visitor func(rows []market.Calibrated, ready int) error

// readSeries shows see every row once, and meanwhile gives visit each row with the reach rows that follow it.
func readSeries(
	parts iter.Seq2[[]market.Calibrated, error], reach int, see func(*market.Calibrated), visit visitor,
) error {
	var seam []market.Calibrated // only the rows around the end of a part are copied
	visitPart := func(part []market.Calibrated) error {
		seam = append(seam, part[:min(reach, len(part))]...)
		ready := max(len(seam)-reach, 0)
		if err := visit(seam, ready); err != nil {
			return err
		}
		seam = slices.Delete(seam, 0, ready)
		if len(part) <= reach {
			return nil
		}
		seam = append(seam[:0], part[len(part)-reach:]...)
		return visit(part, len(part)-reach)
	}
	for part, err := range parts {
		if err != nil {
			return err
		}
		var seeing fault.Group
		seeing.Go(func() error {
			for i := range part {
				see(&part[i])
			}
			return nil
		})
		err = visitPart(part)
		if err := errors.Join(err, seeing.Wait()); err != nil {
			return err
		}
	}
	return visit(seam, len(seam))
}

// readForecasts surveys each series in turn, and writes forecasts.csv.
func (t *Tables) readForecasts(ctx context.Context, from Source, book *ledgerReader, csv io.Writer) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	model := forecast.Describe(t.run.Settings.Model, 0)
	w := newLineWriter(csv, forecastsHeader(model, t.quantiles))
	defer func() { err = w.finish(err) }()
	runBars := t.run.Bars()
	for series, history := range t.run.Series {
		lines := t.newForecastLines(series)
		written := int64(0)
		visit := func(rows []market.Calibrated, ready int) error {
			if csv == io.Discard {
				return nil
			}
			written += int64(ready)
			err := book.readPast(series, written)
			if err == nil {
				err = w.write(ready, func(text []byte, i int) []byte { return lines.append(text, rows[i:]) })
			}
			if err != nil {
				stop() // or the failure would wait for the part that is being read ahead
			}
			return err
		}
		s := t.newSurvey(series, runBars)
		if err := readSeries(from.calibrated(ctx, t.run, history), model.Reach(), s.see, visit); err != nil {
			return err
		}
		if err := s.finish(); err != nil {
			return err
		}
		t.surveys = append(t.surveys, s)
	}
	return nil
}

func forecastsHeader(model market.Model, quantiles []Typed) string {
	header := "bar_time,symbol,timeframe,model,horizon,raw_mean,raw_variance,pred_mean,pred_variance," +
		"lower_68,upper_68,lower_95,upper_95,realized_move,atr,traded,direction,edge_points"
	if model.ReportsFit {
		header += ",latent_variance,length_scale,signal_var,noise_var,jitter"
	}
	if model.Trained {
		header += ",checkpoint"
	}
	header += ",bands,crps"
	for _, level := range quantiles {
		header += ",q_" + level.Text
	}
	return header
}

// forecastLines formats a series' lines of forecasts.csv.
type forecastLines struct {
	model  market.Model
	prefix prefix
	series int
	// points is the number of points in a unit of price.
	points float64
	// tradedHorizon is the index of the horizon that is traded.
	tradedHorizon int
	traded        map[forecastID]bool
	// scores are the normal scores of the levels that have columns.
	scores []float64
}

func (t *Tables) newForecastLines(series int) *forecastLines {
	in := &t.ledger.terms.Instruments[series]
	s := &t.run.Settings.Run
	f := &forecastLines{
		model:         forecast.Describe(s.Model, 0),
		prefix:        newPrefix(t.run, in.Series),
		series:        series,
		points:        math.Pow10(in.Digits),
		tradedHorizon: s.TradedIndex(),
		traded:        t.ledger.traded,
	}
	for _, level := range t.quantiles {
		f.scores = append(f.scores, normal.Quantile(level.Value))
	}
	return f
}

// append writes a line for each forecast of the first row. Its outcome is among the rest, unless it is still to come.
func (f *forecastLines) append(text []byte, rows []market.Calibrated) []byte {
	row := &rows[0]
	if !row.Usable() {
		return text
	}
	// These cells are the same on all the row's lines.
	name := f.prefix.append(make([]byte, 0, 128), row.Time)
	atr := appendNumbers(make([]byte, 0, 32), 64, row.ATR)
	for h, horizon := range f.model.Horizons {
		if row.Raw[h].Variance == 0 {
			continue
		}
		outcome := math.NaN()
		if horizon < len(rows) {
			outcome = math.Log(rows[horizon].Close / row.Close)
		}
		text = strconv.AppendInt(append(text, name...), int64(horizon), 10)
		text = f.appendLine(text, row, h, outcome, atr)
	}
	return text
}

// appendLine ends the line of the horizon at index h. The outcome is NaN if it is not known.
func (f *forecastLines) appendLine(text []byte, row *market.Calibrated, h int, outcome float64, atr []byte) []byte {
	d := &row.Horizons[h]
	// Adding zero turns -0 into 0.
	text = appendNumbers(text, 64, row.Raw[h].Mean, row.Raw[h].Variance, d.Mean+0, d.Variance)
	bandBits := 64
	if d.Conformal {
		bandBits = 32 // Such bands come from a shape, which has no more.
	}
	lower68, upper68 := d.Band(1)
	lower95, upper95 := d.Band(2)
	text = appendNumbers(text, bandBits, lower68, upper68, lower95, upper95)
	text = append(appendNumbers(text, 64, outcome), atr...)
	traded := h == f.tradedHorizon && f.traded[forecastID{f.series, row.Time}]
	text = strconv.AppendBool(append(text, ','), traded)
	text = appendNumbers(text, 64, sign(d.Mean), math.Abs(d.Mean)*row.Close*f.points)
	if f.model.ReportsFit {
		text = appendNumbers(text, 64,
			row.LatentVariance, row.LengthScale, row.SignalVariance, row.NoiseVariance, row.Jitter)
	}
	if f.model.Trained {
		text = append(append(text, ','), row.Checkpoint...)
	}
	if d.Conformal {
		text = append(text, ",conformal"...)
	} else {
		text = append(text, ",gaussian"...)
	}
	crps := math.NaN()
	if !math.IsNaN(outcome) {
		crps = d.CRPS(outcome)
	}
	text = appendNumbers(text, 32, float32(crps))
	for _, score := range f.scores {
		text = appendNumbers(text, 64, d.AtScore(score))
	}
	return append(text, '\n')
}

func sign(x float64) float64 {
	if x == 0 {
		return 0
	}
	return math.Copysign(1, x)
}

func writeComingBars(ctx context.Context, from store.Store, run bus.Run, csv io.Writer) (err error) {
	w := newLineWriter(csv, "bar_time,symbol,timeframe,model,horizon,"+strings.Join(market.ComingValues[:], ","))
	defer func() { err = w.finish(err) }()
	schema := wire.Forecasts(forecast.Describe(run.Settings.Model, 0))
	for _, history := range run.Series {
		name := newPrefix(run, history.Series)
		for rows, err := range runner.Archive(from, run.Topic(bus.Forecasts, history.Series), schema).Parts(ctx) {
			if err != nil {
				return err
			}
			format := func(text []byte, i int) []byte { return appendComingBars(text, name, &rows[i]) }
			if err := w.write(len(rows), format); err != nil {
				return err
			}
		}
	}
	return nil
}

func appendComingBars(text []byte, name prefix, row *market.Forecast) []byte {
	horizon := 0
	for values := range slices.Chunk(row.Bars, len(market.ComingValues)) {
		horizon++
		text = strconv.AppendInt(name.append(text, row.Time), int64(horizon), 10)
		text = append(appendNumbers(text, 32, values...), '\n')
	}
	return text
}
