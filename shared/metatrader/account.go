package metatrader

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/barcast/barcast/shared/trading"
)

// Account is the one that the terminal is logged in to.
type Account struct {
	Number   int64   `json:"number"`
	Currency string  `json:"currency"`
	Leverage float64 `json:"leverage"`
	Balance  float64 `json:"balance"`
	// Positions are in the order of their tickets. A market order that is still being filled looks like one.
	Positions []Position `json:"-"`
}

// Holding is what a position and a deal have in common.
type Holding struct {
	Ticket int64 `json:"-"`
	// Magic is the number by which a program marks its orders. It is zero for those made by hand.
	Magic   int64   `json:"magic"`
	Symbol  string  `json:"symbol"`
	Type    string  `json:"type"`
	Lots    float64 `json:"lots"`
	Comment string  `json:"comment"`
}

var sides = map[string]trading.Side{"buy": trading.Buy, "sell": trading.Sell}

// Side is zero for whatever neither buys nor sells at the market, such as a limit order or a deposit.
func (h Holding) Side() trading.Side { return sides[h.Type] }

// Position is an open position. Its stop and its target are zero if it has none.
type Position struct {
	Holding
	Stop   float64 `json:"SL"`
	Target float64 `json:"TP"`
}

// Deal is a fill. It does not say which order or which position it belongs to.
type Deal struct {
	Holding
	Entry      string  `json:"entry"`
	Time       Time    `json:"deal_time"`
	Price      float64 `json:"deal_price"`
	Profit     float64 `json:"pnl"`
	Commission float64 `json:"commission"`
	Swap       float64 `json:"swap"`
}

// Opens reports whether a deal adds to a position. On a netting account a deal may close one and open another.
func (d Deal) Opens() bool { return d.Entry == "entry_in" || d.Entry == "in_out" }

// Closes reports whether a deal takes from a position.
func (d Deal) Closes() bool { return d.Entry != "entry_in" }

// Account fails unless the terminal is logged in to the account with a number.
func (t Terminal) Account(ctx context.Context, number int64) (Account, error) {
	text, err := t.Read(ctx, accountFile)
	if err != nil {
		return Account{}, err
	}
	var file struct {
		Account Account         `json:"account_info"`
		Orders  json.RawMessage `json:"orders"`
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return Account{}, err
	}
	account := file.Account
	// The advisor prints the number with %d, which in MQL5 keeps only 32 bits of it.
	if account.Number != number && account.Number != int64(int32(number)) {
		return Account{}, fmt.Errorf("the terminal is logged in to the account %d, and not to %d",
			account.Number, number)
	}
	account.Positions, err = readPositions(file.Orders)
	return account, err
}

// readPositions keeps the first entry of each ticket. A second is the unfilled rest of the order that opened it.
func readPositions(text []byte) (positions []Position, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		var p Position
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		p.Ticket, err = strconv.ParseInt(fmt.Sprint(key), 10, 64)
		if err != nil {
			return nil, err
		}
		listed := slices.ContainsFunc(positions, func(other Position) bool { return other.Ticket == p.Ticket })
		if !listed && p.Side() != 0 {
			positions = append(positions, p)
		}
	}
	slices.SortFunc(positions, func(a, b Position) int { return cmp.Compare(a.Ticket, b.Ticket) })
	return positions, nil
}

// Deals gives those of an account's last days, in the order of their tickets.
func (t Terminal) Deals(ctx context.Context, account int64, days int) (deals []Deal, _ error) {
	text, err := t.do(ctx, account, getDeals, strconv.Itoa(days))
	if err != nil {
		return nil, err
	}
	var byTicket map[int64]Deal
	if err := json.Unmarshal(text, &byTicket); err != nil {
		return nil, err
	}
	for _, ticket := range slices.Sorted(maps.Keys(byTicket)) {
		deal := byTicket[ticket]
		deal.Ticket = ticket
		deals = append(deals, deal)
	}
	return deals, nil
}

// Order is a market order. A broker that fills at a requested price requotes one that is no longer near Price.
type Order struct {
	Holding
	Price, Stop, Target float64
}

func priceText(price float64) string { return strconv.FormatFloat(price, 'f', PriceDecimals, 64) }

func lotsText(lots float64) string { return strconv.FormatFloat(lots, 'f', LotDecimals, 64) }

// Open sends an order. Success means that the broker took it, and only the deals tell how much was filled.
func (t Terminal) Open(ctx context.Context, account int64, o Order) error {
	const noExpiry = "0"
	_, err := t.do(ctx, account, openOrder, o.Symbol, o.Type, lotsText(o.Lots),
		priceText(o.Price), priceText(o.Stop), priceText(o.Target), fmt.Sprint(o.Magic), o.Comment, noExpiry)
	return err
}

// Close closes some of a position. On a netting account it can only close the whole.
func (t Terminal) Close(ctx context.Context, account, ticket int64, lots float64) error {
	if lotsText(lots) == lotsText(0) {
		return notSent(errors.New("the advisor would take a size of zero for the whole position"))
	}
	_, err := t.do(ctx, account, closeOrder, fmt.Sprint(ticket), lotsText(lots))
	return err
}

// Move sets a position's stop and target.
func (t Terminal) Move(ctx context.Context, account, ticket int64, stop, target float64) error {
	const unused = "0"
	_, err := t.do(ctx, account, modifyOrder, fmt.Sprint(ticket), unused, priceText(stop), priceText(target), unused)
	return err
}

// LotRange gives the least and the most that one order in a symbol may have, by the broker's terms and the advisor's
// MaximumLotSize. The advisor tells those only in its complaints. So it is asked for a limit order with no price,
// which it checks for size, and then always refuses.
func (t Terminal) LotRange(ctx context.Context, account int64, symbol string) (least, most float64, _ error) {
	complaint := func(lots float64) (*Failure, error) {
		err := t.Open(ctx, account, Order{Holding: Holding{Symbol: symbol, Type: "buylimit", Lots: lots}})
		if failure, refused := errors.AsType[*Failure](err); refused {
			return failure, nil
		}
		return nil, errors.Join(errors.New("DWX Connect has not told its limits"), err)
	}
	failure, err := complaint(0)
	if err != nil {
		return 0, 0, err
	}
	_, err = fmt.Sscanf(failure.Description, "Lot size out of range (min: %f, max: %f)", &least, &most)
	if err != nil {
		return 0, 0, failure
	}
	failure, err = complaint(most)
	if err != nil {
		return 0, 0, err
	}
	if failure.Type == "OPEN_ORDER_PRICE_ZERO" {
		return least, most, nil
	}
	_, err = fmt.Sscanf(failure.Description, "Lot size (%f) larger than MaximumLotSize (%f)", new(float64), &most)
	if err != nil {
		return 0, 0, failure
	}
	return least, most, nil
}
