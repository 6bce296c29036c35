// Package k8s tests barcast as a cluster runs it: the chart on a real API server, and the services under faults.
package k8s

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/simulate"
)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "barcast")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	if out, err := exec.Command("go", "build", "-o", folder, "../cmd/barcast").CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	if err := os.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func need(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lacks(t, program+" on the PATH")
		}
	}
}

// A process can be killed, frozen and started again. It ends with the test, and its log is shown if that fails.
type process struct {
	*testing.T
	env, args []string
	log       string
	running   *exec.Cmd
}

func start(t *testing.T, env []string, args ...string) *process {
	p := &process{T: t, env: env, args: args, log: filepath.Join(t.TempDir(), "log")}
	p.start()
	t.Cleanup(func() {
		replaced := p.running.ProcessState != nil && p.running.ProcessState.ExitCode() <= 0
		p.kill()
		if t.Failed() && !replaced {
			text := p.logged()
			t.Logf("%.60s:\n%s", strings.Join(args, " "), text[max(len(text)-1500, 0):])
		}
	})
	return p
}

func (p *process) start() {
	file := Must(os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))(p)
	defer file.Close()
	p.running = exec.Command(p.args[0], p.args[1:]...)
	p.running.Env = append(os.Environ(), p.env...)
	p.running.Stdout = file
	p.running.Stderr = file
	Check(p, p.running.Start())
}

func (p *process) signal(signal syscall.Signal) { Check(p, p.running.Process.Signal(signal)) }

func (p *process) kill() {
	_ = p.running.Process.Kill() // It may have ended.
	_ = p.running.Wait()
}

func (p *process) logged() string { return string(Must(os.ReadFile(p.log))(p)) }

// try runs a command to its end, with some input.
func try(env []string, input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	c := exec.Command(args[0], args[1:]...)
	c.Env = append(os.Environ(), env...)
	c.Stdin = strings.NewReader(input)
	c.Stderr = &stderr
	out, err := c.Output()
	if err != nil {
		err = fmt.Errorf("%.80s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), err
}

func do(t *testing.T, env []string, args ...string) string {
	t.Helper()
	return Must(try(env, "", args...))(t)
}

// get gives a page's status, which is 0 where nothing answers.
func get(url string) (status int, body string) {
	response, err := http.Get(url)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // The part that came will not match.
	return response.StatusCode, string(text)
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// saveBars writes a market with an edge.
func saveBars(t *testing.T, symbol string, count int, seed uint64) string {
	path := filepath.Join(t.TempDir(), symbol+".csv")
	Check(t, os.WriteFile(path, simulate.CSV(simulate.Market{Bars: count, Seed: seed, Edge: 0.5}.Generate()), 0o600))
	return path
}

// sameFiles wants the forecasts and the trades of two runs to agree byte for byte.
func sameFiles(t *testing.T, got, want string) {
	t.Helper()
	for _, name := range []string{"forecasts.csv", "trades.csv"} {
		a := Must(os.ReadFile(filepath.Join(got, name)))(t)
		b := Must(os.ReadFile(filepath.Join(want, name)))(t)
		if !bytes.Equal(a, b) || bytes.Count(b, []byte("\n")) < 20 {
			t.Fatalf("%s has %d bytes, and the unbroken run's has %d", name, len(a), len(b))
		}
	}
}

var services = []string{"ingest", "features", "trainer", "inferencer", "calibrator", "executor"}
