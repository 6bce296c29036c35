package oanda

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// Level is a stop or a target, by its price or by its distance from the fill. Numbers are decimal text. The zero
// Level is none.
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
	type outcome struct{ OrderFillTransaction, OrderCancelTransaction *Transaction }
	reply, err := call[outcome](ctx, a.Client, method, nil, data, append([]string{"accounts", a.ID}, path...)...)
	if err != nil {
		return err
	}
	if reply.OrderCancelTransaction != nil && reply.OrderFillTransaction == nil {
		return &Refusal{Reason: Reason(reply.OrderCancelTransaction.Reason)}
	}
	return nil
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
		Stop         Level      `json:"stopLossOnFill,omitzero"`
		Target       Level      `json:"takeProfitOnFill,omitzero"`
	}
	marks := Extensions{o.ClientID, "barcast"}
	order := request{
		Type:         "MARKET",
		Instrument:   o.Instrument,
		Units:        o.Units,
		TimeInForce:  "FOK",
		PositionFill: "OPEN_ONLY",
		Bound:        o.Bound,
		Order:        marks,
		Trade:        marks,
		Stop:         o.Stop,
		Target:       o.Target,
	}
	return change(ctx, a, http.MethodPost, map[string]request{"order": order}, "orders")
}

// Close closes some of a trade's units.
func (a Account) Close(ctx context.Context, trade int64, units string) error {
	return change(ctx, a, http.MethodPut, map[string]string{"units": units}, "trades", fmt.Sprint(trade), "close")
}

// Move sets the prices of a trade's stop and target. One that is empty stays as it is.
func (a Account) Move(ctx context.Context, trade int64, stop, target string) error {
	levels := struct {
		Stop   Level `json:"stopLoss,omitzero"`
		Target Level `json:"takeProfit,omitzero"`
	}{Level{Price: stop}, Level{Price: target}}
	return change(ctx, a, http.MethodPut, levels, "trades", fmt.Sprint(trade), "orders")
}
