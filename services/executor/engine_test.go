package executor

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
)

const tuesdayMorning = 1704787200

func newRun(symbols ...string) bus.Run {
	run := bus.Run{Name: "test", Settings: settings.Defaults[settings.Spec]()}
	run.Settings.Name = market.Naive
	run.Settings.Horizons = []int{2}
	for _, symbol := range symbols {
		listing := market.Listing{Series: market.Series{Symbol: symbol, Timeframe: market.Hour}, Digits: 5}
		run.Series = append(run.Series, archive.History{Listing: listing})
	}
	return run
}

// engineOf has the run's policy, and the simulated broker.
func engineOf(t testing.TB, run bus.Run) *engine {
	e := Must(newEngine(run))(t)
	Check(t, e.openBroker(t.Context(), broker.Setup{Run: run}))
	Check(t, e.openPolicy(t.Context(), policy.Setup{Run: run}))
	return e
}

// forecastAt is a calibrated one with a sigma of 10 basis points, at a bar whose ATR is 200 points.
func forecastAt(bar market.Bar, mean float64) market.Calibrated {
	row := market.Calibrated{Forecast: market.Forecast{Context: market.Context{Bar: bar, ATR: 0.002}, Made: true}}
	row.Horizons = []market.Distribution{{Moments: market.Moments{Mean: mean, Variance: 1e-6}, Conformal: true}}
	return row
}

// flat is a forecast at a bar that has one price.
func flat(hour int, price, mean float64) market.Calibrated {
	bar := market.Bar{Time: tuesdayMorning + 3600*int64(hour), Open: price, High: price, Low: price, Close: price}
	return forecastAt(bar, mean)
}

// randomForecasts lack one bar in ten.
func randomForecasts(seed uint64, count int) (rows []market.Calibrated) {
	random := rand.New(rand.NewPCG(seed, 1))
	for _, bar := range (simulate.Market{Bars: count, Seed: seed}).Generate() {
		if random.IntN(10) > 0 {
			rows = append(rows, forecastAt(bar, 0.0005*random.NormFloat64()))
		}
	}
	return rows
}

// replayEach gives each series its own rows, as the runner does, and then ends it. It returns the ledger.
func replayEach(e *engine, rows [][]market.Calibrated, afterEach func()) []trading.Entry {
	rows = slices.Clone(rows)
	for series := e.awaited(); series >= 0; series = e.awaited() {
		if len(rows[series]) == 0 {
			e.end(series)
		} else {
			e.take(series, &rows[series][0])
			rows[series] = rows[series][1:]
		}
		if afterEach != nil {
			afterEach()
		}
	}
	return e.books.Ledger
}

// replay gives every series the same rows.
func replay(e *engine, rows ...market.Calibrated) []trading.Entry {
	return replayEach(e, slices.Repeat([][]market.Calibrated{rows}, len(e.series)), nil)
}

func only(ledger []trading.Entry, kind trading.EntryKind) []trading.Entry {
	return slices.DeleteFunc(slices.Clone(ledger), func(e trading.Entry) bool { return e.Kind != kind })
}

// placed is the orders that asked something of the broker.
func placed(ledger []trading.Entry) []trading.Entry {
	return slices.DeleteFunc(only(ledger, trading.Ordered), isAnnouncement)
}

func isAnnouncement(e trading.Entry) bool { return e.Detail == trading.Done }

// counts adds up the refusals, or the cuts, by reason.
func counts(ledger []trading.Entry, kind trading.EntryKind) map[string]int64 {
	sums := map[string]int64{}
	for _, e := range only(ledger, kind) {
		sums[e.Reason] += e.Count
	}
	return sums
}

