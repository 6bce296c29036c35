package main

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/plugin"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
)

func closesOf(bars []market.Bar) (closes []float64) {
	for _, bar := range bars {
		closes = append(closes, bar.Close)
	}
	return closes
}

func TestAPluginTradesAsAFileOfItsAnswers(t *testing.T) {
	t.Parallel()
	bars := edgeBars(6000, 1) // These fill more than one block.
	file := save(t, "EURUSD", bars)
	closes := closesOf(bars)
	command, _ := toyPlugin(t, "crossover")
	positions := saveColumn(t, "position", bars, func(at int) float64 { return crossover(closes, at, 0) })
	same(t, run(t, file, "--plugin", command, "--batch-rows", "777"), run(t, file, "--positions", positions))

	const cutOff = 2000
	const every = 4 * int64(market.Week)
	command, _ = toyPlugin(t, "momentum")
	until := market.Stamp(bars[cutOff].Time)
	asked := run(t, file, "--plugin", command, "--train-until", until, "--retrain-every", "4w")
	slopes := map[int64]float64{}
	forecasts := saveColumn(t, "mean", bars[cutOff:], func(at int) float64 {
		fit := bars[cutOff].Time + (bars[cutOff+at].Time-bars[cutOff].Time)/every*every
		if slopes[fit] == 0 {
			slopes[fit] = momentumOf(closes[:slices.IndexFunc(bars, func(b market.Bar) bool { return b.Time >= fit })])
		}
		return slopes[fit] * lastReturn(closes, cutOff+at)
	})
	AtLeast(t, "fits", len(slopes), 5)
	Equal(t, asked.text(t, report.TradesName), run(t, file, "--forecasts", forecasts).text(t, report.TradesName))
	Equal(t, asked.summary(t).Verdict, report.Edge)
}

func TestAPluginThatLooksAheadFailsTheRun(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", simulate.Market{Bars: 3000, Seed: 1}.Generate())
	for name, cause := range map[string]string{
		"shifted": "look-ahead at the bar 20",
		"seldom":  "look-ahead at the bar 20",
		"centred": "look-ahead at the bar 20",
		"scaled":  "look-ahead at the bar 20",
		"random":  "answers the same bars in two ways",
	} {
		command, _ := toyPlugin(t, name)
		refused(t, cause, "run", file, "--plugin", command, "--out", t.TempDir())
	}
}

func TestABrokenPluginShowsItsErrorAndTheRunCanGoOn(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(1000, 1))
	command, _ := toyPlugin(t, "crossover")
	want := run(t, file, "--plugin", command)
	for name, cause := range map[string]string{
		"crashes":  `(exit status 3); the last that it printed was "the toy has broken"`,
		"stalls":   "it gave no answer in 2s",
		"nonsense": "its position is +Inf",
	} {
		command, folder := toyPlugin(t, name)
		broken := filepath.Join(folder, "broken")
		Check(t, os.WriteFile(broken, nil, 0o600))
		out := t.TempDir()
		args := []string{"run", file, "--plugin", command, "--out", out}
		if name == "stalls" {
			refused(t, cause, with(args, "--plugin-timeout", "2")...)
		} else {
			refused(t, cause, args...)
		}
		Check(t, os.Remove(broken))
		barcast(t, args...)
		same(t, results(out), want)
	}
	refused(t, "not found", "run", file, "--plugin", "no-such-program", "--out", t.TempDir())
}

func TestAFinishedRunAsksItsPluginAgain(t *testing.T) {
	t.Parallel()
	command, folder := toyPlugin(t, "crashes")
	out := t.TempDir()
	args := []string{"run", save(t, "EURUSD", edgeBars(500, 1)), "--plugin", command, "--out", out}
	barcast(t, args...)
	want := results(out).text(t, report.TradesName)
	Check(t, os.WriteFile(filepath.Join(folder, "broken"), nil, 0o600))
	refused(t, "the toy has broken", args...)
	Equal(t, results(out).text(t, report.TradesName), want)
}

