package external

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// Forecasts are an outside model's, for some bars of one series. A value that it did not give is NaN.
type Forecasts struct {
	// Times are when the bars opened, in order.
	Times []int64
	// Means and Variances have a value for each horizon of each bar.
	Means, Variances []float64
	// Quantiles has a value for each of the Levels, which ascend, of each horizon of each bar.
	Levels    []float64
	Quantiles []float32
}

// quantileName matches q_0.1, as barcast writes it, and q0.1 and quantile_0.1. It also matches q10, in hundredths.
var quantileName = regexp.MustCompile(`^(?i:q|quantile)_?(?:0?\.([0-9]+)|([0-9]{2}))$`)

// QuantileLevel is the level of a column of quantiles, if a name is that of one.
func QuantileLevel(name string) (level float64, found bool) {
	parts := quantileName.FindStringSubmatch(strings.TrimSpace(name))
	if parts == nil {
		return 0, false
	}
	level, err := strconv.ParseFloat("0."+parts[1]+parts[2], 64)
	return level, err == nil && level > 0
}

// MostLevels bounds the quantiles of an outside model.
const MostLevels = 99

// IsOwn reports whether barcast wrote the file, as a run's forecasts.csv.
func (f *File) IsOwn() bool { return f.Find("raw_mean") >= 0 && f.Find("pred_mean") >= 0 }

// IsCalibrated reports whether the file's forecasts must be taken as they were calibrated. That is so for a network's,
// since the calibrator also learnt from forecasts that are not in the file.
func (f *File) IsCalibrated() bool {
	return f.IsOwn() && f.Find("checkpoint") >= 0 && f.Find("bands") >= 0
}

// LevelCount is the number of quantiles that each forecast has room for.
func (f *File) LevelCount() (count int) {
	for _, name := range f.Header {
		if _, found := QuantileLevel(name); found && !f.IsOwn() {
			count++
		}
	}
	return count
}

// Horizons lists those that the file has, in order. It is empty if no column has them.
func (f *File) Horizons() (horizons []int, _ error) {
	if f.Find("horizon") < 0 {
		return nil, nil
	}
	values, err := f.optional("horizon")
	if err != nil {
		return nil, err
	}
	for row, value := range values {
		if !(value >= 1 && value <= 4096) || value != math.Trunc(value) {
			return nil, f.errorAt(row, "a horizon is a whole number of bars from 1 to 4096, not %v", value)
		}
		if at, found := slices.BinarySearch(horizons, int(value)); !found {
			horizons = slices.Insert(horizons, at, int(value))
		}
	}
	return horizons, nil
}

type forecastColumns struct {
	horizons, means, variances []float64
	levels                     []float64
	quantiles                  [][]float64
}

func (f *File) forecastColumns() (c forecastColumns, err error) {
	mean := []string{"mean", "raw_mean", "pred_mean"}
	variance := []string{"variance", "raw_variance", "pred_variance"}
	if f.IsCalibrated() {
		mean = []string{"pred_mean"}
		variance = []string{"pred_variance"}
	}
	if !f.IsOwn() { // Its quantiles are calibrated ones.
		if err := f.readQuantiles(&c); err != nil {
			return c, err
		}
	}
	if f.Find(mean...) < 0 && c.levels == nil {
		return c, fmt.Errorf("%s has no column mean, only %s: give that name to the forecast of the log return",
			f.Name, strings.Join(f.Header[:min(len(f.Header), 12)], ", "))
	}
	c.horizons, err = f.optional("horizon")
	if err != nil {
		return c, err
	}
	c.means, err = f.optional(mean...)
	if err != nil {
		return c, err
	}
	c.variances, err = f.optional(variance...)
	return c, err
}

func (f *File) readQuantiles(c *forecastColumns) error {
	for column, name := range f.Header {
		level, found := QuantileLevel(name)
		if !found {
			continue
		}
		values, err := f.finite(column)
		if err != nil {
			return err
		}
		at, repeated := slices.BinarySearch(c.levels, level)
		if repeated {
			return fmt.Errorf("%s has two columns for the quantile %v", f.Name, level)
		}
		c.levels = slices.Insert(c.levels, at, level)
		c.quantiles = slices.Insert(c.quantiles, at, values)
	}
	if len(c.levels) == 1 || len(c.levels) > MostLevels {
		return fmt.Errorf("%s has %d columns of quantiles: give from 2 to %d, or none",
			f.Name, len(c.levels), MostLevels)
	}
	return nil
}

