package main

import (
	"fmt"
	"os"
	"os/exec"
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
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// From the inbox, a bar takes six hops: to bars, features, forecasts, calibrated, the ledger and orders.
const (
	hops = 6
	// liveHistory is the bars that each series has before the timed ones.
	liveHistory = 200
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

// A liveMarket is six processes and a server that syncs every message, with a run in which every bar opens a position.
type liveMarket struct {
	*testing.B
	js      jetstream.JetStream
	symbols []string
	bars    [][]market.Bar
	orders  jetstream.MessagesContext
}

func newLiveMarket(b *testing.B, symbols, bars int) liveMarket {
	address := fmt.Sprint("127.0.0.1:", servers.FreePorts(b, 1)[0])
	system := Must(bus.Embed(b.Context(), b.TempDir(), address))(b)
	b.Cleanup(system.Close)
	system.Store = store.Directory(b.TempDir())
	b.Setenv("BARCAST_NATS", address)
	b.Setenv("BARCAST_STORE", fmt.Sprint(system.Store))
	launchServices(b)
	conn := Must(nats.Connect(address))(b)
	b.Cleanup(conn.Close)

	m := liveMarket{B: b, js: Must(jetstream.New(conn))(b)}
	args := strings.Fields(`replay --name live --follow --timezone UTC --model gp --horizons 1 --calibrate=false
		--min-z 0 --limits=false --lots 1 --deposit 1e9 --hurdle spread --stop-atr 100 --target-atr 100`)
	args = append(args, "--instruments", "{share: {spread_floor: 0, spread_bps: 0, sessions: always}}")
	for i := range symbols {
		own := edgeBars(liveHistory+bars, uint64(i+1))
		for k := range own {
			own[k].Spread = 0
		}
		m.symbols = append(m.symbols, fmt.Sprint("S", i))
		m.bars = append(m.bars, own)
		args = append(args, save(b, m.symbols[i], own[:liveHistory]))
	}
	barcast(b, args...)
	run := Must(system.Find(b.Context(), "live"))(b)
	f := following{TB: b, bus: system, run: run}
	for f.status(run.Account(bus.Ledger)).Count < int64(symbols*liveHistory) {
		time.Sleep(100 * time.Millisecond)
	}
	time.Sleep(2*time.Second + time.Duration(symbols)*20*time.Millisecond) // The history's statuses are still written.
	m.orders = m.newMessages(run.Account(bus.Orders).Stream)
	return m
}

func (m liveMarket) newMessages(stream string) jetstream.MessagesContext {
	config := jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:   Must(m.js.Stream(m.Context(), stream))(m).CachedInfo().State.LastSeq + 1,
	}
	return Must(Must(m.js.OrderedConsumer(m.Context(), stream, config))(m).Messages())(m)
}

// publish sends a bar of every symbol, and gives the time from the first of them to each one's order.
func (m liveMarket) publish(bar int) (times []time.Duration) {
	var messages []*nats.Msg
	for i, symbol := range m.symbols {
		data := Must(wire.Bars.Encode(nil, m.bars[i][liveHistory+bar:][:1]))(m)
		messages = append(messages, &nats.Msg{Subject: "barcast-bars." + symbol + ".H1", Data: data})
	}
	began := time.Now()
	for _, message := range messages {
		Must(m.js.PublishMsgAsync(message))(m)
	}
	for len(times) < len(m.symbols) {
		message, err := m.orders.Next(jetstream.NextMaxWait(20 * time.Second))
		if err != nil {
			m.Fatalf("bar %d brought only %d orders: %v\n%s", bar, len(times), err, barcast(m, "status"))
		}
		took := time.Since(began)
		if len(message.Data()) == 0 {
			continue
		}
		for _, order := range Must(trading.LedgerSchema.Decode(message.Data(), nil))(m) {
			if order.Reason == "" {
				times = append(times, took)
			}
		}
	}
	return times
}

func reportPercentiles(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, name+"-p50-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1e3, name+"-p99-ms")
}

// BenchmarkLiveBar times a bar from its publisher to its order, in turn with as many bare hops through the same server.
// Run it with -benchtime 500x.
func BenchmarkLiveBar(b *testing.B) {
	// The gap lets the pipeline fall idle between bars, as it does in a live market.
	const gap = 40 * time.Millisecond
	m := newLiveMarket(b, 1, 20_000)
	for hop := range hops + 1 {
		Must(m.js.CreateStream(b.Context(), jetstream.StreamConfig{Name: hopName(hop)}))(b)
	}
	for hop := range hops {
		p := &process{Cmd: exec.Command(Must(os.Executable())(b))}
		p.Env = append(os.Environ(), fmt.Sprint(asRelay, "=", hop))
		Check(b, p.Start())
		b.Cleanup(p.kill)
	}
	lastHop := m.newMessages(hopName(hops))
	payload := Must(wire.Bars.Encode(nil, m.bars[0][:1]))(b)

	var ours, bare []time.Duration
	for bar := 0; b.Loop(); bar++ {
		time.Sleep(gap)
		ours = append(ours, m.publish(bar)...)
		time.Sleep(gap)
		began := time.Now()
		Must(m.js.PublishAsync(hopName(0), payload))(b)
		Must(lastHop.Next())(b)
		bare = append(bare, time.Since(began))
	}
	reportPercentiles(b, "order", ours)
	reportPercentiles(b, "bare", bare)
}

// BenchmarkLiveBurst times the bars of 500 symbols, which are published together, to their orders. Run it with
// -benchtime 12x or more, so that it takes in the bars at which snapshots fall due.
func BenchmarkLiveBurst(b *testing.B) {
	const gap = 10 * time.Second
	m := newLiveMarket(b, 500, 200)
	var times []time.Duration
	for bar := 0; b.Loop(); bar++ {
		time.Sleep(gap)
		times = append(times, m.publish(bar)...)
		b.Log(times[len(times)-1])
	}
	reportPercentiles(b, "order", times)
}
