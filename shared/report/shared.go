package report

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

var errNothingShared = errors.New("the runs share none. They need the same symbol, timeframe, bars and horizon")

// keepShared drops the forecasts that another table lacks. The outcomes must agree too, since two files of different
// bars may have the same symbol and times. A few of those agree by chance, so most must.
func (f forecastTable) keepShared(other forecastTable) {
	for key, lines := range f {
		theirs := other[key]
		differing := 0
		f[key] = slices.DeleteFunc(lines, func(line forecastLine) bool {
			for len(theirs) > 0 && theirs[0].time < line.time {
				theirs = theirs[1:]
			}
			if len(theirs) == 0 || theirs[0].time != line.time {
				return true
			}
			if math.Abs(theirs[0].outcome-line.outcome) > 1e-12 {
				differing++
				return true
			}
			return false
		})
		if len(f[key]) <= differing {
			delete(f, key)
		}
	}
}

// sharedForecasts are a yardstick's forecasts of the outcomes that all the runs forecast. It holds only two tables at
// a time, since there may be a hundred seeds.
func sharedForecasts(runs []Data, yardstick int) (forecastTable, error) {
	shared, err := readForecastTable(runs[yardstick].Folder)
	if err != nil {
		return nil, err
	}
	for i := range runs {
		if i == yardstick {
			continue
		}
		other, err := readForecastTable(runs[i].Folder)
		if err != nil {
			return nil, err
		}
		shared.keepShared(other)
		if len(shared) == 0 {
			return nil, errNothingShared
		}
	}
	return shared, nil
}

// compareForecasts gives a group for each run, with its scores on the forecasts that all of them made.
// They are measured against a calibrated naive run if there is one, and else against the first.
func compareForecasts(runs []Data, trials int) ([]group, error) {
	yardstick := max(slices.IndexFunc(runs, func(run Data) bool { return isBaseline(&run.Summary.Settings) }), 0)
	shared, err := sharedForecasts(runs, yardstick)
	if err != nil {
		return nil, err
	}
	var groups []group
	for i := range runs {
		own, err := readForecastTable(runs[i].Folder)
		if err != nil {
			return nil, err
		}
		own.keepShared(shared)
		groups = append(groups, scoreShared(own, shared).lines(runs[yardstick].Name, trials))
	}
	return groups, nil
}

// sharedScores are one run's, on the shared forecasts.
type sharedScores struct {
	comparison  scores.Comparison
	horizons    []int
	first, last int64
	// tally is of the shortest horizon, and longest is the most forecasts that one series has there.
	tally   scores.Tally
	longest int
}

func scoreShared(own, yardstick forecastTable) *sharedScores {
	s := &sharedScores{first: math.MaxInt64, last: math.MinInt64}
	for _, key := range slices.SortedFunc(maps.Keys(own), target.compare) {
		lines := own[key]
		s.horizons = slices.Compact(append(s.horizons, key.horizon))
		s.first = min(s.first, lines[0].time)
		s.last = max(s.last, lines[len(lines)-1].time)
		var unused scores.Tally
		tally := &unused
		shortest := key.horizon == s.horizons[0]
		if shortest {
			tally = &s.tally
			s.longest = max(s.longest, len(lines))
		}
		r := record{comparison: &s.comparison, horizon: key.horizon, directs: shortest}
		for i, line := range lines {
			r.add(scores.Paired{
				Time:      line.time,
				Mean:      float32(line.rawMean),
				Outcome:   float32(line.outcome),
				CRPS:      line.cover(tally),
				RivalCRPS: float32(yardstick[key][i].crps),
			})
		}
		r.flush()
	}
	return s
}

func (s *sharedScores) lines(yardstick string, trials int) group {
	measures := s.comparison.Measures()
	skill := judgeSkill(measures, trials)
	// Series move together, so the interval counts them all as one.
	coverage := s.tally.Scores().WithIntervals(s.longest, s.horizons[0])
	at := fmt.Sprint(" at horizon ", s.horizons[0])
	return group{"The forecasts that all these runs made", []line{
		{"Horizons", list(s.horizons)},
		{"From", market.Stamp(s.first)},
		{"Until", market.Stamp(s.last)},
		{"Forecasts", english.Sprint(measures.LogRatio.Forecasts)},
		{"CRPS over that of " + yardstick + " (" + skill.level() + " interval)", skill.RatioText()},
		{"Rank correlation" + at + " (" + skill.level() + " interval)", skill.DirectionText()},
		{"In the 68.27% band" + at + " (95% interval)", coverageText(coverage.Coverage68, coverage.Coverage68Interval)},
		{"In the 95.45% band" + at + " (95% interval)", coverageText(coverage.Coverage95, coverage.Coverage95Interval)},
	}}
}
