package schedule

import (
	"math"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/calibration"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/sweep"
)

// A scorer takes the CRPS of one series' forecasts, beside that of calibrated naive's forecasts of the same outcomes.
type scorer struct {
	listing  market.Listing
	horizons []int
	baseline *calibration.Baseline
	// The series has a line of the sheet for each horizon, from firstLine on.
	sheet     *sweep.ScoreSheet
	firstLine int
	// ring has the forecasts of the last bars, by their count.
	ring []waiting
	bars int
}

// waiting is what was forecast at a bar. It has no distributions if that does not count.
type waiting struct {
	close      float64
	own, naive []market.Distribution
}

func newScorer(run bus.Run, series int, sheet *sweep.ScoreSheet) *scorer {
	listing := run.Series[series].Listing
	horizons := run.Settings.Horizons
	return &scorer{
		listing:  listing,
		horizons: horizons,
		// All trials have one rival, whatever their own calibration.
		baseline:  calibration.NewBaseline(listing.Series, horizons, settings.Defaults[settings.Calibration]()),
		sheet:     sheet,
		firstLine: series * len(horizons),
		ring:      make([]waiting, horizons[len(horizons)-1]+1),
	}
}

// scoring passes on the series' rows, and scores them on the way.
func (s *scorer) scoring(from parts[market.Calibrated]) parts[market.Calibrated] {
	return func(yield func([]market.Calibrated, error) bool) {
		for rows, err := range from {
			for i := range rows {
				s.add(&rows[i])
			}
			if !yield(rows, err) {
				return
			}
		}
	}
}

func (s *scorer) add(row *market.Calibrated) {
	naive := s.baseline.Next(&row.Forecast)
	s.ring[s.bars%len(s.ring)] = waiting{}
	if row.Usable() {
		s.ring[s.bars%len(s.ring)] = waiting{row.Close, row.Horizons, naive}
	}
	for h, horizon := range s.horizons {
		then := &s.ring[(s.bars+len(s.ring)-horizon)%len(s.ring)]
		if then.own == nil || then.own[h].Variance == 0 {
			continue
		}
		outcome := math.Log(row.Close / then.close)
		s.sheet.Add(s.firstLine+h, s.listing.Closes(row.Time), then.own[h].CRPS(outcome), then.naive[h].CRPS(outcome))
	}
	s.bars++
}
