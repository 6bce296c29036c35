package executor

import (
	"slices"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// clocked is a live account on paper, at a time that the test sets. Rows wait in its inputs until it wants them.
type clocked struct {
	*testing.T
	*poller
	run           bus.Run
	now           time.Time
	inputs, taken [][]market.Calibrated
}

func newClocked(t *testing.T, run bus.Run) *clocked {
	run.Live = true
	c := &clocked{T: t, poller: newPoller(engineOf(t, run)), run: run}
	c.inputs = make([][]market.Calibrated, len(run.Series))
	c.taken = make([][]market.Calibrated, len(run.Series))
	c.wall = func() time.Time { return c.now }
	c.patience.OnItsWay = func(int) bool { return false }
	return c
}

// work does what the runner does, until the account has to wait.
func (c *clocked) work() {
	hasRow := func(series int) bool { return len(c.inputs[series]) > 0 }
	for {
		before := len(c.books.Ledger)
		c.ticked.Store(true)
		c.poll(c.recorded != nil, hasRow)
		series := c.awaited()
		if !hasRow(series) && len(c.books.Ledger) == before {
			return
		}
		if hasRow(series) {
			c.take(series, &c.inputs[series][0])
			c.taken[series] = append(c.taken[series], c.inputs[series][0])
			c.inputs[series] = c.inputs[series][1:]
		}
	}
}

// at gives some series a row, a number of seconds after it closed.
func (c *clocked) at(late int64, row market.Calibrated, series ...int) {
	for _, each := range series {
		c.inputs[each] = append(c.inputs[each], row)
	}
	c.now = time.Unix(row.Time+3600+late, 0)
	c.work()
}

// log adds commands to the operator's log, which the account sees only afterwards.
func (p *poller) log(actions ...string) {
	for _, action := range actions {
		p.commands.Store(new(p.commands.Load().Then(action)))
	}
}

// recovers wants another executor, at another time, to come to the same ledger.
func (c *clocked) recovers() {
	c.Helper()
	again := newClocked(c.T, c.run)
	again.inputs = slices.Clone(c.taken)
	again.recorded = sortRecorded(c.books.Ledger)
	again.work()
	Equal(c, again.books.Ledger, c.books.Ledger)
}

func TestOnlyBarsOnTimeCauseOrders(t *testing.T) {
	run := newRun("EURUSD")
	run.Settings.TradeFrom = tuesdayMorning + 3600 + 60
	c := newClocked(t, run)
	for hour, late := range []int64{60, 3601, -11, 3600, 0, 9000, 5400, 1} {
		c.at(late, flat(hour, 1.1, 0.001), 0)
	}
	// Bar 0 is warm-up. The position from bar 3 is due at bar 5, and its closing waits for a bar on time too.
	Equal(t, orderHours(c.books.Ledger), []int64{3, 7, 7})
	Equal(t, c.Refusals, map[string]int64{"late_bar": 3, "early_bar": 1, "position_open": 1})
	c.recovers()
}

func TestADeadlineReleasesALateSymbol(t *testing.T) {
	c := newClocked(t, newRun("AUDUSD", "EURUSD"))
	c.at(0, flat(0, 1.1, 0), 0, 1)
	signal := flat(1, 1.1, 0.001)
	c.at(0, signal, 1)
	c.at(4, signal)
	Equal(t, orderHours(c.books.Ledger), nil)
	c.at(5, signal)
	Equal(t, orderHours(c.books.Ledger), []int64{1})
	Equal(t, c.detail().Warnings, []string{"AUDUSD:H1 is late"})

	// It is not waited for again. When it comes back, what the account has passed is only marked.
	c.at(0, flat(2, 1.1, 0), 1)
	Equal(t, c.Now, tuesdayMorning+3*3600)
	c.at(3600, signal, 0)
	c.at(1, flat(2, 1.1, 0.001), 0)
	Equal(t, orderHours(c.books.Ledger), []int64{1, 2})
	Equal(t, c.Refusals["late_bar"], 1)
	Equal(t, c.detail().Warnings, nil)
	c.recovers()
}

func TestABarThatIsOnItsWayGetsLongerButNotForEver(t *testing.T) {
	c := newClocked(t, newRun("AUDUSD", "EURUSD"))
	c.patience.OnItsWay = func(int) bool { return true }
	c.at(0, flat(0, 1.1, 0), 0, 1)
	signal := flat(1, 1.1, 0.001)
	c.at(0, signal, 1)
	c.at(119, signal)
	Equal(t, len(only(c.books.Ledger, trading.Skipped)), 0)
	c.at(120, signal)
	Equal(t, len(only(c.books.Ledger, trading.Skipped)), 1)
}

func TestRestartingTheCalibratorMarksNoHealthySymbolLate(t *testing.T) {
	const deadline = 100 * time.Millisecond
	run := newRun("AUDUSD", "EURUSD")
	run.Follows = true
	run.Live = true
	run.Settings.Deadline = deadline.Seconds()
	s := serve(t, run)
	ctx := t.Context()
	row := func(hoursAgo int64) []market.Calibrated {
		row := flat(0, 1.1, 0)
		row.Time = time.Now().Unix()/3600*3600 - 3600*hoursAgo
		return []market.Calibrated{row}
	}
	ingest := func(series int, rows []market.Calibrated) {
		w := Must(bus.Claim(ctx, s.bus, run.Topic(bus.Bars, run.Series[series].Series), wire.Bars))(t)
		Check(t, w.Append(ctx, []market.Bar{rows[0].Bar}, bus.Header{}))
	}
	awaitBar := func(rows []market.Calibrated) {
		servers.Eventually(t, "the bar to be played", func() bool {
			return int64(Must(ReadAccount(ctx, s.bus, run))(t).LastBar) == rows[0].Time+3600
		})
	}
	first := row(3)
	second := row(2)
	third := row(1)
	for series := range run.Series {
		ingest(series, first)
	}
	for series := range run.Series {
		Check(t, s.claim(series).Append(ctx, first, bus.Header{}))
	}
	awaitBar(first)

	// A restart between two bars leaves a message with no rows on each subject.
	s.claim(0)
	s.claim(1)
	time.Sleep(5 * deadline)
	// A restart of one replica keeps one series' bar back for long after the other's.
	ingest(0, second)
	ingest(1, second)
	Check(t, s.claim(1).Append(ctx, second, bus.Header{}))
	time.Sleep(5 * deadline)
	Check(t, s.claim(0).Append(ctx, second, bus.Header{}))
	awaitBar(second)
	Equal(t, len(only(s.written(bus.Ledger), trading.Skipped)), 0)

	// A series whose bar has not even been ingested is late.
	ingest(1, third)
	Check(t, s.claim(1).Append(ctx, third, bus.Header{}))
	awaitBar(third)
	Equal(t, only(s.written(bus.Ledger), trading.Skipped)[0].Symbol, "AUDUSD")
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
	run.Settings.MaxOrderRate = 2
	run.Settings.Risk = 0.002
	c := newClocked(t, run)
	wide := flat(0, 1.1, 0.01)
	wide.Spread = 201
	c.at(0, wide, 0, 1, 2)
	c.at(0, flat(1, 1.1, 0.005), 0)
	c.at(0, flat(1, 1.1, 0.01), 1, 2)
	c.at(0, flat(2, 1.1, 0.01), 0, 1, 2)
	Equal(t, c.Refusals, map[string]int64{"wide_spread": 3, "order_rate": 1, "position_open": 2})
	Equal(t, orderHours(c.books.Ledger), []int64{1, 1, 2})
	Equal(t, placed(c.books.Ledger)[2].Symbol, "AUDUSD") // The weakest had to wait.
}

func TestPaperOrdersAreThoseOfAReplay(t *testing.T) {
	run := newRun("AUDUSD", "EURUSD")
	rows := randomForecasts(1, 600)
	run.Settings.TradeFrom = settings.Time(rows[100].Time)
	c := newClocked(t, run)
	for _, row := range rows {
		c.at(1, row, 1)
		c.at(2, row, 0)
	}
	live := slices.DeleteFunc(c.books.Ledger, func(e trading.Entry) bool { return e.Kind == trading.Ticked })
	AtLeast(t, "orders", len(placed(live)), 100)
	Equal(t, live, replay(engineOf(t, run), rows...)[:len(live)])
}
