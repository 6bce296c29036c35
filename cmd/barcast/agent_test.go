package main

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/reference"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
)

var smallAgent = []string{
	"--policy", "agent", "--agent-size", "width=8,layers=1,hidden=16", "--offline-steps", "150", "--offline-rate",
	"0.003", "--online-steps", "50",
}

func profitFactor(t *testing.T, out results) float64 {
	t.Helper()
	trading := out.summary(t).Trading
	if trading.Trades < 100 || trading.ProfitFactor == nil {
		t.Fatalf("only %d trades", trading.Trades)
	}
	return *trading.ProfitFactor
}

func TestAnAgentLearnsAnEdgeAndFromTrajectories(t *testing.T) {
	t.Parallel()
	bars := edgeBars(4500, 1)
	file := save(t, "EURUSD", bars)
	until := market.Stamp(bars[2000].Time)
	trained := run(t, slices.Concat([]string{file, "--train-until", until}, models["ginar"], smallAgent)...)
	if got := profitFactor(t, trained); got < 1.5 || trained.summary(t).Checkpoint.AgentStage() != "online" {
		t.Fatalf("the agent's profit factor is %.2f", got)
	}
	same(t, run(t, file, "--checkpoint", string(trained), "--policy", "agent", "--batch-rows", "7", "--device", "cpu"),
		trained)

	// What the trainer makes of a bar is what the executor does: features one bar out of step would change many sides.
	later := []string{
		file, "--checkpoint", string(trained), "--train-until", market.Stamp(bars[3500].Time), "--device", "cpu",
	}
	quiet := run(t, with(later, "--rollouts", "1", "--exploration", "0")...)
	sides := map[int64]bool{}
	agreed := 0
	opened := 0
	for _, step := range Must(agent.Rollouts.Decode(t.Context(), []byte(quiet.text(t, client.RolloutsName))))(t) {
		sides[step.Time+3600] = step.Action[0] > step.Action[3]
	}
	for _, trade := range reference.Table(t, trained.path(report.TradesName)) {
		if buys, ok := sides[trade.Time(t, "open_time")]; ok {
			opened++
			if buys == (trade["side"] == "buy") {
				agreed++
			}
		}
	}
	if opened < 300 || agreed < opened*95/100 {
		t.Errorf("the trainer's side is the executor's in %d trades of %d", agreed, opened)
	}

	// A new agent learns from noisy roll-outs, and from the gate's trades. From their opposite it learns nothing good.
	encoder := run(t, with(models["ginar"], file, "--train-until", until)...)
	fresh := slices.Concat([]string{
		file, "--checkpoint", string(encoder), "--train-until", market.Stamp(bars[3500].Time), "--device", "cpu",
	}, smallAgent)
	contrary := t.TempDir() + "/contrary.csv"
	reverse := strings.NewReplacer("buy", "sell", "sell", "buy", "stop_loss", "a", "take_profit", "b")
	Check(t, os.WriteFile(contrary, []byte(reverse.Replace(encoder.text(t, report.TradesName))), 0o600))
	for _, path := range []string{
		run(t, with(later, "--rollouts", "3")...).path(client.RolloutsName), encoder.path(report.TradesName),
	} {
		if got := profitFactor(t, run(t, with(fresh, "--trajectories", path)...)); got < 1.5 {
			t.Errorf("after learning from %s the profit factor is %.2f", path, got)
		}
	}
	if got := run(t, with(fresh, "--trajectories", contrary)...).summary(t); got.Verdict == report.Edge {
		t.Errorf("after learning from losing trades it makes %s", got.Trading.NetProfit)
	}

	try := []string{"run", "--out", t.TempDir(), file}
	refused(t, "need a network as --model, not gp", with(try, "--policy", "agent")...)
	refused(t, "did you mean offline?", with(try, "--model", "ginar", "--stages", "ofline")...)
	refused(t, "need an agent", with(try, "--checkpoint", string(encoder), "--stages", "online")...)
	refused(t, "--policy agent needs the offline stage",
		with(try, "--checkpoint", string(trained), "--stages", "encoder", "--policy", "agent")...)
	refused(t, "cover 0 of the bars", with(try, "--checkpoint", string(encoder), "--train-until", until,
		"--trajectories", contrary)...)
	refused(t, "cover 0 of the bars", with(try, "--checkpoint", string(encoder), "--trajectories",
		quiet.path(client.RolloutsName), "--train-until", market.Stamp(bars[4400].Time), "--agent-window", "7w")...)
	refused(t, "no line names the columns", with(try, "--model", "ginar", "--trajectories", file)...)
}

func TestAnAgentOnNoiseStaysFlatAndSaysSo(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", noiseBars(2000, 1))
	out := run(t, slices.Concat([]string{file, "--min-size", "0"}, models["ginar"], smallAgent)...)
	summary := out.summary(t)
	Equal(t, summary.Trading.Trades, 0)
	Equal(t, summary.Evidence.Cause, report.StayedFlat)
	Contains(t, summary.Text(), "The agent stays flat, since it did not beat staying flat on validation")
	actions := reference.Table(t, out.path(report.ActionsName))
	AtLeast(t, "the count of actions", len(actions), 600)
	for _, action := range actions {
		Equal(t, action["side"]+" "+action["flat_because"], "flat unproven_agent")
	}

	again := []string{file, "--checkpoint", string(out), "--policy", "agent", "--device", "cpu"}
	AtLeast(t, "the trades with no proof", run(t, with(again, "--agent-proof", "off")...).summary(t).Trading.Trades, 1)

	// The parent has learnt the whole validation span online, so it may not compete there.
	further := with(again, "--stages", "offline", "--offline-steps", "10", "--max-trade-risk", "0.005",
		"--train-until", market.Stamp(int64(summary.Settings.TrainUntil)))
	child := run(t, further...).summary(t).Checkpoint.Agent
	Equal(t, child.Unit, summary.Checkpoint.Agent.Unit)
	AtLeast(t, "the step of the child's first score", child.Curve[0].Step, 1)
}