// StoreForecasts matches the file to a run's bars, audits it, and stores it for the forecaster. Rows at other
// horizons than the run's are left out.
func (f *File) StoreForecasts(ctx context.Context, s store.Store, series []Bars, horizons []int) (Audit, error) {
	columns, err := f.forecastColumns()
	if err != nil {
		return Audit{}, err
	}
	matches, audit, err := f.match(series)
	if err != nil {
		return audit, err
	}
	audit.begin(matches, series)
	if f.IsCalibrated() {
		audit.Remarks = append(audit.Remarks,
			f.Name+" is a network's, so its calibrated means and variances are taken as they stand.")
		f.dropCalibrating(matches)
	}
	setting := settings.WithHash(f.Name, f.Hash)
	fits := make([]fit, len(horizons))
	for i := range series {
		forecasts, err := f.gather(&columns, matches[i], &series[i], horizons)
		if err != nil {
			return audit, err
		}
		for h := range horizons {
			fits[h].add(forecasts.centres(h, len(horizons), series[i].times), &series[i])
		}
		key := forecastsKey(setting, fmt.Sprint(horizons), series[i].history)
		if err := store.PutSealed(ctx, s, key, &forecasts); err != nil {
			return audit, err
		}
	}
	for h := range slices.Backward(fits) {
		audit.LookAhead = cmp.Or(fits[h].suspicion("the forecast"), audit.LookAhead)
	}
	return audit, store.PutSealed(ctx, s, forecastsKey(setting, "audit", histories(series)...), &audit)
}

// dropCalibrating leaves out the rows of barcast's own file that were not yet fit to be traded.
func (f *File) dropCalibrating(matches [][]match) {
	bands := f.Text(f.Find("bands"))
	if !slices.Contains(bands, "conformal") { // Its run did not calibrate.
		return
	}
	for i := range matches {
		matches[i] = slices.DeleteFunc(matches[i], func(m match) bool { return bands[m.row] != "conformal" })
	}
}

func (f *File) gather(c *forecastColumns, rows []match, bars *Bars, horizons []int) (Forecasts, error) {
	all := Forecasts{Levels: c.levels}
	// given has, for each horizon of the latest bar, one more than the row that gave it.
	given := make([]int, len(horizons))
	values := append([][]float64{c.means, c.variances}, c.quantiles...)
	for i, m := range rows {
		if i == 0 || rows[i-1].bar != m.bar {
			all.Grow(bars.times[m.bar], len(horizons))
			clear(given)
		}
		h := 0
		if horizon := c.horizons[m.row]; !math.IsNaN(horizon) {
			h = slices.Index(horizons, int(horizon))
		}
		if h < 0 {
			continue
		}
		if given[h] > 0 && !sameCells(given[h]-1, m.row, values...) {
			return all, f.contradiction(given[h]-1, m.row)
		}
		given[h] = m.row + 1
		at := len(all.Means) - len(horizons) + h
		all.Means[at] = c.means[m.row]
		all.Variances[at] = c.variances[m.row]
		for level, column := range c.quantiles {
			all.Quantiles[at*len(c.levels)+level] = float32(column[m.row])
		}
		if err := all.Check(at); err != nil {
			return all, f.errorAt(m.row, "%v", err)
		}
	}
	return all, nil
}

func forecastsKey(setting, what string, series ...archive.History) string {
	_, hash := settings.SplitHash(setting)
	return key(hash, "forecasts "+what, series...)
}

// LoadForecasts gives what a run's file has for one of its series.
func LoadForecasts(ctx context.Context, s store.Store, run settings.Run, series archive.History) (Forecasts, error) {
	return store.GetSealed[Forecasts](ctx, s, forecastsKey(run.Forecasts, fmt.Sprint(run.Horizons), series))
}
