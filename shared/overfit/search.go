// Package overfit measures how much of the best of many trials is owed to having tried many.
//
// Each function takes "gains": for each trial, what it earned on each of the same days over its benchmark, such as its
// return over staying flat.
package overfit

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	resamples = 2000
	// tile is how many trials are resampled together, so that their sums stay in the processor's cache.
	tile = 64
)

// Search is the result of testing many trials at once.
type Search struct {
	// PValue is how often the best trial would look as good if none had any edge.
	PValue float64
	// EffectiveTrials is how many independent trials would give luck as good a chance as these have.
	EffectiveTrials float64
}

// Moments are the mean and the standard deviation of a trial's gains.
func Moments(gains []float32) (mean, std float64) {
	for _, gain := range gains {
		mean += float64(gain)
	}
	mean /= float64(len(gains))
	squares := 0.0
	for _, gain := range gains {
		deviation := float64(gain) - mean
		squares += deviation * deviation
	}
	return mean, math.Sqrt(squares / float64(len(gains)-1))
}

// Sharpe is the mean of some gains over their standard deviation, or zero if they never vary.
func Sharpe(gains []float32) float64 {
	if len(gains) < 2 {
		return 0
	}
	mean, std := Moments(gains)
	if std == 0 {
		return 0
	}
	return mean / std
}

// TestSearch is Hansen's test for superior predictive ability (2005), by the circular block bootstrap. All trials are
// resampled on the same days, so those that move together count as one. It needs at least three days.
func TestSearch(gains [][]float32) Search {
	b := newBootstrap(len(gains[0]))
	var workers sync.WaitGroup
	tiles := slices.Collect(slices.Chunk(gains, tile))
	count := min(runtime.GOMAXPROCS(0), len(tiles))
	parts := make([]*maxima, count)
	for worker := range count {
		workers.Go(func() {
			parts[worker] = newMaxima(b)
			for i := worker; i < len(tiles); i += count {
				parts[worker].add(tiles[i])
			}
		})
	}
	workers.Wait()
	for _, part := range parts[1:] {
		parts[0].merge(part)
	}
	return Search{PValue: parts[0].pValue(), EffectiveTrials: parts[0].effectiveTrials(len(gains))}
}

// A bootstrap has the first day of each block of each resample. Days that depend on each other stay in one block.
type bootstrap struct {
	days, block int
	starts      [][]int32
}

func newBootstrap(days int) *bootstrap {
	b := &bootstrap{days: days, block: int(math.Ceil(math.Cbrt(float64(days)))), starts: make([][]int32, resamples)}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range b.starts {
		b.starts[i] = make([]int32, (days+b.block-1)/b.block)
		for j := range b.starts[i] {
			b.starts[i][j] = random.Int32N(int32(days))
		}
	}
	return b
}

// maxima are the highest t statistics of the trials so far.
type maxima struct {
	*bootstrap
	observed float64
	// For each resample, centred has the highest with every trial's mean taken out, as in White's reality check.
	// hansen leaves a clear loser its mean, so that adding bad trials does not hide a good one.
	centred, hansen []float64
	// squares adds up those of all the trials' statistics in all the resamples.
	squares float64
	// blocks has a row for each first day: the sums of a tile's standardised gains, and then those of their squares.
	blocks []float64
}

func newMaxima(b *bootstrap) *maxima {
	lowest := slices.Repeat([]float64{math.Inf(-1)}, resamples)
	return &maxima{bootstrap: b, centred: lowest, hansen: slices.Clone(lowest), blocks: make([]float64, b.days*2*tile)}
}

// add resamples a tile of trials.
func (m *maxima) add(gains [][]float32) {
	width := 2 * len(gains)
	clearLoser := -math.Sqrt(2 * math.Log(math.Log(float64(m.days))))
	keptMeans := make([]float64, len(gains))
	for trial := range gains {
		t := Sharpe(gains[trial]) * math.Sqrt(float64(m.days))
		m.observed = max(m.observed, t)
		if t < clearLoser {
			keptMeans[trial] = t
		}
		m.sumBlocks(gains[trial], trial, width)
	}
	sums := make([]float64, width)
	for resample, starts := range m.starts {
		clear(sums)
		for _, start := range starts {
			floats.Add(sums, m.blocks[int(start)*width:][:width])
		}
		perDay := 1 / float64(len(starts)*m.block)
		centred := m.centred[resample]
		hansen := m.hansen[resample]
		for trial, kept := range keptMeans {
			t := tStatistic(sums[trial]*perDay, sums[len(gains)+trial]*perDay, perDay)
			m.squares += t * t
			if t > centred {
				centred = t
			}
			if t+kept > hansen {
				hansen = t + kept
			}
		}
		m.centred[resample] = centred
		m.hansen[resample] = hansen
	}
}

// tStatistic is that of a resample of standardised gains. A resample that misses most of a trial's trades has next to
// no variance, and would outdo any real result, so the variance is held to at least half of the true one.
func tStatistic(mean, meanSquare, perDay float64) float64 {
	variance := meanSquare - mean*mean
	if variance < 0.5 {
		variance = 0.5
	}
	return mean / math.Sqrt(variance*perDay)
}

// sumBlocks fills in a trial's two columns of the blocks.
func (m *maxima) sumBlocks(gains []float32, column, width int) {
	mean, std := Moments(gains)
	standardised := make([]float64, m.days+m.block)
	for day := 0; std > 0 && day < len(standardised); day++ {
		standardised[day] = (float64(gains[day%m.days]) - mean) / std
	}
	for start := range m.days {
		var sum, squares float64
		for _, x := range standardised[start : start+m.block] {
			sum += x
			squares += x * x
		}
		m.blocks[start*width+column] = sum
		m.blocks[start*width+width/2+column] = squares
	}
}

func (m *maxima) merge(other *maxima) {
	m.observed = max(m.observed, other.observed)
	m.squares += other.squares
	for i := range resamples {
		m.centred[i] = max(m.centred[i], other.centred[i])
		m.hansen[i] = max(m.hansen[i], other.hansen[i])
	}
}

func (m *maxima) pValue() float64 {
	asGood := 1
	for _, highest := range m.hansen {
		if max(highest, 0) >= m.observed {
			asGood++
		}
	}
	return float64(asGood) / (resamples + 1)
}

// effectiveTrials solves for the number of independent normal draws, each spread as one trial is, whose highest has
// the same 95% point.
func (m *maxima) effectiveTrials(trials int) float64 {
	const level = 0.95
	slices.Sort(m.centred)
	if m.squares == 0 {
		return 1
	}
	alone := distuv.Normal{Sigma: math.Sqrt(m.squares / resamples / float64(trials))}
	count := math.Log(level) / math.Log1p(-alone.Survival(m.centred[int(level*resamples)]))
	// The last digits depend on the order of the sums, and so on the number of cores.
	return min(max(math.Round(10*count)/10, 1), float64(trials))
}
