package oanda

import (
	"cmp"
	"context"
	"math"

	"github.com/barcast/barcast/shared/broker/remote"
	v20 "github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/trading"
)

// closingReasons are the ledger's words for the orders that OANDA fills by itself.
var closingReasons = map[string]string{
	"STOP_LOSS_ORDER":              trading.ByStop,
	"GUARANTEED_STOP_LOSS_ORDER":   trading.ByStop,
	"TAKE_PROFIT_ORDER":            trading.ByTarget,
	"MARKET_ORDER_MARGIN_CLOSEOUT": trading.ByStopOut,
}

func (v *venue) History(ctx context.Context, after int64) ([]remote.Report, int64, error) {
	transactions, err := v.account.Since(ctx, after)
	if err != nil {
		return nil, 0, err
	}
	var reports []remote.Report
	last := after
	for i := range transactions {
		t := &transactions[i]
		last = t.ID
		for _, report := range v.reports(t) {
			report.Transaction = t.ID
			report.Time = t.Time.Unix()
			reports = append(reports, report)
		}
	}
	return reports, last, nil
}

func (v *venue) reports(t *v20.Transaction) (reports []remote.Report) {
	trade, _ := t.TradeID.Int64() // A transaction that names no trade gives zero, which is nobody's.
	switch t.Type {
	case v20.OrderFill:
		return v.fills(t)
	case v20.OrderCancel, v20.MarketOrderReject:
		clientID := cmp.Or(t.ClientOrderID, t.ClientExtensions.ID)
		why := reason(v20.Reason(cmp.Or(t.RejectReason, t.Reason)))
		return []remote.Report{{Kind: trading.Rejected, ClientID: clientID, Reason: why}}
	case v20.StopLossOrder, v20.GuaranteedStopLossOrder:
		return []remote.Report{{Kind: trading.Moved, Trade: trade, Stop: t.Price}}
	case v20.TakeProfitOrder:
		return []remote.Report{{Kind: trading.Moved, Trade: trade, Target: t.Price}}
	case v20.DailyFinancing:
		for _, position := range t.PositionFinancings {
			for _, part := range position.OpenTradeFinancings {
				reports = append(reports, financed(part.TradeID, part.Financing))
			}
		}
	case v20.DividendAdjustment:
		for _, part := range t.OpenTradeDividendAdjustments {
			reports = append(reports, financed(part.TradeID, part.DividendAdjustment))
		}
	}
	return reports
}

func financed(trade int64, amount float64) remote.Report {
	return remote.Report{Kind: trading.Financed, Trade: trade, Swap: trading.MoneyOf(amount)}
}

// fills reports each trade that an order closed or reduced, and then any that it opened.
func (v *venue) fills(t *v20.Transaction) (reports []remote.Report) {
	series, found := v.find(t.Instrument)
	if !found {
		return nil
	}
	closed := t.TradesClosed
	if t.TradeReduced != nil {
		closed = append(closed, *t.TradeReduced)
	}
	for _, part := range closed {
		report := v.fill(series, t, part)
		report.Kind = trading.Closed
		report.Reason = closingReasons[t.Reason]
		reports = append(reports, report)
	}
	if t.TradeOpened != nil {
		report := v.fill(series, t, *t.TradeOpened)
		report.Kind = trading.Opened
		report.ClientID = t.ClientOrderID
		reports = append(reports, report)
	}
	return reports
}

// fill describes one trade's part of a fill. It pays its share of the commission, and its own guaranteed stop's fee.
func (v *venue) fill(series int, t *v20.Transaction, part v20.Part) remote.Report {
	share := math.Abs(part.Units / cmp.Or(t.Units, part.Units))
	return remote.Report{
		Series:     series,
		Trade:      part.TradeID,
		Side:       trading.Side(math.Copysign(1, part.Units)),
		Lots:       v.lots(series, part.Units),
		Price:      v.instruments[series].Price(cmp.Or(part.Price, t.Price)),
		Spread:     -trading.MoneyOf(part.HalfSpreadCost),
		Commission: -trading.MoneyOf(share*t.Commission + math.Abs(part.GuaranteedExecutionFee)),
		Swap:       trading.MoneyOf(part.Financing),
		Profit:     trading.MoneyOf(part.RealizedPL),
	}
}
