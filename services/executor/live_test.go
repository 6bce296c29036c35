package executor

import (
	"slices"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// clocked is a live account on paper, at a time that the test sets. Rows wait in its inputs until it wants them.
type clocked struct {
	*testing.T
	*listener
	now    time.Time
	inputs [][]market.Calibrated
	taken  [][]market.Calibrated
	ledger []trading.Entry
}

func newClocked(t *testing.T, run bus.Run) *clocked {
	run.Live = true
	c := &clocked{T: t, listener: &listener{desk: deskOf(t, run)}, inputs: make([][]market.Calibrated, len(run.Series)), taken: make([][]market.Calibrated, len(run.Series))}
	c.wall = func() time.Time { return c.now }
	c.command.Store(&bus.Command{})
	return c
}

func (c *clocked) work(catching bool) {
	for has := func(series int) bool { return len(c.inputs[series]) > 0 }; ; {
		before := len(c.ledger)
		c.ledger = Must(c.hear(catching, has, c.ledger))(c)
		if series := c.want(); has(series) {
			c.ledger = c.take(series, &c.inputs[series][0], c.ledger)
			c.taken[series], c.inputs[series] = append(c.taken[series], c.inputs[series][0]), c.inputs[series][1:]
		} else if len(c.ledger) == before {
			return
		}
	}
}

// at gives some series a row, a number of seconds after it closed.
func (c *clocked) at(late int64, row market.Calibrated, series ...int) {
	for _, each := range series {
		c.inputs[each] = append(c.inputs[each], row)
	}
	c.now = time.Unix(row.Time+3600+late, 0)
	c.work(false)
}

// recovers wants another executor, at another time, to come to the same ledger.
func (c *clocked) recovers(run bus.Run) {
	again := newClocked(c.T, run)
	again.inputs = c.taken
	again.recall(c.ledger)
	again.work(true)
	Equal(c, again.ledger, c.ledger)
}

func (c *clocked) orderHours() (hours []int64) {
	for _, order := range only(c.ledger, trading.Ordered) {
		hours = append(hours, (order.Time-tuesdayMorning)/3600-1)
	}
	return hours
}

func TestOnlyBarsOnTimeCauseOrders(t *testing.T) {
	run := newRun("EURUSD")
	run.Settings.TradeFrom = tuesdayMorning + 3600 + 60
	c := newClocked(t, run)
	for hour, late := range []int64{60, 3601, -11, 3600, 0, 9000, 5400, 1} {
		c.at(late, flat(hour, 1.1, 0.001), 0)
	}
	// Bar 0 is warm-up. The position from bar 3 is due at bar 5, and its closing waits for a bar on time too.
	Equal(t, c.orderHours(), []int64{3, 7, 7})
	Equal(t, c.Refusals, map[string]int64{"late_bar": 3, "early_bar": 1, "position_open": 1})
	c.recovers(run)
}

func TestADeadlineReleasesALateSymbol(t *testing.T) {
	run := newRun("AUDUSD", "EURUSD")
	c := newClocked(t, run)
	c.at(0, flat(0, 1.1, 0), 0, 1)
	signal := flat(1, 1.1, 0.001)
	c.at(0, signal, 1)
	c.at(4, signal)
	Equal(t, c.orderHours(), nil)
	c.at(5, signal)
	Equal(t, c.orderHours(), []int64{1})
	Equal(t, c.detail(nil).Warnings, []string{"AUDUSD:H1 is late"})

	// It is not waited for again. When it comes back, what the account has passed is only marked.
	c.at(0, flat(2, 1.1, 0), 1)
	Equal(t, c.Now, tuesdayMorning+3*3600)
	c.at(3600, signal, 0)
	c.at(1, flat(2, 1.1, 0.001), 0)
	Equal(t, c.orderHours(), []int64{1, 2})
	Equal(t, []int64{c.Refusals["late_bar"], int64(len(c.detail(nil).Warnings))}, []int64{1, 0})
	c.recovers(run)
}

func TestALongerTimeframeHoldsUpNothingUntilItIsDue(t *testing.T) {
	run := newRun("AUDUSD", "EURUSD")
	run.Series[0].Timeframe = 4 * market.Hour
	c := newClocked(t, run)
	c.inputs[0] = []market.Calibrated{flat(-3, 1.1, 0)}
	for hour := range 5 {
		c.at(0, flat(hour, 1.1, 0), 1)
		Equal(t, c.Now, tuesdayMorning+3600*int64(min(hour+1, 4)))
	}
}

func TestLiveLimits(t *testing.T) {
	run := newRun("AUDUSD", "EURUSD", "GBPUSD")
	run.Settings.MaxOrderRate, run.Settings.Risk = 2, 0.002
	c, wide := newClocked(t, run), flat(0, 1.1, 0.01)
	wide.Spread = 201
	c.at(0, wide, 0, 1, 2)
	c.at(0, flat(1, 1.1, 0.01), 0, 1, 2)
	c.at(0, flat(2, 1.1, 0.01), 0, 1, 2)
	Equal(t, c.Refusals, map[string]int64{"wide_spread": 3, "order_rate": 1, "position_open": 2})
	Equal(t, c.orderHours(), []int64{1, 1, 2})
}

func TestResumeClearsADrawdownHalt(t *testing.T) {
	run := newRun("EURUSD")
	c := newClocked(t, run)
	for hour, price := range []float64{1.1, 1.1, 1.03, 1.03} {
		c.at(0, flat(hour, price, 0.001), 0)
	}
	Equal(t, c.detail(nil).Halts, []string{drawdown})
	c.command.Store(&bus.Command{Serial: 1, Action: bus.Resume})
	c.at(0, flat(4, 1.03, 0.001), 0)
	Equal(t, c.orderHours(), []int64{0, 4})
	Equal(t, c.detail(nil).Halts, nil)
	c.recovers(run)
}

func TestPaperOrdersAreThoseOfAReplay(t *testing.T) {
	run, rows := newRun("AUDUSD", "EURUSD"), randomForecasts(1, 600)
	run.Settings.TradeFrom = settings.Time(rows[100].Time)
	c := newClocked(t, run)
	for _, row := range rows {
		c.at(1, row, 1)
		c.at(2, row, 0)
	}
	live, replayed := slices.DeleteFunc(c.ledger, func(e trading.Entry) bool { return e.Kind == trading.Ticked }), trade(deskOf(t, run), rows...)
	Equal(t, len(only(live, trading.Ordered)) > 100, true)
	Equal(t, live, replayed[:len(live)])
}
