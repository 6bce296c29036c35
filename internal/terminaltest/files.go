package terminaltest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// The layouts of TimeToString.
const (
	toMinutes = "2006.01.02 15:04"
	toSeconds = "2006.01.02 15:04:05"
)

// show writes a moment on the broker's clock.
func (s *State) show(moment int64, layout string) string {
	return time.Unix(s.Zone.Wall(moment), 0).UTC().Format(layout)
}

// object joins members as the advisor does, which escapes nothing.
func object(members []string) string { return "{" + strings.Join(members, ", ") + "}" }

// sendError is SendError.
func (a *advisor) sendError(kind, format string, values ...any) {
	const text = `{"type": "ERROR", "time": "%s", "error_type": "%s", "description": "%s"}`
	a.sendMessage(fmt.Sprintf(text, time.Now().UTC().Format(toSeconds), kind, fmt.Sprintf(format, values...)))
}

// sendInfo is SendInfo.
func (a *advisor) sendInfo(format string, values ...any) {
	const text = `{"type": "INFO", "time": "%s", "message": "%s"}`
	a.sendMessage(fmt.Sprintf(text, time.Now().UTC().Format(toSeconds), fmt.Sprintf(format, values...)))
}

var booted = time.Now()

// sendMessage is SendMessage. A write that fails is not tried again.
func (a *advisor) sendMessage(message string) {
	const kept = 50
	a.lastMillis = max(time.Since(booted).Milliseconds(), a.lastMillis+1)
	a.messages = append(a.messages[max(len(a.messages)+1-kept, 0):], fmt.Sprintf(`"%d": %s`, a.lastMillis, message))
	a.write("Messages", object(a.messages))
}

// checkOpenOrders is CheckOpenOrders.
func (a *advisor) checkOpenOrders() {
	const position = `"%d": {"magic": %d, "symbol": "%s", "lots": %.2f, "type": "%s", "open_price": %.5f, ` +
		`"open_time": "%s", "SL": %.5f, "TP": %.5f, "pnl": %.2f, "swap": %.2f, "comment": "%s"}`
	const whole = `{"account_info": {"name": "%s", "number": %d, "currency": "USD", "leverage": 100, ` +
		`"free_margin": %f, "balance": %f, "equity": %f}, "orders": %s}`
	var members []string
	equity := a.Balance
	for _, p := range slices.Backward(a.listed()) {
		profit := a.profit(&p, p.Lots, a.symbol(p.Symbol).price(opposite(p.Type)))
		equity += profit
		members = append(members, fmt.Sprintf(position, p.Ticket, p.Magic, p.Symbol, p.Lots, p.Type, p.Price,
			a.show(p.Time, toSeconds), p.Stop, p.Target, profit, p.Swap, p.Comment))
	}
	text := fmt.Sprintf(whole, a.Name, int32(a.Number), equity, a.Balance, equity, object(members))
	if text == a.lastOrders && time.Since(a.lastOrdersAt) < time.Second {
		return
	}
	if a.write("Orders", text) {
		a.lastOrders = text
		a.lastOrdersAt = time.Now()
	}
}

// subscribeSymbols is SubscribeSymbols. A symbol that fails leaves an empty name in the list, if a good one follows.
func (a *advisor) subscribeSymbols(content string) {
	if content == "" {
		a.quoted = nil
		a.sendInfo("Unsubscribed from all tick data because of empty symbol list.")
		return
	}
	var good, bad []string
	for i, name := range split(content) {
		if a.Symbols[name] == nil {
			bad = append(bad, name)
			continue
		}
		a.quoted = append(a.quoted, make([]string, i+1)...)[:i+1]
		a.quoted[i] = name
		good = append(good, name)
	}
	if bad != nil {
		a.sendError("SUBSCRIBE_SYMBOL", "Could not subscribe to symbols: %s", strings.Join(bad, ", "))
	}
	if good != nil {
		a.sendInfo("Successfully subscribed to: %s", strings.Join(good, ", "))
	}
}

// checkMarketData is CheckMarketData.
func (a *advisor) checkMarketData() {
	var members []string
	for _, name := range a.quoted {
		symbol := a.symbol(name)
		if symbol.Bid == 0 {
			a.sendError("GET_BID_ASK", "Could not get bid/ask for %s. Last error: %s", name, a.describeError())
			continue
		}
		const quote = `"%s": {"bid": %.5f, "ask": %.5f, "last": %.5f, "tick_value": %.5f}`
		members = append(members, fmt.Sprintf(quote, name, symbol.Bid, symbol.Ask, 0.0, symbol.tickValue()))
	}
	text := object(members)
	if text != a.lastQuoteText && a.write("Market_Data", text) {
		a.lastQuoteText = text
	}
}

// begun gives the bars of a series that have opened, of which the last is taken to be forming.
func (a *advisor) begun(name string) []market.Bar {
	bars := a.Bars[name]
	for len(bars) > 0 && bars[len(bars)-1].Time > time.Now().Unix() {
		bars = bars[:len(bars)-1]
	}
	return bars
}

