package k8s

import (
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

var (
	faultCount = flag.Int("faults", 10, "how many faults to cause")
	faultSeed  = flag.Uint64("seed", 1, "which faults to cause")
)

// system is six service processes, three NATS servers and MinIO.
type system struct {
	*testing.T
	env      []string
	random   *mathrand.Rand
	nats     []*process
	monitors []string
	minio    *process
	services map[string]*process
	bus      *bus.Bus
	// run is the one under way, and takeover the longest that a frozen owner held one up.
	run      string
	takeover time.Duration
}

func startSystem(t *testing.T) *system {
	need(t, "nats-server", "minio")
	ports, s := servers.FreePorts(t, 10), &system{T: t, random: mathrand.New(mathrand.NewPCG(*faultSeed, 0)), services: map[string]*process{}}
	var urls, routes []string
	for i := range 3 {
		urls, routes, s.monitors = append(urls, "nats://"+loopback(ports[i])), append(routes, "nats://"+loopback(ports[3+i])), append(s.monitors, loopback(ports[6+i]))
	}
	for i := range 3 {
		config := filepath.Join(t.TempDir(), "nats.conf")
		Check(t, os.WriteFile(config, fmt.Appendf(nil, "server_name: n%d\nlisten: %q\nhttp: %q\njetstream { store_dir: %q, sync_interval: always }\ncluster { name: test, listen: %q, routes: %s }\n",
			i, loopback(ports[i]), s.monitors[i], t.TempDir(), loopback(ports[3+i]), Must(json.Marshal(routes))(t)), 0o600))
		s.nats = append(s.nats, start(t, nil, "nats-server", "--config", config))
	}
	data, password := t.TempDir(), rand.Text()
	Check(t, os.Mkdir(filepath.Join(data, "barcast"), 0o700))
	s.minio = start(t, []string{"MINIO_ROOT_USER=test-user", "MINIO_ROOT_PASSWORD=" + password, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off"},
		"minio", "server", data, "--address", loopback(ports[9]), "--quiet", "--certs-dir", t.TempDir())
	s.env = []string{
		"BARCAST_NATS=" + strings.Join(urls, ","), "BARCAST_REPLICAS=3", "BARCAST_DEVICE=cpu", "BARCAST_STORE=s3://barcast", "BARCAST_S3_REGION=us-east-1",
		"BARCAST_S3_ENDPOINT=http://" + loopback(ports[9]), "AWS_ACCESS_KEY_ID=test-user", "AWS_SECRET_ACCESS_KEY=" + password,
	}
	s.awaitNATS()
	servers.Eventually(t, "the system", func() bool {
		_, err := try(s.env, "", "barcast", "status")
		return err == nil
	})
	for _, name := range services {
		s.services[name] = start(t, s.env, "barcast", "serve", name)
	}
	s.bus = Must(bus.Connect(t.Context(), settings.Bus{NATS: strings.Join(urls, ","), Replicas: 3}))(t)
	t.Cleanup(s.bus.Close)
	return s
}

func (s *system) awaitNATS() {
	for _, monitor := range s.monitors {
		servers.Eventually(s, "NATS", func() bool {
			status, _ := get("http://" + monitor + "/healthz")
			return status == http.StatusOK
		})
	}
}

func (s *system) pause(most time.Duration) { time.Sleep(time.Duration(s.random.Int64N(int64(most)))) }

func (s *system) killService() {
	p := s.services[services[s.random.IntN(len(services))]]
	p.kill()
	s.pause(time.Second)
	p.start()
}

// killLeader takes the leader of one of the run's streams, or of the cluster while there is none.
func (s *system) killLeader() {
	stream := fmt.Sprintf("barcast_%s_%s", s.run, []bus.Kind{bus.Bars, bus.Features, bus.Forecasts, bus.Calibrated, bus.Ledger}[s.random.IntN(5)])
	type group struct{ Leader string }
	var page struct {
		Meta     group `json:"meta_cluster"`
		Accounts []struct {
			Streams []struct {
				Name    string
				Cluster group
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	leader := ""
	servers.Eventually(s, "a leader", func() bool {
		_, text := get("http://" + s.monitors[0] + "/jsz?streams=true")
		Check(s, json.Unmarshal([]byte(text), &page))
		leader = page.Meta.Leader
		for _, account := range page.Accounts {
			for _, each := range account.Streams {
				if each.Name == stream {
					leader = each.Cluster.Leader
				}
			}
		}
		return leader != ""
	})
	p := s.nats[leader[1]-'0']
	p.kill()
	s.pause(6 * time.Second)
	p.start()
	s.awaitNATS()
}

// freezeOwner stops a service until a new replica has taken all its work, lets the two run together, and ends the old one.
func (s *system) freezeOwner() {
	name := []string{"ingest", "features", "inferencer", "calibrator", "executor"}[s.random.IntN(5)]
	old, young := s.services[name], start(s.T, s.env, "barcast", "serve", name)
	servers.Eventually(s, "a second replica", func() bool {
		return strings.Contains(young.logged(), `"replicas":2`) || strings.Contains(young.logged(), `"replicas":3`)
	})
	old.signal(syscall.SIGSTOP)
	began, logged := time.Now(), len(young.logged())
	servers.Eventually(s, "the takeover", func() bool { return strings.Contains(young.logged()[logged:], `"replicas":1`) })
	s.takeover = max(s.takeover, time.Since(began))
	s.pause(time.Second)
	old.signal(syscall.SIGCONT)
	s.pause(2 * time.Second)
	old.signal(syscall.SIGTERM)
	Check(s, old.running.Wait())
	s.services[name] = young
}

func (s *system) removeS3() {
	s.minio.kill()
	s.pause(3 * time.Second)
	s.minio.start()
}

// replay runs a client to its end, and again whenever it fails, as a user would. It causes faults meanwhile.
func (s *system) replay(name string, faults *[]func(), args ...string) (out string) {
	s.run, out = name, s.TempDir()
	done := make(chan error, 1)
	go func() {
		var err error
		for range 100 {
			if _, err = try(s.env, "", slices.Concat([]string{"barcast", "replay", "--name", name, "--out", out}, args)...); err == nil {
				break
			}
			s.Log(err.Error()[max(len(err.Error())-200, 0):])
			time.Sleep(time.Second)
		}
		done <- err
	}()
	for s.pause(time.Second); len(done) == 0 && len(*faults) > 0; s.pause(2 * time.Second) {
		(*faults)[0]()
		*faults = (*faults)[1:]
	}
	select {
	case err := <-done:
		Check(s, err)
	case <-time.After(3 * time.Minute):
		s.Fatal("the run is stuck:\n" + do(s.T, s.env, "barcast", "status"))
	}
	return out
}

func (s *system) entries(name string, kind bus.Kind) (all []trading.Entry) {
	for rows, err := range bus.Read(s.Context(), s.bus, bus.Run{Name: name}.Account(kind), wire.Ledger, bus.Cursor{}, 0) {
		all = append(all, Must(rows, err)(s)...)
	}
	return all
}

func TestFaultsLoseAndRepeatNothing(t *testing.T) {
	s, files := startSystem(t), []string{saveBars(t, "EURUSD", 2400, 1), saveBars(t, "GBPUSD", 2200, 2)}
	var faults []func()
	for i := range *faultCount {
		faults = append(faults, []func(){s.killService, s.killLeader, s.freezeOwner, s.removeS3, s.killService}[i%5])
	}
	s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	for round := 1; len(faults) > 0; round++ {
		args := slices.Concat(files, []string{
			"--model", "ginar-tiny", "--steps", "1500", "--batch", "16", "--train-until", "2021-03-01", "--seed", fmt.Sprint(round), "--backlog", "8",
			"--policy", "agent", "--agent-size", "width=4,layers=1,hidden=8", "--offline-steps", "100", "--offline-rate", "0.01", "--online-steps", "20", "--min-size", "0.02",
		})
		// The unbroken run trains on its own, and then goes through the same system for its ledger.
		unbroken, broken, calm := t.TempDir(), fmt.Sprint("broken", round), fmt.Sprint("calm", round)
		do(t, nil, slices.Concat([]string{"barcast", "run", "--out", unbroken, "--device", "cpu"}, args)...)
		before := len(faults)
		sameFiles(t, s.replay(broken, &faults, append(args, "--pace", "100")...), unbroken)
		s.replay(calm, new([]func()), args...)
		for _, kind := range []bus.Kind{bus.Ledger, bus.Orders, bus.Fills} {
			Equal(t, s.entries(broken, kind), s.entries(calm, kind))
		}
		t.Logf("round %d: %d faults, %d ledger entries", round, before-len(faults), len(s.entries(broken, bus.Ledger)))
		do(t, s.env, "barcast", "runs", "delete", broken, calm)
	}
	t.Logf("the longest takeover from a frozen owner took %.1f s", s.takeover.Seconds())
}
