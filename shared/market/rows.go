// Package market holds what the services tell each other about a market: bars, features and forecasts.
package market

const (
	// WarmUp is the number of bars before the first whose features are used.
	WarmUp = 100
	// NormWindow is the bars that values are standardised over. It is finite, so that rows stop
	// depending on where the history began.
	NormWindow = 1000
	// Clip bounds a standardised value.
	Clip = 10
	// BarValues counts the values that describe a bar: body, upper, lower, volume, RSI, CCI, ATR, MACD and its signal.
	BarValues = 9
	// VolumeUnit is the volume that a bar value calls 1.
	VolumeUnit = 1000
	// Harmonics counts the waves that tell the time.
	Harmonics = 16
	// MostHorizons is the most horizons that a run may have. With more, one row would not fit in a message.
	MostHorizons = 512
)

// Context is what every stage passes on about a bar. All of it is known when the bar closes.
type Context struct {
	Bar
	// ATR is the simple mean of 14 true ranges.
	ATR float64
	// WalkVariance is the random walk's variance of the next log return: an average of squares with decay 0.94.
	WalkVariance float64
}

// Inputs are a bar as the networks read it.
type Inputs struct {
	// ConcatDiff is the standardised bar values, then their changes since the previous bar.
	ConcatDiff [2 * BarValues]float32
	Harmonics  [Harmonics]float32
	// A standardised value times Std plus Mean is in the bar's own units.
	Mean, Std [BarValues]float32
	// Missing has bit i set where bar value i is missing.
	Missing int64
}

// Features describe a bar and what came before it.
type Features struct {
	Context
	LogReturn float64
	// Volatility is the root mean square of the last WarmUp log returns.
	Volatility float64
	// Inputs are filled in only for a run with a network.
	Inputs
	// Extra is the outside inputs, ready for a network. It has a value for each of the run's settings.Extra.Channels.
	Extra []float32
}

// Moments describe a log return.
type Moments struct{ Mean, Variance float64 }

// Fit is what a Gaussian process settled on.
type Fit struct{ LatentVariance, LengthScale, SignalVariance, NoiseVariance, Jitter float64 }

// Forecast is a model's own view from the close of a bar. Its slices never change once it has been passed on, so a
// copy of it may be kept.
type Forecast struct {
	Context
	// Made is false for a bar that is only passed on.
	Made bool
	// RunIn marks a forecast that only warms the calibrator, since training saw its bar.
	// It is never traded or reported.
	RunIn bool
	// Raw has a value for each horizon. Its variance is zero where that horizon has no forecast.
	Raw []Moments
	// Quantiles are those of a model that gives any, at its Levels, horizon by horizon. SetQuantiles sets both.
	Levels    []float64
	Quantiles []float32
	Fit
	// Checkpoint names a network's weights.
	Checkpoint string
	// Bars is a network's forecast of the coming bars, nearest first, as ComingValues each.
	Bars []float32
	// Earlier is set where the checkpoint changes: the new one's run-in forecasts from the bars before
	// this one, oldest first, as a mean and a variance for each horizon.
	Earlier []float64
	// Latent is the encoder's result, row by row. It travels only to an agent.
	Latent []float32
}

// Usable reports whether a forecast may be traded, scored and reported.
func (f *Forecast) Usable() bool { return f.Made && !f.RunIn }

// Calibrated is a forecast corrected by how earlier ones turned out.
type Calibrated struct {
	Forecast
	Horizons []Distribution
}

// ComingValues are what a network forecasts of each coming bar, in the bar's own units.
var ComingValues = [...]string{"open", "high", "low", "close", "volume", "rsi", "cci", "atr", "macd", "signal"}

// EarlierBars is the most past bars on which a new checkpoint warms up.
const EarlierBars = 512

// Naive is the name of the random walk, which every other model is scored against.
const Naive = "naive"

// Model is what every stage knows of a run's forecaster.
type Model struct {
	Name string `json:"name"`
	// Horizons are in bars, ascending.
	Horizons []int `json:"horizons"`
	// Latent is the number of values in a Forecast's, or 0 where no agent needs it.
	Latent int `json:"latent"`
	// Levels is the most levels at which the model gives quantiles, or 0 if it gives none.
	Levels int `json:"levels,omitempty"`
	// ReadsInputs is set for a model that reads the Inputs of its features.
	ReadsInputs bool `json:"reads_inputs"`
	// ReportsFit is set for a model whose forecasts have a Fit.
	ReportsFit bool `json:"reports_fit"`
	// Trained is set for a model that forecasts from a checkpoint. Its forecasts have Checkpoint, Bars and Earlier.
	Trained bool `json:"trained"`
}

// Reach is the longest horizon.
func (m Model) Reach() int { return m.Horizons[len(m.Horizons)-1] }

// FeatureSet is the constants that decide the Inputs. A checkpoint records them.
type FeatureSet struct {
	WarmUp     int `json:"warm_up"`
	NormWindow int `json:"norm_window"`
	Clip       int `json:"clip"`
}

// CurrentFeatures is what the features service computes.
var CurrentFeatures = FeatureSet{WarmUp, NormWindow, Clip}
