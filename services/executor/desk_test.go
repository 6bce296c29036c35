package executor

import (
	"context"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

const tuesdayMorning = 1704787200

func newRun(symbols ...string) bus.Run {
	run := bus.Run{Name: "test", Settings: settings.Defaults[settings.Run]()}
	run.Settings.Name, run.Settings.Horizons = market.Naive, []int{2}
	for _, symbol := range symbols {
		run.Series = append(run.Series, archive.History{Listing: market.Listing{Series: market.Series{Symbol: symbol, Timeframe: market.Hour}}})
	}
	return run
}

// forecast is a calibrated one with a sigma of 10 basis points, at a bar whose ATR is 200 points.
func forecast(bar market.Bar, mean float64) market.Calibrated {
	row := market.Calibrated{Forecast: market.Forecast{Context: market.Context{Bar: bar, ATR: 0.002}, Made: true}}
	row.Horizons[0] = market.Distribution{Moments: market.Moments{Mean: mean, Variance: 1e-6}, Conformal: true}
	return row
}

func flat(hour int, price, mean float64) market.Calibrated {
	return forecast(market.Bar{Time: tuesdayMorning + 3600*int64(hour), Open: price, High: price, Low: price, Close: price}, mean)
}

// trade gives every series the same rows, and ends them.
func trade(d *desk, rows ...market.Calibrated) (ledger []trading.Entry) {
	for i := range rows {
		for range d.Heads {
			ledger = d.take(d.want(), &rows[i], ledger)
		}
	}
	for series := range d.Heads {
		ledger = d.end(series, ledger)
	}
	return ledger
}

func deskOf(t *testing.T, run bus.Run) *desk { return Must(newDesk(run))(t) }

func only(ledger []trading.Entry, kind trading.EntryKind) []trading.Entry {
	return slices.DeleteFunc(slices.Clone(ledger), func(e trading.Entry) bool { return e.Kind != kind })
}

func TestTheGateSizesByRiskAndClosesAtTheHorizon(t *testing.T) {
	ledger := trade(deskOf(t, newRun("EURUSD")), flat(0, 1.1, -0.001), flat(1, 1.1, 0), flat(2, 1.1, 0), flat(3, 1.099, 0), flat(4, 1.1, 0))
	e := only(ledger, trading.Closed)[0]
	Equal(t, []int64{e.BarTime, e.OpenTime, e.Time}, []int64{tuesdayMorning, tuesdayMorning + 3600, tuesdayMorning + 3*3600})
	Equal(t, []string{e.Side.String(), e.Lots.String(), e.StopLoss.String(), e.TakeProfit.String(), e.Reason, e.Profit.String()},
		[]string{"sell", "0.33", "1.103", "1.095", "horizon", "29.70"})
}

func TestRefusalsAreCountedByReason(t *testing.T) {
	for reason, change := range map[string]func(*market.Calibrated, *settings.Run){
		"calibrating":     func(row *market.Calibrated, _ *settings.Run) { row.Horizons[0].Conformal = false },
		"not_finite":      func(row *market.Calibrated, _ *settings.Run) { row.Horizons[0].Mean = math.Inf(1) },
		"weak_signal":     func(row *market.Calibrated, _ *settings.Run) { row.Horizons[0].Mean = 0.00019 },
		"below_cost":      func(_ *market.Calibrated, s *settings.Run) { s.Commission = 51 },
		"stops_in_spread": func(row *market.Calibrated, _ *settings.Run) { row.ATR = 0.00005 },
		"under_least_lot": func(_ *market.Calibrated, s *settings.Run) { s.Deposit = 100 },
		"risk_limit":      func(_ *market.Calibrated, s *settings.Run) { s.Deposit, s.Lots = 100, 1 },
	} {
		run, row := newRun("EURUSD"), flat(0, 1.1, 0.001)
		change(&row, &run.Settings)
		ledger := trade(deskOf(t, run), row)
		Equal(t, only(ledger, trading.Ordered), []trading.Entry{})
		Equal(t, only(ledger, trading.Refused)[0].Reason, reason)
	}
	row := flat(0, 1.1, 0.001)
	row.RunIn = true
	Equal(t, len(trade(deskOf(t, newRun("EURUSD")), row)), 1)
}

func TestOrdersAreCutDownToTheLimits(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*settings.Run)
		want   []string
	}{
		"one trade, then one currency": {func(*settings.Run) {}, []string{"0.33", "0.33"}},
		"all positions":                {func(s *settings.Run) { s.CurrencyRisk, s.Gross, s.TotalRisk = 1, 100, 0.025 }, []string{"0.33", "0.33", "0.17"}},
		"leverage":                     {func(s *settings.Run) { s.Gross = 5 }, []string{"0.33", "0.12"}},
		"none":                         {func(s *settings.Run) { s.Enforced = false }, []string{"2", "2", "2", "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			run := newRun("AUDUSD", "EURUSD", "GBPUSD", "NZDUSD")
			run.Settings.Lots = 2
			c.change(&run.Settings)
			var got []string
			for _, order := range only(trade(deskOf(t, run), flat(0, 1.1, 0.001)), trading.Ordered) {
				got = append(got, order.Lots.String())
			}
			Equal(t, got, c.want)
		})
	}
}

