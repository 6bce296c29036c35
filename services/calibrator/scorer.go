package calibrator

import (
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

const (
	// The alarm watches the narrow band's coverage over about driftMemory separate outcomes. It goes
	// off at alarmAt standard errors from what the band claims, and ends at calmAt.
	driftMemory     = 100
	alarmAt, calmAt = 4.5, 2
)

type published struct {
	Usable     bool
	LogClose   float64
	Calibrated market.Distribution
	Raw        market.Moments
	Walk       float64
}

// scorer keeps the record of the forecasts at one horizon that may be reported.
type scorer struct {
	Waiting               delay[published]
	Calibrated, Raw, Walk scores.Tally
	// Drift is the recent coverage less the claimed.
	Drift    float64
	Drifting bool
	Alarms   int
}

// next scores the forecast that matures at this bar, and reports whether that set off the alarm.
func (s *scorer) next(now sight, row *market.Calibrated, h, horizon int) (alarm bool) {
	slot := s.Waiting.slot(horizon)
	then := *slot
	*slot = published{row.Usable(), now.LogClose, row.Horizons[h], row.Raw[h], row.WalkVariance * float64(horizon)}
	if !then.Usable {
		return false
	}
	outcome, covered := now.LogClose-then.LogClose, s.Calibrated.InNarrow
	s.Calibrated.Add(then.Calibrated, outcome)
	s.Raw.Add(scores.Gaussian(then.Raw), outcome)
	s.Walk.Add(scores.Gaussian(market.Moments{Variance: then.Walk}), outcome)

	if now.Stalled {
		return false
	}
	s.Drift += (s.Calibrated.InNarrow - covered - scores.Narrow - s.Drift) / float64(driftMemory*horizon)
	errors := math.Abs(s.Drift) / math.Sqrt(scores.Narrow*(1-scores.Narrow)/(2*driftMemory))
	if alarm = !s.Drifting && errors > alarmAt; alarm {
		s.Alarms++
	}
	s.Drifting = alarm || s.Drifting && errors > calmAt
	return alarm
}
