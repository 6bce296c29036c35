package settings

import (
	"errors"
	"fmt"
)

// Live is what a run adds when it trades the present.
type Live struct {
	Broker       string `json:"broker" default:"paper" help:"who fills the orders of barcast trade: paper, which is the simulated broker, oanda or metatrader"`
	OANDAAccount string `json:"oanda_account" help:"id of the OANDA account to trade, such as 101-004-1234567-001"`

	MetaTraderAccount int64  `json:"metatrader_account,omitempty" range:"0 1e15" help:"number of the MetaTrader account to trade; the terminal must be logged in to it"`
	MetaTraderMode    string `json:"metatrader_mode,omitempty" default:"unknown" oneof:"unknown hedging netting" help:"how that account keeps positions, as the terminal's title bar says; if unknown, only what is safe in both is done"`

	TradeFrom    Time    `json:"trade_from" help:"UTC time after which a bar must close to cause an order (default: any bar of a replay, and the start of a live run)"`
	Deadline     float64 `json:"deadline" default:"5" range:"0.01 3600" help:"live: seconds that the account waits for a late symbol before it goes on without it"`
	MaxSpread    float64 `json:"max_spread" default:"1" range:"0 1e6" help:"live: widest spread of a bar, in ATR(14), after which an order may add exposure"`
	MaxOrderRate int     `json:"max_order_rate" default:"30" range:"1 1e6" help:"live: most orders in a minute that add exposure"`
	PriceBound   float64 `json:"price_bound" default:"0.25" range:"0 1000" help:"furthest that a broker may fill against us from the expected price, in ATR(14)"`
	OrderExpiry  float64 `json:"order_expiry" default:"10" range:"0.1 3600" help:"seconds after its decision, or its retry, at which an order is no longer sent"`
	OrderSettle  float64 `json:"order_settle" default:"30" range:"1 3600" help:"seconds after that at which an order with no trace in the broker's history counts as not filled"`
}

// DefaultBroker names the simulated broker, which every replay uses.
const DefaultBroker = "paper"

// Remote reports whether a real broker fills the orders.
func (l Live) Remote() bool { return l.Broker != DefaultBroker && l.Broker != "" }

// BrokerAccount is the id of the account at a real broker, or empty.
func (l Live) BrokerAccount() string {
	if l.MetaTraderAccount != 0 {
		return fmt.Sprint(l.MetaTraderAccount)
	}
	return l.OANDAAccount
}

func (r Run) checkBroker() error {
	switch {
	case r.OANDAAccount != "" && r.MetaTraderAccount != 0:
		return errors.New("a run trades one account: give --oanda-account or --metatrader-account")
	case !r.Remote() && r.MetaTraderAccount != 0:
		return errors.New("--broker metatrader and --metatrader-account go together")
	case !r.Remote() && r.OANDAAccount != "":
		return errors.New("--broker oanda and --oanda-account go together")
	case r.Remote() && !r.Enforced:
		return errors.New("only the simulated broker may be used without the risk limits")
	}
	return nil
}

// Brokers is how to reach each real broker. It belongs to a process, and is never stored with a run.
type Brokers struct {
	OANDA
	MetaTrader
	Demo bool `json:"metatrader_demo" help:"your statement that the MetaTrader account is a demo; a service that is given it trades no other kind"`
}

// OANDA is how to reach its API. The token is in BARCAST_OANDA_TOKEN, or in a file.
type OANDA struct {
	URL       string `json:"oanda_url" default:"https://api-fxpractice.oanda.com" help:"OANDA's REST server"`
	TokenFile string `json:"oanda_token_file" help:"file that holds the token, in place of BARCAST_OANDA_TOKEN; it is read for each request"`
	RealMoney bool   `json:"real_money" help:"allow orders to any account, and not only to OANDA's practice server or a MetaTrader demo"`
}
