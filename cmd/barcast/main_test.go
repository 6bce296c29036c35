package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
)

// The tests run this binary as barcast itself, in processes of its own.
const asProgram = "TEST_AS_BARCAST"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	if hop := os.Getenv(asRelay); hop != "" {
		log.Fatal(relay(hop))
	}
	m.Run()
}

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// launch starts a command, which ends with the test at the latest.
func launch(t testing.TB, args ...string) *process {
	p := &process{Cmd: exec.Command(Must(os.Executable())(t), args...)}
	p.Env = append(os.Environ(), asProgram+"=1")
	p.Dir = t.TempDir()
	p.Stdout = &p.stdout
	p.Stderr = &p.stderr
	Check(t, p.Start())
	t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	_ = p.Wait()
}

// barcast runs a command that must succeed, and returns what it printed.
func barcast(t testing.TB, args ...string) string {
	t.Helper()
	p := launch(t, args...)
	if err := p.Wait(); err != nil {
		t.Fatalf("barcast %v: %v\n%s", args, err, &p.stderr)
	}
	return p.stdout.String()
}

// refused runs a command that must fail, with one line that gives the cause.
func refused(t testing.TB, cause string, args ...string) {
	t.Helper()
	p := launch(t, args...)
	err := p.Wait()
	_, message, _ := strings.Cut(p.stderr.String(), "barcast: ")
	if err == nil || !strings.Contains(message, cause) || strings.Count(message, "\n") != 1 {
		t.Errorf("barcast %v gave %v and %q, want one line with %q", args, err, &p.stderr, cause)
	}
}

func save(t testing.TB, symbol string, bars []market.Bar) string {
	path := filepath.Join(t.TempDir(), symbol+".csv")
	Check(t, os.WriteFile(path, simulate.CSV(bars), 0o600))
	return path
}

func edgeBars(count int, seed uint64) []market.Bar {
	return simulate.Market{Bars: count, Seed: seed, Edge: 0.5}.Generate()
}

// results is a run's --out.
type results string

func run(t *testing.T, args ...string) results {
	t.Helper()
	out := t.TempDir()
	barcast(t, append([]string{"run", "--out", out}, args...)...)
	return results(out)
}

func (r results) path(name string) string { return filepath.Join(string(r), name) }

func (r results) text(t *testing.T, name string) string {
	return string(Must(os.ReadFile(r.path(name)))(t))
}

func (r results) summary(t *testing.T) (s report.Summary) {
	Check(t, json.Unmarshal([]byte(r.text(t, report.SummaryName)), &s))
	return s
}

// same wants two runs that have traded to agree byte for byte.
func same(t *testing.T, got, want results) {
	t.Helper()
	if trades := want.summary(t).Trading.Trades; trades < 10 {
		t.Fatalf("only %d trades", trades)
	}
	for _, name := range []string{report.ForecastsName, report.TradesName, report.SummaryName} {
		if name == report.SummaryName {
			Equal(t, got.summary(t).Trading, want.summary(t).Trading)
			Equal(t, got.summary(t).Calibration, want.summary(t).Calibration)
		} else if got.text(t, name) != want.text(t, name) {
			t.Errorf("%s differs", name)
		}
	}
}

func with(args []string, more ...string) []string {
	return append(append([]string{}, args...), more...)
}
