// Package settings declares every setting once, with its default and its help. Each is a flag, a key
// in the YAML file and a BARCAST_* variable.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// Reading is how files are read.
type Reading struct {
	Symbol    string           `json:"symbol" help:"symbol of the bars (default: from the file's name)"`
	Timeframe market.Timeframe `json:"timeframe" help:"length of a bar, such as M5 or H1; finer bars are merged (default: from the bars, and M1 for ticks)"`
	Timezone  string           `json:"timezone" help:"clock of the file's times: an IANA name, or mt5 for New York plus 7 hours (default: as the file states)"`
	Relabel   bool             `json:"relabel" help:"apply --timezone even where the file states a zone; mt5 always overrides a label of UTC"`
	DateOrder string           `json:"date_order" default:"auto" oneof:"auto dmy mdy" help:"how to read 01/02/2024"`
	Decimal   string           `json:"decimal" default:"auto" oneof:"auto point comma" help:"the decimal mark"`
}

// Compute is where networks run.
type Compute struct {
	Device string `json:"device" default:"auto" oneof:"auto cpu gpu opencl" help:"where networks run"`
}

// Bus is how to reach NATS. No secret is a setting: each is in a file or a variable.
type Bus struct {
	NATS         string `json:"nats" help:"URLs of the NATS servers (default: nats://127.0.0.1:4222)"`
	User         string `json:"nats_user" help:"user name; the password is in BARCAST_NATS_PASSWORD or in nats-password-file"`
	PasswordFile string `json:"nats_password_file" help:"file that holds the user's password"`
	Credentials  string `json:"nats_credentials" help:"NATS credentials file, with a JWT and its seed"`
	CA           string `json:"nats_ca" help:"PEM file of the authority that signed the servers' certificates; it makes TLS compulsory"`
	Certificate  string `json:"nats_certificate" help:"PEM file of this client's certificate"`
	Key          string `json:"nats_key" help:"PEM file of that certificate's key"`
	Replicas     int    `json:"replicas" default:"1" range:"1 5" help:"copies of each stream that this process creates"`
}

// Connection is how a service or a client reaches the system.
type Connection struct {
	Bus
	Store string `json:"store" default:"barcast-data/store" help:"directory, or s3://BUCKET/PREFIX, for checkpoints, snapshots and archives"`
	store.S3Settings
}

// Server is what `serve` listens on. `serve all` runs a NATS server when it is given none.
type Server struct {
	HTTP    string `json:"http" help:"port on loopback, or HOST:PORT, for /metrics, /livez and /readyz (default: none)"`
	Listen  string `json:"listen" default:"127.0.0.1:4222" help:"address of the built-in NATS server"`
	BusData string `json:"bus_data" default:"barcast-data/bus" help:"directory of the built-in NATS server"`
}

// Run is all that decides what a run computes.
type Run struct {
	Preset string `json:"preset" default:"default" oneof:"default published" help:"set of defaults to start from"`
	Policy string `json:"policy" default:"gate" oneof:"gate agent none" help:"what trades"`
	Span
	Model
	Training
	Agent
	Retraining
	GP
	Calibration
	Gate
	Limits
	Account
	Live
	Flow
}

// Span is which of the bars are used.
type Span struct {
	From  Time `json:"from" help:"UTC time before which bars are left out (default: none are)"`
	Until Time `json:"until" help:"UTC time from which bars are left out (default: none are)"`
}

// Model is which forecaster runs.
type Model struct {
	Name       string         `json:"model" help:"naive, gp, ginar, timefound, raft, or a network's -large or -tiny size (default: gp, or the checkpoint's)"`
	Horizons   []int          `json:"horizons" range:"1 4096" help:"bars ahead to forecast: one for gp and naive (default 3), three for a network (default: its own)"`
	Size       map[string]int `json:"size" help:"a network's sizes, such as history=48,nodes=32"`
	HideInputs float64        `json:"hide_inputs" range:"0 1" help:"share of a network's input channels to hide when it forecasts, a different set every 24 bars, to measure how it copes"`
	Checkpoint string         `json:"checkpoint" help:"trained network to use: a checkpoint's folder, a run's --out, or an id in the store"`
}

