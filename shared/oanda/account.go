package oanda

import (
	"context"
	"net/http"
	"net/url"
)

// Account is one of the token's accounts.
type Account struct {
	*Client
	ID string
}

// get reads something that belongs to an account.
func get[Reply any](ctx context.Context, a Account, query url.Values, path ...string) (Reply, error) {
	return call[Reply](ctx, a.Client, http.MethodGet, query, nil, append([]string{"accounts", a.ID}, path...)...)
}

// Properties name an account of the token.
type Properties struct {
	ID string
	// MT4AccountID is set for an account that is linked to MetaTrader 4, on which a client must not mark its orders.
	MT4AccountID int64
}

// Accounts lists the token's accounts. A client asks once.
func (c *Client) Accounts(ctx context.Context) ([]Properties, error) {
	c.mutex.Lock()
	accounts := c.accounts
	c.mutex.Unlock()
	if accounts != nil {
		return accounts, nil
	}
	reply, err := call[struct{ Accounts []Properties }](ctx, c, http.MethodGet, nil, nil, "accounts")
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.accounts = reply.Accounts
	return reply.Accounts, nil
}

// Summary is how an account stands.
type Summary struct {
	Currency          string
	Balance           float64 `json:",string"`
	LastTransactionID int64   `json:",string"`
	// MarginRate is the margin that the owner has chosen for the whole account, or zero.
	MarginRate float64 `json:",string"`
	// HedgingEnabled is false for an account that nets its trades. In the United States it must also close them first
	// in, first out.
	HedgingEnabled bool
	// GuaranteedStopLossOrderMode is DISABLED, ALLOWED or REQUIRED.
	GuaranteedStopLossOrderMode string
}

// Summary reads how the account stands.
func (a Account) Summary(ctx context.Context) (Summary, error) {
	reply, err := get[struct{ Account Summary }](ctx, a, nil, "summary")
	return reply.Account, err
}

// Extensions are a client's own marks on an order or a trade.
type Extensions struct {
	ID  string `json:"id"`
	Tag string `json:"tag,omitempty"`
}

// Trade is an open trade. Units are negative for a short.
type Trade struct {
	ID               int64 `json:",string"`
	Instrument       string
	CurrentUnits     float64 `json:",string"`
	ClientExtensions Extensions
	// These are nil where the trade has no such order.
	StopLossOrder, GuaranteedStopLossOrder *struct{}
}

// Holdings are an account's open trades as they stood after a transaction.
type Holdings struct {
	Trades            []Trade
	LastTransactionID int64 `json:",string"`
}

// Holdings reads the account's open trades.
func (a Account) Holdings(ctx context.Context) (Holdings, error) {
	return get[Holdings](ctx, a, nil, "openTrades")
}
