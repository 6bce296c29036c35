package servers

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/barcast/barcast/shared/market"
)

func (o *OANDA) accounts(*http.Request, []byte) (int, object) {
	account := object{"id": OANDAAccount}
	if o.MT4 {
		account["mt4AccountID"] = 1234567
	}
	return http.StatusOK, object{"accounts": []object{account}}
}

func (o *OANDA) summary(*http.Request, []byte) (int, object) {
	account := object{
		"id":                          OANDAAccount,
		"currency":                    "USD",
		"balance":                     decimal(o.Balance, 4),
		"hedgingEnabled":              !o.FIFO,
		"guaranteedStopLossOrderMode": o.GuaranteedStops,
		"lastTransactionID":           o.last(),
	}
	if o.MarginRate != 0 {
		account["marginRate"] = decimal(o.MarginRate, 4)
	}
	return http.StatusOK, object{"account": account, "lastTransactionID": o.last()}
}

func (o *OANDA) instruments(*http.Request, []byte) (int, object) {
	var all []object
	for _, name := range slices.AppendSeq(slices.Clone(o.Instruments), maps.Keys(o.Bars)) {
		all = append(all, object{
			"name":                name,
			"displayPrecision":    5,
			"tradeUnitsPrecision": 0,
			"minimumTradeSize":    "1",
			"maximumOrderUnits":   "100000000",
			"marginRate":          "0.02",
		})
	}
	return http.StatusOK, object{"instruments": all, "lastTransactionID": o.last()}
}

func (o *OANDA) pricing(r *http.Request, _ []byte) (int, object) {
	price := object{"instrument": r.URL.Query().Get("instruments"), "tradeable": !o.Break}
	return http.StatusOK, object{"prices": []object{price}}
}

func (o *OANDA) openTrades(*http.Request, []byte) (int, object) {
	trades := []object{}
	for _, t := range o.trades {
		trade := object{
			"id":               t.ID,
			"instrument":       t.Instrument,
			"price":            decimal(t.Price, 5),
			"currentUnits":     decimal(t.Units, 0),
			"state":            "OPEN",
			"clientExtensions": object{"id": t.ClientID},
		}
		if t.Stop != 0 {
			trade["stopLossOrder"] = object{"price": decimal(t.Stop, 5), "type": "STOP_LOSS"}
		}
		trades = append(trades, trade)
	}
	return http.StatusOK, object{"trades": trades, "lastTransactionID": o.last()}
}

func (o *OANDA) since(r *http.Request, _ []byte) (int, object) {
	const page = 5
	after, _ := strconv.Atoi(r.URL.Query().Get("id")) // Zero gives all.
	visible := len(o.history)
	for visible > after && time.Since(o.stamps[visible-1]) < o.Lag {
		visible--
	}
	found := []object{}
	for _, t := range o.history[after:min(visible, after+page)] {
		found = append(found, t)
		if o.Duplicates {
			found = append(found, o.history[max(after-1, 0)], t)
		}
	}
	return http.StatusOK, object{"transactions": found, "lastTransactionID": fmt.Sprint(visible)}
}

func (o *OANDA) stream(w http.ResponseWriter, r *http.Request) {
	o.spec.checkRequest(o.test, accountPath+"/transactions/stream", r, nil)
	for sent := -1; r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		var lines []object
		o.Do(func(s *OANDAState) {
			if sent >= 0 && !s.Silent {
				heartbeat := object{"type": "HEARTBEAT", "lastTransactionID": o.last(), "time": stamp(time.Now())}
				lines = append(slices.Clone(o.history[sent:]), heartbeat)
			}
			sent = len(o.history)
		})
		for _, line := range lines {
			text, _ := json.Marshal(line) // Plain data always encodes.
			o.spec.checkTransaction(o.test, text)
			_, _ = w.Write(append(text, '\n')) // The client may have gone.
		}
		_ = http.NewResponseController(w).Flush()
	}
}

func (o *OANDA) candles(r *http.Request, _ []byte) (int, object) {
	query := r.URL.Query()
	from, _ := time.Parse(time.RFC3339, query.Get("from")) // The zero time gives all.
	count, _ := strconv.Atoi(query.Get("count"))
	var length market.Timeframe
	_ = length.UnmarshalText([]byte(query.Get("granularity"))) // Tests use none of a day or more.
	now := time.Now().Unix()
	found := []object{}
	for _, bar := range o.Bars[r.PathValue("instrument")] {
		closes := bar.Time + int64(length)
		if closes > from.Unix() && bar.Time <= now && len(found) < count {
			found = append(found, object{
				"time":     stamp(time.Unix(bar.Time, 0)),
				"bid":      candle(bar, 0),
				"ask":      candle(bar, bar.Spread/1e5),
				"volume":   int(bar.Volume),
				"complete": closes <= now,
			})
		}
	}
	reply := object{"instrument": r.PathValue("instrument"), "granularity": query.Get("granularity"), "candles": found}
	return http.StatusOK, reply
}

// candle is a bar's prices, raised by a spread.
func candle(bar market.Bar, spread float64) object {
	return object{
		"o": decimal(bar.Open+spread, 5),
		"h": decimal(bar.High+spread, 5),
		"l": decimal(bar.Low+spread, 5),
		"c": decimal(bar.Close+spread, 5),
	}
}
