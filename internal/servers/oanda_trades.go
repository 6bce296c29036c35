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

// OANDATrade is one that is open at the fake. Units are negative for a short.
type OANDATrade struct {
	ID, Instrument, ClientID   string
	Units, Price, Stop, Target float64
}

// Trades lists them.
func (o *OANDA) Trades() (trades []OANDATrade) {
	o.Do(func(*OANDAState) {
		for _, t := range o.trades {
			trades = append(trades, *t)
		}
	})
	return trades
}

// exit is the price at which some units are closed.
func (o *OANDA) exit(instrument string, units float64) float64 {
	return o.quotes[instrument][map[bool]int{true: 1}[units < 0]]
}

// Quote moves a price, and fills the stops and targets that it passes at their own prices.
func (o *OANDA) Quote(instrument string, bid, ask float64) {
	o.Do(func(*OANDAState) {
		o.quotes[instrument] = [2]float64{bid, ask}
		for _, t := range slices.Clone(o.trades) {
			if price := o.exit(instrument, t.Units); t.Instrument != instrument || t.Stop == 0 {
				continue
			} else if t.Units*(price-t.Stop) <= 0 {
				o.reduce(t, math.Abs(t.Units), t.Stop, "STOP_LOSS_ORDER")
			} else if t.Units*(price-t.Target) >= 0 {
				o.reduce(t, math.Abs(t.Units), t.Target, "TAKE_PROFIT_ORDER")
			}
		}
	})
}

// Meddle changes the open trades behind the history's back, or adds someone else's.
func (o *OANDA) Meddle(change func([]*OANDATrade) []*OANDATrade) {
	o.Do(func(*OANDAState) { o.trades = change(o.trades) })
}

// Finance charges each open trade an amount.
func (o *OANDA) Finance(amount float64) {
	o.Do(func(s *OANDAState) {
		var positions []object
		for _, t := range o.trades {
			s.Balance -= amount
			positions = append(positions, object{"instrument": t.Instrument, "openTradeFinancings": []object{{"tradeID": t.ID, "financing": decimal(-amount, 4)}}})
		}
		o.record("DAILY_FINANCING", object{"positionFinancings": positions})
	})
}

func (o *OANDA) openTrades(*http.Request, []byte) (int, object) {
	trades := []object{}
	for _, t := range o.trades {
		trade := object{"id": t.ID, "instrument": t.Instrument, "price": decimal(t.Price, 5), "currentUnits": decimal(t.Units, 0), "state": "OPEN", "clientExtensions": object{"id": t.ClientID}}
		if trades = append(trades, trade); t.Stop != 0 {
			trade["stopLossOrder"] = object{"price": decimal(t.Stop, 5), "type": "STOP_LOSS"}
		}
	}
	return http.StatusOK, object{"trades": trades, "lastTransactionID": o.last()}
}

type level struct {
	Price, Distance float64 `json:",string"`
}

// imprecise reports whether a request has a number with more digits than its instrument, or a part of a unit.
func imprecise(body []byte) bool {
	return regexp.MustCompile(`"units":"-?\d*\.|\.\d{6}`).Match(body)
}

func (o *OANDA) reject(reason string, t object) (int, object) {
	t["rejectReason"] = reason
	return http.StatusBadRequest, object{"orderRejectTransaction": o.record("MARKET_ORDER_REJECT", t), "errorCode": reason, "errorMessage": "The order was rejected"}
}

func (o *OANDA) open(_ *http.Request, body []byte) (int, object) {
	var request struct {
		Order struct {
			Instrument, PositionFill         string
			Units, PriceBound                float64 `json:",string"`
			ClientExtensions                 struct{ ID string }
			StopLossOnFill, TakeProfitOnFill level
		}
	}
	err := json.Unmarshal(body, &request)
	order, id := &request.Order, request.Order.ClientExtensions.ID
	marks := object{"instrument": order.Instrument, "units": decimal(order.Units, 0), "clientExtensions": object{"id": id}}
	if err != nil || imprecise(body) || order.PositionFill != "OPEN_ONLY" || order.StopLossOnFill.Distance <= 0 {
		o.test.Errorf("a bad order: %s", body)
		return o.reject("PRICE_PRECISION_EXCEEDED", marks)
	}
	created, price, cancel := o.record("MARKET_ORDER", marks), o.exit(order.Instrument, -order.Units), o.Cancel
	if order.Units*(price-order.PriceBound) > 1e-9 {
		cancel = "BOUNDS_VIOLATION"
	}
	reply := object{"orderCreateTransaction": created}
	if cancel != "" {
		reply["orderCancelTransaction"] = o.record("ORDER_CANCEL", object{"orderID": created["id"], "clientOrderID": id, "reason": cancel})
		return http.StatusCreated, reply
	}
	t := &OANDATrade{ID: fmt.Sprint(len(o.history) + 1), Instrument: order.Instrument, ClientID: id, Units: order.Units, Price: price}
	reply["orderFillTransaction"] = o.record("ORDER_FILL", object{
		"orderID": created["id"], "clientOrderID": id, "instrument": t.Instrument, "units": marks["units"], "price": decimal(price, 5), "reason": "MARKET_ORDER",
		"tradeOpened": object{"tradeID": t.ID, "units": marks["units"], "price": decimal(price, 5), "halfSpreadCost": o.halfSpread(t.Instrument, t.Units)},
	})
	o.trades = append(o.trades, t)
	o.protect(t, price-math.Copysign(order.StopLossOnFill.Distance, t.Units), order.TakeProfitOnFill.Price)
	return http.StatusCreated, reply
}

