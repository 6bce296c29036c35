package main

import (
	"cmp"
	"fmt"
	"maps"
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

// A page's sh blocks run here, as one script. Its bash blocks need a cluster, a broker or Go.
func TestTheDocumentedCommandsRun(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("bash"); err != nil {
		Lacks(t, "bash on the PATH")
	}
	bars := edgeBars(1300, 1)
	for i := range bars {
		bars[i].Time += time.Date(2024, 11, 4, 0, 0, 0, 0, time.UTC).Unix() - edgeBars(1, 1)[0].Time
	}
	deals := "time,symbol,type,volume\n2024-11-12 10:00,EURUSD,buy,1\n2024-11-19 10:00,EURUSD,sell,2\n2024-11-26 10:00,EURUSD,buy,1\n"
	for path, text := range pages(t) {
		script := ""
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(text, -1) {
			script += strings.ReplaceAll(block[1], "go run ./cmd/barcast", "barcast")
		}
		if script == "" {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			if strings.Contains(script, "python ") && exec.Command("python", "-c", "import pyarrow, numpy, safetensors").Run() != nil {
				Lacks(t, "python with pyarrow, numpy and safetensors")
			}
			folder, address := t.TempDir(), fmt.Sprint("127.0.0.1:", servers.FreePorts(t, 1)[0])
			for _, name := range []string{"EURUSD_H1.csv", "GBPUSD_H1.csv", "USDJPY_H1.csv"} {
				Check(t, os.WriteFile(filepath.Join(folder, name), simulate.CSV(bars), 0o600))
			}
			Check(t, os.WriteFile(filepath.Join(folder, "deals.csv"), []byte(deals), 0o600))
			Check(t, os.Symlink(Must(os.Executable())(t), filepath.Join(folder, "barcast")))
			for _, name := range []string{"examples", "experiments"} {
				Check(t, os.Symlink(Must(filepath.Abs("../../"+name))(t), filepath.Join(folder, name)))
			}
			// Trainings are cut short. One from a checkpoint then fine-tunes it.
			c := exec.CommandContext(t.Context(), "bash", "-euxc", `trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT`+"\n"+script)
			c.Dir, c.Env = folder, append(os.Environ(), asProgram+"=1", "PATH="+folder+":"+os.Getenv("PATH"), "PYTHONDONTWRITEBYTECODE=1", "BARCAST_LISTEN="+address, "BARCAST_NATS=nats://"+address,
				"BARCAST_STEPS=2", "BARCAST_BATCH=4", "BARCAST_OFFLINE_STEPS=2", "BARCAST_ONLINE_STEPS=2", "BARCAST_DEVICE=cpu")
			c.Args[2] = strings.ReplaceAll(c.Args[2], "barcast serve all", "BARCAST_NATS= barcast serve all")
			if out, err := c.CombinedOutput(); err != nil {
				t.Fatalf("%v:\n%s", err, out[max(len(out)-2000, 0):])
			}
		})
	}
}

func TestEveryFlagAndLinkInTheManualExists(t *testing.T) {
	examples := map[string]string{}
	var visit func(c *cobra.Command)
	visit = func(c *cobra.Command) {
		if examples[c.CommandPath()] = c.Example; !strings.Contains(c.Example, "barcast ") {
			t.Errorf("%s has no example", c.CommandPath())
		}
		for _, child := range c.Commands() {
			visit(child)
		}
	}
	visit(root())
	maps.Copy(examples, pages(t))
	for source, text := range examples {
		for _, line := range regexp.MustCompile("(?m)(?:^ *|[`(]|do |cmd/)barcast ([a-z][^`\n#|;&)]*)").FindAllStringSubmatch(text, -1) {
			c, _, _ := root().Find(strings.Fields(line[1]))
			for _, flag := range regexp.MustCompile(` --([a-z0-9-]+)`).FindAllStringSubmatch(line[1], -1) {
				if flag[1] != "help" && c.Flags().Lookup(flag[1]) == nil {
					t.Errorf("%s: %s has no --%s", source, c.CommandPath(), flag[1])
				}
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([a-z0-9-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(source), cmp.Or(link[1], filepath.Base(source))))
			if heading := "(?im)^#+ " + strings.ReplaceAll(link[2], "-", ".") + "$"; err != nil || link[2] != "" && !regexp.MustCompile(heading).Match(target) {
				t.Errorf("%s: the link %s leads nowhere", source, link[0])
			}
		}
	}
}

func TestTheReleaseIsNamedAlikeEverywhere(t *testing.T) {
	t.Parallel()
	Equal(t, strings.HasPrefix(barcast(t, "version"), "barcast "+release), true)
	Equal(t, regexp.MustCompile(`## (\S+)`).FindStringSubmatch(pages(t)["../../CHANGELOG.md"])[1], release)
	Equal(t, strings.Contains(string(Must(os.ReadFile("../../k8s/barcast/Chart.yaml"))(t)), "appVersion: "+release), true)
	Equal(t, strings.Fields(barcast(t, "__complete", "run", "--policy", "")), []string{"gate", "agent", "none", ":4"})
}
