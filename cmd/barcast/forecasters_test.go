package main

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
)

func TestTheToyForecasterRunsEndToEnd(t *testing.T) {
	t.Parallel()
	args := []string{save(t, "EURUSD", edgeBars(1500, 1)), "--model", "drift", "--horizons", "1"}
	out := run(t, args...)
	AtLeast(t, "the correlation", out.summary(t).Calibration[0].Raw.Correlation, 0.05)
	inSmallMessages := run(t, with(args, "--batch-rows", "7")...)
	Equal(t, inSmallMessages.text(t, report.ForecastsName), out.text(t, report.ForecastsName))
}

// quickNetwork learns the edge of edgeBars in a moment.
var quickNetwork = []string{
	"--model", "ginar-tiny", "--steps", "300", "--batch", "16", "--learning-rate", "0.01", "--device", "cpu",
}

// A century of months, most of them before 1970, when times are negative.
func TestANetworkLearnsFromMonthlyBars(t *testing.T) {
	t.Parallel()
	bars := edgeBars(1500, 1)
	for i := range bars {
		bars[i].Time = time.Date(1880, time.January+time.Month(i), 1, 0, 0, 0, 0, time.UTC).Unix()
	}
	out := run(t, with(quickNetwork, save(t, "EURUSD", bars))...)
	s := out.summary(t)
	Equal(t, s.Checkpoint.Series[0].Timeframe, market.Month)
	Equal(t, market.Stamp(int64(s.Checkpoint.SeenUntil)), market.Stamp(bars[1000].Time))
	Equal(t, reference.Table(t, out.path(report.ForecastsName))[0].Time(t, "bar_time"), bars[1000].Time)
	AtLeast(t, "the correlation", s.Calibration[0].Raw.Correlation, 0.2)
}

func TestANetworkLearnsAtAnyLevelOfPrices(t *testing.T) {
	t.Parallel()
	for _, level := range []float64{2e-9, 1.6e9} {
		t.Run(fmt.Sprint(level), func(t *testing.T) {
			bars := edgeBars(1500, 1)
			for i := range bars {
				b := &bars[i]
				for _, price := range []*float64{&b.Open, &b.High, &b.Low, &b.Close} {
					*price = Must(strconv.ParseFloat(fmt.Sprintf("%.5e", *price*level), 64))(t)
				}
			}
			out := run(t, with(quickNetwork, save(t, "COINUSDT", bars), "--write-bars")...)
			AtLeast(t, "the correlation", out.summary(t).Calibration[0].Raw.Correlation, 0.2)
			coming := reference.Table(t, out.path(report.ComingBarsName))[0]
			Near(t, "a coming close, in logs", math.Log(coming.Number(t, "close")), math.Log(bars[1000].Close), 0.01)
		})
	}
}
