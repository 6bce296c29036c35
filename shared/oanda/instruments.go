package oanda

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/trading"
)

// Instrument is an account's terms for an instrument. Sizes are in units.
type Instrument struct {
	Name                                            string
	DisplayPrecision, TradeUnitsPrecision           int
	MinimumTradeSize, MaximumOrderUnits, MarginRate float64 `json:",string"`
}

// Quote is the currency of the instrument's prices.
func (in Instrument) Quote() string { return in.Name[strings.LastIndexByte(in.Name, '_')+1:] }

// Instruments lists all that the account may trade. A client asks once for each account.
func (a Account) Instruments(ctx context.Context) ([]Instrument, error) {
	a.mutex.Lock()
	offered := a.offered[a.ID]
	a.mutex.Unlock()
	if offered != nil {
		return offered, nil
	}
	reply, err := get[struct{ Instruments []Instrument }](ctx, a, nil, "instruments")
	if err != nil {
		return nil, err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.offered[a.ID] = reply.Instruments
	return reply.Instruments, nil
}

// Resolve finds a symbol, such as USDTHB, usd/thb or EURUSD.m, among the account's instruments. If it is not among
// them, the error is permanent.
func (a Account) Resolve(ctx context.Context, symbol string) (Instrument, error) {
	offered, err := a.Instruments(ctx)
	if err != nil {
		return Instrument{}, err
	}
	for _, in := range offered {
		if trading.SamePair(in.Name, symbol) {
			return in, nil
		}
	}
	return Instrument{}, fault.Permanent(fmt.Errorf("the OANDA account %s has no instrument %s", a.ID, symbol))
}

// Resolve finds a symbol among the instruments of the token's first account.
func (c *Client) Resolve(ctx context.Context, symbol string) (Instrument, error) {
	accounts, err := c.Accounts(ctx)
	if err != nil {
		return Instrument{}, err
	}
	if len(accounts) == 0 {
		return Instrument{}, errors.New("the OANDA token has no account")
	}
	return Account{Client: c, ID: accounts[0].ID}.Resolve(ctx, symbol)
}

// Tradeable reports whether an instrument's market takes orders now. It does not in the daily break, or at weekends.
func (a Account) Tradeable(ctx context.Context, name string) (bool, error) {
	type pricing struct{ Prices []struct{ Tradeable bool } }
	reply, err := get[pricing](ctx, a, url.Values{"instruments": {name}}, "pricing")
	if err != nil {
		return false, err
	}
	if len(reply.Prices) == 0 {
		return false, fmt.Errorf("OANDA has no price of %s", name)
	}
	return reply.Prices[0].Tradeable, nil
}
