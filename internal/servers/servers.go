// Package servers starts real servers on loopback, for tests.
package servers

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/barcast/barcast/internal/testkit"
)

// Eventually waits for a condition, and fails the test if it does not come.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// FreePorts finds ports on loopback that nothing listens on.
func FreePorts(t testing.TB, count int) (ports []int) {
	t.Helper()
	for range count {
		listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// NATS is one server or a cluster, with JetStream.
type NATS struct {
	URLs    string
	servers []*server.Server
	options []*server.Options
}

// StartNATS runs servers in this process until the test ends. They have NATS's default limits.
func StartNATS(t testing.TB, count int) *NATS {
	t.Helper()
	return startNATS(t, count, &server.Options{})
}

// StartConfiguredNATS runs one server with the text of a configuration file.
func StartConfiguredNATS(t testing.TB, configuration string) *NATS {
	t.Helper()
	var options server.Options
	testkit.Check(t, options.ProcessConfigString(configuration))
	return startNATS(t, 1, &options)
}

func urlsOf(ports []int) string {
	var urls []string
	for _, port := range ports {
		urls = append(urls, fmt.Sprint("nats://127.0.0.1:", port))
	}
	return strings.Join(urls, ",")
}

func startNATS(t testing.TB, count int, base *server.Options) *NATS {
	t.Helper()
	ports := FreePorts(t, 2*count)
	clientPorts := ports[:count]
	routePorts := ports[count:]
	n := &NATS{URLs: urlsOf(clientPorts), servers: make([]*server.Server, count)}
	for i := range count {
		options := base.Clone()
		options.ServerName = fmt.Sprint("n", i)
		options.Host = "127.0.0.1"
		options.Port = clientPorts[i]
		options.JetStream = true
		options.StoreDir = t.TempDir()
		options.NoSigs = true
		options.NoLog = true
		if count > 1 {
			options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: routePorts[i]}
			options.Routes = server.RoutesFromStr(urlsOf(routePorts))
		}
		n.options = append(n.options, options)
		n.start(t, i)
	}
	t.Cleanup(func() {
		for _, s := range n.servers {
			s.Shutdown()
			s.WaitForShutdown()
		}
	})
	leadsAll := func(s *server.Server) bool { return s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) == count }
	Eventually(t, "a JetStream leader", func() bool { return count == 1 || slices.ContainsFunc(n.servers, leadsAll) })
	return n
}

func (n *NATS) start(t testing.TB, i int) {
	n.servers[i] = testkit.Must(server.NewServer(n.options[i].Clone()))(t)
	n.servers[i].Start()
	Eventually(t, "a NATS server", func() bool { return n.servers[i].ReadyForConnections(time.Second) })
}

// RestartLeader stops the server that leads a stream, and starts it again.
func (n *NATS) RestartLeader(t testing.TB, stream string) {
	t.Helper()
	leader := -1
	Eventually(t, "a leader of "+stream, func() bool {
		leader = slices.IndexFunc(n.servers, func(s *server.Server) bool {
			return len(n.servers) == 1 || s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream)
		})
		return leader >= 0
	})
	n.servers[leader].Shutdown()
	n.servers[leader].WaitForShutdown()
	n.start(t, leader)
}

// StartS3 runs MinIO with one bucket until the test ends, and puts its credentials in the environment.
func StartS3(t testing.TB, bucket string) (endpoint string) {
	t.Helper()
	if _, err := exec.LookPath("minio"); err != nil {
		testkit.Lacks(t, "minio on the PATH")
	}
	const user = "test-user"
	password := rand.Text()
	address := fmt.Sprint("127.0.0.1:", FreePorts(t, 1)[0])
	process := exec.Command("minio", "server", t.TempDir(), "--address", address, "--quiet", "--certs-dir", t.TempDir())
	process.Env = append(os.Environ(), "MINIO_ROOT_USER="+user, "MINIO_ROOT_PASSWORD="+password,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off")
	testkit.Check(t, process.Start())
	t.Cleanup(func() {
		testkit.Check(t, process.Process.Kill())
		_ = process.Wait() // It reports the kill.
	})
	Eventually(t, "MinIO", func() bool {
		response, err := http.Get("http://" + address + "/minio/health/cluster")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	options := &minio.Options{Creds: credentials.NewStaticV4(user, password, "")}
	client := testkit.Must(minio.New(address, options))(t)
	testkit.Check(t, client.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{}))
	t.Setenv("AWS_ACCESS_KEY_ID", user)
	t.Setenv("AWS_SECRET_ACCESS_KEY", password)
	return "http://" + address
}
