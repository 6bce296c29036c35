package trading

import "github.com/barcast/barcast/shared/wire"

// LedgerSchema is the schema of the ledger, orders and fills subjects. A name's ending gives the unit of an exact
// amount. Where scale is not 0, a price is price_e9 / 10^(9+scale), and a size is lots_e6 / 10^(6-scale).
var LedgerSchema = wire.Schema[Entry]{
	wire.Time("time", func(e *Entry) *int64 { return &e.Time }),
	wire.Text("kind", 12, func(e *Entry) *EntryKind { return &e.Kind }),
	wire.Text("symbol", 64, func(e *Entry) *string { return &e.Symbol }),
	wire.Text("timeframe", 8, func(e *Entry) *string { return &e.Timeframe }),
	wire.Text("reason", 24, func(e *Entry) *string { return &e.Reason }),
	wire.Number("ticket", func(e *Entry) *int64 { return &e.Ticket }),
	wire.Time("bar_time", func(e *Entry) *int64 { return &e.BarTime }),
	wire.Number("side", func(e *Entry) *int64 { return (*int64)(&e.Side) }),
	wire.Number("lots_e6", func(e *Entry) *int64 { return (*int64)(&e.Lots) }),
	wire.Number("price_e9", func(e *Entry) *int64 { return (*int64)(&e.Price) }),
	wire.Number("stop_loss_e9", func(e *Entry) *int64 { return (*int64)(&e.StopLoss) }),
	wire.Number("take_profit_e9", func(e *Entry) *int64 { return (*int64)(&e.TakeProfit) }),
	wire.Time("open_time", func(e *Entry) *int64 { return &e.OpenTime }),
	wire.Number("open_price_e9", func(e *Entry) *int64 { return (*int64)(&e.OpenPrice) }),
	wire.Number("spread_e2", func(e *Entry) *int64 { return (*int64)(&e.Spread) }),
	wire.Number("slippage_e2", func(e *Entry) *int64 { return (*int64)(&e.Slippage) }),
	wire.Number("commission_e2", func(e *Entry) *int64 { return (*int64)(&e.Commission) }),
	wire.Number("swap_e2", func(e *Entry) *int64 { return (*int64)(&e.Swap) }),
	wire.Number("profit_e2", func(e *Entry) *int64 { return (*int64)(&e.Profit) }),
	wire.Number("balance_e2", func(e *Entry) *int64 { return (*int64)(&e.Balance) }),
	wire.Number("equity_e2", func(e *Entry) *int64 { return (*int64)(&e.Equity) }),
	wire.Number("value_e2", func(e *Entry) *int64 { return (*int64)(&e.Value) }),
	wire.Number("drawdown", func(e *Entry) *float64 { return &e.Drawdowns.Relative.Share }),
	wire.Number("drawdown_e2", func(e *Entry) *int64 { return (*int64)(&e.Drawdowns.Relative.Amount) }),
	wire.Number("maximal_drawdown", func(e *Entry) *float64 { return &e.Drawdowns.Maximal.Share }),
	wire.Number("maximal_drawdown_e2", func(e *Entry) *int64 { return (*int64)(&e.Drawdowns.Maximal.Amount) }),
	wire.Number("absolute_drawdown_e2", func(e *Entry) *int64 { return (*int64)(&e.Drawdowns.Absolute) }),
	wire.Text("detail", 16, func(e *Entry) *string { return &e.Detail }),
	wire.Number("step", func(e *Entry) *int64 { return &e.Step }),
	wire.Number("trade", func(e *Entry) *int64 { return &e.Trade }),
	wire.Number("transaction", func(e *Entry) *int64 { return &e.Transaction }),
	wire.Number("count", func(e *Entry) *int64 { return &e.Count }),
	wire.Optional(wire.Number("scale", func(e *Entry) *int64 { return (*int64)(&e.Scale) })),
	wire.Optional(wire.SparseVector("action", func(e *Entry) []float32 { return e.Action[:] })),
}
