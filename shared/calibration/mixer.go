package calibration

import (
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/normal"
)

const (
	// lossWeight turns a share of pinball loss into roughly the log likelihood that one outcome loses by it.
	lossWeight = 3
	// warpDoubt is the number of separate outcomes at which half of the correction of the levels is applied.
	warpDoubt = 500
)

// mixShares are the shares that a model's own quantiles may have, with the odds of each before any evidence.
var mixShares = [...]struct{ share, odds float64 }{{0, 1}, {0.25, 1}, {0.5, 1}, {0.75, 2}, {1, 3}}

// bandKnots are those at which a mix is judged: the ends of the two bands.
var bandKnots = [...]struct {
	knot int
	// level is the knot's, and weight makes each end count about equally.
	level, weight float64
}{
	{market.MiddleKnot - 2*market.KnotsPerScore, normal.CDF(-2), 1 / normal.PDF(2)},
	{market.MiddleKnot - market.KnotsPerScore, normal.CDF(-1), 1 / normal.PDF(1)},
	{market.MiddleKnot + market.KnotsPerScore, normal.CDF(1), 1 / normal.PDF(1)},
	{market.MiddleKnot + 2*market.KnotsPerScore, normal.CDF(2), 1 / normal.PDF(2)},
}

// mixed is a mix that waits for its outcome. Std is zero where there is none.
type mixed struct {
	LogClose, Mean, Std float64
	// Base and Own are the ends of the bands, and Mix is the whole mix. Their unit is Std, about Mean.
	Base, Own [len(bandKnots)]float32
	Mix       market.Shape
}

// A mixer calibrates a model's quantiles at one horizon. It averages them with those of the learner's forecast, at
// the share that has done best. Then it moves each level to where the outcomes have put it.
type mixer struct {
	Waiting delay[mixed]
	// Losses is the pinball loss of each of mixShares.
	Losses [len(mixShares)]average
	// Scores is of the normal scores that the outcomes had in their mixes.
	Scores shapeLearner
}

// next learns from the mix that matures at this bar. If the row has quantiles for the horizon at index h, it mixes
// them into the learner's forecast.
func (m *mixer) next(now *observation, row *market.Forecast, d *market.Distribution, h int, o *options) {
	horizon := o.horizons[h]
	f := m.Waiting.slot(horizon)
	if f.Std > 0 && !now.Stalled {
		m.learn(f, (now.LogClose-f.LogClose-f.Mean)/f.Std)
	}
	f.Std = 0
	if d.Variance == 0 || !row.HasQuantiles(h) {
		return
	}
	*f = mixed{LogClose: now.LogClose, Mean: d.Mean, Std: math.Sqrt(d.Variance)}
	own := ownShape(row, h, f.Std, d.Shape)
	for i, end := range bandKnots {
		f.Base[i] = d.Shape[end.knot]
		f.Own[i] = own[end.knot]
	}
	share := float32(m.share(horizon))
	for k := range f.Mix {
		f.Mix[k] = (1-share)*d.Shape[k] + share*own[k]
	}

	shape := m.warp(&f.Mix, float64(share), horizon, o)
	variance := shape.Moments().Variance
	if variance < leastSpread {
		return
	}
	for k := range shape {
		shape[k] /= float32(math.Sqrt(variance))
	}
	conformal := d.Conformal
	*d = market.NewDistribution(market.Moments{Mean: d.Mean, Variance: variance * d.Variance}, shape)
	d.Conformal = conformal
}

// ownShape is the model's distribution about its mean, in units of std. The model says nothing of the tails beyond
// its outermost levels, so those grow at least as the base's do.
func ownShape(row *market.Forecast, h int, std float64, base *market.Shape) market.Shape {
	const mostStds = 1e4 // Far larger numbers would overflow when squared.
	own := row.RawShape(h)
	for k := range own {
		own[k] = float32(clamp((float64(own[k])-row.Raw[h].Mean)/std, mostStds))
	}
	lowest := normal.Quantile(row.Levels[0])
	highest := normal.Quantile(row.Levels[len(row.Levels)-1])
	growth := func(k, inner int) float32 {
		from := base[inner] - base[market.MiddleKnot]
		if from == 0 {
			return own[k]
		}
		median := own[market.MiddleKnot]
		return median + (own[inner]-median)*(base[k]-base[market.MiddleKnot])/from
	}
	for k := market.KnotsPerScore; k < market.MiddleKnot; k++ {
		if up := market.MiddleKnot + k; market.KnotScore(up+1) > highest {
			own[up+1] = max(own[up+1], growth(up+1, up))
		}
		if down := market.MiddleKnot - k; market.KnotScore(down-1) < lowest {
			own[down-1] = min(own[down-1], growth(down-1, down))
		}
	}
	return own
}

func (m *mixer) learn(f *mixed, outcome float64) {
	m.Scores.add(f.Mix.Score(outcome), 1)
	for s, candidate := range mixShares {
		loss := 0.0
		for i, end := range bandKnots {
			miss := clamp(outcome, 10) - float64(f.Base[i]) - candidate.share*float64(f.Own[i]-f.Base[i])
			loss += end.weight * max(end.level*miss, (end.level-1)*miss)
		}
		m.Losses[s].add(loss, 2*memory)
	}
}

// share is the model's expected one, given the losses so far.
func (m *mixer) share(horizon int) float64 {
	least := math.Inf(1)
	for _, loss := range m.Losses {
		least = min(least, loss.Value)
	}
	var sum, total float64
	for s, candidate := range mixShares {
		odds := candidate.odds
		if loss := m.Losses[s]; least > 0 {
			odds *= math.Exp(-lossWeight * loss.Count / float64(horizon) * (loss.Value/least - 1))
		}
		sum += odds * candidate.share
		total += odds
	}
	return sum / total
}

// warp gives a new shape, each of whose knots is the mix's quantile at the level that the outcomes call for. It
// counts only as far as the model's share does, since the rest of the mix is calibrated already.
func (m *mixer) warp(mix *market.Shape, share float64, horizon int, o *options) *market.Shape {
	seen := m.Scores.shape(normalShape, horizon, o)
	belief := share * m.Scores.Count / (m.Scores.Count + warpDoubt*float64(horizon))
	var shape market.Shape
	for k := range shape {
		shape[k] = float32(mix.At((1-belief)*market.KnotScore(k) + belief*float64(seen[k])))
	}
	return &shape
}
