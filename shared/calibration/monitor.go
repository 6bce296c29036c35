package calibration

import (
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

const (
	// driftMemory is about how many separate outcomes the alarm takes the narrow band's coverage over.
	driftMemory = 100
	// The alarm goes off at alarmAt standard errors from what the band claims, and ends at calmAt.
	alarmAt = 4.5
	calmAt  = 2
)

// published is a calibrated forecast that waits for its outcome.
type published struct {
	Usable     bool
	LogClose   float64
	Calibrated market.Distribution
}

// monitor watches how the calibrated forecasts at one horizon turn out, for a run's status and its alarm.
type monitor struct {
	Calibrated scores.Tally
	// Drift is the recent coverage less the claimed.
	Drift    float64
	Drifting bool
	Alarms   int
}

// score takes the forecast that matures at this bar, and reports whether that set off the alarm.
func (m *monitor) score(now *observation, then *published, horizon int) (alarm bool) {
	if !then.Usable {
		return false
	}
	coveredBefore := m.Calibrated.InNarrow
	m.Calibrated.Score(&then.Calibrated, now.LogClose-then.LogClose)
	if now.Stalled {
		return false
	}
	covered := m.Calibrated.InNarrow - coveredBefore
	m.Drift += (covered - scores.Narrow - m.Drift) / float64(driftMemory*horizon)
	standardErrors := math.Abs(m.Drift) / math.Sqrt(scores.Narrow*(1-scores.Narrow)/(2*driftMemory))
	if m.Drifting {
		m.Drifting = standardErrors > calmAt
		return false
	}
	if standardErrors > alarmAt {
		m.Drifting = true
		m.Alarms++
	}
	return m.Drifting
}