func TestHalts(t *testing.T) {
	// A gap of 2,000 points costs 6.6%, and one of 7,000 costs 23%.
	for gap, want := range map[float64][]int{1.08: {0, 15}, 1.03: {0}} {
		rows := []market.Calibrated{flat(0, 1.1, 0.001), flat(1, 1.1, 0)}
		for hour := 2; hour < 17; hour++ {
			rows = append(rows, flat(hour, gap, 0.001))
		}
		ledger := trade(deskOf(t, newRun("EURUSD")), rows...)
		var hours []int
		for _, order := range only(ledger, trading.Ordered) {
			hours = append(hours, int(order.BarTime-tuesdayMorning)/3600)
		}
		Equal(t, hours, want)
		Equal(t, only(ledger, trading.Halted)[0].Reason, map[float64]string{1.08: dailyLoss, 1.03: drawdown}[gap])
	}
}

func randomForecasts(seed uint64, count int) (rows []market.Calibrated) {
	random := rand.New(rand.NewPCG(seed, 1))
	for _, bar := range (simulate.Market{Bars: count, Seed: seed}).Generate() {
		if random.IntN(10) > 0 {
			rows = append(rows, forecast(bar, 0.0005*random.NormFloat64()))
		}
	}
	return rows
}

func TestRecoveryAppliesTheRecordedOrders(t *testing.T) {
	run, rows := newRun("EURUSD"), randomForecasts(1, 200)
	want := trade(deskOf(t, run), rows...)
	run.Settings.MinZ, run.Settings.Risk, run.Settings.TimeExit = 0.6, 0.002, false // as if the policy had changed since
	d := deskOf(t, run)
	d.recall(want)
	Equal(t, only(trade(d, rows...), trading.Closed), only(want, trading.Closed))
}

func TestTheLedgerDoesNotDependOnTheOrderOfArrival(t *testing.T) {
	run := newRun("AUDUSD", "EURUSD", "GBPUSD")
	run.Settings.Backlog = 1000
	play := func(seed uint64) map[bus.Kind][]trading.Entry {
		ctx, stop := context.WithCancel(t.Context())
		host := &runner.Host{Bus: Must(bus.Embed(ctx, t.TempDir(), ""))(t), Store: store.Directory(t.TempDir()), Log: slog.New(slog.DiscardHandler), Strict: true}
		defer host.Bus.Close()
		var service errgroup.Group
		service.Go(func() error { return Serve(ctx, host) })
		Check(t, host.Bus.Start(ctx, run))

		type feed struct {
			*bus.Writer[market.Calibrated]
			rows []market.Calibrated
		}
		var feeds []*feed
		for i, history := range run.Series {
			w := Must(bus.Claim(ctx, host.Bus, run.Topic(bus.Calibrated, history.Series), wire.Calibrated(run.Settings.Forecaster())))(t)
			feeds = append(feeds, &feed{w, randomForecasts(uint64(i), 200+50*i)})
		}
		// Seed 0 sends each series whole, the last first. The others mix them.
		for random := rand.New(rand.NewPCG(seed, 2)); len(feeds) > 0; feeds = slices.DeleteFunc(feeds, func(f *feed) bool { return f.Tail.End }) {
			f := feeds[len(feeds)-1]
			size := len(f.rows)
			if seed > 0 {
				f = feeds[random.IntN(len(feeds))]
				size = min(len(f.rows), 1+random.IntN(20))
			}
			Check(t, f.Append(ctx, f.rows[:size], bus.Mark{End: size == 0}))
			f.rows = f.rows[size:]
		}
		got := map[bus.Kind][]trading.Entry{}
		for _, kind := range []bus.Kind{bus.Ledger, bus.Orders, bus.Fills} {
			for rows, err := range bus.Read(ctx, host.Bus, run.Account(kind), wire.Ledger, bus.Cursor{}, 0) {
				got[kind] = append(got[kind], Must(rows, err)(t)...)
			}
		}
		stop()
		Fails(t, service.Wait(), "canceled")
		return got
	}
	want := play(0)
	Equal(t, want[bus.Orders], only(want[bus.Ledger], trading.Ordered))
	Equal(t, only(want[bus.Fills], trading.Closed), only(want[bus.Ledger], trading.Closed))
	if trades := len(only(want[bus.Ledger], trading.Closed)); trades < 100 {
		t.Fatalf("only %d trades", trades)
	}
	for seed := range uint64(3) {
		Equal(t, play(seed+1), want)
	}
}
