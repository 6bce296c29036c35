package servers

import (
	"math"
	"slices"
)

// OANDATrade is a trade that is open at the fake. Units are negative for a short.
type OANDATrade struct {
	ID, Instrument, ClientID   string
	Units, Price, Stop, Target float64
}

type quote struct{ bid, ask float64 }

// exit is the price at which some units are closed.
func (q quote) exit(units float64) float64 {
	if units < 0 {
		return q.ask
	}
	return q.bid
}

func (q quote) halfSpread(units float64) string { return decimal(math.Abs(units)*(q.ask-q.bid)/2, 4) }

// Trades lists the open trades.
func (o *OANDA) Trades() (trades []OANDATrade) {
	o.Do(func(*OANDAState) {
		for _, t := range o.trades {
			trades = append(trades, *t)
		}
	})
	return trades
}

// Quote moves a price, and fills the stops and targets that it passes at their own prices.
func (o *OANDA) Quote(instrument string, bid, ask float64) {
	o.Do(func(*OANDAState) {
		o.quotes[instrument] = quote{bid, ask}
		for _, t := range slices.Clone(o.trades) {
			price := o.quotes[instrument].exit(t.Units)
			switch {
			case t.Instrument != instrument:
			case t.Stop != 0 && t.Units*(price-t.Stop) <= 0:
				o.reduce(t, math.Abs(t.Units), t.Stop, "STOP_LOSS_ORDER")
			case t.Target != 0 && t.Units*(price-t.Target) >= 0:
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
			charge := object{"tradeID": t.ID, "financing": decimal(-amount, 4)}
			positions = append(positions, object{"instrument": t.Instrument, "openTradeFinancings": []object{charge}})
		}
		o.record("DAILY_FINANCING", object{"positionFinancings": positions})
	})
}

// PayDividend pays each open trade an amount.
func (o *OANDA) PayDividend(amount float64) {
	o.Do(func(s *OANDAState) {
		var payments []object
		for _, t := range o.trades {
			s.Balance += amount
			payments = append(payments, object{"tradeID": t.ID, "dividendAdjustment": decimal(amount, 4)})
		}
		o.record(dividendAdjustment, object{"openTradeDividendAdjustments": payments})
	})
}

// protect sets a trade's stop and target. It leaves one that is given as zero.
func (o *OANDA) protect(t *OANDATrade, stop, target float64) object {
	reply := object{}
	level := func(price float64) object { return object{"tradeID": t.ID, "price": decimal(price, 5)} }
	if target != 0 {
		t.Target = target
		reply["takeProfitOrderTransaction"] = o.record("TAKE_PROFIT_ORDER", level(target))
	}
	if stop != 0 {
		t.Stop = math.Round(stop*1e5) / 1e5
		reply["stopLossOrderTransaction"] = o.record("STOP_LOSS_ORDER", level(stop))
	}
	return reply
}

// reduce closes some of a trade's units.
func (o *OANDA) reduce(t *OANDATrade, units, price float64, reason string) object {
	units = math.Copysign(units, t.Units)
	profit := math.Round(100*units*(price-t.Price)) / 100
	o.Balance += profit - o.GuaranteeFee
	t.Units -= units
	part := object{
		"tradeID":                t.ID,
		"units":                  decimal(-units, 0),
		"price":                  decimal(price, 5),
		"realizedPL":             decimal(profit, 4),
		"guaranteedExecutionFee": decimal(o.GuaranteeFee, 4),
		"halfSpreadCost":         o.quotes[t.Instrument].halfSpread(units),
	}
	fill := object{"instrument": t.Instrument, "units": part["units"], "price": part["price"], "reason": reason}
	if t.Units == 0 {
		fill["tradesClosed"] = []object{part}
		o.trades = slices.DeleteFunc(o.trades, func(other *OANDATrade) bool { return other == t })
	} else {
		fill["tradeReduced"] = part
	}
	return o.record("ORDER_FILL", fill)
}
