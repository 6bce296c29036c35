package settings

// Compute is where networks run.
type Compute struct {
	Device string `json:"device" default:"auto" help:"where networks run: auto, cpu, gpu, opencl, or a name such as gpu:1 that the devices command lists"`
}

// Model is which forecaster runs.
type Model struct {
	Name       string         `json:"model" help:"naive, drift, gp, linear, ginar, timefound, raft, or another size of a network, such as timefound-large (default: gp, or the checkpoint's)"`
	Horizons   []int          `json:"horizons" range:"1 4096" help:"bars ahead to forecast, such as 1,7,24 or 1..24 (default: a network's own, otherwise 3)"`
	Size       map[string]int `json:"size" help:"a network's sizes, such as history=48,nodes=32"`
	HideInputs float64        `json:"hide_inputs" range:"0 1" help:"share of a network's input channels to hide when it forecasts, a different set every 24 bars, to measure how it copes"`
	Checkpoint string         `json:"checkpoint" help:"trained network to use: a checkpoint's folder, a run's --out, or an id in the store"`
	Recipe     string         `json:"recipe,omitempty" published:"published" help:"a network's inputs, heads and loss: quantiles or published (default: quantiles, or the checkpoint's)"`
	Joint      bool           `json:"joint,omitempty" help:"let one network see all the series at once: linear, ginar or timefound"`
	Ensemble   int            `json:"ensemble,omitempty" range:"0 32" help:"networks to train from different seeds, whose forecasts are averaged (default 1)"`
	// Levels counts the quantiles that a client has found in a file of forecasts. It is no setting.
	Levels int `json:"levels,omitempty" resolved:"true"`
}

// Training is how a network is trained.
type Training struct {
	TrainUntil   Time    `json:"train_until" help:"UTC time before which a network trains and after which it trades (default: two thirds through)"`
	TrainWindow  Period  `json:"train_window" help:"how far back from its cut-off a training looks, such as 52w or 90d (default: to the first bar)"`
	Steps        int     `json:"steps" range:"0 1e9" help:"steps of a network's encoder, and the most of each other part (default: until it stops gaining; published: 1000; none with --checkpoint, where steps fine-tune)"`
	Seed         uint32  `json:"seed" default:"1" help:"seed of the starting weights and the training noise"`
	Batch        int     `json:"batch" default:"64" range:"1 65536" help:"samples in a training step"`
	LearningRate float64 `json:"learning_rate" default:"0.001" range:"1e-12 1e12" help:"AdamW's rate"`
	DropInputs   float64 `json:"drop_inputs" range:"0 0.9" help:"chance that training hides an input channel, so that the network learns to do without it"`
	Precision    string  `json:"precision" default:"auto" oneof:"auto fp32" help:"auto lets training on OpenCL use bfloat16 and tensor cores"`
}

// MixedPrecision reports whether training may use bfloat16.
func (t Training) MixedPrecision() bool { return t.Precision != "fp32" }

// Retraining is walk-forward: a network is trained again as the bars go by.
type Retraining struct {
	RetrainEvery Period `json:"retrain_every" help:"bar time between trainings after train-until, such as 4w or 30d (default: train once)"`
	RetrainFrom  string `json:"retrain_from" default:"scratch" oneof:"scratch last" help:"weights that each later training starts from"`
	RetrainTrial Period `json:"retrain_trial" help:"in a run that follows, the latest span that is held out to compare a retrained network with the current one (default: half of retrain-every)"`
}

// GP is the rolling Gaussian process. A grid with one value fixes that hyperparameter.
type GP struct {
	Window     int       `json:"gp_window" default:"60" range:"2 100000" help:"returns that the GP is fitted to"`
	Lags       int       `json:"gp_lags" default:"1" range:"1 100" help:"past returns that the GP takes as inputs"`
	Volatility bool      `json:"gp_volatility" help:"give the GP the recent volatility as an input"`
	TimeOfDay  bool      `json:"gp_time" help:"give the GP the time of day as two inputs"`
	Lengths    []float64 `json:"gp_lengths" default:"1,2,4,8,16,32,64" range:"1e-6 1e6" help:"length scales to search"`
	Signals    []float64 `json:"gp_signals" default:"0.0001,0.001,0.01,0.1,1" range:"1e-12 1e6" help:"signal variances to search"`
	Noises     []float64 `json:"gp_noises" default:"0.01,0.1,0.3,0.6,1,1.5" published:"1e-6,1e-5,1e-4,1e-3,1e-2,1e-1" range:"0 1e6" help:"noise variances to search"`
}

// Inputs counts the values that the process is a function of.
func (g GP) Inputs() int {
	inputs := g.Lags
	if g.Volatility {
		inputs++
	}
	if g.TimeOfDay {
		inputs += 2
	}
	return inputs
}
