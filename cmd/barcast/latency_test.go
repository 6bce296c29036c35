package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

// A bar is stored, and then takes five hops: to features, forecasts, calibrated, the ledger and orders.
const (
	hops = 5
	// barGap lets the pipeline fall idle between bars, as it does in a live market.
	barGap = 25 * time.Millisecond
	// asRelay makes this binary a bare hop, given its number.
	asRelay = "TEST_AS_RELAY"
)

func hopName(hop int) string { return fmt.Sprint("hop", hop) }

// relay copies each message of one stream to the next, and does nothing else.
func relay(number string) error {
	hop, _ := strconv.Atoi(number)
	conn, err := nats.Connect(os.Getenv("BARCAST_NATS"))
	if err != nil {
		return err
	}
	js, err := conn.JetStream()
	if err != nil {
		return err
	}
	subscription, err := js.SubscribeSync(hopName(hop), nats.OrderedConsumer())
	if err != nil {
		return err
	}
	for {
		message, err := subscription.NextMsg(time.Hour)
		if err != nil {
			return err
		}
		if _, err := js.Publish(hopName(hop+1), message.Data); err != nil {
			return err
		}
	}
}

// BenchmarkLiveBar times a bar to its order through six processes, with every message synced to disk,
// in turn with five bare hops through the same server. Run it with -benchtime 1000x.
func BenchmarkLiveBar(b *testing.B) {
	const history = 300
	ctx := b.Context()
	address := fmt.Sprint("127.0.0.1:", servers.FreePorts(b, 1)[0])
	system := Must(bus.Embed(ctx, b.TempDir(), address))(b)
	b.Cleanup(system.Close)
	b.Setenv("BARCAST_NATS", address)
	b.Setenv("BARCAST_STORE", b.TempDir())
	launchServices(b)
	conn := Must(nats.Connect(address))(b)
	b.Cleanup(conn.Close)
	js := Must(jetstream.New(conn))(b)
	for hop := range hops + 1 {
		Must(js.CreateStream(ctx, jetstream.StreamConfig{Name: hopName(hop)}))(b)
	}
	for hop := range hops {
		p := &process{Cmd: exec.Command(Must(os.Executable())(b))}
		p.Env = append(os.Environ(), fmt.Sprint(asRelay, "=", hop))
		Check(b, p.Start())
		b.Cleanup(p.kill)
	}

	// With these settings nearly every bar brings an order.
	bars := edgeBars(20000, 1)
	barcast(b, "replay", save(b, "EURUSD", bars[:history]), "--name", "live", "--follow",
		"--model", "gp", "--horizons", "1", "--calibrate=false", "--min-z", "0", "--limits=false",
		"--lots", "0.01", "--instruments", "{EURUSD: {spread_floor: 0}}")
	live, _, err := system.Runs.Get(ctx, "live")
	f := following{TB: b, bus: system, run: Must(live, err)(b), bars: bars}
	f.feed(history)
	feed := Must(bus.Claim(ctx, system, f.topic(bus.Bars), wire.Bars))(b)
	last := func(stream string) jetstream.MessagesContext {
		next := Must(js.Stream(ctx, stream))(b).CachedInfo().State.LastSeq + 1
		config := jetstream.OrderedConsumerConfig{
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
			OptStartSeq:   next,
		}
		consumer := Must(js.OrderedConsumer(ctx, stream, config))(b)
		return Must(consumer.Messages())(b)
	}
	orders := last(f.run.Account(bus.Orders).Stream)
	lastHop := last(hopName(hops))
	payload := Must(wire.Bars.Encode(nil, bars[:1]))(b)

	var ours, bare []time.Duration
	for next := history; b.Loop(); next++ {
		time.Sleep(barGap)
		began := time.Now()
		Check(b, feed.Append(ctx, []market.Bar{bars[next]}, bus.Mark{}))
		order, _ := orders.Next(jetstream.NextMaxWait(time.Second)) // A bar may bring no order.
		if order != nil && len(order.Data()) > 0 {
			ours = append(ours, time.Since(began))
		}
		time.Sleep(barGap)
		began = time.Now()
		Must(js.Publish(ctx, hopName(0), payload))(b)
		Must(lastHop.Next())(b)
		bare = append(bare, time.Since(began))
	}
	b.ReportMetric(float64(len(ours)), "orders")
	for name, times := range map[string][]time.Duration{"order": ours, "bare": bare} {
		slices.Sort(times)
		if len(times) > 0 {
			b.ReportMetric(times[len(times)/2].Seconds()*1e3, name+"-p50-ms")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1e3, name+"-p99-ms")
		}
	}
}