func TestNoAnswersOutliveAChangeThatThePluginsCommandDoesNotShow(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	file := save(t, "EURUSD", edgeBars(1000, 1))
	command, folder := toyPlugin(t, "changes")
	replay := func(plugin string, more ...string) results {
		out := t.TempDir()
		in.do(with([]string{"replay", file, "--plugin", plugin, "--out", out}, more...)...)
		return results(out)
	}
	served := func() results {
		server := launch(t, "serve", "plugin", command, "--name", "mine", "--nats", "nats://"+in.address)
		defer server.kill()
		awaitServed(t, in.bus, "mine")
		return replay("mine")
	}
	swept := func() string {
		out := results(t.TempDir())
		in.do("sweep", file, "--plugin", command, "--grid", "deposit=10000,20000", "--out", string(out))
		return out.text(t, "winner/"+report.TradesName) + out.text(t, "sweep.csv")
	}
	before := replay(command)
	same(t, replay(command, "--name", "named"), before)
	same(t, served(), before)
	sweptBefore := swept()

	unfinished := results(t.TempDir())
	slow := []string{"run", file, "--plugin", command, "--out", string(unfinished), "--pace", "300"}
	slow = with(slow, "--batch-rows", "16", "--backlog", "8")
	p := launch(t, slow...)
	awaitSnapshots(t, unfinished)
	p.kill()

	Check(t, os.WriteFile(filepath.Join(folder, "changed"), nil, 0o600))
	want := run(t, file, "--plugin", command)
	if want.text(t, report.TradesName) == before.text(t, report.TradesName) {
		t.Fatal("the change made no difference")
	}
	same(t, replay(command), want)
	same(t, served(), want)
	named := in.connected("replay", file, "--plugin", command, "--name", "named")
	refused(t, "asked an earlier start of its plug-in", named...)
	barcast(t, slow...)
	same(t, unfinished, want)
	if swept() == sweptBefore {
		t.Error("the sweep has its earlier results")
	}
}

func TestAnInterruptedRunPromisesToGoOnOnlyWithoutAPlugin(t *testing.T) {
	t.Parallel()
	file := save(t, "EURUSD", edgeBars(1000, 1))
	interrupted := func(model ...string) string {
		out := results(t.TempDir())
		slow := []string{"run", file, "--out", string(out), "--pace", "100", "--batch-rows", "16", "--backlog", "8"}
		p := launch(t, with(slow, model...)...)
		awaitSnapshots(t, out)
		Check(t, p.Process.Signal(os.Interrupt))
		if p.Wait() == nil {
			t.Error("an interrupted run succeeded")
		}
		return p.stderr.String()
	}
	command, _ := toyPlugin(t, "crossover")
	Contains(t, interrupted("--plugin", command), "interrupted; a plug-in that is started again is asked")
	Contains(t, interrupted("--model", "naive"), "interrupted; the same command goes on from here")
}

func TestRetryGoesOnAfterAPluginsFailure(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	file := save(t, "EURUSD", edgeBars(1000, 1))
	command, folder := toyPlugin(t, "crashes")
	want := run(t, file, "--plugin", command)
	broken := filepath.Join(folder, "broken")
	Check(t, os.WriteFile(broken, nil, 0o600))
	launch(t, "serve", "plugin", command, "--name", "mine", "--nats", "nats://"+in.address)
	awaitServed(t, in.bus, "mine")
	out := t.TempDir()
	args := []string{"replay", file, "--plugin", "mine", "--name", "tried", "--out", out}
	refused(t, "the toy has broken", in.connected(args...)...)
	Check(t, os.Remove(broken))
	in.do("runs", "retry", "tried")
	in.do(args...)
	same(t, results(out), want)
}

func killToy(folder string) {
	text, _ := os.ReadFile(filepath.Join(folder, "id")) // It may be between two lives.
	if id, err := strconv.Atoi(string(text)); err == nil {
		if process, err := os.FindProcess(id); err == nil {
			_ = process.Kill()
		}
	}
	_ = os.Remove(filepath.Join(folder, "id"))
}

func awaitServed(t testing.TB, b *bus.Bus, name string) {
	servers.Eventually(t, "the plug-in", func() bool {
		_, err := plugin.Describe(t.Context(), b, name)
		return err == nil
	})
}

