package wire

import "github.com/barcast/barcast/shared/trading"

type entry = trading.Entry

// Ledger is the schema of the ledger, orders and fills subjects. A name's ending gives the unit of an exact
// amount. Where scale is not 0, a price is price_e9 / 10^(9+scale), and a size is lots_e6 / 10^(6-scale).
var Ledger = Schema[entry]{
	Time("time", func(e *entry) *int64 { return &e.Time }),
	Text("kind", 12, func(e *entry) *trading.EntryKind { return &e.Kind }),
	Text("symbol", 64, func(e *entry) *string { return &e.Symbol }),
	Text("timeframe", 8, func(e *entry) *string { return &e.Timeframe }),
	Text("reason", 24, func(e *entry) *string { return &e.Reason }),
	Number("ticket", func(e *entry) *int64 { return &e.Ticket }),
	Time("bar_time", func(e *entry) *int64 { return &e.BarTime }),
	Number("side", func(e *entry) *int64 { return (*int64)(&e.Side) }),
	Number("lots_e6", func(e *entry) *int64 { return (*int64)(&e.Lots) }),
	Number("price_e9", func(e *entry) *int64 { return (*int64)(&e.Price) }),
	Number("stop_loss_e9", func(e *entry) *int64 { return (*int64)(&e.StopLoss) }),
	Number("take_profit_e9", func(e *entry) *int64 { return (*int64)(&e.TakeProfit) }),
	Time("open_time", func(e *entry) *int64 { return &e.OpenTime }),
	Number("open_price_e9", func(e *entry) *int64 { return (*int64)(&e.OpenPrice) }),
	Number("spread_e2", func(e *entry) *int64 { return (*int64)(&e.Spread) }),
	Number("slippage_e2", func(e *entry) *int64 { return (*int64)(&e.Slippage) }),
	Number("commission_e2", func(e *entry) *int64 { return (*int64)(&e.Commission) }),
	Number("swap_e2", func(e *entry) *int64 { return (*int64)(&e.Swap) }),
	Number("profit_e2", func(e *entry) *int64 { return (*int64)(&e.Profit) }),
	Number("balance_e2", func(e *entry) *int64 { return (*int64)(&e.Balance) }),
	Number("equity_e2", func(e *entry) *int64 { return (*int64)(&e.Equity) }),
	Number("value_e2", func(e *entry) *int64 { return (*int64)(&e.Value) }),
	Number("drawdown", func(e *entry) *float64 { return &e.Drawdowns.Relative.Share }),
	Number("drawdown_e2", func(e *entry) *int64 { return (*int64)(&e.Drawdowns.Relative.Amount) }),
	Number("maximal_drawdown", func(e *entry) *float64 { return &e.Drawdowns.Maximal.Share }),
	Number("maximal_drawdown_e2", func(e *entry) *int64 { return (*int64)(&e.Drawdowns.Maximal.Amount) }),
	Number("absolute_drawdown_e2", func(e *entry) *int64 { return (*int64)(&e.Drawdowns.Absolute) }),
	Text("detail", 16, func(e *entry) *string { return &e.Detail }),
	Number("step", func(e *entry) *int64 { return &e.Step }),
	Number("trade", func(e *entry) *int64 { return &e.Trade }),
	Number("transaction", func(e *entry) *int64 { return &e.Transaction }),
	Number("count", func(e *entry) *int64 { return &e.Count }),
	Optional(Number("scale", func(e *entry) *int64 { return (*int64)(&e.Scale) })),
}
