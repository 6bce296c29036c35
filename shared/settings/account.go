package settings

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
