package executor

import (
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/trading"
)

func TestBrokersTakeLevelsAsPricesOrNone(t *testing.T) {
	for name := range markets {
		for _, stop := range []trading.Price{0, trading.PriceOf(1.05)} {
			t.Run(name+"/"+stop.String(), func(t *testing.T) {
				r := newRig(t, name)
				r.quote(1.1)
				r.takeBar(1.1, flatten)
				order := trading.Order{Side: trading.Buy, Lots: trading.LotsOf(0.1), Fixed: true, Stop: stop}
				r.placeOpening(0, r.bounded(0, order))
				r.commit(time.Now())
				r.settled()
				for range 2 { // The simulated broker fills each order a bar later.
					r.order(1.1, flatten)
					r.settled()
				}
				opened := only(r.ledger, trading.Opened)[0]
				Equal(t, []trading.Price{opened.StopLoss, opened.TakeProfit}, []trading.Price{stop, 0})
				Equal(t, only(r.ledger, trading.Moved), []trading.Entry{})
				Equal(t, r.series[0].Halt, "")
				Equal(t, r.Account.Balance.String(), "9999.00")
			})
		}
	}
}
