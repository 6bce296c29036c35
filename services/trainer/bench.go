package trainer

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// Timing is the result of Bench.
type Timing struct {
	Device string `json:"device"`
	// Step is the median of five rounds. Build includes the first step, where some drivers compile.
	Step  float64 `json:"step_ms"`
	Build float64 `json:"build_s"`
}

// randomData stands in for features: it has their size and spread, and nothing to learn.
func randomData(spec network.Spec, bars int) (*dataset, error) {
	const volatility = 0.001
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([]market.Features, bars)
	logClose := 0.0
	for i := range rows {
		logClose += volatility * random.NormFloat64()
		price := math.Exp(logClose)
		row := &rows[i]
		row.Bar = market.Bar{Time: int64(i) * int64(market.Hour), Open: price, High: price, Low: price, Close: price}
		row.Volatility = volatility
		row.ATR = volatility
		for j := range row.ConcatDiff {
			row.ConcatDiff[j] = float32(random.NormFloat64())
			row.Harmonics[j%market.Harmonics] = float32(2*random.Float64() - 1)
		}
	}
	d := newDataset(spec)
	if err := d.beginSeries(market.Listing{Series: market.Series{Timeframe: market.Hour}, Digits: 5}); err != nil {
		return d, err
	}
	if err := d.add(rows); err != nil {
		return d, err
	}
	return d, d.split()
}

// Bench times the step that a job runs, with its windows, noise, clipping and optimiser, by the wall
// clock around a finished queue.
func Bench(ctx context.Context, device backend.Device, spec network.Spec, t settings.Training) (Timing, error) {
	data, err := randomData(spec, 50000)
	defer data.release()
	if err != nil {
		return Timing{}, explainShortage(err)
	}
	began := time.Now()
	programs := newProgramSet(ctx, device)
	defer programs.close()
	step, err := compileEncoderStep(programs, data, t, nil)
	if err != nil {
		return Timing{}, explainShortage(err)
	}
	if _, err := descend(step, 0, 1); err != nil {
		return Timing{}, err
	}
	timing := Timing{Device: device.Name(), Build: time.Since(began).Seconds()}
	timing.Step, err = timeSteps(ctx, step)
	return timing, err
}

// timeSteps gives the milliseconds of a step. It doubles the steps of a round until that is long enough to measure.
func timeSteps(ctx context.Context, step backend.Program) (float64, error) {
	const rounds, roundTime = 5, 200 * time.Millisecond
	var times []float64
	taken := 1
	for steps := 2; len(times) < rounds; {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		began := time.Now()
		if _, err := descend(step, taken, steps); err != nil {
			return 0, err
		}
		took := time.Since(began)
		taken += steps
		if took < roundTime && times == nil {
			steps *= 2
		} else {
			times = append(times, took.Seconds()*1e3/float64(steps))
		}
	}
	slices.Sort(times)
	return times[rounds/2], nil
}
