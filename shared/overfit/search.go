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
	// For each resample, hansen has the highest with each trial's mean taken out. A clear loser keeps its mean, so
	// that adding bad trials does not hide a good one.
	hansen []float64
	// scaled has the highest of the resampled means, each over its own standard error. That depends only on how the
	// trials move together.
	scaled []float64
	// blocks has a row for each first day: the sums of a tile's standardised gains, and then those of their squares.
	blocks []float64
}

func newMaxima(b *bootstrap) *maxima {
	lowest := slices.Repeat([]float64{math.Inf(-1)}, resamples)
	return &maxima{bootstrap: b, scaled: lowest, hansen: slices.Clone(lowest), blocks: make([]float64, b.days*2*tile)}
}

// add resamples a tile of trials.
func (m *maxima) add(gains [][]float32) {
	width := 2 * len(gains)
	clearLoser := -math.Sqrt(2 * math.Log(math.Log(float64(m.days))))
	keptMeans := make([]float64, len(gains))
	scales := make([]float64, len(gains))
	// Among few days, gains may cancel within the blocks by chance. Luck would then seem to do very little, so the
	// resamples are widened to vary at least as much as those of independent days would.
	widenings := make([]float64, len(gains))
	for trial := range gains {
		t := Sharpe(gains[trial]) * math.Sqrt(float64(m.days))
		m.observed = max(m.observed, t)
		if t < clearLoser {
			keptMeans[trial] = t
		}
		if variance := m.sumBlocks(gains[trial], trial, width); variance > 0 {
			scales[trial] = 1 / math.Sqrt(variance*float64(len(m.starts[0])))
			widenings[trial] = math.Sqrt(max(float64(m.block)/variance, 1))
		}
	}
	sums := make([]float64, width)
	for resample, starts := range m.starts {
		clear(sums)
		for _, start := range starts {
			floats.Add(sums, m.blocks[int(start)*width:][:width])
		}
		perDay := 1 / float64(len(starts)*m.block)
		scaled := m.scaled[resample]
		hansen := m.hansen[resample]
		for trial, kept := range keptMeans {
			t := widenings[trial] * tStatistic(sums[trial]*perDay, sums[len(gains)+trial]*perDay, perDay)
			if z := sums[trial] * scales[trial]; z > scaled {
				scaled = z
			}
			if t+kept > hansen {
				hansen = t + kept
			}
		}
		m.scaled[resample] = scaled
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

// sumBlocks fills in a trial's two columns of the blocks, and gives the variance of a block's sum.
func (m *maxima) sumBlocks(gains []float32, column, width int) (variance float64) {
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
		variance += sum * sum / float64(m.days)
	}
	return variance
}

func (m *maxima) merge(other *maxima) {
	m.observed = max(m.observed, other.observed)
	for i := range resamples {
		m.scaled[i] = max(m.scaled[i], other.scaled[i])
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

// effectiveTrials solves for the number of independent normal draws whose highest has the same 90% point.
func (m *maxima) effectiveTrials(trials int) float64 {
	const level = 0.9
	slices.Sort(m.scaled)
	count := math.Log(level) / math.Log1p(-distuv.UnitNormal.Survival(m.scaled[int(level*resamples)]))
	return min(max(count, 1), float64(trials))
}