func TestAnAgentIsNotProvenOnBarsThatItsEncoderWasFittedTo(t *testing.T) {
	t.Parallel()
	bars := edgeBars(2400, 1)
	file := save(t, "EURUSD", bars)
	encoder := run(t, with(models["ginar"], file, "--train-until", market.Stamp(bars[2200].Time))...)
	summary := run(t, with(smallAgent, file, "--checkpoint", string(encoder), "--device", "cpu")...).summary(t)
	Equal(t, summary.Checkpoint.Agent.Proof.Bars, 0)
	Equal(t, summary.Trading.Trades, 0)
	Contains(t, summary.Text(), "bars that its encoder was fitted to (move --train-until later)")
}

// startSystem runs all services in one process of their own, with a store of their own.
func startSystem(t *testing.T) *bus.Bus {
	urls := servers.StartNATS(t, 1).URLs
	t.Setenv("BARCAST_NATS", urls)
	t.Setenv("BARCAST_STORE", t.TempDir())
	t.Setenv("BARCAST_DEVICE", "cpu")
	launch(t, "serve", "all")
	b := Must(bus.Connect(t.Context(), settings.Bus{NATS: urls, Replicas: 1}))(t)
	t.Cleanup(b.Close)
	return b
}

func TestStagesRunAloneGiveTheSameAgent(t *testing.T) {
	startSystem(t)
	file := save(t, "EURUSD", edgeBars(2000, 1))
	for _, model := range []string{"timefound-tiny", "raft-tiny"} {
		first := []string{"--model", model, "--steps", "100", "--learning-rate", "0.01", "--batch", "16"}
		id := ""
		for _, stage := range []string{"encoder", "offline", "online"} {
			start := []string{"--checkpoint", id, "--batch", "16"}
			if id == "" {
				start = first
			}
			id = strings.TrimSpace(barcast(t,
				slices.Concat([]string{"train", file, "--stages", stage}, start, smallAgent)...))
		}
		out := t.TempDir()
		barcast(t, "replay", "EURUSD:H1", "--checkpoint", id, "--policy", "agent", "--out", out)
		whole := run(t, slices.Concat([]string{file}, first, smallAgent)...)
		Equal(t, results(out).summary(t).Checkpoint.WeightsSHA256, whole.summary(t).Checkpoint.WeightsSHA256)
		Equal(t, results(out).text(t, report.TradesName), whole.text(t, report.TradesName))

		rollouts := strings.Fields(barcast(t, "train", "EURUSD:H1", "--checkpoint", id, "--stages", "collect"))[1]
		fromRollouts := []string{"--trajectories", rollouts, "--offline-steps", "5", "--online-steps", "5"}
		Contains(t, barcast(t, with([]string{"train", "EURUSD:H1", "--checkpoint", id}, fromRollouts...)...), model)
	}
}

func TestALiveRunPromotesOnlyWhatDoesNoWorse(t *testing.T) {
	b := startSystem(t)
	// The edge flips at bar 1,200. It flips back at 3,240, so the second retraining learns the opposite of its trial.
	bars := edgeBars(3700, 1)
	flipped := simulate.Market{Bars: 3700, Seed: 1, Edge: -0.5}.Generate()
	copy(bars[1200:3240], flipped[1200:])
	retraining := []string{
		"--follow", "--train-until", market.Stamp(bars[1200].Time),
		"--retrain-every", "10w", "--retrain-trial", "3w", "--train-window", "7w",
	}
	for _, c := range []struct {
		policy, symbol string
		args           []string
	}{{"gate", "EURUSD", nil}, {"agent", "GBPUSD", smallAgent}} {
		policy, symbol := c.policy, c.symbol
		replay := []string{"replay", save(t, symbol, bars[:1300]), "--name", policy}
		barcast(t, slices.Concat(replay, retraining, withoutDevice(models["ginar"]), c.args)...)
		live, _, err := b.Runs.Get(t.Context(), policy)
		f := following{TB: t, bus: b, run: Must(live, err)(t)}
		outcome := func(count int64, upTo int) (state schedule.Retraining) {
			barcast(t, "ingest", save(t, symbol, bars[:upTo]))
			servers.Eventually(t, "a training", func() bool {
				return f.status(live.Account(bus.Retraining)).Count == count
			})
			Check(t, json.Unmarshal(f.status(live.Account(bus.Retraining)).Detail, &state))
			return state
		}
		Contains(t, outcome(1, 2450).Outcome, "promoted")
		promotions, _, err := b.Promotions.Get(t.Context(), f.topic(bus.Forecasts).Key())
		Equal(t, len(Must(promotions, err)(t)), 1)

		// Going back by hand makes the first checkpoint the incumbent, which the last trial favours.
		barcast(t, "models", "rollback", "--run", policy)
		Contains(t, outcome(2, 3700).Outcome, "turned down")
		promotions, _, err = b.Promotions.Get(t.Context(), f.topic(bus.Forecasts).Key())
		Equal(t, len(Must(promotions, err)(t)), 0)
		Contains(t, barcast(t, "status", policy), "turned down")
	}
}
