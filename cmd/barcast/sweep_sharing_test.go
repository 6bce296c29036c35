package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// quickGate trades often, with a GP that has nothing to search.
var quickGate = strings.Fields("--horizons 1 --gp-lengths 2 --gp-signals 0.1 --gp-noises 1 --min-z 0.05")

// helpersDuring gives the runs that worked for a sweep, by name.
func (in *installation) helpersDuring(sweep func()) map[string]bus.Run {
	helpers := map[string]bus.Run{}
	ctx, stop := context.WithCancel(in.Context())
	var watching fault.Group
	watching.Go(func() error {
		for change, err := range in.bus.Runs.Changes(ctx, "*", true) {
			if err != nil {
				return err
			}
			if run := change.Value; run.PartOf != "" && !run.Cancelled {
				helpers[run.Name] = run
			}
		}
		return nil
	})
	sweep()
	stop()
	_ = watching.Wait() // It ends with the context's error.
	return helpers
}

func TestTrialsShareTheirFeaturesAndThoseOfOneForecasterItsRun(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	common := with(quickGate, save(t, "EURUSD", edgeBars(2500, 1)))
	out := results(t.TempDir())
	helpers := in.helpersDuring(func() {
		in.do(with([]string{
			"sweep", "--out", string(out), "--grid", "gp_window=40,80", "--grid", "calibrate=false,true",
			"--grid", "conformal_window=100,400", "--grid", "stop_atr=1,2",
		}, common...)...)
	})
	var feeders, fedFrom []string
	for name, run := range helpers {
		if run.Trains {
			feeders = append(feeders, name)
		} else {
			fedFrom = append(fedFrom, run.FeaturesFrom)
		}
	}
	Equal(t, len(feeders), 1)
	Equal(t, fedFrom, slices.Repeat(feeders, 2))
	trials := out.trials(t)
	for _, trial := range []int{1, 4, 15} {
		equalsItsRun(t, trials[trial], common, "gp_window", "calibrate", "conformal_window", "stop_atr")
	}
	refused(t, "add --local", in.connected("sweep", common[len(common)-1], "--grid", "adjust=auto,none",
		"--out", t.TempDir())...)
}

func TestTheTrainingsOfAWalkForwardShareTheFeaturesOfEachCutOff(t *testing.T) {
	t.Parallel()
	in := startInstallation(t)
	common := with(strings.Fields(`--model linear --horizons 1 --steps 60 --train-until 2021-02-20 --retrain-every 4w
		--min-z 0.02`), save(t, "EURUSD", edgeBars(2200, 1)))
	out := results(t.TempDir())
	args := with(common, "--out", string(out), "--seeds", "2", "--grid", "retrain_from=scratch,last")
	in.do(with([]string{"sweep"}, args...)...)
	feeders := map[settings.Time]string{}
	for run, err := range in.bus.Runs.Watch(t.Context(), "*", false) {
		if !Must(run, err)(t).Trains {
			continue
		}
		cutOff := run.Settings.TrainUntil
		feeders[cutOff] = cmp.Or(feeders[cutOff], run.FeaturesFrom)
		if run.FeaturesFrom == "" || run.FeaturesFrom != feeders[cutOff] {
			t.Errorf("%s has its features from %q, and another from %q", run.Name, run.FeaturesFrom, feeders[cutOff])
		}
	}
	AtLeast(t, "cut-offs", len(feeders), 3)
	for _, trial := range out.trials(t)[1:3] {
		equalsItsRun(t, trial, common, "seed", "retrain_from")
	}
}

