package executor

import (
	"cmp"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/trading"
)

// mirrored adds up a series' orders, as a program does that follows them and nothing else.
func mirrored(orders []trading.Entry, symbol string) (lots trading.Lots) {
	for _, order := range orders {
		if order.Kind == trading.Ordered && order.Symbol == symbol && order.Reason != trading.Move {
			lots += trading.Lots(order.Side) * order.Lots
		}
	}
	return lots
}

// checkMirror wants a mirror to hold what the account will, once its waiting orders are filled.
func checkMirror(t testing.TB, e *engine, orders []trading.Entry) {
	t.Helper()
	for series := range e.series {
		book := &e.Account.Books[series]
		position := cmp.Or(book.Position, &trading.Position{})
		opening := cmp.Or(book.Opening, &trading.Order{})
		want := trading.Lots(position.Side)*book.Staying() + trading.Lots(opening.Side)*opening.Lots
		Equal(t, mirrored(orders, e.books.Instruments[series].Symbol), want)
	}
}

func TestWhoeverMirrorsTheOrdersHoldsWhatTheAccountDoes(t *testing.T) {
	run, rows := portfolio(4, 300, 7)
	run.Settings.Enforced = false
	run.Settings.Leverage = 8
	run.Settings.StopOut = 1
	run.Settings.StopATR = 0.7
	run.Settings.TargetATR = 0.7
	run.Settings.Risk = 0.005
	e := engineOf(t, run)
	ledger := replayEach(e, rows, func() { checkMirror(t, e, e.books.Ledger) })
	announced := map[string]int{}
	for _, order := range only(ledger, trading.Ordered) {
		if order.Detail == trading.Done {
			announced[order.Reason]++
		}
	}
	for _, reason := range []string{trading.ByStop, trading.ByTarget, trading.ByEnd, rejected} {
		AtLeast(t, "announcements of "+reason, announced[reason], 1)
	}
}
