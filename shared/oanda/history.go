package oanda

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// Part is what a transaction did to one trade.
type Part struct {
	TradeID                                  int64   `json:",string"`
	Units, Price, RealizedPL, HalfSpreadCost float64 `json:",string"`
	Financing, DividendAdjustment            float64 `json:",string"`
	GuaranteedExecutionFee                   float64 `json:",string"`
}

// The types of transaction that concern barcast.
const (
	OrderFill               = "ORDER_FILL"
	OrderCancel             = "ORDER_CANCEL"
	MarketOrderReject       = "MARKET_ORDER_REJECT"
	StopLossOrder           = "STOP_LOSS_ORDER"
	GuaranteedStopLossOrder = "GUARANTEED_STOP_LOSS_ORDER"
	TakeProfitOrder         = "TAKE_PROFIT_ORDER"
	DailyFinancing          = "DAILY_FINANCING"
	DividendAdjustment      = "DIVIDEND_ADJUSTMENT"
)

// Transaction is an entry of an account's history. Fields that its type lacks are zero.
type Transaction struct {
	ID                           int64 `json:",string"`
	Time                         time.Time
	Type, Reason, RejectReason   string
	Instrument, ClientOrderID    string
	ClientExtensions             Extensions
	TradeID                      json.Number
	Price, Units, Commission     float64 `json:",string"`
	TradeOpened, TradeReduced    *Part
	TradesClosed                 []Part
	PositionFinancings           []struct{ OpenTradeFinancings []Part }
	OpenTradeDividendAdjustments []Part
}

// Since reads the history after a transaction, page by page. Each transaction comes once, in order.
func (a Account) Since(ctx context.Context, last int64) ([]Transaction, error) {
	type page struct {
		Transactions      []Transaction
		LastTransactionID int64 `json:",string"`
	}
	var all []Transaction
	for {
		reply, err := get[page](ctx, a, url.Values{"id": {fmt.Sprint(last)}}, "transactions", "sinceid")
		if err != nil {
			return nil, err
		}
		before := last
		slices.SortStableFunc(reply.Transactions, func(a, b Transaction) int { return cmp.Compare(a.ID, b.ID) })
		for _, t := range reply.Transactions {
			if t.ID > last {
				all = append(all, t)
				last = t.ID
			}
		}
		if last == before || last >= reply.LastTransactionID {
			return all, nil
		}
	}
}

// ErrSilent means that a stream has sent nothing, not even its heartbeat of every five seconds.
var ErrSilent = errors.New("OANDA's stream has gone silent")

// Watch calls changed whenever the account's history has grown. It ends only with an error.
func (a Account) Watch(ctx context.Context, silence time.Duration, changed func()) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(silence, func() { stop(ErrSilent) })
	defer watchdog.Stop()
	err := a.readStream(ctx, func(line []byte) {
		watchdog.Reset(silence)
		var message struct{ Type string }
		if json.Unmarshal(line, &message) != nil || message.Type != "HEARTBEAT" {
			changed()
		}
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (a Account) readStream(ctx context.Context, see func(line []byte)) error {
	body, err := a.send(ctx, http.MethodGet, locate(a.stream, "accounts", a.ID, "transactions", "stream"), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 1<<22)
	for lines.Scan() {
		see(lines.Bytes())
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return errors.New("OANDA closed its stream")
}
