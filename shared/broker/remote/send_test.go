package remote

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/trading"
)

func TestAnOrdersLevelsAreDistancesPricesOrNone(t *testing.T) {
	const expected, fill = 1000, 990
	for _, c := range []struct {
		order        trading.Order
		stop, target trading.Price
	}{
		{trading.Order{Side: trading.Buy, Stop: 50, Target: 80}, 940, 1080},
		{trading.Order{Side: trading.Sell, Stop: 50, Target: 80}, 1040, 920},
		{trading.Order{Side: trading.Sell, Fixed: true, Stop: 1100}, 1100, 0},
		{trading.Order{Side: trading.Buy, Fixed: true, Target: 1200}, 0, 1200},
	} {
		c.order.Expected = expected
		order := orderOf(&c.order)
		Equal(t, []trading.Price{order.StopAt(fill), order.Target}, []trading.Price{c.stop, c.target})
	}
}
