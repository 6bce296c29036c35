package executor

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// sizes plays one bar, at which each series has a forecast of some sigmas. It gives their orders' lots, and the cuts.
func sizes(t *testing.T, run bus.Run, sigmas ...float64) ([]string, map[string]int64) {
	var rows [][]market.Calibrated
	for _, z := range sigmas {
		rows = append(rows, []market.Calibrated{flat(0, 1.1, 0.001*z)})
	}
	e := engineOf(t, run)
	ledger := replayEach(e, rows, nil)
	lots := make([]string, len(rows))
	for _, order := range placed(ledger) {
		lots[e.SeriesOf(&order)] = order.Lots.String()
	}
	return lots, counts(ledger, trading.Cut)
}

func TestTheLimitsAreSharedByStrength(t *testing.T) {
	dollars := []string{"AUDUSD", "EURUSD", "GBPUSD", "NZDUSD"}
	// A lot risks 300 at its stop, and is worth 110,010. The equity is 10,000.
	for name, c := range map[string]struct {
		symbols []string
		change  func(*settings.Run)
		sigmas  []float64
		lots    []string
		cuts    map[string]int64
	}{
		"the account's own currency is not shared": {
			dollars[:3], func(s *settings.Run) { s.Gross = 100 }, []float64{1, 2, 3},
			[]string{"0.33", "0.33", "0.33"}, map[string]int64{},
		},
		"all positions": {
			dollars, func(s *settings.Run) { s.Gross, s.TotalRisk = 100, 0.015 }, []float64{1, 4, 2, 3},
			[]string{"0.05", "0.2", "0.1", "0.15"}, map[string]int64{"max_total_risk": 4},
		},
		"what the strongest cannot use goes to the rest": {
			dollars, func(s *settings.Run) { s.Gross, s.TotalRisk = 100, 0.0219 }, []float64{1, 100, 1, 2},
			[]string{"0.1", "0.33", "0.1", "0.2"}, map[string]int64{"max_total_risk": 3},
		},
		"another currency": {
			[]string{"EURUSD", "EUR/USD", "GBPUSD"}, func(s *settings.Run) { s.CurrencyRisk = 0.012 },
			[]float64{1, 3, 1}, []string{"0.1", "0.3", "0.33"}, map[string]int64{"max_currency_risk": 2},
		},
		"leverage": {
			dollars[:2], func(s *settings.Run) { s.Gross = 3.31 }, []float64{1, 2},
			[]string{"0.1", "0.2"}, map[string]int64{"max_leverage": 2},
		},
		"margin": {
			dollars[:2], func(s *settings.Run) { s.Leverage = 3.5 }, []float64{2, 1},
			[]string{"0.2", "0.1"}, map[string]int64{"margin": 2},
		},
		"one trade": {
			dollars[:1], func(s *settings.Run) { s.Risk = 0.05 }, []float64{1},
			[]string{"0.33"}, map[string]int64{"max_trade_risk": 1},
		},
		"the least lot goes to the strongest": {
			dollars, func(s *settings.Run) { s.TotalRisk = 0.0007 }, []float64{1, 1.3, 1.1, 1.2},
			[]string{"", "0.01", "", "0.01"}, map[string]int64{"max_total_risk": 2},
		},
		"on the terms of 0.1.0 the first takes all": {
			dollars[:3], func(s *settings.Run) { s.CostModel = "0.1.0" }, []float64{1, 2, 3},
			[]string{"0.33", "0.33", ""}, map[string]int64{},
		},
		"no limits": {
			dollars[:2], func(s *settings.Run) { s.Enforced, s.Lots = false, 2 }, []float64{1, 2},
			[]string{"2", "2"}, map[string]int64{},
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := newRun(c.symbols...)
			c.change(&run.Settings.Run)
			lots, cuts := sizes(t, run, c.sigmas...)
			Equal(t, lots, c.lots)
			Equal(t, cuts, c.cuts)
		})
	}
}

func TestOnlyTheStrongerTimeframeOfASymbolTrades(t *testing.T) {
	run := newRun("EURUSD", "EURUSD")
	run.Series[1].Timeframe = 2 * market.Hour
	ledger := replayEach(engineOf(t, run), [][]market.Calibrated{{flat(1, 1.1, 0.001)}, {flat(0, 1.1, 0.002)}}, nil)
	Equal(t, len(placed(ledger)), 1)
	Equal(t, placed(ledger)[0].Timeframe, "H2")
	Equal(t, counts(ledger, trading.Refused), map[string]int64{"position_open": 1})
}