// Training is how a network is trained.
type Training struct {
	TrainUntil   Time    `json:"train_until" help:"UTC time before which a network trains and after which it trades (default: two thirds through)"`
	TrainWindow  Period  `json:"train_window" help:"how far back from its cut-off a training looks, such as 52w or 90d (default: to the first bar)"`
	Steps        int     `json:"steps" range:"0 1e9" help:"training steps (default: 1000, and none with --checkpoint, where steps fine-tune)"`
	Seed         uint32  `json:"seed" default:"1" help:"seed of the starting weights and the training noise"`
	Batch        int     `json:"batch" default:"64" range:"1 65536" help:"streams that walk through history side by side"`
	LearningRate float64 `json:"learning_rate" default:"0.001" range:"1e-12 1e12" help:"AdamW's rate"`
	DropInputs   float64 `json:"drop_inputs" range:"0 0.9" help:"chance that training hides an input channel, so that the network learns to do without it"`
	Precision    string  `json:"precision" default:"auto" oneof:"auto fp32" help:"auto lets training on OpenCL use bfloat16 and tensor cores"`
}

// Rounded reports whether training may use bfloat16.
func (t Training) Rounded() bool { return t.Precision != "fp32" }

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

// Inputs counts the GP's.
func (g GP) Inputs() int {
	return g.Lags + map[bool]int{true: 1}[g.Volatility] + map[bool]int{true: 2}[g.TimeOfDay]
}

// Calibration is how forecasts are corrected.
type Calibration struct {
	Calibrate       bool `json:"calibrate" default:"true" published:"false" help:"correct forecasts by how earlier ones turned out"`
	ConformalWindow int  `json:"conformal_window" default:"2000" range:"100 100000" help:"outcomes that the bands are taken from"`
}

// Gate is the rule that turns forecasts into orders.
type Gate struct {
	MinZ         float64 `json:"min_z" default:"0.2" published:"1" range:"0 1e6" help:"least |mean| / sigma to trade"`
	Hurdle       string  `json:"hurdle" default:"cost" published:"spread" oneof:"cost spread" help:"what the expected move must exceed: the round trip's cost, or the spread alone"`
	TradeHorizon int     `json:"trade_horizon" range:"0 4096" help:"horizon that is traded (default: the shortest)"`
	StopATR      float64 `json:"stop_atr" default:"1.5" range:"0.01 1000" help:"distance of the stop, in ATR(14)"`
	TargetATR    float64 `json:"target_atr" default:"2.5" range:"0.01 1000" help:"distance of the target, in ATR(14)"`
	TimeExit     bool    `json:"time_exit" default:"true" published:"false" help:"close a position when its horizon has passed"`
	Risk         float64 `json:"risk" default:"0.01" range:"1e-6 1" help:"share of equity that a trade loses at its stop"`
	Lots         float64 `json:"lots" published:"0.1" range:"0 1e9" help:"fixed size of a trade (default: sized by risk)"`
}

// Limits stand between any policy and the broker.
type Limits struct {
	Enforced     bool    `json:"limits" default:"true" published:"false" help:"enforce the risk limits"`
	TradeRisk    float64 `json:"max_trade_risk" default:"0.01" range:"1e-6 1" help:"most equity at risk in one trade"`
	CurrencyRisk float64 `json:"max_currency_risk" default:"0.02" range:"1e-6 1" help:"most equity at risk in trades that share a currency"`
	TotalRisk    float64 `json:"max_total_risk" default:"0.03" range:"1e-6 1" help:"most equity at risk in all positions and orders"`
	Gross        float64 `json:"max_leverage" default:"10" range:"0.01 10000" help:"most value of all positions, over equity"`
	DailyLoss    float64 `json:"max_daily_loss" default:"0.05" range:"1e-6 1" help:"loss in a day that halts trading until rollover"`
	Drawdown     float64 `json:"max_drawdown" default:"0.2" range:"1e-6 1" help:"fall from the peak that halts trading"`
}

