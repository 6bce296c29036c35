package metatrader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/broker/remote"
	dwx "github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/trading"
)

// refusals has the ledger's word for each complaint that the advisor makes before it turns to the broker.
var refusals = map[string]string{
	"OPEN_ORDER_MAXIMUM_NUMBER":       "maximum_orders",
	"OPEN_ORDER_LOTSIZE_TOO_LARGE":    "maximum_lot_size",
	"OPEN_ORDER_LOTSIZE_OUT_OF_RANGE": "lot_size_out_of_range",
	"OPEN_ORDER_PRICE_ZERO":           "no_price",
	"CLOSE_ORDER_SELECT_TICKET":       "no_such_trade",
	"MODIFY_ORDER_SELECT_TICKET":      "no_such_trade",
}

// translate gives the gateway's word for a command's error. Once the advisor has turned to the broker, it reports a
// requote, a closed market and a time-out alike, so its complaint does not show that nothing was filled.
func translate(err error) error {
	failure, complained := errors.AsType[*dwx.Failure](err)
	switch {
	case errors.Is(err, dwx.ErrNotSent):
		return unreachable(err)
	case !complained:
		return err
	case refusals[failure.Type] != "":
		return refusal(refusals[failure.Type], err)
	}
	return fmt.Errorf("%w: %w; the terminal's Journal has the cause", remote.ErrDeclined, err)
}

func refusal(reason string, cause error) error {
	return fmt.Errorf("%w: %w", &remote.Refusal{Reason: reason}, cause)
}

func unreachable(cause error) error { return refusal("unreachable", cause) }

// Open holds the order to its bound by the terminal's quote, since the advisor has no way to pass a bound on.
func (v *venue) Open(ctx context.Context, order remote.Order) error {
	defer v.sent.Add(1)
	series := order.Series
	s, err := v.look(ctx)
	if err != nil {
		return unreachable(err)
	}
	own := s.own[series]
	switch {
	case s.foreign[series] && v.mode != hedging:
		return &remote.Refusal{Reason: "foreign_position"}
	case v.lotsOn(series, own, order.Side) > order.Staying || v.lotsOn(series, own, -order.Side) > 0:
		// A closing is not yet through, or the ledger has yet to hear of a fill, which may even be this order's.
		return &remote.Refusal{Reason: "unsettled"}
	}
	price, err := v.priceToPay(ctx, s, series, order.Side)
	if err != nil {
		return err
	}
	if trading.Price(order.Side)*(price-order.Bound) > 0 {
		return &remote.Refusal{Reason: "bounds_violation"}
	}
	stop := order.StopAt(price)
	if len(own) > 0 && v.mode != hedging {
		// The order's stop will be the whole position's.
		stop = trading.Tighter(order.Side, stop, v.instruments[series].Price(own[0].Stop))
	}
	return v.send(ctx, s, order, price, stop)
}

func (v *venue) priceToPay(ctx context.Context, s snapshot, series int, side trading.Side) (trading.Price, error) {
	quote, err := v.terminal.Quote(ctx, s.names[series])
	switch {
	case err != nil:
		return 0, unreachable(err)
	case quote.Bid <= 0 || quote.Ask <= 0:
		return 0, &remote.Refusal{Reason: remote.MarketClosed}
	case side == trading.Buy:
		return v.instruments[series].Price(quote.Ask), nil
	}
	return v.instruments[series].Price(quote.Bid), nil
}

func (v *venue) send(ctx context.Context, s snapshot, order remote.Order, price, stop trading.Price) error {
	in := &v.instruments[order.Series]
	return translate(v.terminal.Open(ctx, v.account, dwx.Order{
		Holding: dwx.Holding{
			Magic:   v.magic,
			Symbol:  s.names[order.Series],
			Type:    order.Side.String(),
			Lots:    in.LotsFloat(order.Lots),
			Comment: order.ClientID,
		},
		Price:  in.PriceFloat(price),
		Stop:   in.PriceFloat(stop),
		Target: in.PriceFloat(order.Target),
	}))
}

// Close takes lots from the series' oldest positions.
func (v *venue) Close(ctx context.Context, series int, _ int64, lots trading.Lots) error {
	defer v.sent.Add(1)
	s, err := v.look(ctx)
	if err != nil {
		return unreachable(err)
	}
	own := s.own[series]
	if len(own) == 0 {
		return &remote.Refusal{Reason: "no_such_trade"}
	}
	side := own[0].Side()
	held := v.lotsOn(series, own, side)
	left := lots
	for _, p := range own {
		part := min(left, v.instruments[series].Lots(p.Lots))
		if p.Side() != side || part == 0 {
			continue
		}
		err := v.closePart(ctx, s, series, p, part)
		switch {
		case err == nil:
			left -= part
		case left < lots:
			return errors.New("the order was carried out in part, and then: " + err.Error())
		case errors.Is(err, remote.ErrDeclined) && lots >= held:
			// No position can be closed twice, so to close them all may be tried again at once.
			return refusal("declined", err)
		default:
			return err
		}
	}
	v.awaitAtMost(ctx, series, side, max(held-lots, 0))
	return nil
}

func (v *venue) closePart(ctx context.Context, s snapshot, series int, p dwx.Position, lots trading.Lots) error {
	in := &v.instruments[series]
	if v.mode != netting || lots == in.Lots(p.Lots) {
		return translate(v.terminal.Close(ctx, v.account, p.Ticket, in.LotsFloat(lots)))
	}
	if len(s.own[series]) > 1 {
		return &remote.Refusal{Reason: "unsettled"} // An earlier order is still being filled.
	}
	// On a netting account only an opposite order closes a part, and it leaves the position's stop alone. It has a stop
	// of its own, as far away, in case the position has just gone and it opens another.
	order := remote.Order{ClientID: "barcast", Series: series, Side: -p.Side(), Lots: lots}
	price, err := v.priceToPay(ctx, s, series, order.Side)
	if err != nil {
		return err
	}
	if stop := in.Price(p.Stop); stop != 0 {
		order.StopDistance = max(price-stop, stop-price)
	}
	return v.send(ctx, s, order, price, order.StopAt(price))
}

// awaitAtMost gives the terminal a moment to show a closing, which it may do only after it has answered.
func (v *venue) awaitAtMost(ctx context.Context, series int, side trading.Side, lots trading.Lots) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for {
		s, err := v.look(ctx)
		if err != nil || v.lotsOn(series, s.own[series], side) <= lots {
			return
		}
		if retry.Sleep(ctx, 20*time.Millisecond) != nil {
			return
		}
	}
}

// Move sets the target of each of the series' positions, and the stop of each whose own is looser.
func (v *venue) Move(ctx context.Context, series int, _ int64, stop, target trading.Price) error {
	s, err := v.look(ctx)
	if err != nil {
		return unreachable(err)
	}
	in := &v.instruments[series]
	own := s.own[series]
	for _, p := range own {
		tighter := trading.Tighter(p.Side(), stop, in.Price(p.Stop))
		if p.Side() != own[0].Side() || tighter == in.Price(p.Stop) && target == in.Price(p.Target) {
			continue
		}
		if err := v.terminal.Move(ctx, v.account, p.Ticket, in.PriceFloat(tighter), in.PriceFloat(target)); err != nil {
			return translate(err)
		}
	}
	return nil
}
