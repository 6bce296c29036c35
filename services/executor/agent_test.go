package executor

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/policy/actor"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
)

// acting is an agent's policy whose actor is a function.
func acting(run bus.Run, act func(network.Account) network.Action) policy.Policy {
	return actor.New(run, func(string) (actor.Network, error) {
		return actor.Network{
			Act:   func(account network.Account, _ []float32) (network.Action, error) { return act(account), nil },
			Close: func() {},
			Scale: agent.NewScale(run.Settings.Agent, run.Settings.Limits),
			Reach: 2,
		}, nil
	})
}

// scripted is an engine whose actor takes some actions in turn, and notes what it saw.
func scripted(t *testing.T, run bus.Run, seen *[]network.Account, actions ...network.Action) *engine {
	e := engineOf(t, run)
	e.policy = acting(run, func(account network.Account) network.Action {
		*seen = append(*seen, account)
		return actions[len(*seen)-1]
	})
	return e
}

// aim is a net size, with distances in points at an ATR of 200.
func aim(net, target, stop float32) network.Action {
	return network.Action{max(net, 0), target / 1600, stop / 1600, max(-net, 0), target / 1600, stop / 1600}
}

func story(ledger []trading.Entry) (lines []string) {
	for _, e := range ledger {
		if e.Kind == trading.Opened || e.Kind == trading.Closed || e.Reason == trading.Move {
			lines = append(lines, fmt.Sprintf("%d %s %s %s %s %s %s %s",
				(e.Time-tuesdayMorning)/3600, e.Kind, e.Side, e.Lots, e.Price, e.StopLoss, e.TakeProfit, e.Profit))
		}
	}
	return lines
}

// flats is a row with no forecast at each of some prices.
func flats(prices ...float64) (rows []market.Calibrated) {
	for hour, price := range prices {
		rows = append(rows, flat(hour, price, 0))
	}
	return rows
}

func TestTheAgentOpensAddsReducesMovesReversesAndCloses(t *testing.T) {
	e := scripted(t, newRun("EURUSD"), new([]network.Account),
		aim(0.4, 800, 400), aim(0.8, 800, 400), aim(0.8, 800, 800),
		aim(-0.5, 800, 400), aim(-1, 5, 400), aim(float32(math.NaN()), 800, 400))
	ledger := replay(e, flats(1.1, 1.1, 1.101, 1.102, 1.102, 1.102)...)
	Equal(t, story(ledger), []string{
		"1 open buy 0.1 1.1001 1.0961 1.1081 0.00",
		"2 open buy 0.09 1.1011 1.0961 1.1081 0.00",
		"3 order buy 0.19 0 1.0961 1.1091 0.00", // The stop does not loosen.
		"3 close buy 0.09 1.102 1.0961 1.1091 12.84",
		"4 close buy 0.1 1.102 1.0961 1.1091 14.26",
		"4 open sell 0.12 1.102 1.106 1.094 0.00",
		"5 close sell 0.12 1.1021 1.106 1.094 -1.20",
	})
	Equal(t, counts(ledger, trading.Refused), map[string]int64{"not_finite": 1, "stops_in_spread": 1})
}

func TestAHaltedAgentOnlyReduces(t *testing.T) {
	run := newRun("EURUSD")
	run.Settings.DailyLoss = 0.001
	e := scripted(t, run, new([]network.Account),
		aim(0.5, 800, 400), aim(0.5, 800, 400), aim(1, 800, 400),
		aim(0.2, 800, 100), aim(-1, 800, 400), aim(-1, 800, 400))
	ledger := replay(e, flats(1.1, 1.1, 1.099, 1.099, 1.099, 1.099)...)
	Equal(t, len(only(ledger, trading.Opened)), 1)
	closed := only(ledger, trading.Closed)[0]
	Equal(t, []string{closed.StopLoss.String(), closed.Reason}, []string{"1.0981", trading.ByAgent})
}

func TestTheExecutorAndTrainingAgreeOnEveryAccount(test *testing.T) {
	Property(test, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		run := newRun("EURUSD")
		s := &run.Settings
		s.Commission = rapid.SampledFrom([]float64{0, 3.5}).Draw(t, "commission")
		s.Leverage = rapid.SampledFrom([]float64{2, 100}).Draw(t, "leverage")
		s.Slippage = 1
		s.SwapLong = -4
		s.DailyLoss = 1
		s.Drawdown = 1
		random := rand.New(rand.NewPCG(seed, 0))
		var rows []market.Calibrated
		var contexts []market.Context
		var actions []network.Action
		for _, bar := range (simulate.Market{Bars: 80, Seed: seed}).Generate() {
			rows = append(rows, forecastAt(bar, 0))
			contexts = append(contexts, rows[len(rows)-1].Context)
			actions = append(actions, aim(1.3*random.Float32()-0.3, 600*random.Float32(), 600*random.Float32()))
		}
		var seen []network.Account
		e := scripted(test, run, &seen, actions...)
		ledger := replayEach(e, [][]market.Calibrated{rows}, func() { checkMirror(test, e, e.books.Ledger) })
		rules := agent.Rules{Scale: agent.NewScale(s.Agent, s.Limits), Limits: s.Limits, Reach: 2}
		episode := agent.NewMarket(e.books.Terms, rules, contexts).Flat(0)
		for i := range len(rows) - 1 {
			if episode.Observe() != seen[i] {
				t.Fatalf("at bar %d training sees %v, and the executor %v", i, episode.Observe(), seen[i])
			}
			episode.Step(actions[i])
		}

		// Every lot that was opened is closed, and the trades make up the balance.
		var lots trading.Lots
		balance := trading.MoneyOf(s.Deposit)
		for _, fill := range only(ledger, trading.Opened) {
			lots += fill.Lots
		}
		for _, trade := range only(ledger, trading.Closed) {
			lots -= trade.Lots
			balance += trade.Profit
		}
		Equal(test, lots, 0)
		Equal(test, balance, e.Account.Balance)

		// A recovery applies the recorded orders, whatever the actor says now.
		recovering := scripted(test, run, new([]network.Account), append(actions[1:], actions[0])...)
		recovering.recorded = sortRecorded(ledger)
		Equal(test, replay(recovering, rows...), ledger)
	})
}

func TestARecoveryKeepsTheOrderOfSeveralSeriesActionsAndExits(t *testing.T) {
	run := newRun("EURUSD", "GBPUSD")
	rows := make([][]market.Calibrated, 2)
	var actions []network.Action
	for series := range rows {
		for i, bar := range (simulate.Market{Bars: 40, Seed: uint64(series + 1)}).Generate() {
			rows[series] = append(rows[series], forecastAt(bar, 0))
			actions = append(actions, aim(0.3*float32(i%3-1), 600, 600))
		}
	}
	ledger := replayEach(scripted(t, run, new([]network.Account), actions...), rows, func() {})
	AtLeast(t, "the count of trades", len(only(ledger, trading.Closed)), 10)

	recovering := scripted(t, run, new([]network.Account), actions...)
	recovering.recorded = sortRecorded(ledger)
	Equal(t, replayEach(recovering, rows, func() {}), ledger)
}
