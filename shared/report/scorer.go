package report

import (
	"math"
	"slices"

	"github.com/barcast/barcast/shared/calibration"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
)

// mostRanked bounds the memory that ranks take. A longer series is compared in pieces of that many forecasts.
const mostRanked = 1 << 19

// A record gathers the scores of one series' forecasts at one horizon, and adds them to a comparison.
type record struct {
	comparison *scores.Comparison
	horizon    int
	// directs is set at the horizon whose direction the comparison tests.
	directs bool

	calibrated, raw, rival scores.Tally
	paired                 []scores.Paired
	risk                   riskRecord
	// nextSeparate is the first bar whose forecast does not overlap the last separate one.
	nextSeparate int
	// ranked counts the forecasts that have been ranked, and correlations adds up each one's rank correlation.
	ranked, correlations float64
}

func (r *record) add(p scores.Paired) {
	r.paired = append(r.paired, p)
	if len(r.paired) == mostRanked {
		r.flush()
	}
}

func (r *record) flush() {
	r.comparison.AddScores(r.paired, r.horizon)
	if ranks, ok := scores.Rank(r.paired); ok {
		r.ranked += float64(len(r.paired))
		r.correlations += ranks.Correlation * float64(len(r.paired))
		if r.directs {
			r.comparison.AddDirection(r.paired, r.horizon, ranks)
		}
	}
	r.paired = r.paired[:0]
}

// pending is what was forecast at a bar, while it waits for its outcomes.
type pending struct {
	raw        market.Forecast
	own, rival []market.Distribution
}

// A scorer scores a series' forecasts beside calibrated naive's forecasts of the same outcomes.
type scorer struct {
	series market.Series
	// baseline is nil in a run that is itself calibrated naive.
	baseline *calibration.Baseline
	records  []record
	// waiting is a ring, indexed by bars.
	waiting []pending
	bars    int
}

// isBaseline reports whether a run makes the very forecasts that every run is measured against.
func isBaseline(s *settings.Run) bool { return s.Name == market.Naive && s.Calibrate }

func newScorer(series market.Series, s *settings.Run, bars int, comparison *scores.Comparison) *scorer {
	sc := &scorer{series: series, waiting: make([]pending, slices.Max(s.Horizons)+1)}
	if !isBaseline(s) {
		sc.baseline = calibration.NewBaseline(series, s.Horizons, s.Calibration)
	}
	for h, horizon := range s.Horizons {
		paired := make([]scores.Paired, 0, min(bars, mostRanked))
		r := record{comparison: comparison, horizon: horizon, directs: h == 0, paired: paired}
		sc.records = append(sc.records, r)
	}
	return sc
}

func (s *scorer) see(row *market.Calibrated) {
	now := &s.waiting[s.bars%len(s.waiting)]
	now.raw = row.Forecast
	now.own = row.Horizons
	if s.baseline != nil {
		now.rival = s.baseline.Next(&row.Forecast)
	}
	for h := range s.records {
		r := &s.records[h]
		then := &s.waiting[(s.bars+len(s.waiting)-r.horizon)%len(s.waiting)]
		if !then.raw.Usable() || then.raw.Raw[h].Variance == 0 {
			continue
		}
		outcome := math.Log(row.Close / then.raw.Close)
		r.raw.Add(then.raw.RawDistribution(h), outcome)
		own, pit := r.calibrated.Score(&then.own[h], outcome)
		separate := s.bars-r.horizon >= r.nextSeparate
		r.risk.addOutcome(&then.own[h], outcome, pit, separate)
		if separate {
			r.nextSeparate = s.bars
			high, low := s.extremes(r.horizon)
			r.risk.addExtremes(&then.own[h], math.Log(high/then.raw.Close), math.Log(low/then.raw.Close))
		}
		rival := own
		if s.baseline != nil {
			rival = r.rival.Add(then.rival[h], outcome)
		}
		r.add(scores.Paired{
			Time: then.raw.Time, Mean: float32(then.raw.Raw[h].Mean), Outcome: float32(outcome),
			CRPS: float32(own), RivalCRPS: float32(rival),
		})
	}
	s.bars++
}

// extremes gives the highest high and the lowest low of some bars, up to the one that is being seen.
func (s *scorer) extremes(bars int) (high, low float64) {
	low = math.Inf(1)
	for back := range bars {
		bar := &s.waiting[(s.bars-back)%len(s.waiting)].raw
		high = max(high, bar.High)
		low = min(low, bar.Low)
	}
	return high, low
}

// finish gives the scores at each horizon.
func (s *scorer) finish() (horizons []scores.Horizon) {
	for i := range s.records {
		r := &s.records[i]
		r.flush()
		if s.baseline == nil {
			r.rival = r.calibrated
		}
		forecasts := int(r.calibrated.Count)
		h := scores.Horizon{
			Series:     s.series,
			Horizon:    r.horizon,
			Forecasts:  forecasts,
			Calibrated: r.calibrated.Scores().WithIntervals(forecasts, r.horizon),
			Raw:        r.raw.Scores().WithIntervals(forecasts, r.horizon),
			RandomWalk: r.rival.Scores().WithIntervals(forecasts, r.horizon),
		}
		if r.ranked > 0 {
			h.RankCorrelation = new(r.correlations / r.ranked)
		}
		horizons = append(horizons, h)
	}
	return horizons
}