func TestTheGateSizesByRiskAndClosesAtTheHorizon(t *testing.T) {
	rows := flats(1.1, 1.1, 1.1, 1.099, 1.1)
	rows[0] = flat(0, 1.1, -0.001)
	e := only(replay(engineOf(t, newRun("EURUSD")), rows...), trading.Closed)[0]
	Equal(t, []int64{e.BarTime, e.OpenTime, e.Time}, []int64{rows[0].Time, rows[1].Time, rows[3].Time})
	got := []string{e.Side.String(), e.Lots.String(), e.StopLoss.String(), e.TakeProfit.String(), e.Reason}
	Equal(t, got, []string{"sell", "0.33", "1.103", "1.095", "horizon"})
	Equal(t, e.Profit.String(), "29.70")
}

func TestRefusalsAreCountedByReason(t *testing.T) {
	for reason, change := range map[string]func(*market.Calibrated, *settings.Run){
		"calibrating":     func(row *market.Calibrated, _ *settings.Run) { row.Horizons[0].Conformal = false },
		"not_finite":      func(row *market.Calibrated, _ *settings.Run) { row.Horizons[0].Mean = math.Inf(1) },
		"weak_signal":     func(row *market.Calibrated, _ *settings.Run) { row.Horizons[0].Mean = 0.00019 },
		"below_cost":      func(_ *market.Calibrated, s *settings.Run) { s.Commission = 51 },
		"stops_in_spread": func(row *market.Calibrated, _ *settings.Run) { row.ATR = 0.00005 },
		"under_least_lot": func(_ *market.Calibrated, s *settings.Run) { s.Deposit = 100 },
		"risk_limit":      func(_ *market.Calibrated, s *settings.Run) { s.TotalRisk = 0.0001 },
	} {
		run := newRun("EURUSD")
		row := flat(0, 1.1, 0.001)
		change(&row, &run.Settings.Run)
		ledger := replay(engineOf(t, run), row)
		Equal(t, only(ledger, trading.Ordered), []trading.Entry{})
		Equal(t, counts(ledger, trading.Refused), map[string]int64{reason: 1})
	}
	row := flat(0, 1.1, 0.001)
	row.RunIn = true
	Equal(t, len(replay(engineOf(t, newRun("EURUSD")), row)), 1)
}

func TestARuinedAccountSaysSo(t *testing.T) {
	run := newRun("EURUSD")
	run.Settings.Enforced = false
	run.Settings.Risk = 0.2
	ledger := replay(engineOf(t, run), flat(0, 1.1, 0.001), flat(1, 1.1, 0), flat(2, 1.08, 0.001))
	Equal(t, counts(ledger, trading.Refused)[trading.Ruined], 1)
}

func TestHalts(t *testing.T) {
	for _, c := range []struct {
		gapTo float64
		halt  string
		hours []int64
	}{
		{1.08, dailyLoss, []int64{0, 15}}, // A gap of 2,000 points costs 6.6%.
		{1.03, drawdown, []int64{0}},      // One of 7,000 costs 23%.
	} {
		rows := []market.Calibrated{flat(0, 1.1, 0.001), flat(1, 1.1, 0)}
		for hour := 2; hour < 17; hour++ {
			rows = append(rows, flat(hour, c.gapTo, 0.001))
		}
		ledger := replay(engineOf(t, newRun("EURUSD")), rows...)
		Equal(t, orderHours(ledger), c.hours)
		Equal(t, only(ledger, trading.Halted)[0].Reason, c.halt)
	}
}

// orderHours numbers the bars at whose closes orders were placed.
func orderHours(ledger []trading.Entry) (hours []int64) {
	for _, order := range placed(ledger) {
		hours = append(hours, (order.Time-tuesdayMorning)/3600-1)
	}
	return hours
}

func TestARecoveryRepeatsTheLedgerThoughThePolicyHasChanged(t *testing.T) {
	run := newRun("AUDUSD", "EURUSD", "GBPUSD")
	rows := [][]market.Calibrated{randomForecasts(1, 200), randomForecasts(2, 200), randomForecasts(3, 200)}
	want := replayEach(engineOf(t, run), rows, nil)
	run.Settings.MinZ = 0.6
	run.Settings.Risk = 0.002
	run.Settings.TimeExit = false
	e := engineOf(t, run)
	e.recorded = sortRecorded(want)
	Equal(t, replayEach(e, rows, nil), want)
}