// Account is the simulated broker's terms.
type Account struct {
	Deposit     float64               `json:"deposit" default:"10000" range:"1 1e12" help:"starting balance"`
	Currency    string                `json:"currency" default:"USD" help:"currency of the account"`
	Leverage    float64               `json:"leverage" default:"100" range:"1 10000" help:"a position's value over its margin"`
	StopOut     float64               `json:"stop_out" default:"0.5" range:"0 1" help:"equity over margin at which the broker closes positions"`
	Commission  float64               `json:"commission" range:"0 1e6" help:"charge for each lot on each side, in the account's currency"`
	Slippage    float64               `json:"slippage" range:"0 1e6" help:"points lost on each market or stop fill"`
	SwapLong    float64               `json:"swap_long" range:"-1e6 1e6" help:"points that a long position earns each night; negative for a charge"`
	SwapShort   float64               `json:"swap_short" range:"-1e6 1e6" help:"the same for a short position"`
	TripleSwap  string                `json:"triple_swap" default:"Wednesday" oneof:"Monday Tuesday Wednesday Thursday Friday" help:"day whose swap counts three times"`
	Rates       map[string]float64    `json:"rates" range:"1e-9 1e9" help:"fixed value of other currencies in the account's, such as GBP=1.27"`
	Instruments map[string]Instrument `json:"instruments" help:"terms by symbol, such as '{US500: {digits: 1, contract_size: 10}}'"`
}

// Instrument overrides what is built in or inferred for a symbol. Fields left out keep that.
type Instrument struct {
	Digits       *int     `json:"digits,omitempty" yaml:"digits" range:"0 9"`
	ContractSize *float64 `json:"contract_size,omitempty" yaml:"contract_size" range:"1e-6 1e9"`
	LotStep      *float64 `json:"lot_step,omitempty" yaml:"lot_step" range:"1e-6 1e6"`
	MinLots      *float64 `json:"min_lots,omitempty" yaml:"min_lots" range:"1e-6 1e9"`
	MaxLots      *float64 `json:"max_lots,omitempty" yaml:"max_lots" range:"1e-6 1e12"`
	StopLevel    *float64 `json:"stop_level,omitempty" yaml:"stop_level" range:"0 1e9"`
	SpreadFloor  *float64 `json:"spread_floor,omitempty" yaml:"spread_floor" range:"0 1e9"`
	Margin       *float64 `json:"margin,omitempty" yaml:"margin" range:"1e-6 1"`
	Quote        *string  `json:"quote,omitempty" yaml:"quote"`
}

// Flow is how rows travel. It changes no result.
type Flow struct {
	BatchRows int     `json:"batch_rows" default:"4096" range:"1 65536" help:"most rows in a message"`
	Backlog   int     `json:"backlog" default:"32" range:"4 100000" help:"messages that a subject holds before its writer waits"`
	Retention int     `json:"retention" default:"100000" range:"100 1e9" help:"messages that an account's ledger, orders and fills each keep on the bus"`
	Pace      float64 `json:"pace" range:"0 1e9" help:"bars a second at which each series of a replay is sent (default: flat out)"`
}

// Check refuses settings that contradict each other.
func (r Run) Check() error {
	switch {
	case len(r.Lengths)*len(r.Signals)*len(r.Noises) == 0:
		return errors.New("gp-lengths, gp-signals and gp-noises each need a value")
	case r.Inputs() > 1 && r.Window > 2000:
		return errors.New("a GP with several inputs takes time cubic in gp-window, which must be at most 2000")
	case r.Retention < 4*r.Backlog:
		return errors.New("retention must be at least four times the backlog")
	case math.Abs(r.Deposit*100-math.Round(r.Deposit*100)) > 1e-3:
		return fmt.Errorf("deposit %v has more than two decimals", r.Deposit)
	case len(r.Currency) < 3 || len(r.Currency) > 8 || strings.Trim(r.Currency, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "":
		return fmt.Errorf("currency %q is not a code such as USD", r.Currency)
	case len(r.Horizons) > 0 && r.TradeHorizon != 0 && !slices.Contains(r.Horizons, r.TradeHorizon):
		return fmt.Errorf("trade-horizon %d is not one of the model's horizons %v", r.TradeHorizon, r.Horizons)
	}
	return cmp.Or(r.checkStages(), r.checkBroker())
}

// Forecaster is what every stage needs to know of the model.
func (m Model) Forecaster() market.Model { return market.Model{Name: m.Name, Horizons: m.Horizons} }