type barSubscription struct {
	name      string
	published int64
}

// subscribeBars is SubscribeSymbolsBarData.
func (a *advisor) subscribeBars(content string) {
	data := split(content)
	if len(data)%2 != 0 {
		a.sendError("BAR_DATA_WRONG_FORMAT", "Wrong format to subscribe to bar data: %s", content)
		return
	}
	a.barSeries = nil
	var bad []string
	for pair := range slices.Chunk(data, 2) {
		if a.Symbols[pair[0]] == nil {
			bad = append(bad, "'"+pair[0]+"'")
		} else {
			a.barSeries = append(a.barSeries, barSubscription{name: pair[0] + "_" + pair[1]})
		}
	}
	switch {
	case data == nil:
		a.sendInfo("Unsubscribed from all bar data because of empty symbol list.")
	case bad == nil:
		a.sendInfo("Successfully subscribed to bar data: %s", content)
		a.checkBarData()
	default:
		a.sendError("SUBSCRIBE_BAR_DATA", "Could not subscribe to bar data for: [%s]", strings.Join(bad, ", "))
	}
}

// checkBarData is CheckBarData.
func (a *advisor) checkBarData() {
	var members []string
	for i := range a.barSeries {
		series := &a.barSeries[i]
		bars := a.begun(series.name)
		if len(bars) < 2 || bars[len(bars)-2].Time <= series.published {
			continue
		}
		b := bars[len(bars)-2]
		series.published = b.Time
		const bar = `"%s": {"time": "%s", "open": %f, "high": %f, "low": %f, "close": %f, "tick_volume":%.0f}`
		opened := a.show(b.Time, toMinutes)
		members = append(members, fmt.Sprintf(bar, series.name, opened, b.Open, b.High, b.Low, b.Close, b.Volume))
	}
	if members != nil {
		a.writeOrRetry("Bar_Data", object(members))
	}
}

// getHistoricData is GetHistoricData. The bar that is forming is among those that it gives.
func (a *advisor) getHistoricData(content string) {
	data := split(content)
	if len(data) != 4 {
		a.sendError("HISTORIC_DATA_WRONG_FORMAT", "Wrong format for GET_HISTORIC_DATA command: %s", content)
		return
	}
	if data[0] == "" {
		a.sendError("HISTORIC_DATA_SYMBOL", "Could not read symbol: %s", content)
		return
	}
	if a.Symbols[data[0]] == nil {
		const text = "Could not select symbol %s in market watch. Error: %s"
		a.sendError("HISTORIC_DATA_SELECT_SYMBOL", text, data[0], a.describeError())
	}
	name := data[0] + "_" + data[1]
	from := toInteger(data[2])
	until := toInteger(data[3])
	var members []string
	for _, b := range a.begun(name) {
		wall := a.Zone.Wall(b.Time)
		if wall < from || wall > until {
			continue
		}
		if days := float64(wall-from) / float64(market.Day); members == nil && days > 3 {
			a.sendInfo("The difference between requested start date and returned start date is relatively large "+
				"(%.1f days). Maybe the data is not available on MetaTrader.", days)
		}
		const bar = `"%s": {"open": %.5f, "high": %.5f, "low": %.5f, "close": %.5f, "tick_volume": %.5f}`
		members = append(members, fmt.Sprintf(bar, a.show(b.Time, toMinutes), b.Open, b.High, b.Low, b.Close, b.Volume))
	}
	if members == nil {
		a.sendError("HISTORIC_DATA", "Could not get historic data for %s: %s", name, a.describeError())
		return
	}
	a.writeOrRetry("Historic_Data", fmt.Sprintf(`{"%s": %s}`, name, object(members)))
	a.sendInfo("Successfully read historic data for %s.", name)
}

// getHistoricTrades is GetHistoricTrades.
func (a *advisor) getHistoricTrades(content string) {
	days := toInteger(content)
	if days <= 0 {
		a.sendError("HISTORIC_TRADES", "Lookback days smaller or equal to zero: %s", content)
		return
	}
	const deal = `"%d": {"magic": %d, "symbol": "%s", "lots": %.2f, "type": "%s", "entry": "%s", "deal_time": "%s", ` +
		`"deal_price": %.5f, "pnl": %.2f, "commission": %.2f, "swap": %.2f, "comment": "%s"}`
	var members []string
	for _, d := range slices.Backward(a.Deals) {
		if d.Time < time.Now().Unix()-days*int64(market.Day) || time.Now().Before(d.shownFrom) {
			continue
		}
		members = append(members, fmt.Sprintf(deal, d.Ticket, d.Magic, d.Symbol, d.Lots, d.Type, d.Entry,
			a.show(d.Time, toSeconds), d.Price, d.Profit, d.Commission, d.Swap, d.Comment))
	}
	a.writeOrRetry("Historic_Trades", object(members))
	a.sendInfo("Successfully read historic trades.")
}
