package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	. "github.com/barcast/barcast/internal/testkit"
)

func resolve(t *testing.T, file string, args ...string) (r Run, err error) {
	path := filepath.Join(t.TempDir(), "barcast.yaml")
	Check(t, os.WriteFile(path, []byte(file), 0o600))
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	Bind(flags, &r)
	if err := flags.Parse(append(args, "--config", path)); err != nil {
		return r, err
	}
	err = Resolve(flags)
	return r, err
}

func TestFlagsBeatVariablesBeatTheFileBeatsThePreset(t *testing.T) {
	t.Setenv("BARCAST_SEED", "2")
	t.Setenv("BARCAST_STEPS", "20")
	r := Must(resolve(t, "preset: published\nseed: 3\nsteps: 30\nlots: 0.3\nnats: for another command\n", "--seed", "1"))(t)
	Equal(t, []float64{float64(r.Seed), float64(r.Steps), r.Lots, r.MinZ, r.StopATR, r.Noises[0]}, []float64{1, 20, 0.3, 1, 1.5, 1e-6})
	Equal(t, []bool{r.Calibrate, r.TimeExit, r.Enforced}, []bool{false, false, false})
}

func TestAFileAndFlagsSayTheSame(t *testing.T) {
	file := "\ufeff# saved on Windows\r\ngp_lengths:\r\n  - 1 # short\r\n  - 2.5\r\ntrain-until: 2025-01-01\r\nsize:\r\n  nodes: 4 # few\r\n  width: 6\r\n" +
		"instruments:\r\n  US500:\r\n    digits: 1\r\nlimits: no\r\nmodel:\r\n"
	want := Must(resolve(t, "", "--gp-lengths", "1,2.5", "--train-until", "2025-01-01T01:00:00+01:00", "--size", "nodes=4,width=6",
		"--instruments", "{US500: {digits: 1}}", "--limits=false"))(t)
	Equal(t, Must(resolve(t, file))(t), want)
	Equal(t, want.TrainUntil, 1735689600)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for file, message := range map[string]string{
		"min_zz: 1":                       `unknown setting "min_zz"; did you mean min_z?`,
		"risk: 2":                         "risk: 2 is outside",
		"risk: .nan":                      "risk: NaN is outside",
		"risk: 0,01":                      `"0,01" is not a valid number`,
		"steps: 1.5":                      `"1.5" is not a valid integer`,
		"retrain_every: 3m":               "not a period such as",
		"policy: luck":                    "not one of gate, agent, none",
		"gp_noises: [1, -1]":              "-1 is outside",
		"train_until: soon":               "not a time",
		"instruments: {X: {digit: 1}}":    "digit not found",
		"instruments: {X: {lot_step: 0}}": "lot_step: 0 is outside",
		"seed: 1\nseed: 2":                "already defined",
		"min_z: 1\nmin-z: 2":              "set twice",
	} {
		_, err := resolve(t, file)
		Fails(t, err, message)
	}
}

func TestTheManualListsTodaysSettings(t *testing.T) {
	const path = "../../docs/settings.md"
	head, _, _ := strings.Cut(string(Must(os.ReadFile(path))(t)), "| Key |")
	if os.Getenv("UPDATE") != "" {
		Check(t, os.WriteFile(path, []byte(head+markdown()), 0o600))
	}
	if string(Must(os.ReadFile(path))(t)) != head+markdown() {
		t.Error("docs/settings.md is out of date: run UPDATE=1 go test ./shared/settings")
	}
}

func markdown() string {
	table := "| Key | Default | Published | Meaning |\n|---|---|---|---|\n"
	code := func(text string) string { return strings.TrimPrefix("`"+text+"`", "``") }
	for _, f := range fields(reflect.ValueOf(&all{}).Elem()) {
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", f.key(), code(f.tag.Get("default")), code(f.tag.Get("published")), f.help())
	}
	return table
}
