package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/simulate"
)

func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, path := range append(Must(filepath.Glob("../../docs/*.md"))(t), Must(filepath.Glob("../../*.md"))(t)...) {
		texts[path] = string(Must(os.ReadFile(path))(t))
	}
	return texts
}

// The parts of a page that are checked.
var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	commandLine = regexp.MustCompile("(?m)(?:^ *|[`(]|do |cmd/|\\$ )barcast ([a-z][^`\n#|;&)]*)")
	longFlag    = regexp.MustCompile(` --([a-z0-9-]+)`)
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([a-z0-9-]+))?\)`)
)

// A page's sh blocks run here, as one script. Its bash blocks need a cluster, a broker or Go.
func TestTheDocumentedCommandsRun(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("bash"); err != nil {
		Lacks(t, "bash on the PATH")
	}
	for path, text := range pages(t) {
		script := ""
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			script += strings.ReplaceAll(block[1], "go run ./cmd/barcast", "barcast")
		}
		if script == "" {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			runDocumentedScript(t, script)
		})
	}
}

func runDocumentedScript(t *testing.T, script string) {
	const imports = "import pyarrow, numpy, safetensors"
	if strings.Contains(script, "python ") && exec.Command("python", "-c", imports).Run() != nil {
		Lacks(t, "python with pyarrow, numpy and safetensors")
	}
	// Without the address of a server, `serve all` runs its own.
	script = strings.ReplaceAll(script, "barcast serve all", "BARCAST_NATS= barcast serve all")
	script = strings.ReplaceAll(script, "barcast sweep", "BARCAST_NATS= barcast sweep") // So does a sweep.
	const stopServers = `trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT`
	address := fmt.Sprint("127.0.0.1:", servers.FreePorts(t, 1)[0])

	c := exec.CommandContext(t.Context(), "bash", "-euxc", stopServers+"\n"+script)
	c.Dir = documentedFiles(t)
	c.Env = append(os.Environ(), asProgram+"=1", "PATH="+c.Dir+":"+os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1",
		"BARCAST_LISTEN="+address, "BARCAST_NATS=nats://"+address, "BARCAST_DEVICE=cpu")
	// Trainings are cut short. One from a checkpoint then fine-tunes it.
	c.Env = append(c.Env, "BARCAST_STEPS=2", "BARCAST_BATCH=4", "BARCAST_OFFLINE_STEPS=2", "BARCAST_ONLINE_STEPS=2")
	if out, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out[max(len(out)-2000, 0):])
	}
}

// documentedFiles makes a folder with the program and every file that the manual's commands name.
func documentedFiles(t *testing.T) (folder string) {
	folder = t.TempDir()
	bars := edgeBars(1300, 1)
	shift := time.Date(2024, 11, 4, 0, 0, 0, 0, time.UTC).Unix() - bars[0].Time
	for i := range bars {
		bars[i].Time += shift
	}
	for _, name := range []string{"EURUSD_H1.csv", "GBPUSD_H1.csv", "USDJPY_H1.csv"} {
		Check(t, os.WriteFile(filepath.Join(folder, name), simulate.CSV(bars), 0o600))
	}
	const deals = "time,symbol,type,volume\n" +
		"2024-11-12 10:00,EURUSD,buy,1\n" +
		"2024-11-19 10:00,EURUSD,sell,2\n" +
		"2024-11-26 10:00,EURUSD,buy,1\n"
	Check(t, os.WriteFile(filepath.Join(folder, "deals.csv"), []byte(deals), 0o600))
	Check(t, os.Symlink(Must(os.Executable())(t), filepath.Join(folder, "barcast")))
	for _, name := range []string{"examples", "experiments"} {
		Check(t, os.Symlink(Must(filepath.Abs("../../"+name))(t), filepath.Join(folder, name)))
	}
	return folder
}

func TestEveryFlagAndLinkInTheManualExists(t *testing.T) {
	texts := pages(t)
	var visit func(c *cobra.Command)
	visit = func(c *cobra.Command) {
		texts[c.CommandPath()] = c.Example
		if !strings.Contains(c.Example, "barcast ") {
			t.Errorf("%s has no example", c.CommandPath())
		}
		for _, child := range c.Commands() {
			visit(child)
		}
	}
	visit(root())
	for source, text := range texts {
		checkDocumentedFlags(t, source, text)
		checkDocumentedLinks(t, source, text)
	}
}

func checkDocumentedFlags(t *testing.T, source, text string) {
	for _, line := range commandLine.FindAllStringSubmatch(text, -1) {
		c, _, _ := root().Find(strings.Fields(line[1]))
		for _, flag := range longFlag.FindAllStringSubmatch(line[1], -1) {
			if flag[1] != "help" && c.Flags().Lookup(flag[1]) == nil {
				t.Errorf("%s: %s has no --%s", source, c.CommandPath(), flag[1])
			}
		}
	}
}

func checkDocumentedLinks(t *testing.T, source, text string) {
	for _, link := range localLink.FindAllStringSubmatch(text, -1) {
		file, anchor := link[1], link[2]
		target, err := os.ReadFile(filepath.Join(filepath.Dir(source), cmp.Or(file, filepath.Base(source))))
		heading := regexp.MustCompile("(?im)^#+ " + strings.ReplaceAll(anchor, "-", ".") + "$")
		if err != nil || anchor != "" && !heading.Match(target) {
			t.Errorf("%s: the link %s leads nowhere", source, link[0])
		}
	}
}

func TestTheReleaseIsNamedAlikeEverywhere(t *testing.T) {
	t.Parallel()
	Contains(t, barcast(t, "version"), "barcast "+release)
	Equal(t, regexp.MustCompile(`## (\d\S+)`).FindStringSubmatch(pages(t)["../../CHANGELOG.md"])[1], release)
	Contains(t, string(Must(os.ReadFile("../../k8s/barcast/Chart.yaml"))(t)), "appVersion: "+release)
}

func TestTheShellCompletesAFlagsChoices(t *testing.T) {
	t.Parallel()
	Contains(t, barcast(t, "__complete", "run", "--policy", ""), "agent\n", "gate\n", "none\n", ":4")
	Contains(t, barcast(t, "__complete", "trade", "--broker", ""), "oanda\n", "paper\n")
}
