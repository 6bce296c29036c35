package wire

import (
	"github.com/barcast/barcast/shared/market"
)

var (
	featuresCache   schemaCache[market.Features]
	forecastsCache  schemaCache[market.Forecast]
	calibratedCache schemaCache[market.Calibrated]
)

func barColumns[T any](bar func(*T) *market.Bar) Schema[T] {
	return Schema[T]{
		Time("time", func(r *T) *int64 { return &bar(r).Time }),
		Number("open", func(r *T) *float64 { return &bar(r).Open }),
		Number("high", func(r *T) *float64 { return &bar(r).High }),
		Number("low", func(r *T) *float64 { return &bar(r).Low }),
		Number("close", func(r *T) *float64 { return &bar(r).Close }),
		Number("volume", func(r *T) *float64 { return &bar(r).Volume }),
		Number("spread", func(r *T) *float64 { return &bar(r).Spread }),
	}
}

func contextColumns[T any](context func(*T) *market.Context) Schema[T] {
	return append(barColumns(func(r *T) *market.Bar { return &context(r).Bar }),
		Number("atr", func(r *T) *float64 { return &context(r).ATR }),
		Number("walk_variance", func(r *T) *float64 { return &context(r).WalkVariance }),
	)
}

// Bars is the schema of the bars subjects.
var Bars = barColumns(func(bar *market.Bar) *market.Bar { return bar })

// Features is the schema of a run's features subjects.
func Features(model market.Model) Schema[market.Features] {
	return featuresCache.of(model, newFeatures)
}

func newFeatures(model market.Model) Schema[market.Features] {
	type row = market.Features
	s := append(contextColumns(func(r *row) *market.Context { return &r.Context }),
		Number("log_return", func(r *row) *float64 { return &r.LogReturn }),
		Number("volatility", func(r *row) *float64 { return &r.Volatility }),
	)
	if model.ReadsInputs {
		s = append(s,
			Vector("concat_diff", func(r *row) []float32 { return r.ConcatDiff[:] }),
			Vector("harmonics", func(r *row) []float32 { return r.Harmonics[:] }),
			Vector("mean", func(r *row) []float32 { return r.Mean[:] }),
			Vector("std", func(r *row) []float32 { return r.Std[:] }),
			Number("missing", func(r *row) *int64 { return &r.Missing }),
		)
	}
	return s
}

func forecastColumns[T any](model market.Model, forecast func(*T) *market.Forecast) Schema[T] {
	s := append(contextColumns(func(r *T) *market.Context { return &forecast(r).Context }),
		Flag("made", func(r *T) *bool { return &forecast(r).Made }),
		Flag("run_in", func(r *T) *bool { return &forecast(r).RunIn }),
	)
	s = append(s, rawColumns(model, forecast)...)
	if model.ReportsFit {
		s = append(s,
			Number("latent_variance", func(r *T) *float64 { return &forecast(r).LatentVariance }),
			Number("length_scale", func(r *T) *float64 { return &forecast(r).LengthScale }),
			Number("signal_var", func(r *T) *float64 { return &forecast(r).SignalVariance }),
			Number("noise_var", func(r *T) *float64 { return &forecast(r).NoiseVariance }),
			Number("jitter", func(r *T) *float64 { return &forecast(r).Jitter }),
		)
	}
	if model.Trained {
		s = append(s, Text("checkpoint", 40, func(r *T) *string { return &forecast(r).Checkpoint }))
	}
	if model.Latent > 0 {
		s = append(s, List("latent", model.Latent, func(r *T) *[]float32 { return &forecast(r).Latent }))
	}
	return s
}

// Forecasts is the schema of a run's forecasts subjects.
func Forecasts(model market.Model) Schema[market.Forecast] {
	return forecastsCache.of(model, newForecasts)
}

func newForecasts(model market.Model) Schema[market.Forecast] {
	type row = market.Forecast
	s := forecastColumns(model, func(r *row) *row { return r })
	if model.Trained {
		s = append(s,
			List("bars", model.Reach()*len(market.ComingValues), func(r *row) *[]float32 { return &r.Bars }),
			List("earlier", 0, func(r *row) *[]float64 { return &r.Earlier }),
		)
	}
	return s
}

// Calibrated is the schema of a run's calibrated subjects.
func Calibrated(model market.Model) Schema[market.Calibrated] {
	return calibratedCache.of(model, newCalibrated)
}

func newCalibrated(model market.Model) Schema[market.Calibrated] {
	type row = market.Calibrated
	s := forecastColumns(model, func(r *row) *market.Forecast { return &r.Forecast })
	return append(s, distributionColumns(model)...)
}