func (o *OANDA) halfSpread(instrument string, units float64) string {
	return decimal(math.Abs(units)*(o.quotes[instrument][1]-o.quotes[instrument][0])/2, 4)
}

func (o *OANDA) protect(t *OANDATrade, stop, target float64) object {
	t.Stop, t.Target = math.Round(stop*1e5)/1e5, target
	return object{
		"takeProfitOrderTransaction": o.record("TAKE_PROFIT_ORDER", object{"tradeID": t.ID, "price": decimal(target, 5)}),
		"stopLossOrderTransaction":   o.record("STOP_LOSS_ORDER", object{"tradeID": t.ID, "price": decimal(stop, 5)}),
	}
}

func (o *OANDA) reduce(t *OANDATrade, units, price float64, reason string) object {
	units = math.Copysign(units, t.Units)
	profit := math.Round(100*units*(price-t.Price)) / 100
	part := object{"tradeID": t.ID, "units": decimal(-units, 0), "price": decimal(price, 5), "realizedPL": decimal(profit, 4), "halfSpreadCost": o.halfSpread(t.Instrument, units)}
	fill := object{"instrument": t.Instrument, "units": part["units"], "price": part["price"], "reason": reason, "tradeReduced": part}
	if o.Balance, t.Units = o.Balance+profit, t.Units-units; t.Units == 0 {
		delete(fill, "tradeReduced")
		fill["tradesClosed"], o.trades = []object{part}, slices.DeleteFunc(o.trades, func(other *OANDATrade) bool { return other == t })
	}
	return o.record("ORDER_FILL", fill)
}

// find gives the trade that a request names. Touching someone else's fails the test.
func (o *OANDA) find(r *http.Request) *OANDATrade {
	at := slices.IndexFunc(o.trades, func(t *OANDATrade) bool { return t.ID == r.PathValue("tradeSpecifier") })
	if at < 0 {
		return nil
	} else if !strings.HasPrefix(o.trades[at].ClientID, "barcast-") {
		o.test.Errorf("%s touches someone else's trade", r.URL.Path)
	}
	return o.trades[at]
}

var noSuchTrade = object{"errorCode": "TRADE_DOESNT_EXIST", "errorMessage": "The Trade specified does not exist"}

func (o *OANDA) close(r *http.Request, body []byte) (int, object) {
	var request struct {
		Units float64 `json:",string"`
	}
	t := o.find(r)
	if t == nil {
		return http.StatusNotFound, noSuchTrade
	} else if json.Unmarshal(body, &request) != nil || imprecise(body) || request.Units <= 0 || request.Units > math.Abs(t.Units) {
		o.test.Errorf("a bad closing of %v units: %s", t.Units, body)
		return o.reject("CLOSE_TRADE_UNITS_EXCEED_TRADE_SIZE", object{})
	}
	created := o.record("MARKET_ORDER", object{"instrument": t.Instrument, "reason": "TRADE_CLOSE"})
	if o.Cancel == "MARKET_HALTED" {
		return http.StatusOK, object{"orderCreateTransaction": created, "orderCancelTransaction": o.record("ORDER_CANCEL", object{"orderID": created["id"], "reason": o.Cancel})}
	}
	return http.StatusOK, object{"orderCreateTransaction": created, "orderFillTransaction": o.reduce(t, request.Units, o.exit(t.Instrument, t.Units), "MARKET_ORDER_TRADE_CLOSE")}
}

func (o *OANDA) move(r *http.Request, body []byte) (int, object) {
	var request struct{ StopLoss, TakeProfit level }
	t := o.find(r)
	if t == nil {
		return http.StatusNotFound, noSuchTrade
	} else if json.Unmarshal(body, &request) != nil || imprecise(body) || t.Units*(request.StopLoss.Price-t.Stop) < 0 {
		o.test.Errorf("a bad move of the stop at %v: %s", t.Stop, body)
	}
	return http.StatusOK, o.protect(t, request.StopLoss.Price, request.TakeProfit.Price)
}
