package sweep

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

func TestAnAxisListsItsValues(t *testing.T) {
	for text, want := range map[string]string{
		"min_z=0.05:0.3:0.05":                  "0.05|0.1|0.15|0.2|0.25|0.3",
		"min-z = 0, 0.1:0.35:0.1, 0.2":         "0|0.1|0.2|0.3",
		"learning_rate=3e-4,1e-3":              "3e-4|1e-3",
		"swap_long=-1:1:1":                     "-1|0|1",
		"size.width=8:24:8":                    "8|16|24",
		"horizons=1,[1,7,15]":                  "1|[1,7,15]",
		"time_exit=true,false":                 "true|false",
		"retrain_every=2w:6w:2w":               "2w|4w|6w",
		"train_until=2024-01-01:2024-01-08:1w": "2024-01-01T00:00:00Z|2024-01-08T00:00:00Z",
		"until=2024-01-01T12:00:00Z":           "2024-01-01T12:00:00Z",
		"instruments.6758.T.fee_bps=1,2":       "1|2",
		`position_column=a:b,"c,d"`:            "a:b|c,d",
	} {
		Equal(t, strings.Join(Must(ParseAxis(text))(t).Values, "|"), want)
	}
}

func TestABadAxisIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"min_z":                "needs values",
		"minz=1":               "did you mean min_z",
		"min_z=1,,2":           "empty value",
		"min_z=0.5:0.1:0.1":    "must rise",
		"min_z=0:1:0":          "must rise",
		"min_z=0:1:1e-9":       "more than 100000",
		"min_z=0:inf:1":        "not a number",
		"min_z=0:1:2:3":        "not a range",
		"min_z=0:1,2":          "stands alone",
		"min_z=0:1:log":        "above zero",
		"risk=0.5,2":           "2 is outside",
		"gp_window=10:20:2.5":  "not a valid integer",
		"hurdle=cost,free":     "not one of",
		"min_z.low=1":          "not a map",
		"instruments.A.fees=1": "did you mean fee_bps",
		"device=cpu,gpu":       "cannot be swept",
	} {
		_, err := ParseAxis(text)
		Fails(t, err, cause)
	}
}

func TestDrawsDifferRepeatAndStayInTheirIntervals(t *testing.T) {
	grid := Must(ParseGrid([]string{"risk=0.0001:0.01:log", "gp_window=10:12", "time_exit=true,false"}))(t)
	drawn := Must(grid.Combinations(300, 1))(t)
	Equal(t, Must(grid.Combinations(300, 1))(t), drawn)
	distinct := map[string]bool{}
	windows := map[string]bool{}
	low := 0
	for _, values := range drawn {
		distinct[strings.Join(values, " ")] = true
		windows[values[1]] = true
		if Must(strconv.ParseFloat(values[0], 64))(t) < 0.001 {
			low++
		}
	}
	Equal(t, len(distinct), 300)
	Equal(t, windows, map[string]bool{"10": true, "11": true, "12": true})
	Near(t, "risks in the lower tenfold", float64(low), 150, 30)

	_, err := grid.Combinations(0, 1)
	Fails(t, err, "--random")
	Equal(t, len(Must(grid[2:].Combinations(300, 1))(t)), 2)
}

func vary(t *testing.T, common settings.Trial, keys, values string) settings.Trial {
	varier := Must(NewVarier(strings.Fields(keys)))(t)
	return Must(varier.Vary(common, strings.Fields(values), Every))(t)
}

func TestAnEntryOfAMapLeavesTheRestAndTheCommonSettingsAlone(t *testing.T) {
	common := settings.Defaults[settings.Trial]()
	common.Size = map[string]int{"history": 48, "width": 4}
	common.Instruments = map[string]settings.Instrument{"coin": {Margin: new(0.5)}}
	own := vary(t, common, "size.width instruments.coin.fee_bps", "8 0")
	Equal(t, own.Size, map[string]int{"history": 48, "width": 8})
	Equal(t, own.Instruments["coin"], settings.Instrument{Margin: new(0.5), FeeBPS: new(0.0)})
	Equal(t, common.Size["width"], 4)
	Equal(t, common.Instruments["coin"], settings.Instrument{Margin: new(0.5)})
}

func TestASweptPresetLiesUnderTheOtherSettings(t *testing.T) {
	common := settings.Defaults[settings.Trial]()
	common.Lots = 3
	own := vary(t, common, "min_z preset", "0.2 published")
	Equal(t, own.Hurdle, "spread")
	Equal(t, own.Lots, 3.0)
	Equal(t, own.MinZ, 0.2)
}

func TestASettingsFileReadsBackAsItsTrial(t *testing.T) {
	want := vary(t, settings.Defaults[settings.Trial](),
		"preset min_z learning_rate size.width horizons train_until retrain_every timeframe "+
			"instruments.A.tick calibrate",
		"published 0.2 1e-7 8 [1,3] 2024-01-01 4w H4 0.5 true")
	path := filepath.Join(t.TempDir(), "winner.yaml")
	Check(t, os.WriteFile(path, Must(want.File())(t), 0o600))
	var got settings.Trial
	Check(t, settings.Fill(settings.Fields(&got), path, func() string { return got.Preset }))
	Equal(t, got, want)
}
