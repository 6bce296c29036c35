package oanda

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// Level is a stop or a target, by its price or by its distance from the fill. Numbers are decimal text.
type Level struct {
	Price    string `json:"price,omitempty"`
	Distance string `json:"distance,omitempty"`
}

// Order is a market order that opens a trade, whole or not at all. Units are negative to sell.
type Order struct {
	ClientID, Instrument, Units, Bound string
	Stop, Target                       Level
}

// change sends one request that acts on the account, once.
func change[Body any](ctx context.Context, a Account, method string, body Body, path ...string) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	reply, err := call[struct{ OrderFillTransaction, OrderCancelTransaction *Transaction }](ctx, a.Client, method, nil, data, append([]string{"accounts", a.ID}, path...)...)
	if err == nil && reply.OrderCancelTransaction != nil && reply.OrderFillTransaction == nil {
		return &Refusal{Reason: Reason(reply.OrderCancelTransaction.Reason)}
	}
	return err
}

// Open sends an order. It never reduces a trade, which may be someone else's.
func (a Account) Open(ctx context.Context, o Order) error {
	type request struct {
		Type         string     `json:"type"`
		Instrument   string     `json:"instrument"`
		Units        string     `json:"units"`
		TimeInForce  string     `json:"timeInForce"`
		PositionFill string     `json:"positionFill"`
		Bound        string     `json:"priceBound"`
		Order        Extensions `json:"clientExtensions"`
		Trade        Extensions `json:"tradeClientExtensions"`
		Stop         Level      `json:"stopLossOnFill"`
		Target       Level      `json:"takeProfitOnFill"`
	}
	marks := Extensions{o.ClientID, "barcast"}
	return change(ctx, a, http.MethodPost, map[string]request{"order": {"MARKET", o.Instrument, o.Units, "FOK", "OPEN_ONLY", o.Bound, marks, marks, o.Stop, o.Target}}, "orders")
}

// Close closes some of a trade's units.
func (a Account) Close(ctx context.Context, trade int64, units string) error {
	return change(ctx, a, http.MethodPut, map[string]string{"units": units}, "trades", fmt.Sprint(trade), "close")
}

// Move sets the prices of a trade's stop and target.
func (a Account) Move(ctx context.Context, trade int64, stop, target string) error {
	return change(ctx, a, http.MethodPut, map[string]Level{"stopLoss": {Price: stop}, "takeProfit": {Price: target}}, "trades", fmt.Sprint(trade), "orders")
}
