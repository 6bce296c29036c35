package settings

import "slices"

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
	VolTarget    float64 `json:"vol_target,omitempty" range:"0 10" help:"size each position so that its forecast volatility over a year is this share of equity, such as 0.10 (default: sized by risk)"`
}

// TradedIndex is the place of the traded horizon among a forecast's horizons.
func (r Run) TradedIndex() int { return max(slices.Index(r.Horizons, r.TradeHorizon), 0) }

// Limits stand between any policy and the broker.
type Limits struct {
	Enforced     bool    `json:"limits" default:"true" published:"false" help:"enforce the risk limits"`
	TradeRisk    float64 `json:"max_trade_risk" default:"0.01" range:"1e-6 1" help:"most equity at risk in one trade"`
	CurrencyRisk float64 `json:"max_currency_risk" default:"0.02" range:"1e-6 1" help:"most equity at risk in trades that share a currency other than the account's"`
	TotalRisk    float64 `json:"max_total_risk" default:"0.03" range:"1e-6 1" help:"most equity at risk in all positions and orders"`
	Gross        float64 `json:"max_leverage" default:"10" range:"0.01 10000" help:"most value of all positions, over equity"`
	DailyLoss    float64 `json:"max_daily_loss" default:"0.05" range:"1e-6 1" help:"loss in a day that halts trading until rollover"`
	Drawdown     float64 `json:"max_drawdown" default:"0.2" range:"1e-6 1" help:"fall from the peak that halts trading"`
}
