package settings

import (
	"fmt"
	"math"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

// RetailTerms names the default costs, which are those of a retail account in each class. A stored run replays its
// ledger under the name that it began with, so a change to those defaults needs a new name.
const RetailTerms = "retail"

// Account is the simulated broker's terms.
type Account struct {
	// CostModel is empty in a run that 0.1.0 stored, which then keeps that version's terms.
	CostModel   string                `json:"terms,omitempty" default:"retail" oneof:"retail 0.1.0" help:"whose default costs, margins and sharing of limits apply, a retail account's or version 0.1.0's"`
	Deposit     float64               `json:"deposit" default:"10000" range:"1 1e12" help:"starting balance, in the account's currency"`
	Currency    string                `json:"currency" default:"USD" help:"currency of the account"`
	Leverage    float64               `json:"leverage" default:"100" range:"1 10000" help:"most value of a position over its margin; a class or a symbol may need more margin"`
	StopOut     float64               `json:"stop_out" default:"0.5" range:"0 1" help:"equity over margin at which the broker closes positions"`
	Commission  float64               `json:"commission" range:"0 1e6" help:"charge for each lot on each side, in the account's currency"`
	Slippage    float64               `json:"slippage" range:"0 1e6" help:"points lost on each market or stop fill"`
	SwapLong    float64               `json:"swap_long" range:"-1e6 1e6" help:"points that a long position earns each night; negative for a charge"`
	SwapShort   float64               `json:"swap_short" range:"-1e6 1e6" help:"the same for a short position"`
	TripleSwap  string                `json:"triple_swap" default:"Wednesday" oneof:"Monday Tuesday Wednesday Thursday Friday" help:"day whose swap counts three times, for currencies and metals"`
	Rates       map[string]float64    `json:"rates" range:"1e-12 1e12" help:"fixed value of other currencies in the account's, such as GBP=1.27"`
	Instruments map[string]Instrument `json:"instruments" help:"terms by symbol or class, such as '{coin: {fee_bps: 5}, US500: {contract_size: 10}}'"`
}

// Instrument overrides the terms of a symbol or of a class. Fields left out keep their defaults.
type Instrument struct {
	Class        *market.Class `json:"class,omitempty"`
	Digits       *int          `json:"digits,omitempty" range:"0 24"`
	Tick         *float64      `json:"tick,omitempty" range:"1e-24 1e9"`
	Sessions     *string       `json:"sessions,omitempty"`
	ContractSize *float64      `json:"contract_size,omitempty" range:"1e-6 1e9"`
	LotStep      *float64      `json:"lot_step,omitempty" range:"1e-15 1e15"`
	MinLots      *float64      `json:"min_lots,omitempty" range:"1e-15 1e15"`
	MaxLots      *float64      `json:"max_lots,omitempty" range:"1e-15 1e27"`
	StopLevel    *float64      `json:"stop_level,omitempty" range:"0 1e9"`
	SpreadFloor  *float64      `json:"spread_floor,omitempty" range:"0 1e9"`
	SpreadBPS    *float64      `json:"spread_bps,omitempty" range:"0 1000"`
	Commission   *float64      `json:"commission,omitempty" range:"0 1e6"`
	FeeBPS       *float64      `json:"fee_bps,omitempty" range:"0 1000"`
	Slippage     *float64      `json:"slippage,omitempty" range:"0 1e6"`
	SwapLong     *float64      `json:"swap_long,omitempty" range:"-1e6 1e6"`
	SwapShort    *float64      `json:"swap_short,omitempty" range:"-1e6 1e6"`
	Margin       *float64      `json:"margin,omitempty" range:"1e-6 1"`
	Quote        *string       `json:"quote,omitempty"`
}

// HasOldTerms reports whether the account trades on the terms of version 0.1.0.
func (a *Account) HasOldTerms() bool { return a.CostModel != RetailTerms }

func (a *Account) checkAccount() error {
	if math.Abs(a.Deposit*100-math.Round(a.Deposit*100)) > 1e-3 {
		return fmt.Errorf("deposit %v has more than two decimals", a.Deposit)
	}
	if len(a.Currency) < 3 || len(a.Currency) > 8 || strings.Trim(a.Currency, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return fmt.Errorf("currency %q is not a code such as USD", a.Currency)
	}
	return nil
}
