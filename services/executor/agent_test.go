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
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
)

// scripted is a desk whose actor takes some actions in turn, and notes what it saw.
func scripted(t *testing.T, run bus.Run, seen *[]network.Account, actions ...network.Action) *desk {
	d := deskOf(t, run)
	d.actors = newActors(t.Context(), nil, run)
	d.actors.load = func(id string) (*loaded, error) {
		return &loaded{func(account network.Account, _ []float32) (network.Action, error) {
			*seen = append(*seen, account)
			return actions[len(*seen)-1], nil
		}, func() {}, agent.NewScale(run.Settings.Agent, run.Settings.Limits), id, 2}, nil
	}
	return d
}

// want is a net size, with distances in points at an ATR of 200.
func want(net, target, stop float32) network.Action {
	return network.Action{max(net, 0), target / 1600, stop / 1600, max(-net, 0), target / 1600, stop / 1600}
}

func story(ledger []trading.Entry) (lines []string) {
	for _, e := range ledger {
		if e.Kind == trading.Opened || e.Kind == trading.Closed || e.Reason == trading.Move {
			lines = append(lines, fmt.Sprint((e.Time-tuesdayMorning)/3600, " ", e.Kind, " ", e.Side, " ", e.Lots, " ", e.Price, " ", e.StopLoss, " ", e.TakeProfit, " ", e.Profit))
		}
	}
	return lines
}

func TestTheAgentOpensAddsReducesMovesReversesAndCloses(t *testing.T) {
	actions := []network.Action{
		want(0.4, 800, 400), want(0.8, 800, 400), want(0.8, 800, 800), want(-0.5, 800, 400), want(-1, 5, 400), want(float32(math.NaN()), 800, 400),
	}
	rows := []market.Calibrated{flat(0, 1.1, 0), flat(1, 1.1, 0), flat(2, 1.101, 0), flat(3, 1.102, 0), flat(4, 1.102, 0), flat(5, 1.102, 0)}
	ledger := trade(scripted(t, newRun("EURUSD"), new([]network.Account), actions...), rows...)
	Equal(t, story(ledger), []string{
		"1 open buy 0.1 1.1001 1.0961 1.1081 0.00",
		"2 open buy 0.09 1.1011 1.0961 1.1081 0.00",
		"3 order buy 0.19 0 1.0961 1.1091 0.00", // the stop does not loosen
		"3 close buy 0.09 1.102 1.0961 1.1091 12.84",
		"4 close buy 0.1 1.102 1.0961 1.1091 14.26",
		"4 open sell 0.12 1.102 1.106 1.094 0.00",
		"5 close sell 0.12 1.1021 1.106 1.094 -1.20",
	})
	refusals := only(ledger, trading.Refused)
	Equal(t, []string{refusals[0].Reason, refusals[1].Reason}, []string{"not_finite", "stops_in_spread"})
}

func TestAHaltedAgentOnlyReduces(t *testing.T) {
	run := newRun("EURUSD")
	run.Settings.DailyLoss = 0.001
	d := scripted(t, run, new([]network.Account), want(0.5, 800, 400), want(0.5, 800, 400), want(1, 800, 400), want(0.2, 800, 100), want(-1, 800, 400), want(-1, 800, 400))
	ledger := trade(d, flat(0, 1.1, 0), flat(1, 1.1, 0), flat(2, 1.099, 0), flat(3, 1.099, 0), flat(4, 1.099, 0), flat(5, 1.099, 0))
	Equal(t, len(only(ledger, trading.Opened)), 1)
	closed := only(ledger, trading.Closed)[0]
	Equal(t, []string{closed.StopLoss.String(), closed.Reason}, []string{"1.0981", trading.ByAgent})
}

func TestTheExecutorAndTrainingAgreeOnEveryAccount(test *testing.T) {
	Property(test, func(t *rapid.T) {
		seed, run := rapid.Uint64().Draw(t, "seed"), newRun("EURUSD")
		s := &run.Settings
		s.Commission, s.Slippage, s.SwapLong, s.DailyLoss, s.Drawdown = rapid.SampledFrom([]float64{0, 3.5}).Draw(t, "commission"), 1, -4, 1, 1
		random := rand.New(rand.NewPCG(seed, 0))
		var rows []market.Calibrated
		var contexts []market.Context
		var actions []network.Action
		for _, bar := range (simulate.Market{Bars: 80, Seed: seed}).Generate() {
			rows, actions = append(rows, forecast(bar, 0)), append(actions, want(1.3*random.Float32()-0.3, 600*random.Float32(), 600*random.Float32()))
			contexts = append(contexts, rows[len(rows)-1].Context)
		}
		var seen []network.Account
		d := scripted(test, run, &seen, actions...)
		ledger := trade(d, rows...)
		e := agent.NewMarket(d.broker.Terms, agent.Rules{Scale: agent.NewScale(s.Agent, s.Limits), Limits: s.Limits, Reach: 2}, contexts).Flat(0)
		for i := range len(rows) - 1 {
			if e.Observe() != seen[i] {
				t.Fatalf("at bar %d training sees %v, and the executor %v", i, e.Observe(), seen[i])
			}
			e.Step(actions[i])
		}

		// Every lot that was opened is closed, and the trades make up the balance.
		lots, balance := trading.Lots(0), trading.MoneyOf(s.Deposit)
		for _, entry := range ledger {
			lots, balance = lots+map[trading.EntryKind]trading.Lots{trading.Opened: 1, trading.Closed: -1}[entry.Kind]*entry.Lots, balance+entry.Profit
		}
		Equal(test, []int64{int64(lots), int64(balance)}, []int64{0, int64(d.Account.Balance)})

		// A recovery applies the recorded orders, whatever the actor says now.
		recovering := scripted(test, run, new([]network.Account), append(actions[1:], actions[0])...)
		recovering.recall(ledger)
		Equal(test, story(trade(recovering, rows...)), story(ledger))
	})
}
