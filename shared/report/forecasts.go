package report

import (
	"context"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// appendNumbers writes each number after a comma, with the fewest digits that read back the same. NaN is an empty cell.
func appendNumbers[N float32 | float64](text []byte, bits int, numbers ...N) []byte {
	start := 0
	for i, n := range numbers {
		previous := text[start:]
		text = append(text, ',')
		switch start = len(text); {
		case i > 0 && n > 0 && n == -numbers[i-1] && n < math.MaxFloat32: // as are a band's ends about a mean of zero
			text = append(text, previous[1:]...)
		case math.Float64bits(float64(n)) == 0:
			text = append(text, '0')
		case !math.IsNaN(float64(n)):
			text = strconv.AppendFloat(text, float64(n), 'g', -1, bits)
		}
	}
	return text
}

// prefix is the cells that name a forecast: its bar, series and model, and a horizon.
type prefix string

func newPrefix(run bus.Run, series market.Series) prefix {
	return prefix("," + textCell(series.Symbol) + "," + series.Timeframe.String() + "," + run.Settings.Name + ",")
}

func (p prefix) append(text []byte, bar int64, horizon int) []byte {
	return strconv.AppendInt(append(time.Unix(bar, 0).UTC().AppendFormat(text, time.RFC3339), p...), int64(horizon), 10)
}

// calibrated gives a series' rows, and lets a survey see each once. The last rows of a visit come again with the
// next, which holds their outcomes: of each visit, only the first ready are new and complete.
func calibrated(ctx context.Context, from Source, run bus.Run, series market.Series, s *survey, visit func(rows []market.Calibrated, ready int) error) error {
	reach := run.Settings.Forecaster().Reach()
	var seam []market.Calibrated         // only the rows around the end of a part are copied
	ctx, stop := context.WithCancel(ctx) // or a failure would wait for the next part
	defer stop()
	for part, err := range from.calibrated(ctx, run, series) {
		if err != nil {
			return err
		}
		var seeing sync.WaitGroup
		seeing.Go(func() {
			for i := range part {
				s.see(&part[i])
			}
		})
		seam = append(seam, part[:min(reach, len(part))]...)
		ready := max(len(seam)-reach, 0)
		err = visit(seam, ready)
		if seam = slices.Delete(seam, 0, ready); err == nil && len(part) > reach {
			seam, err = append(seam[:0], part[len(part)-reach:]...), visit(part, len(part)-reach)
		}
		if seeing.Wait(); err != nil {
			stop()
			return err
		}
	}
	return visit(seam, len(seam))
}

func writeForecasts(ctx context.Context, from Source, run bus.Run, book *reading, surveys []*survey, to io.Writer) (err error) {
	model := run.Settings.Forecaster()
	header := "bar_time,symbol,timeframe,model,horizon,raw_mean,raw_variance,pred_mean,pred_variance,lower_68,upper_68,lower_95,upper_95," +
		"realized_move,atr,traded,direction,edge_points"
	if model.Name == market.GP {
		header += ",latent_variance,length_scale,signal_var,noise_var,jitter"
	} else if model.IsNetwork() {
		header += ",checkpoint"
	}
	w := newLineWriter(to, header+",bands")
	defer w.finish(&err)
	tradedIndex := max(slices.Index(model.Horizons, run.Settings.TradeHorizon), 0)
	for series, in := range book.terms.Instruments {
		name, timeframe, points := newPrefix(run, in.Series), in.Timeframe.String(), math.Pow10(in.Digits)
		var rows []market.Calibrated
		written := int64(0)
		format := func(text []byte, i int) []byte {
			row := &rows[i]
			for h, horizon := range model.Horizons {
				if !row.Usable() || i+horizon >= len(rows) {
					break
				}
				d := &row.Horizons[h]
				text = appendNumbers(name.append(text, row.Time, horizon), 64, row.Raw[h].Mean, row.Raw[h].Variance, d.Mean+0, d.Variance,
					d.Mean-d.Narrow, d.Mean+d.Narrow, d.Mean-d.Wide, d.Mean+d.Wide, math.Log(rows[i+horizon].Close/row.Close), row.ATR)
				text = strconv.AppendBool(append(text, ','), h == tradedIndex && book.traded[forecastID{in.Symbol, timeframe, row.Time}])
				text = appendNumbers(text, 64, sign(d.Mean), math.Abs(d.Mean)*row.Close*points)
				if model.Name == market.GP {
					text = appendNumbers(text, 64, row.LatentVariance, row.LengthScale, row.SignalVariance, row.NoiseVariance, row.Jitter)
				} else if model.IsNetwork() {
					text = append(append(text, ','), row.Checkpoint...)
				}
				if d.Conformal {
					text = append(text, ",conformal\n"...)
				} else {
					text = append(text, ",gaussian\n"...)
				}
			}
			return text
		}
		err := calibrated(ctx, from, run, in.Series, surveys[series], func(all []market.Calibrated, ready int) error {
			if rows = all; to == io.Discard {
				return nil
			}
			written += int64(ready)
			if err := book.past(series, written); err != nil {
				return err
			}
			return w.write(ready, format)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func sign(x float64) float64 {
	if x == 0 {
		return 0
	}
	return math.Copysign(1, x)
}

func writeComingBars(ctx context.Context, from store.Store, run bus.Run, to io.Writer) (err error) {
	w := newLineWriter(to, "bar_time,symbol,timeframe,model,horizon,"+strings.Join(market.ComingValues[:], ","))
	defer w.finish(&err)
	for _, history := range run.Series {
		name := newPrefix(run, history.Series)
		for rows, err := range runner.Archive(from, run.Topic(bus.Forecasts, history.Series), wire.Forecasts(run.Settings.Forecaster())).Parts(ctx) {
			if err == nil {
				err = w.write(len(rows), func(text []byte, i int) []byte {
					for horizon, values := range slices.Collect(slices.Chunk(rows[i].Bars, len(market.ComingValues))) {
						text = append(appendNumbers(name.append(text, rows[i].Time, horizon+1), 32, values...), '\n')
					}
					return text
				})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
