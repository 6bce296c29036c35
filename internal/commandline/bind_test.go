package commandline

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// resolve gives the settings of a run from the text of a YAML file, the environment and some flags.
func resolve(t *testing.T, file string, args ...string) (settings.Run, error) {
	path := filepath.Join(t.TempDir(), "barcast.yaml")
	Check(t, os.WriteFile(path, []byte(file), 0o600))
	var r settings.Run
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	Bind(flags, &r)
	if err := flags.Parse(append(args, "--config", path)); err != nil {
		return r, err
	}
	err := Resolve(flags)
	return r, err
}

func TestFlagsBeatVariablesBeatTheFileBeatsThePreset(t *testing.T) {
	t.Setenv("BARCAST_SEED", "2")
	t.Setenv("BARCAST_STEPS", "20")
	const file = "preset: published\nseed: 3\nsteps: 30\nlots: 0.3\nnats: for another command\n"
	r := Must(resolve(t, file, "--seed", "1"))(t)
	Equal(t, r.Seed, 1)
	Equal(t, r.Steps, 20)
	Equal(t, []float64{r.Lots, r.MinZ, r.StopATR, r.Noises[0]}, []float64{0.3, 1, 1.5, 1e-6})
	Equal(t, []bool{r.Calibrate, r.TimeExit, r.Enforced}, []bool{false, false, false})
}

func TestAFileAndFlagsSayTheSame(t *testing.T) {
	const file = `---
# saved on Windows
gp_lengths:
  - 1 # short
  - 2.5
train-until: 2025-01-01
size:
  nodes: 4 # few
  width: 6
instruments:
  US500: &index
    digits: 1
  7203:
    <<: *index
    class: share
limits: no
model:
---
`
	want := Must(resolve(t, "", "--gp-lengths", "1,2.5", "--train-until", "2025-01-01T01:00:00+01:00",
		"--size", "nodes=4,width=6", "--instruments", "{US500: {digits: 1}, 7203: {digits: 1, class: share}}",
		"--limits=false"))(t)
	Equal(t, Must(resolve(t, "\ufeff"+strings.ReplaceAll(file, "\n", "\r\n")))(t), want)
	Equal(t, want.TrainUntil, 1735689600)
	Equal(t, want.Instruments["7203"], settings.Instrument{Digits: new(1), Class: new(market.Share)})
}

func TestBadSettingsAreNamed(t *testing.T) {
	for file, message := range map[string]string{
		"min_zz: 1":                          `unknown setting "min_zz"; did you mean min_z?`,
		"risk: 2":                            "risk: 2 is outside",
		"risk: .nan":                         "risk: NaN is outside",
		"risk: 0,01":                         `"0,01" is not a valid number`,
		"risk: [1]":                          "risk: a list is not a valid number",
		"steps: 1.5":                         `"1.5" is not a valid integer`,
		"seed: -1":                           "seed: -1 is out of range",
		"limits: maybe":                      `"maybe" is neither true nor false`,
		"retrain_every: 3m":                  "not a period such as",
		"hurdle: luck":                       "not one of cost, spread",
		"gp_noises: [1, -1]":                 "-1 is outside",
		"train_until: soon":                  "not a time",
		"rates: {GBP: much}":                 `rates: GBP: "much" is not a valid number`,
		"instruments: {X: {digit: 1}}":       `X: unknown setting "digit"; did you mean digits?`,
		"instruments: {X: {lot_step: 0}}":    "X: lot_step: 0 is outside",
		"instruments: {X: {class: stock}}":   `"stock" is not one of currency, metal, coin, share`,
		"instruments: {X: 5}":                `X: "5" is not a valid map`,
		"seed: 1\nseed: 2":                   "seed is set twice",
		"min_z: 1\nmin-z: 2":                 "set twice",
		"- risk: 0.02":                       "must hold lines such as",
		"seed: 1\n---\nmax_drawdown: 0.05\n": "a second YAML document begins at line 2",
	} {
		_, err := resolve(t, file)
		Fails(t, err, message)
	}
}

func TestNoErrorNamesAGoType(t *testing.T) {
	goWords := regexp.MustCompile(`float64|\bu?int\d*\b|\bstring\b|map\[|\[\]\w|settings\.|yaml\.[A-Z]|!!|unmarshal`)
	values := []string{"x", "1.5", "-1", "1e99", "[x]", "[[1]]", "{a: x}", "{a: [1]}", "{a: {b: 1}}", "{a: {tick: x}}",
		"{[1]: 2}", "{<<: 1}", "{a: 1, a: 2}", "[", "{", "*x", "~"}
	for _, key := range strings.Fields("seed steps risk limits policy model until horizons size rates instruments") {
		for _, value := range values {
			_, fileErr := resolve(t, key+": "+value)
			_, flagErr := resolve(t, "", "--"+key+"="+value)
			for _, err := range []error{fileErr, flagErr} {
				if err != nil && goWords.MatchString(err.Error()) {
					t.Errorf("%s: %s gives %v", key, value, err)
				}
			}
		}
	}
}

func TestAMisspeltVariableIsRefused(t *testing.T) {
	for name, meant := range map[string]string{
		"BARCAST_MAX_DRAWDWN":  "BARCAST_MAX_DRAWDOWN",
		"BARCAST_OANDA_TOKN":   "BARCAST_OANDA_TOKEN",
		"BARCAST_Max_Leverage": "BARCAST_MAX_LEVERAGE",
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "a secret")
			_, err := resolve(t, "")
			Fails(t, err, name+" is not a setting; did you mean "+meant)
			Omits(t, err.Error(), "a secret")
		})
	}
}

func TestVariablesOfKubernetesAndSecretsAreNotRefused(t *testing.T) {
	for name := range strings.FieldsSeq(`BARCAST_SERVICE_HOST BARCAST_PORT BARCAST_NATS_SERVICE_HOST
		BARCAST_NATS_SERVICE_PORT BARCAST_NATS_SERVICE_PORT_CLIENT BARCAST_NATS_PORT BARCAST_NATS_PORT_4222_TCP
		BARCAST_S3_PORT_9000_TCP_ADDR BARCAST_S3_PORT_9000_TCP_PROTO BARCAST_S3_PORT_9000_TCP_PORT
		BARCAST_NATS_PASSWORD BARCAST_OANDA_TOKEN BARCAST_REFERENCE BARCAST_STORE`) {
		t.Setenv(name, "anything")
	}
	Equal(t, Must(resolve(t, ""))(t), settings.Defaults[settings.Run]())
}
