package k8s

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/wire"
)

// memoryCap is the most memory that junk may make a service take.
const memoryCap = 256 << 20

// quickStart is the chart's, with its own NATS and S3.
type quickStart struct {
	*cluster
	nats, monitor, ca string
	secrets           map[string][]byte
	client            []string
	pods              map[string]*process
	http              map[string]string
}

func (q *quickStart) start() {
	install := []string{"barcast", "./barcast", "--set", "quickStart.enabled=true,services.trainer.gpus=0"}
	install = append(install, "--set", "console.enabled=true")
	Must(q.helm(install...))(q)
	q.secrets = q.secret("barcast-quick-start")
	Must(q.helm(install...))(q)
	Equal(q, q.secret("barcast-quick-start"), q.secrets)

	const seaweedPorts = 7
	ports := servers.FreePorts(q, 3+len(services)+seaweedPorts)
	q.nats = loopback(ports[0])
	q.monitor = loopback(ports[1])
	q.ca = filepath.Join(q.TempDir(), "ca.crt")
	q.addresses = []string{
		"0.0.0.0:4222", q.nats,
		"barcast-nats:4222", q.nats,
		"0.0.0.0:8222", q.monitor,
		"barcast-s3:9000", loopback(ports[2]),
		"bind=0.0.0.0 -s3.port=9000", fmt.Sprint("bind=127.0.0.1 -s3.port=", ports[2]),
	}
	for i, port := range ports[3+len(services):] {
		q.addresses = append(q.addresses, fmt.Sprint(7101+i), fmt.Sprint(port))
	}
	Check(q, os.WriteFile(q.ca, q.secrets["ca.crt"], 0o600))
	q.client = []string{
		"BARCAST_NATS=" + q.nats,
		"BARCAST_NATS_CA=" + q.ca,
		"BARCAST_NATS_USER=client",
		"BARCAST_NATS_PASSWORD=" + string(q.secrets["client"]),
		"BARCAST_STORE=s3://barcast",
		"BARCAST_S3_ENDPOINT=http://" + loopback(ports[2]),
		"AWS_ACCESS_KEY_ID=" + string(q.secrets["AWS_ACCESS_KEY_ID"]),
		"AWS_SECRET_ACCESS_KEY=" + string(q.secrets["AWS_SECRET_ACCESS_KEY"]),
	}

	// Services that start before their servers are live, and become ready.
	q.pods = map[string]*process{}
	q.http = map[string]string{}
	var spec pod
	for i, service := range services {
		q.http[service] = "http://" + loopback(ports[3+i])
		q.pods[service], spec = q.run("deployment", "barcast-"+service, "0.0.0.0:8080", loopback(ports[3+i]))
	}
	answers := func(p probe, want int) {
		for _, service := range services {
			servers.Eventually(q, service+p.HTTPGet.Path, func() bool {
				status, _ := get(q.http[service] + p.HTTPGet.Path)
				return status == want
			})
		}
	}
	answers(spec.Containers[0].LivenessProbe, http.StatusOK)
	answers(spec.Containers[0].ReadinessProbe, http.StatusServiceUnavailable)
	for _, server := range []string{"barcast-nats", "barcast-s3"} {
		Check(q, q.admit("statefulset", server))
		q.run("statefulset", server)
	}
	answers(spec.Containers[0].ReadinessProbe, http.StatusOK)
}

