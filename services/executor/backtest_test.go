package executor

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/sweep"
)

// passOf hands out some rows in parts of a few each.
func passOf(run bus.Run, rows [][]market.Calibrated, accounts ...*sweep.Account) sweep.Pass {
	forecasts := func(series int) iter.Seq2[[]market.Calibrated, error] {
		return func(yield func([]market.Calibrated, error) bool) {
			for part := range slices.Chunk(rows[series], 97) {
				if !yield(part, nil) {
					return
				}
			}
		}
	}
	return sweep.Pass{Source: run, Forecasts: forecasts, Accounts: accounts, Played: func(int) {}}
}

func backtest(t testing.TB, pass sweep.Pass) {
	service := &Service{Host: &runner.Host{Strict: true}}
	Check(t, service.backtest(t.Context(), pass))
}

func TestEachAccountOfAPassEndsAsItWouldAlone(test *testing.T) {
	const split = tuesdayMorning + 300*3600
	Property(test, func(t *rapid.T) {
		run, rows := portfolio(rapid.IntRange(1, 4).Draw(t, "series"), 450, rapid.Uint64().Draw(t, "seed"))
		var accounts []*sweep.Account
		for range 3 {
			s := run.Settings.Run
			s.MinZ = rapid.Float64Range(0, 1).Draw(t, "min_z")
			s.StopATR = rapid.Float64Range(0.2, 3).Draw(t, "stop_atr")
			s.Enforced = rapid.Bool().Draw(t, "limits")
			s.Commission = rapid.SampledFrom([]float64{0, 1e-5}).Draw(t, "commission")
			s.Drawdown = rapid.SampledFrom([]float64{0.02, 0.5}).Draw(t, "max_drawdown")
			accounts = append(accounts, sweep.NewAccount(s, split))
		}
		backtest(test, passOf(run, rows, accounts...))
		for _, got := range accounts {
			run.Settings.Run = got.Settings
			want := sweep.NewAccount(got.Settings, split)
			for _, entry := range replayEach(engineOf(test, run), slices.Clone(rows), nil) {
				want.Add(&entry)
			}
			Equal(test, got.Outcome, want.Outcome)
		}
	})
}

func TestAnAccountThatCannotOpenFailsAlone(t *testing.T) {
	run, rows := portfolio(1, 200, 1)
	bad := run.Settings.Run
	bad.TradeHorizon = 9
	accounts := []*sweep.Account{sweep.NewAccount(bad, 0), sweep.NewAccount(run.Settings.Run, 0)}
	backtest(t, passOf(run, rows, accounts...))
	Contains(t, accounts[0].Error, "trade-horizon 9")
	Equal(t, accounts[1].Error, "")
	AtLeast(t, "trades", accounts[1].Trades[sweep.Later].Count, 1)
}

// BenchmarkATrialsBar is an account's work for one bar of a pass. At the lowest min_z most bars have a trade, and at
// the highest none has.
func BenchmarkATrialsBar(b *testing.B) {
	const bars, trials = 10_000, 20
	var rows []market.Calibrated
	for _, bar := range (simulate.Market{Bars: bars, Seed: 1, Edge: 0.3}).Generate() {
		rows = append(rows, forecastAt(bar, 0.3*math.Log(bar.Close/bar.Open)))
	}
	for _, symbol := range []string{"EURUSD", "ACME", "USDCAD"} {
		for _, minZ := range []float64{0, 100} {
			b.Run(fmt.Sprintf("%s/min_z=%v", symbol, minZ), func(b *testing.B) {
				run := newRun(symbol)
				run.Series[0].FirstPrice = 1.1
				run.Settings.Horizons = []int{1}
				run.Settings.MinZ = minZ
				run.Settings.Lots = 0.1
				if symbol == "ACME" {
					run.Settings.Lots = 1000
				}
				for b.Loop() {
					var accounts []*sweep.Account
					for range trials {
						accounts = append(accounts, sweep.NewAccount(run.Settings.Run, settings.Time(rows[0].Time)))
					}
					backtest(b, passOf(run, [][]market.Calibrated{rows}, accounts...))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*bars*trials), "ns/bar")
			})
		}
	}
}
