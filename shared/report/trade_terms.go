package report

import "github.com/barcast/barcast/shared/trading"

// tradeTerms are what a page shows of a trade beside its times, prices and profit.
type tradeTerms struct {
	lots         trading.Lots
	stop, target float64
	reason       string
	// bar is the time of the bar whose forecast caused it.
	bar int64
}

func termsOf(e *trading.Entry) tradeTerms {
	return tradeTerms{e.Lots, e.Scale.PriceFloat(e.StopLoss), e.Scale.PriceFloat(e.TakeProfit), e.Reason, e.BarTime}
}
