package servers

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

type level struct {
	Price, Distance float64 `json:",string"`
}

type marketOrder struct {
	Instrument, PositionFill         string
	Units, PriceBound                float64 `json:",string"`
	ClientExtensions                 struct{ ID string }
	StopLossOnFill, TakeProfitOnFill level
}

// imprecise matches a request that has a number with more digits than its instrument, or a part of a unit.
var imprecise = regexp.MustCompile(`"units":"-?\d*\.|\.\d{6}`)

func (o *OANDA) reject(reason string, t object) (int, object) {
	t["rejectReason"] = reason
	return http.StatusBadRequest, object{
		"orderRejectTransaction": o.record("MARKET_ORDER_REJECT", t),
		"errorCode":              reason,
		"errorMessage":           "The order was rejected",
	}
}

// whyCancelled is the reason for which an order cannot be filled at a price, or is empty.
func (o *OANDA) whyCancelled(order marketOrder, price float64) string {
	sameInstrument := func(t *OANDATrade) bool { return t.Instrument == order.Instrument }
	switch {
	case o.Break:
		return "MARKET_HALTED"
	case order.Units*(price-order.PriceBound) > 1e-9:
		return "BOUNDS_VIOLATION"
	case o.FIFO && slices.ContainsFunc(o.trades, sameInstrument):
		return "FIFO_VIOLATION"
	}
	return o.Cancel
}

func (o *OANDA) open(_ *http.Request, body []byte) (int, object) {
	var request struct{ Order marketOrder }
	err := json.Unmarshal(body, &request)
	order := request.Order
	id := order.ClientExtensions.ID
	units := decimal(order.Units, 0)
	marks := object{"instrument": order.Instrument, "units": units, "clientExtensions": object{"id": id}}
	if err != nil || imprecise.Match(body) || order.PositionFill != "OPEN_ONLY" || order.StopLossOnFill.Distance < 0 {
		o.test.Errorf("a bad order: %s", body)
		return o.reject("PRICE_PRECISION_EXCEEDED", marks)
	}
	created := o.record("MARKET_ORDER", marks)
	reply := object{"orderCreateTransaction": created}
	quote := o.quotes[order.Instrument]
	price := quote.exit(-order.Units)
	if reason := o.whyCancelled(order, price); reason != "" {
		cancel := object{"orderID": created["id"], "clientOrderID": id, "reason": reason}
		reply["orderCancelTransaction"] = o.record("ORDER_CANCEL", cancel)
		return http.StatusCreated, reply
	}
	t := &OANDATrade{
		ID:         fmt.Sprint(len(o.history) + 1),
		Instrument: order.Instrument,
		ClientID:   id,
		Units:      order.Units,
		Price:      price,
	}
	reply["orderFillTransaction"] = o.record("ORDER_FILL", object{
		"orderID":       created["id"],
		"clientOrderID": id,
		"instrument":    t.Instrument,
		"units":         units,
		"price":         decimal(price, 5),
		"reason":        "MARKET_ORDER",
		"tradeOpened": object{
			"tradeID":        t.ID,
			"units":          units,
			"price":          decimal(price, 5),
			"halfSpreadCost": quote.halfSpread(t.Units),
		},
	})
	o.trades = append(o.trades, t)
	stop := order.StopLossOnFill.Price
	if distance := order.StopLossOnFill.Distance; distance != 0 {
		stop = price - math.Copysign(distance, t.Units)
	}
	o.protect(t, stop, order.TakeProfitOnFill.Price)
	return http.StatusCreated, reply
}

// find gives the trade that a request names. Touching someone else's fails the test.
func (o *OANDA) find(r *http.Request) *OANDATrade {
	at := slices.IndexFunc(o.trades, func(t *OANDATrade) bool { return t.ID == r.PathValue("tradeSpecifier") })
	if at < 0 {
		return nil
	}
	if !strings.HasPrefix(o.trades[at].ClientID, "barcast-") {
		o.test.Errorf("%s touches someone else's trade", r.URL.Path)
	}
	return o.trades[at]
}

var noSuchTrade = object{"errorCode": "TRADE_DOESNT_EXIST", "errorMessage": "The Trade specified does not exist"}

func (o *OANDA) close(r *http.Request, body []byte) (int, object) {
	t := o.find(r)
	if t == nil {
		return http.StatusNotFound, noSuchTrade
	}
	var request struct {
		Units float64 `json:",string"`
	}
	err := json.Unmarshal(body, &request)
	if err != nil || imprecise.Match(body) || request.Units <= 0 || request.Units > math.Abs(t.Units) {
		o.test.Errorf("a bad closing of %v units: %s", t.Units, body)
		return o.reject("CLOSE_TRADE_UNITS_EXCEED_TRADE_SIZE", object{})
	}
	created := o.record("MARKET_ORDER", object{"instrument": t.Instrument, "reason": "TRADE_CLOSE"})
	reply := object{"orderCreateTransaction": created}
	if o.Break {
		cancel := object{"orderID": created["id"], "reason": "MARKET_HALTED"}
		reply["orderCancelTransaction"] = o.record("ORDER_CANCEL", cancel)
		return http.StatusOK, reply
	}
	price := o.quotes[t.Instrument].exit(t.Units)
	reply["orderFillTransaction"] = o.reduce(t, request.Units, price, "MARKET_ORDER_TRADE_CLOSE")
	return http.StatusOK, reply
}

func (o *OANDA) move(r *http.Request, body []byte) (int, object) {
	t := o.find(r)
	if t == nil {
		return http.StatusNotFound, noSuchTrade
	}
	var request struct{ StopLoss, TakeProfit level }
	err := json.Unmarshal(body, &request)
	if err != nil || imprecise.Match(body) || t.Units*(request.StopLoss.Price-t.Stop) < 0 {
		o.test.Errorf("a bad move of the stop at %v: %s", t.Stop, body)
	}
	return http.StatusOK, o.protect(t, request.StopLoss.Price, request.TakeProfit.Price)
}
