package k8s

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// stuckAfter bounds every wait. It is long, since on a busy machine one fault can hold up the mending of another.
const stuckAfter = 15 * time.Minute

func await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(stuckAfter); !condition(); time.Sleep(150 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// A deployment is a running barcast, and a client's view of it.
type deployment struct {
	*testing.T
	env   []string
	urls  string
	bus   *bus.Bus
	store store.Store
}

func (d *deployment) connect(location string, s3 settings.S3Settings) {
	await(d, "the deployment", func() bool {
		_, err := try(d.env, "", "barcast", "runs")
		return err == nil
	})
	d.bus = Must(bus.Connect(d.Context(), settings.Bus{NATS: d.urls}))(d)
	d.Cleanup(d.bus.Close)
	d.store = Must(store.Open(d.Context(), location, s3))(d)
}

// startCalm runs all the services in one process, which no fault touches.
func startCalm(t *testing.T) *deployment {
	address := loopback(servers.FreePorts(t, 1)[0])
	folder := t.TempDir()
	d := &deployment{T: t, urls: "nats://" + address}
	d.env = []string{"BARCAST_NATS=" + d.urls, "BARCAST_STORE=" + folder}
	start(t, nil, "barcast", "serve", "all", "--listen", address, "--store", folder, "--bus-data", t.TempDir())
	d.connect(folder, settings.S3Settings{})
	return d
}

// A faultyCluster is six service processes, three NATS servers and MinIO. Faults overlap, so each locks its target.
type faultyCluster struct {
	deployment
	natsLock  sync.Mutex
	nats      []*process
	monitors  []string
	minioLock sync.Mutex
	minio     *process
	replicas  map[string]*replica
}

// A replica is the process that runs a service at present.
type replica struct {
	sync.Mutex
	*process
}

func startFaultyCluster(t *testing.T) *faultyCluster {
	need(t, "nats-server", "minio", "prlimit")
	c := &faultyCluster{deployment: deployment{T: t}, replicas: map[string]*replica{}}
	c.startNATS()
	s3 := c.startMinIO()
	c.env = []string{
		"BARCAST_NATS=" + c.urls, "BARCAST_REPLICAS=3", "BARCAST_DEVICE=cpu",
		"BARCAST_STORE=s3://barcast/right", "BARCAST_S3_REGION=" + s3.S3Region, "BARCAST_S3_ENDPOINT=" + s3.S3Endpoint,
	}
	c.connect("s3://barcast/right", s3)
	for _, name := range services {
		c.replicas[name] = &replica{process: c.startService(name)}
	}
	return c
}

// startService returns once the process has logged something, and so takes signals.
func (c *faultyCluster) startService(name string) *process {
	p := start(c.T, c.env, "barcast", "serve", name)
	await(c, "the "+name, func() bool { return p.logged() != "" })
	return p
}

const natsConfig = `server_name: n%d
listen: %q
http: %q
jetstream { store_dir: %q, sync_interval: always }
cluster { name: test, listen: %q, routes: %s }
`

func (c *faultyCluster) startNATS() {
	const count = 3
	ports := servers.FreePorts(c, 3*count)
	var urls, routes []string
	for i := range count {
		urls = append(urls, "nats://"+loopback(ports[i]))
		routes = append(routes, "nats://"+loopback(ports[count+i]))
		c.monitors = append(c.monitors, loopback(ports[2*count+i]))
	}
	for i := range count {
		config := fmt.Appendf(nil, natsConfig,
			i, loopback(ports[i]), c.monitors[i], c.TempDir(), loopback(ports[count+i]), Must(json.Marshal(routes))(c))
		path := filepath.Join(c.TempDir(), "nats.conf")
		Check(c, os.WriteFile(path, config, 0o600))
		c.nats = append(c.nats, start(c.T, nil, "nats-server", "--config", path))
	}
	c.urls = strings.Join(urls, ",")
	c.awaitNATS()
}

func (c *faultyCluster) awaitNATS() {
	for _, monitor := range c.monitors {
		awaitPage(c.T, "http://"+monitor+"/healthz")
	}
}

func awaitPage(t *testing.T, url string) {
	var body string
	defer func() {
		if t.Failed() {
			t.Log(url, body)
		}
	}()
	await(t, url, func() bool {
		var status int
		status, body = get(url)
		return status == http.StatusOK
	})
}

// startMinIO puts its keys in the environment, where every process of the test finds them.
func (c *faultyCluster) startMinIO() settings.S3Settings {
	const user = "test-user"
	password := rand.Text()
	c.Setenv("AWS_ACCESS_KEY_ID", user)
	c.Setenv("AWS_SECRET_ACCESS_KEY", password)
	address := loopback(servers.FreePorts(c, 1)[0])
	data := c.TempDir()
	Check(c, os.Mkdir(filepath.Join(data, "barcast"), 0o700))
	env := []string{
		"MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + password,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	c.minio = start(c.T, env, "minio", "server", data, "--address", address, "--quiet", "--certs-dir", c.TempDir())
	return settings.S3Settings{S3Endpoint: "http://" + address, S3Region: "us-east-1"}
}

// leaderOf gives the NATS server that leads a stream, or that leads the cluster while there is no such stream.
func (c *faultyCluster) leaderOf(stream string) *process {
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
	await(c, "a leader", func() bool {
		_, text := get("http://" + c.monitors[0] + "/jsz?streams=true")
		Check(c, json.Unmarshal([]byte(text), &page))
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
	return c.nats[leader[1]-'0']
}
