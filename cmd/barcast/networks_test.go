package main

import (
	"math"
	"os"
	"testing"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
)

const (
	weightsPath  = client.CheckpointFolder + "/" + checkpoint.WeightsName
	manifestPath = client.CheckpointFolder + "/" + checkpoint.ManifestName
)

func TestTheSameSeedGivesTheSameCheckpoint(t *testing.T) {
	t.Parallel()
	args := []string{
		save(t, "EURUSD", edgeBars(800, 1)), "--model", "timefound-tiny", "--steps", "20", "--batch", "9",
		"--drop-inputs", "0.25",
	}
	first := run(t, args...)
	again := run(t, args...)
	other := run(t, with(args, "--seed", "2")...)
	Equal(t, again.text(t, manifestPath), first.text(t, manifestPath)) // It has the checksum of the weights.
	Omits(t, other.text(t, manifestPath), first.summary(t).Checkpoint.WeightsSHA256)
}

func TestOneCheckpointServesOtherSymbols(t *testing.T) {
	t.Parallel()
	quarters := edgeBars(8000, 2)
	for i := range quarters {
		quarters[i].Time = quarters[0].Time + int64(i)*int64(15*market.Minute)
	}
	trained := run(t, with(models["ginar"], save(t, "EURUSD", edgeBars(2000, 1)), save(t, "GBPUSD", quarters))...)
	parent := trained.summary(t).Checkpoint
	Equal(t, []string{
		parent.Series[0].String(), parent.Series[1].String(), market.Stamp(int64(parent.SeenUntil)),
	}, []string{"EURUSD:H1", "GBPUSD:M15", "2021-03-15T00:00:00Z"})

	// The new symbol has no volume either.
	bars := edgeBars(3000, 3)
	for i := range bars {
		bars[i].Volume = math.NaN()
	}
	unseen := save(t, "AUDUSD", bars)
	zeroShot := run(t, unseen, "--checkpoint", string(trained), "--write-bars", "--device", "cpu")
	first := reference.Table(t, zeroShot.path(report.ForecastsName))[0]
	Equal(t, []string{first["bar_time"], first["checkpoint"], first["bands"]},
		[]string{"2021-03-15T00:00:00Z", parent.ID, "conformal"})
	if got := zeroShot.summary(t).Calibration[0].Raw.Correlation; got < 0.3 {
		t.Errorf("the zero-shot correlation is %.3f", got)
	}
	for _, row := range reference.Table(t, zeroShot.path(report.ComingBarsName))[:3] {
		Equal(t, row["volume"], "")
		Near(t, "a coming close", row.Number(t, "close"), bars[1200].Close, 0.005)
		Near(t, "a coming RSI", row.Number(t, "rsi"), 50, 50)
	}

	child := run(t, unseen, "--checkpoint", trained.path(client.CheckpointFolder), "--steps", "10", "--train-until",
		"2021-03-01").summary(t).Checkpoint
	Equal(t, []string{child.Parent, market.Stamp(int64(child.SeenUntil))}, []string{parent.ID, "2021-03-15T00:00:00Z"})
	Equal(t, child.Curve[0].Step, 0)
	AtMost(t, "the loss before fine-tuning, which is 0 untrained", child.Curve[0].Validation, -0.02)
	Contains(t, barcast(t, "models", string(trained)), parent.ID+"  EURUSD:H1 GBPUSD:M15")

	t.Run("OpenCL", func(t *testing.T) {
		device := OpenCL(t)
		got := run(t, unseen, "--checkpoint", string(trained), "--device", "opencl").summary(t)
		Equal(t, got.Device, device.Name())
		Near(t, "the CRPS", got.Calibration[0].Raw.CRPS, zeroShot.summary(t).Calibration[0].Raw.CRPS, 1e-4)
	})

	try := []string{"run", "--out", t.TempDir(), "--checkpoint", string(trained)}
	refused(t, "is ginar-tiny with horizons [1 2 3], and the run has raft", with(try, unseen, "--model", "raft")...)
	refused(t, "it forecasts only later ones", with(try, save(t, "AUDUSD", bars[:1000]))...)
	refused(t, "learned from bars with no time zone", with(try, unseen, "--timezone", "mt5")...)
	zoned := run(t, unseen, "--model", "ginar-tiny", "--steps", "1", "--timezone", "mt5")
	refused(t, "AUDUSD:H1 states no time zone", with(try, unseen, "--checkpoint", string(zoned))...)
	Check(t, os.Truncate(trained.path(weightsPath), 5000))
	refused(t, "corrupt", with(try, unseen)...)
}

// lateProfit is of the trades in the last 2,000 bars of the control that flips.
func lateProfit(t *testing.T, out results) (profit float64) {
	bars := reference.Bars(t, "CONTROL_H1_flip.csv.gz")
	for _, trade := range reference.Table(t, out.path(report.TradesName)) {
		if trade.Time(t, "open_time") >= bars[len(bars)-2000].Time {
			profit += trade.Number(t, "profit")
		}
	}
	return profit
}

func TestWalkForwardFollowsAnEdgeThatFlips(t *testing.T) {
	t.Parallel()
	file := reference.Path(t, "data", "bars", "CONTROL_H1_flip.csv.gz")
	// Calibration would stop the frozen network from trading at all, which is its job but not the point here.
	args := []string{
		file, "--symbol", "EURUSD", "--model", "ginar", "--steps", "500", "--limits=false", "--calibrate=false",
		"--lots", "0.05",
	}
	walked := run(t, with(args, "--retrain-every", "8w", "--train-window", "26w")...)
	frozen := lateProfit(t, run(t, args...))
	retrained := lateProfit(t, walked)
	if frozen >= 0 || retrained <= 0 {
		t.Errorf("on the last 2,000 bars the frozen network makes %.2f, and the retrained one %.2f", frozen, retrained)
	}

	s := walked.summary(t)
	Equal(t, len(s.Schedule), 6)
	lastCutOff := s.Schedule[5].From
	AtLeast(t, "the first bar of the last window", s.Checkpoint.Series[0].First,
		lastCutOff-settings.Time(26*market.Week))
	AtMost(t, "the end of the last window", s.Checkpoint.SeenUntil, lastCutOff)
	for _, row := range reference.Table(t, walked.path(report.ForecastsName)) {
		want := s.Settings.Checkpoint
		for _, turn := range s.Schedule {
			if row.Time(t, "bar_time") >= int64(turn.From) {
				want = turn.Checkpoint
			}
		}
		Equal(t, row["checkpoint"], want)
	}
}

// Each change of checkpoint carries 24 KB of earlier forecasts, and sixty of those are more than a message holds.
func TestManyChangesOfCheckpointInARow(t *testing.T) {
	t.Parallel()
	bars := edgeBars(3960, 1)
	out := run(t, save(t, "EURUSD", bars), "--model", "ginar-tiny", "--steps", "1", "--batch", "1", "--device", "cpu",
		"--train-until", market.Stamp(bars[3840].Time), "--retrain-every", "2h")
	s := out.summary(t)
	Equal(t, []int{len(s.Schedule), s.Calibration[0].Forecasts}, []int{59, 119})
}
