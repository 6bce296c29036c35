package servers

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/barcast/barcast/internal/testkit"
)

// StartSeaweedFS is StartS3 with the store of the chart's quick start in place of MinIO.
func StartSeaweedFS(t testing.TB, bucket string) (endpoint string) {
	t.Helper()
	if _, err := exec.LookPath("weed"); err != nil {
		testkit.Lacks(t, "weed on the PATH")
	}
	const user = "test-user"
	password := rand.Text()
	t.Setenv("AWS_ACCESS_KEY_ID", user)
	t.Setenv("AWS_SECRET_ACCESS_KEY", password)

	args := []string{
		"server", "-dir=" + t.TempDir(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=8", "-volume.max=100", "-s3", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0",
	}
	ports := FreePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]))
		args = append(args, fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	process := exec.Command("weed", args...)
	process.Dir = t.TempDir()
	process.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
	testkit.Check(t, process.Start())
	t.Cleanup(func() {
		testkit.Check(t, process.Process.Kill())
		_ = process.Wait() // It reports the kill.
	})

	address := fmt.Sprint("127.0.0.1:", ports[0])
	options := &minio.Options{Creds: credentials.NewStaticV4(user, password, ""), MaxRetries: 1}
	client := testkit.Must(minio.New(address, options))(t)
	Eventually(t, "a bucket", func() bool {
		return client.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{}) == nil
	})
	Eventually(t, "room for an object", func() bool {
		_, err := client.PutObject(t.Context(), bucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		return err == nil
	})
	return "http://" + address
}