func TestKillsChangeNothingThatAPluginTrades(t *testing.T) {
	urls := servers.StartNATS(t, 1).URLs
	t.Setenv("BARCAST_NATS", urls)
	t.Setenv("BARCAST_STORE", t.TempDir())
	b := Must(bus.Connect(t.Context(), settings.Bus{NATS: urls, Replicas: 1}))(t)
	t.Cleanup(b.Close)
	processes := launchServices(t)
	file := save(t, "EURUSD", edgeBars(5000, 1))
	barcast(t, "ingest", file)
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ name, args, victims string }{
		{"crossover", "", "executor executor features ingest toy toy host"},
		{"momentum", "--retrain-every 2w", "inferencer inferencer calibrator trainer toy toy host"},
	} {
		name := c.name
		args := strings.Fields(c.args)
		command, folder := toyPlugin(t, name)
		host := launch(t, "serve", "plugin", command, "--name", name)
		awaitServed(t, b, name)
		out := t.TempDir()
		replay := launch(t, with([]string{"replay", "EURUSD:H1", "--name", name, "--plugin", name, "--out", out,
			"--batch-rows", "200", "--backlog", "12", "--pace", "1500"}, args...)...)
		servers.Eventually(t, "the run", func() bool {
			_, err := b.Find(t.Context(), name)
			return err == nil
		})
		victims := strings.Fields(c.victims)
		random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
		for _, victim := range victims {
			time.Sleep(time.Duration(random.IntN(600)) * time.Millisecond)
			switch victim {
			case "toy":
				killToy(folder)
			case "host":
				host.kill()
				killToy(folder)
				host = launch(t, "serve", "plugin", command, "--name", name)
			default:
				processes[victim].kill()
				processes[victim] = launch(t, "serve", victim)
			}
		}
		if err := replay.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, &replay.stderr)
		}
		same(t, results(out), run(t, with(args, file, "--plugin", command)...))
		Omits(t, results(out).text(t, report.SummaryName), asPlugin)
	}
}

func TestAPluginTradesLiveAsInAReplayAndOpensNothingWhileBroken(t *testing.T) {
	t.Parallel()
	const (
		past    = 300
		seconds = 5
	)
	in := startInstallation(t)
	bars := aroundNow(past, 200, seconds)
	ingest := func(count int) {
		time.Sleep(time.Until(time.Unix(bars[count-1].Time+seconds, 0)))
		in.do("ingest", save(t, "BTCUSD", bars[:count]), "--timezone", "UTC")
	}
	ingest(past)
	command, folder := toyPlugin(t, "flips")
	args := []string{"BTCUSD:S5", "--plugin", command, "--max-spread", "1e6"}
	launch(t, in.connected(with([]string{"trade"}, args...)...)...)
	servers.Eventually(t, "the run", func() bool {
		_, err := in.bus.Find(t.Context(), "paper")
		return err == nil
	})
	in.awaitBars("paper", past)
	count := past
	nextOrders := func() []trading.Entry {
		count = max(count+1, int(time.Now().Unix()-bars[0].Time)/seconds+1)
		ingest(count)
		in.awaitBars("paper", count)
		isEarlier := func(e trading.Entry) bool { return e.Time <= bars[count-1].Time }
		return slices.DeleteFunc(in.entries("paper", trading.Ordered), isEarlier)
	}
	AtLeast(t, "orders", len(nextOrders()), 1)
	from := market.Stamp(in.entries("paper", trading.Ordered)[0].Time - 1)
	killToy(folder)
	Equal(t, len(nextOrders()), 2)
	live := in.entries("paper", trading.Ordered, trading.Opened)
	in.do(with([]string{"replay", "--name", "again", "--out", t.TempDir(), "--trade-from", from}, args...)...)
	Equal(t, in.entries("again", trading.Ordered, trading.Opened)[:len(live)], live)

	Check(t, os.WriteFile(filepath.Join(folder, "broken"), nil, 0o600))
	Equal(t, len(nextOrders()), 0)
	Contains(t, in.do("status", "paper"), "the toy has broken")
	Check(t, os.Remove(filepath.Join(folder, "broken")))
	nextOrders()
	Equal(t, len(nextOrders()), 2)
	Omits(t, in.do("status", "paper"), "the toy has broken")
}

// BenchmarkPluginCall times what a plug-in that does nothing adds to a live bar, with a window of the average length.
// PLUGIN may give the command of another such policy.
func BenchmarkPluginCall(b *testing.B) {
	urls := servers.StartNATS(b, 1).URLs
	command, _ := toyPlugin(b, "nothing")
	launch(b, "serve", "plugin", cmp.Or(os.Getenv("PLUGIN"), command), "--name", "nothing", "--nats", urls)
	system := Must(bus.Connect(b.Context(), settings.Bus{NATS: urls}))(b)
	b.Cleanup(system.Close)
	awaitServed(b, system, "nothing")
	run := bus.Run{Name: "bench", Series: []archive.History{{Parts: make([]archive.Part, 1)}}}
	run.Settings.Plugin = "nothing"
	session := Must(plugin.NewLink(system, nil, run))(b).Session(plugin.Policy, 0)
	ask := func(rows []plugin.Row) {
		Must(session.Ask(b.Context(), rows, func(*plugin.Answer) error { return nil }))(b)
	}
	ask(make([]plugin.Row, 3000))
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		ask(make([]plugin.Row, 1))
		times = append(times, time.Since(began))
	}
	reportPercentiles(b, "call", times)
}
