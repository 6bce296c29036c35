//go:build long

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

func symbolOf(index int) string { return fmt.Sprintf("S%04d", index) }

// saveMany writes a file of bars for each of some series.
func saveMany(t *testing.T, series, bars int) []string {
	folder := t.TempDir()
	var files []string
	for i := range series {
		file := filepath.Join(folder, symbolOf(i)+".csv")
		Check(t, os.WriteFile(file, simulate.CSV(edgeBars(bars, uint64(i))), 0o600))
		files = append(files, file)
	}
	return files
}

// endsWithin runs a command that must succeed in some time, and logs what it took.
func endsWithin(t *testing.T, limit time.Duration, args ...string) {
	t.Helper()
	began := time.Now()
	p := launch(t, args...)
	watchdog := time.AfterFunc(limit, func() { _ = p.Process.Kill() })
	defer watchdog.Stop()
	if err := p.Wait(); err != nil {
		t.Fatalf("%s ended after %v with %v\n%s", args[0], time.Since(began), err, &p.stderr)
	}
	cpu := p.ProcessState.UserTime() + p.ProcessState.SystemTime()
	t.Logf("%s took %.1f s, and %.1f s of CPU", args[0], time.Since(began).Seconds(), cpu.Seconds())
}

func TestFiftyRunsOfThreeHundredSeriesAllEnd(t *testing.T) {
	files := saveMany(t, 300, 600)
	var first string
	for i := range 50 {
		out := results(t.TempDir())
		endsWithin(t, 10*time.Minute, with([]string{"run", "--model", "naive", "--out", string(out)}, files...)...)
		forecasts := out.text(t, report.ForecastsName)
		if i == 0 {
			first = forecasts
		}
		if forecasts != first {
			t.Errorf("run %d has other forecasts than the first", i+1)
		}
		Equal(t, out.summary(t).Bars, 300*600)
		Check(t, os.RemoveAll(string(out)))
	}
}

func TestFiveThousandSeriesInOneProcessAndOnAStockServer(t *testing.T) {
	const series, bars = 5000, 300
	files := saveMany(t, series, bars)
	local := results(t.TempDir())
	endsWithin(t, 30*time.Minute, with([]string{"run", "--model", "naive", "--out", string(local)}, files...)...)
	Equal(t, local.summary(t).Bars, series*bars)

	t.Setenv("BARCAST_NATS", servers.StartNATS(t, 1).URLs)
	t.Setenv("BARCAST_STORE", t.TempDir())
	launchServices(t)
	served := results(t.TempDir())
	endsWithin(t, 30*time.Minute, with([]string{"replay", "--model", "naive", "--out", string(served)}, files...)...)
	if served.text(t, report.ForecastsName) != local.text(t, report.ForecastsName) {
		t.Error("the forecasts differ")
	}
	Equal(t, served.summary(t).Trading, local.summary(t).Trading)
	endsWithin(t, 5*time.Minute, "status")
}

// usage is what a soak must keep flat.
type usage struct{ heapMegabytes, descriptors, goroutines, consumers float64 }

// soak feeds single bars to a run that follows them, and watches the process that serves it.
type soak struct {
	*installation
	js   jetstream.JetStream
	http string
}

func (s soak) usage() usage {
	response := Must(http.Get("http://" + s.http + "/metrics"))(s)
	defer response.Body.Close()
	text := string(Must(io.ReadAll(response.Body))(s))
	metric := func(name string) float64 {
		_, rest, _ := strings.Cut(text, "\n"+name+" ")
		value, _, _ := strings.Cut(rest, "\n")
		return Must(strconv.ParseFloat(value, 64))(s)
	}
	return usage{
		// The collector's goal is a fixed multiple of the live heap, so it does not swing as the heap in use does.
		heapMegabytes: metric("go_memstats_next_gc_bytes") / 1e6,
		descriptors:   metric("process_open_fds"),
		goroutines:    metric("go_goroutines"),
		consumers:     float64(Must(s.js.AccountInfo(s.Context()))(s).Consumers),
	}
}

// awaitTaken waits until the executor has committed some count of bars of every series.
func (s soak) awaitTaken(run bus.Run, count int) {
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	defer cancel()
	for {
		tail, _, err := bus.Tail(ctx, s.bus, run.Account(bus.Ledger), trading.LedgerSchema)
		Check(s, err)
		if len(tail.Inputs) > 0 && slices.Min(tail.Inputs) >= int64(count) {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func median(samples []usage, of func(usage) float64) float64 {
	var values []float64
	for _, sample := range samples {
		values = append(values, of(sample))
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func TestASoakOfSingleBarsKeepsEverythingFlat(t *testing.T) {
	const series, history, rounds = 20, 300, 5000
	s := soak{installation: newInstallation(t, t.TempDir(), t.TempDir())}
	s.http = fmt.Sprint("127.0.0.1:", servers.FreePorts(t, 1)[0])
	t.Setenv("BARCAST_HTTP", s.http)
	s.start()
	conn := Must(nats.Connect(s.address))(t)
	t.Cleanup(conn.Close)
	s.js = Must(jetstream.New(conn))(t)

	var bars [series][]market.Bar
	replay := slices.Concat([]string{"replay", "--name", "soak", "--follow", "--timezone", "UTC"}, models["gp"])
	for i := range bars {
		bars[i] = edgeBars(history+rounds, uint64(i))
		replay = append(replay, save(t, symbolOf(i), bars[i][:history]))
	}
	s.do(replay...)
	run := s.find("soak")

	var samples []usage
	mostObjects := 0
	for round := range rounds {
		for i := range bars {
			data := Must(wire.Bars.Encode(nil, bars[i][history+round:][:1]))(t)
			Must(s.js.Publish(t.Context(), "barcast-bars."+symbolOf(i)+".H1", data))(t)
		}
		// The account may hold back a series' newest bar until the other series have theirs.
		s.awaitTaken(run, history+round)
		if round%50 == 49 {
			samples = append(samples, s.usage())
			mostObjects = max(mostObjects, len(Must(s.store.List(t.Context(), run.Folder()))(t)))
		}
	}

	fifth := len(samples) / 5
	early := samples[fifth : 2*fifth]
	late := samples[4*fifth:]
	flat := func(what string, slack float64, of func(usage) float64) {
		t.Logf("%s: %.0f in the second fifth, %.0f in the last", what, median(early, of), median(late, of))
		AtMost(t, what, median(late, of), median(early, of)*slack)
	}
	flat("the heap's goal in MB", 1.15, func(u usage) float64 { return u.heapMegabytes })
	flat("descriptors", 1.25, func(u usage) float64 { return u.descriptors })
	flat("goroutines", 1.1, func(u usage) float64 { return u.goroutines })
	flat("consumers", 1, func(u usage) float64 { return u.consumers })
	t.Logf("at most %d objects of the run, and %d of history at the end",
		mostObjects, len(Must(s.store.List(t.Context(), "history"))(t)))
	AtMost(t, "objects of the run", mostObjects, 499)
	AtLeast(t, "entries of the ledger", len(s.entries("soak")), 1000)
}
