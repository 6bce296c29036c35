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
	"strings"
	"time"
)

// Account is one of the token's.
type Account struct {
	*Client
	ID string
}

// Summary is how an account stands.
type Summary struct {
	Currency          string
	Balance           float64 `json:",string"`
	LastTransactionID int64   `json:",string"`
}

// Summary reads it.
func (a Account) Summary(ctx context.Context) (Summary, error) {
	reply, err := call[struct{ Account Summary }](ctx, a.Client, http.MethodGet, nil, nil, "accounts", a.ID, "summary")
	return reply.Account, err
}

// Instrument is an account's terms for one. Sizes are in units.
type Instrument struct {
	Name                                            string
	DisplayPrecision, TradeUnitsPrecision           int
	MinimumTradeSize, MaximumOrderUnits, MarginRate float64 `json:",string"`
}

// Instruments reads those with some names.
func (a Account) Instruments(ctx context.Context, names []string) ([]Instrument, error) {
	query := url.Values{"instruments": {strings.Join(names, ",")}}
	reply, err := call[struct{ Instruments []Instrument }](ctx, a.Client, http.MethodGet, query, nil, "accounts", a.ID, "instruments")
	return reply.Instruments, err
}

// Extensions are a client's own marks on an order or a trade.
type Extensions struct {
	ID  string `json:"id"`
	Tag string `json:"tag,omitempty"`
}

// Trade is an open one. Units are negative for a short.
type Trade struct {
	ID               int64 `json:",string"`
	Instrument       string
	CurrentUnits     float64 `json:",string"`
	ClientExtensions Extensions
	StopLossOrder    *struct{}
}

// Holdings are an account's open trades as they stood after a transaction.
type Holdings struct {
	Trades            []Trade
	LastTransactionID int64 `json:",string"`
}

// Holdings reads them.
func (a Account) Holdings(ctx context.Context) (Holdings, error) {
	return call[Holdings](ctx, a.Client, http.MethodGet, nil, nil, "accounts", a.ID, "openTrades")
}

// Part is what a transaction did to one trade.
type Part struct {
	TradeID                                             int64   `json:",string"`
	Units, Price, RealizedPL, Financing, HalfSpreadCost float64 `json:",string"`
}

// The types of transaction that concern barcast.
const (
	OrderFill         = "ORDER_FILL"
	OrderCancel       = "ORDER_CANCEL"
	MarketOrderReject = "MARKET_ORDER_REJECT"
	StopLossOrder     = "STOP_LOSS_ORDER"
	TakeProfitOrder   = "TAKE_PROFIT_ORDER"
	DailyFinancing    = "DAILY_FINANCING"
)

// Transaction is an entry of an account's history. Fields that its type lacks are zero.
type Transaction struct {
	ID                         int64 `json:",string"`
	Time                       time.Time
	Type, Reason, RejectReason string
	Instrument, ClientOrderID  string
	ClientExtensions           Extensions
	TradeID                    json.Number
	Price, Units, Commission   float64 `json:",string"`
	TradeOpened, TradeReduced  *Part
	TradesClosed               []Part
	PositionFinancings         []struct{ OpenTradeFinancings []Part }
}

// Since reads the history after a transaction, page by page. Each comes once, in order.
func (a Account) Since(ctx context.Context, last int64) (all []Transaction, err error) {
	for {
		reply, err := call[struct {
			Transactions      []Transaction
			LastTransactionID int64 `json:",string"`
		}](ctx, a.Client, http.MethodGet, url.Values{"id": {fmt.Sprint(last)}}, nil, "accounts", a.ID, "transactions", "sinceid")
		if err != nil {
			return nil, err
		}
		before := last
		slices.SortStableFunc(reply.Transactions, func(a, b Transaction) int { return cmp.Compare(a.ID, b.ID) })
		for _, t := range reply.Transactions {
			if t.ID > last {
				all, last = append(all, t), t.ID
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
	body, err := a.send(ctx, http.MethodGet, locate(a.stream, "accounts", a.ID, "transactions", "stream"), nil)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	for lines.Buffer(nil, 1<<22); lines.Scan(); {
		var line struct{ Type string }
		if watchdog.Reset(silence); json.Unmarshal(lines.Bytes(), &line) != nil || line.Type != "HEARTBEAT" {
			changed()
		}
	}
	return cmp.Or(context.Cause(ctx), lines.Err(), errors.New("OANDA closed its stream"))
}
