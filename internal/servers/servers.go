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
	options []server.Options
}

// StartNATS runs servers in this process until the test ends.
func StartNATS(t testing.TB, count int) *NATS {
	t.Helper()
	n, ports := &NATS{servers: make([]*server.Server, count)}, FreePorts(t, 2*count)
	address := func(ports []int) (urls []string) {
		for _, port := range ports {
			urls = append(urls, fmt.Sprint("nats://127.0.0.1:", port))
		}
		return urls
	}
	n.URLs = strings.Join(address(ports[:count]), ",")
	for i := range count {
		options := server.Options{ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: ports[i], JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true}
		if count > 1 {
			options.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: ports[count+i]}
			options.Routes = server.RoutesFromStr(strings.Join(address(ports[count:]), ","))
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
	Eventually(t, "a JetStream leader", func() bool {
		return count == 1 || slices.ContainsFunc(n.servers, func(s *server.Server) bool { return s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) == count })
	})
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
	address, user, password := fmt.Sprint("127.0.0.1:", FreePorts(t, 1)[0]), "test-user", rand.Text()
	process := exec.Command("minio", "server", t.TempDir(), "--address", address, "--quiet", "--certs-dir", t.TempDir())
	process.Env = append(os.Environ(), "MINIO_ROOT_USER="+user, "MINIO_ROOT_PASSWORD="+password, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off")
	testkit.Check(t, process.Start())
	t.Cleanup(func() {
		testkit.Check(t, process.Process.Kill())
		_ = process.Wait() // it reports the kill
	})
	Eventually(t, "MinIO", func() bool {
		response, err := http.Get("http://" + address + "/minio/health/cluster")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	client := testkit.Must(minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(user, password, "")}))(t)
	testkit.Check(t, client.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{}))
	t.Setenv("AWS_ACCESS_KEY_ID", user)
	t.Setenv("AWS_SECRET_ACCESS_KEY", password)
	return "http://" + address
}
