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
	random, rows, logClose := rand.New(rand.NewPCG(1, 1)), make([]market.Features, bars), 0.0
	for i := range rows {
		row := &rows[i]
		logClose += 0.001 * random.NormFloat64()
		row.Time, row.Close, row.Volatility = int64(i)*int64(market.Hour), math.Exp(logClose), 0.001
		row.Open, row.High, row.Low, row.ATR = row.Close, row.Close, row.Close, 0.001
		for j := range row.ConcatDiff {
			row.ConcatDiff[j], row.Harmonics[j%market.Harmonics] = float32(random.NormFloat64()), float32(2*random.Float64()-1)
		}
	}
	d := newDataset(spec)
	d.begin(market.Listing{Series: market.Series{Timeframe: market.Hour}, Digits: 5})
	d.add(rows)
	return d, d.split()
}

// Bench times the step that a job runs, with its windows, noise, clipping and optimiser, by the wall
// clock around a finished queue.
func Bench(ctx context.Context, device backend.Device, spec network.Spec, t settings.Training) (Timing, error) {
	const rounds, roundTime = 5, 200 * time.Millisecond
	data, err := randomData(spec, 50000)
	if err != nil {
		return Timing{}, err
	}
	began, k := time.Now(), &kit{device: device}
	defer k.close()
	program, step := compileStep(k, data, t, nil), 0
	if k.err != nil {
		return Timing{}, k.err
	}
	advance := func(steps int) error {
		_, err := descend(program, step, steps)
		step += steps
		return err
	}
	if err := advance(1); err != nil {
		return Timing{}, err
	}
	timing := Timing{Device: device.Name(), Build: time.Since(began).Seconds()}
	var times []float64
	for steps := 2; len(times) < rounds && ctx.Err() == nil; {
		began = time.Now()
		if err := advance(steps); err != nil {
			return Timing{}, err
		}
		if took := time.Since(began); took < roundTime && times == nil {
			steps *= 2
		} else {
			times = append(times, took.Seconds()*1e3/float64(steps))
		}
	}
	if slices.Sort(times); len(times) == rounds {
		timing.Step = times[rounds/2]
	}
	return timing, ctx.Err()
}