// portfolio is a run of coins that pay no fee, each with its own random forecasts.
func portfolio(count, bars int, seed uint64) (bus.Run, [][]market.Calibrated) {
	var symbols []string
	var rows [][]market.Calibrated
	for series := range count {
		symbols = append(symbols, fmt.Sprintf("C%04dUSD", series))
		rows = append(rows, randomForecasts(seed+uint64(series), bars))
	}
	run := newRun(symbols...)
	run.Settings.Instruments = map[string]settings.Instrument{}
	for _, symbol := range symbols {
		terms := settings.Instrument{Class: new(market.Coin), FeeBPS: new(0.0), LotStep: new(100.0), Margin: new(0.05)}
		terms.SpreadBPS = new(0.5)
		run.Settings.Instruments[symbol] = terms
	}
	return run, rows
}

// tradesOf gives each series' trades, without what depends on the order in which the series are listed.
func tradesOf(e *engine, ledger []trading.Entry) [][]trading.Entry {
	trades := make([][]trading.Entry, len(e.series))
	for _, trade := range only(ledger, trading.Closed) {
		series := e.SeriesOf(&trade)
		trade.Symbol = ""
		trade.Balance = 0
		trades[series] = append(trades[series], trade)
	}
	return trades
}

func TestRenamingTheSymbolsChangesNoTrade(test *testing.T) {
	Property(test, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		run, rows := portfolio(rapid.IntRange(2, 8).Draw(t, "series"), 60, seed)
		s := &run.Settings.Run
		s.Horizons[0] = rapid.IntRange(1, 3).Draw(t, "horizon")
		s.Enforced = rapid.Bool().Draw(t, "limits") // Without them, the broker runs out of margin at the open.
		s.Leverage = rapid.SampledFrom([]float64{8, 100}).Draw(t, "leverage")
		s.MaxOrderRate = 2
		run.Live = rapid.Bool().Draw(t, "live")
		trade := func(rows [][]market.Calibrated) [][]trading.Entry {
			e := engineOf(test, run)
			e.wall = func() time.Time { return time.Unix(e.series[e.awaited()].Latest.Time+3600, 0) }
			if run.Live {
				for i := range rows {
					rows[i] = withoutGaps(rows[i])[:40]
				}
			}
			return tradesOf(e, replayEach(e, rows, nil))
		}
		want := trade(slices.Clone(rows))
		AtLeast(test, "trades", len(slices.Concat(want...)), 1)

		order := rand.New(rand.NewPCG(seed, 3)).Perm(len(rows))
		var renamed [][]market.Calibrated
		for _, series := range order {
			renamed = append(renamed, slices.Clone(rows[series]))
		}
		for place, trades := range trade(renamed) {
			if !slices.Equal(trades, want[order[place]]) {
				t.Fatalf("series %d traded\n%v\nand under another name\n%v", order[place], want[order[place]], trades)
			}
		}
	})
}

func withoutGaps(rows []market.Calibrated) []market.Calibrated {
	rows = slices.Clone(rows)
	for hour := range rows {
		rows[hour].Time = tuesdayMorning + 3600*int64(hour)
	}
	return rows
}

func TestTwentySymbolsWithTheSameEdgeTradeAlike(t *testing.T) {
	for _, horizon := range []int{1, 6} {
		run, rows := portfolio(20, 1500, 1)
		run.Settings.Horizons[0] = horizon
		run.Settings.Drawdown = 1
		e := engineOf(t, run)
		var numbers []int
		for _, trades := range tradesOf(e, replayEach(e, rows, nil)) {
			numbers = append(numbers, len(trades))
		}
		AtLeast(t, fmt.Sprint("the fewest of ", numbers), slices.Min(numbers), max(slices.Max(numbers)*2/3, 50))
	}
}

func TestNoOrderTakesTheAccountOverItsTotalRisk(test *testing.T) {
	Property(test, func(t *rapid.T) {
		run, rows := portfolio(rapid.IntRange(2, 12).Draw(t, "series"), 40, rapid.Uint64().Draw(t, "seed"))
		run.Settings.Horizons[0] = rapid.IntRange(1, 3).Draw(t, "horizon")
		run.Settings.Gross = 100
		run.Settings.TotalRisk = 0.02
		e := engineOf(test, run)
		var tickets int64
		replayEach(e, rows, func() {
			if e.Account.Tickets == tickets || e.ended > 0 {
				return
			}
			tickets = e.Account.Tickets
			// At worst, each series still has its position, or has had its orders filled.
			var held, worst float64
			for series := range e.series {
				book := &e.Account.Books[series]
				now := e.books.PositionLoad(series, book.Staying()+book.Closing).Risk
				later := e.books.PositionLoad(series, book.Staying()).Risk
				if order := book.Opening; order != nil {
					later += e.books.OrderLoad(series, *order).Risk * e.books.Instruments[series].LotsFloat(order.Lots)
				}
				held += now
				worst += max(now, later)
				if book.Opening != nil && book.Opening.BarTime+3600 < e.Now {
					held += max(later-now, 0)
				}
			}
			// Prices may have taken what was already held over the limit. Then nothing may be added to it.
			if limit := max(0.02*e.books.Equity().Float(), held); worst > limit+1e-6 {
				t.Fatalf("%v is at risk, and the limit is %v", worst, limit)
			}
		})
	})
}