// queued is the depth of the queue as KEDA reads it.
func (q *quickStart) queued() (jobs int) {
	type consumer struct {
		Name       string
		Pending    int `json:"num_pending"`
		AckPending int `json:"num_ack_pending"`
	}
	var page struct {
		Accounts []struct {
			Streams []struct {
				Consumers []consumer `json:"consumer_detail"`
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	trigger := fetch[struct {
		Spec struct {
			Triggers [1]struct{ Metadata map[string]string }
		}
	}](q.cluster, "scaledobject", "barcast-trainer").Spec.Triggers[0].Metadata
	_, text := get("http://" + q.monitor + "/jsz?consumers=true&acc=" + trigger["account"])
	Check(q, json.Unmarshal([]byte(text), &page))
	for _, stream := range page.Accounts[0].Streams {
		for _, c := range stream.Consumers {
			if c.Name == trigger["consumer"] {
				jobs += c.Pending + c.AckPending
			}
		}
	}
	return jobs
}

func (q *quickStart) replays() {
	file := saveBars(q.T, "EURUSD", 2000, 1)
	got := q.TempDir()
	want := q.TempDir()
	network := strings.Fields("--model ginar-tiny --steps 300 --batch 16 --learning-rate 0.01 " +
		"--calibrate=false --min-z 0.05")
	q.pods["trainer"].kill()
	client := start(q.T, q.client, slices.Concat([]string{"barcast", "replay", file, "--out", got}, network)...)
	servers.Eventually(q, "a job with no trainer", func() bool { return q.queued() == 1 })
	q.pods["trainer"].start()
	Check(q, client.running.Wait())
	Equal(q, q.queued(), 0)
	do(q.T, nil, slices.Concat([]string{"barcast", "run", file, "--out", want, "--device", "cpu"}, network)...)
	sameFiles(q.T, got, want)

	// The inferencer's rights are enough to retrain.
	follow := strings.Fields("barcast replay EURUSD:H1 --name live --follow " +
		"--train-until 2021-03-01 --retrain-every 4w")
	do(q.T, q.client, slices.Concat(follow, network)...)
	servers.Eventually(q, "a retraining", func() bool {
		return strings.Contains(do(q.T, q.client, "barcast", "status", "live"), "which scored")
	})
}

func (q *quickStart) connect(user string, refusals chan<- error) *nats.Conn {
	conn, err := nats.Connect(q.nats,
		nats.RootCAs(q.ca),
		nats.UserInfo(user, string(q.secrets[user])),
		nats.CustomInboxPrefix("_INBOX_"+user),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }),
	)
	Check(q, err)
	q.Cleanup(conn.Close)
	return conn
}

func (q *quickStart) guardsTheOrders() {
	for _, user := range append(services[:5:5], "client") {
		refusals := make(chan error, 2)
		subjects := []string{"barcast.live.orders", "barcast.live.ledger", "barcast-stored.barcast.live.orders"}
		for _, subject := range subjects {
			Check(q, q.connect(user, refusals).Publish(subject, nil))
			Fails(q, <-refusals, `Permissions Violation for Publish to "`+subject)
		}
	}
	causes := map[string]string{
		"BARCAST_NATS_PASSWORD=wrong":                "Authorization Violation",
		"BARCAST_NATS_CA=":                           "certificate",
		"BARCAST_NATS=nats://client:wrong@" + q.nats: "must hold no credentials",
	}
	for variable, cause := range causes {
		_, err := try(append(q.client, variable), "", "barcast", "status")
		Fails(q, err, cause)
		Omits(q, err.Error(), "wrong")
	}
}

// metric sums the samples whose name, perhaps with its labels, matches a regular expression.
func (q *quickStart) metric(service, name string) (sum float64) {
	_, text := get(q.http[service] + "/metrics")
	for _, match := range regexp.MustCompile(`(?m)^`+name+`(?:\{.*\})? (\S+)$`).FindAllStringSubmatch(text, -1) {
		sum += Must(strconv.ParseFloat(match[1], 64))(q)
	}
	return sum
}

// setsJunkAside has a faulty features service write, beside its own messages, more junk than the subject has room for.
func (q *quickStart) setsJunkAside() {
	const junk = 60
	conn := q.connect("features", nil)
	bars := Must(wire.Bars.Encode(nil, make([]market.Bar, 3)))(q)
	headers := func(rows string) nats.Header {
		return nats.Header{
			"Barcast-Format": {"1"},
			"Barcast-Epoch":  {"1"},
			"Barcast-Row":    {"2000"},
			"Barcast-Rows":   {rows},
		}
	}
	kinds := []nats.Msg{
		{Data: []byte("no headers")},
		{Header: headers("3"), Data: bars},
		{Header: headers("3"), Data: bars[:len(bars)/2]},
		{Header: headers("99999999999")},
		{Header: headers("1"), Data: bytes.Repeat([]byte{0xff, 0xff, 0xff, 0x7f}, 250_000)},
	}
	for i := range junk {
		kind := &kinds[i%len(kinds)]
		servers.Eventually(q, "room", func() bool {
			message := &nats.Msg{Subject: "barcast.live.features.EURUSD.H1", Header: kind.Header, Data: kind.Data}
			reply := Must(conn.RequestMsg(message, time.Minute))(q)
			return !bytes.Contains(reply.Data, []byte("error"))
		})
	}
	do(q.T, q.client, "barcast", "ingest", saveBars(q.T, "EURUSD", 2001, 1))
	servers.Eventually(q, "the next bar", func() bool {
		status := do(q.T, q.client, "barcast", "status", "live")
		return regexp.MustCompile(`live.ledger +running +2001`).MatchString(status) &&
			strings.Contains(status, fmt.Sprint("set aside: ", junk))
	})
	Equal(q, q.metric("features", "barcast_set_aside_total")+q.metric("inferencer", "barcast_set_aside_total"), junk)
	Near(q, "the inferencer's memory", q.metric("inferencer", "process_resident_memory_bytes"), 0, memoryCap)
}

// showsAStoppedFeed trades on paper on bars that ended long ago.
func (q *quickStart) showsAStoppedFeed() {
	do(q.T, q.client, "barcast", "trade", saveBars(q.T, "GBPUSD", 300, 2), "--timezone", "UTC")
	servers.Eventually(q, "a stale series", func() bool { return q.metric("executor", "barcast_stale_series") == 1 })
}

func (q *quickStart) hasTheMetricsThatItsRulesRead() {
	AtLeast(q, "the equity", q.metric("executor", `barcast_equity\{.*run="live".*\}`), 10000.01)
	AtLeast(q, "the count of steps", q.metric("trainer", "barcast_training_steps_total"), 301)
	exported := ""
	for _, service := range services {
		_, text := get(q.http[service] + "/metrics")
		exported += text
	}
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		rules := Must(os.ReadFile(filepath.Join("barcast", "files", file)))(q)
		for _, match := range regexp.MustCompile(`(barcast_\w+)\{`).FindAllSubmatch(rules, -1) {
			if !strings.Contains(exported, "\n"+string(match[1])+"{") {
				q.Errorf("%s reads %s, which no service has", file, match[1])
			}
		}
	}
}

// stops wants each service to end cleanly, with a log of JSON that holds no secret and no refusal.
func (q *quickStart) stops() {
	for service, p := range q.pods {
		p.signal(syscall.SIGTERM)
		Check(q, p.running.Wait())
		for line := range strings.Lines(p.logged()) {
			if !json.Valid([]byte(line)) || strings.Contains(line, "NATS refused") ||
				strings.Contains(line, string(q.secrets[service])) ||
				strings.Contains(line, string(q.secrets["AWS_SECRET_ACCESS_KEY"])) {
				q.Errorf("%s logged %s", service, line)
			}
		}
	}
}