func TestTheScoresOfANetworkThatIsCalibratedAgainAreThoseOfItsOwnRun(t *testing.T) {
	t.Parallel()
	common := with(strings.Fields(`--model linear --horizons 1,3 --steps 60 --train-until 2021-02-20 --retrain-every 4w
		--min-z 0.02 --device cpu`), save(t, "EURUSD", edgeBars(2200, 1)))
	// The first value of each sweep is calibrated by its forecaster's run, and the second from that run's archive.
	one := sweepInto(t, with(common, "--grid", "conformal_window=100,500")...).trials(t)
	other := sweepInto(t, with(common, "--grid", "conformal_window=500,100")...).trials(t)
	if one[0]["later_score"] == one[1]["later_score"] {
		t.Errorf("both windows have the score %q", one[0]["later_score"])
	}
	for i := range one {
		for _, column := range []string{"selection_score", "later_score", "net_profit", "trades"} {
			Equal(t, one[i][column], other[1-i][column])
		}
	}
}

func TestWaysOfReadingAFileAreSweptAndOneThatIsRefusedFailsAlone(t *testing.T) {
	t.Parallel()
	common := with(quickGate, save(t, "EURUSD", edgeBars(1500, 1)), "--calibrate=false", "--relabel", "--swap-long=-50")
	trials := sweepInto(t, with(common, "--grid", "timezone=Mars/Olympus,UTC,Asia/Tokyo")...).trials(t)
	Contains(t, trials[0]["error"], "Mars/Olympus")
	if trials[1]["net_profit"] == trials[2]["net_profit"] {
		t.Errorf("both zones made %s", trials[1]["net_profit"])
	}
	equalsItsRun(t, trials[1], common, "timezone")
	equalsItsRun(t, trials[2], common, "timezone")
}

func TestRandomTrialsOfTheAccountEqualTheirRuns(t *testing.T) {
	t.Parallel()
	common := with(quickGate, save(t, "EURUSD", edgeBars(1500, 3)), "--calibrate=false")
	args := with(common, "--random", "6")
	var keys []string
	for _, axis := range strings.Fields(`stop_atr=0.5:3 target_atr=0.5:3 time_exit=true,false risk=0.002:0.02
		hurdle=cost,spread limits=true,false max_daily_loss=0.005:0.05 max_drawdown=0.05:0.3 deposit=2000,50000
		currency=USD,EUR commission=0:5 slippage=0:4 swap_short=-20:5 vol_target=0,0.1
		trade_from=2021-01-10,2021-01-20`) {
		key, _, _ := strings.Cut(axis, "=")
		keys = append(keys, key)
		args = with(args, "--grid", axis)
	}
	trials := sweepInto(t, args...).trials(t)
	Equal(t, len(trials), 6)
	for _, trial := range trials {
		equalsItsRun(t, trial, common, keys...)
	}
}

func TestOtherBarsAfterTheSplitChangeNothingInSelection(t *testing.T) {
	t.Parallel()
	const split = 1500
	bars := edgeBars(2300, 1)
	turned := slices.Clone(bars)
	mirror := func(price float64) float64 { return 2*bars[split].Open - price }
	for i, bar := range bars[split:] {
		later := &turned[split+i]
		later.Open = mirror(bar.Open)
		later.High = mirror(bar.Low)
		later.Low = mirror(bar.High)
		later.Close = mirror(bar.Close)
	}
	args := with(quickGate, "--select-until", market.Stamp(bars[split].Time), "--grid", "gp_window=40,80",
		"--grid", "calibrate=false,true", "--grid", "stop_atr=1,2")
	want := sweepInto(t, with(args, save(t, "EURUSD", bars))...)
	got := sweepInto(t, with(args, save(t, "EURUSD", turned))...)
	Equal(t, got.findings(t).Evidence.PValue, want.findings(t).Evidence.PValue)
	wanted := want.trials(t)
	for i, trial := range got.trials(t) {
		for column, value := range trial {
			if strings.HasPrefix(column, "selection_") && value != wanted[i][column] {
				t.Errorf("%s of trial %d is %s, and was %s", column, i+1, value, wanted[i][column])
			}
		}
		if trial["later_profit"] == wanted[i]["later_profit"] {
			t.Errorf("trial %d made %s on both later spans", i+1, trial["later_profit"])
		}
	}
}
