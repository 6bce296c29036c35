package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/servers"
	"github.com/barcast/barcast/internal/terminaltest"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// A stopwatch adds up the seconds of a benchmark's steps, by name.
type stopwatch map[string]float64

func (s stopwatch) time(name string, step func()) {
	began := time.Now()
	step()
	s[name] += time.Since(began).Seconds()
}

func (s stopwatch) report(b *testing.B) {
	for name, seconds := range s {
		b.ReportMetric(seconds/float64(b.N), name+"-s")
	}
}

// BenchmarkRunningSystem times the Go client's calls to `serve all`, and the return of a run whose bus was lost.
func BenchmarkRunningSystem(b *testing.B) {
	for _, size := range []struct{ series, bars int }{{1, 1000}, {1, 30_000}, {1, 300_000}, {200, 1500}} {
		b.Run(fmt.Sprintf("%dx%d", size.series, size.bars), func(b *testing.B) {
			var files []string
			for i := range size.series {
				files = append(files, save(b, fmt.Sprint("S", i), aroundNow(size.bars, 0, 60)))
			}
			watch := stopwatch{}
			for b.Loop() {
				timeSystem(startInstallation(b), watch, files, size.series*size.bars)
			}
			watch.report(b)
		})
	}
}

func timeSystem(in *installation, watch stopwatch, files []string, bars int) {
	ctx := in.Context()
	connection := settings.Defaults[settings.Connection]()
	connection.NATS = in.address
	connection.Store = string(in.store)
	system := Must(client.Connect(ctx, connection))(in)
	defer system.Close()
	output := func() settings.Output {
		fresh := settings.Defaults[settings.Output]()
		fresh.Out = in.TempDir()
		return fresh
	}
	request := client.NewRequest()
	request.Settings.Name = "naive"
	options := client.IngestOptions{Reading: request.Reading}
	options.Timezone = "UTC"

	watch.time("ingest", func() {
		for _, ingested := range Must(system.Ingest(ctx, files, options))(in) {
			request.Series = append(request.Series, ingested.Series.String())
		}
	})
	watch.time("replay", func() { Must(system.Replay(ctx, request, output(), func(string) {}))(in) })
	request.Name = "live"
	watch.time("follow", func() {
		Must(system.Start(ctx, request, true))(in)
		in.awaitBars("live", bars)
	})
	in.awaitArchived("live")
	// A report waits for each series' status, which follows its rows by some seconds where the series are many.
	servers.Eventually(in, "the scores", func() bool {
		scored := 0
		for _, status := range Must(in.bus.Latest(ctx, "live.>"))(in) {
			if kind := client.KindOfStage(status); kind == bus.Forecasts || kind == bus.Calibrated {
				scored += int(status.Count)
			}
		}
		return scored == 2*bars
	})
	question := settings.Defaults[settings.Question]()
	watch.time("forecast", func() { Must(system.Forecast(ctx, "live", nil, nil, question))(in) })
	watch.time("report", func() { Check(in, system.Report(ctx, output(), nil, []string{"live"})) })
	watch.time("report-command", func() { in.do("report", "live", "--out", in.TempDir()) })
	operator := Must(client.ConnectOperator(ctx, connection.Bus))(in)
	defer operator.Close()
	watch.time("halt", func() { Must(operator.Halt(ctx, "live"))(in) })
	in.awaitArchived("live")

	in.loseNATS()
	in.start()
	watch.time("restore", func() { Contains(in, in.do("runs", "restore", "live"), "live: halted") })
	watch.time("catch-up", func() {
		run := in.find("live")
		schema := wire.Calibrated(forecast.Describe(run.Settings.Model, 0))
		for _, history := range run.Series {
			servers.Eventually(in, "the forecasts", func() bool {
				tail, _, err := bus.Tail(ctx, in.bus, run.Topic(bus.Calibrated, history.Series), schema)
				return err == nil && tail.Next() == int64(history.Count())
			})
		}
	})
	in.services.kill()
}

// BenchmarkMetaTraderFeed times a series' backfill from the fake terminal, in its folder and over a bridge.
func BenchmarkMetaTraderFeed(b *testing.B) {
	for _, way := range []string{"folder", "bridge"} {
		for _, bars := range []int{1000, 30_000, 300_000} {
			b.Run(fmt.Sprint(way, "/", bars), func(b *testing.B) {
				watch := stopwatch{}
				for b.Loop() {
					timeBackfill(b, watch, way == "bridge", aroundNow(bars, 10, 60))
				}
				watch.report(b)
			})
		}
	}
}

func timeBackfill(b *testing.B, watch stopwatch, bridged bool, bars []market.Bar) {
	terminal := terminaltest.Start(b)
	terminal.Do(func(s *terminaltest.State) { s.Bars["EURUSD_M1"] = bars })
	urls := servers.StartNATS(b, 1).URLs
	folder := store.Directory(b.TempDir())
	serve := []string{"serve", "all", "--nats", urls, "--store", string(folder)}
	serve = with(serve, "--feed", "metatrader=EURUSD:M1", "--feed-from", market.Stamp(bars[0].Time))
	access := []string{"--metatrader", terminal.Folder, "--timezone", "mt5"}
	if bridged {
		defer launch(b, with([]string{"bridge", "--nats", urls}, access...)...).kill()
	} else {
		serve = with(serve, access...)
	}
	series := Must(market.ParseSeries("EURUSD:M1"))(b)
	lastClosed := bars[len(bars)-11].Time
	watch.time("backfill", func() {
		defer launch(b, serve...).kill()
		servers.Eventually(b, "the history", func() bool {
			history, err := archive.ReadHistory(b.Context(), folder, series)
			return err == nil && history.Last() >= lastClosed
		})
	})
}
