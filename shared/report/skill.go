package report

import (
	"fmt"
	"math"
	"strconv"

	"github.com/barcast/barcast/shared/scores"
)

// How a model's forecasts compare with those of calibrated naive.
const (
	Better = "better"
	Same   = "same"
	Worse  = "worse"
)

const (
	// negligible is a share of the CRPS that calibration can gain or lose whatever the model knows, since a network's
	// begins later than naive's. With enough forecasts even that is significant, so it must not count either way.
	negligible = 0.002
	// forgivable is the loss of CRPS that a proven direction outweighs.
	forgivable = 0.01
)

// Skill compares a run's forecasts with calibrated naive's forecasts of the same outcomes.
type Skill struct {
	// Class is Better, Same or Worse.
	Class string `json:"skill"`
	// Ratio is the run's CRPS over naive's. It is null with no forecasts, and its interval is null with too few.
	Ratio    *float64         `json:"skill_ratio"`
	Interval *scores.Interval `json:"skill_interval"`
	Sentence string           `json:"skill_sentence"`
	// Confidence is that of this interval and of the direction's. It rises with the number of trials.
	Confidence float64   `json:"skill_confidence"`
	Direction  Direction `json:"direction"`
}

// Direction is how well the model's own means rank the outcomes, at its shortest horizon.
type Direction struct {
	// RankCorrelation is null where the mean never changes, and its interval is null with too few forecasts.
	RankCorrelation *float64         `json:"rank_correlation"`
	Interval        *scores.Interval `json:"interval"`
	// Proven says that the whole interval is above zero.
	Proven bool `json:"proven"`
}

// judgeSkill knows two kinds of skill. One lowers the CRPS. The other is a direction so faint that the CRPS hardly
// shows it, as is usual in real markets. Each is tested on one side at half of the significance.
func judgeSkill(m scores.Measures, trials int) Skill {
	s := Skill{Class: Same, Confidence: 1 - significance/float64(trials)}
	if m.LogRatio.Forecasts == 0 {
		s.Sentence = "There is no forecast with an outcome to compare with calibrated naive's."
		return s
	}
	s.Ratio = new(math.Exp(m.LogRatio.Value))
	if logs := m.LogRatio.Interval(s.Confidence); logs != nil {
		s.Interval = &scores.Interval{math.Exp(logs[0]), math.Exp(logs[1])}
	}
	if m.RankCorrelation.Forecasts > 0 {
		interval := m.RankCorrelation.Interval(s.Confidence)
		s.Direction.RankCorrelation = &m.RankCorrelation.Value
		if interval != nil {
			s.Direction.Interval = &scores.Interval{max(interval[0], -1), min(interval[1], 1)}
			s.Direction.Proven = interval[0] > 0
		}
	}

	finding := "The forecasts are no better or worse than calibrated naive's, as far as can be shown"
	switch {
	case m.LogRatio.Value == 0 && m.LogRatio.StandardError == 0 && s.Direction.RankCorrelation == nil:
		s.Interval = &scores.Interval{1, 1}
		s.Sentence = "These are calibrated naive's own forecasts, which every other model has to beat."
		return s
	case s.Interval == nil:
		finding = "The forecasts are too few to tell from calibrated naive's"
	case s.Interval[0] > 1+negligible && (!s.Direction.Proven || *s.Ratio > 1+forgivable):
		s.Class = Worse
		finding = "The forecasts are worse than calibrated naive's"
	case s.Interval[1] < 1-negligible:
		s.Class = Better
		finding = "The forecasts are better than calibrated naive's"
	case s.Direction.Proven:
		s.Class = Better
		finding = "The forecasts are better than calibrated naive's in direction alone"
	case s.Interval[0] > 1 || s.Interval[1] < 1:
		finding = "The forecasts differ from calibrated naive's by too little to count"
	}
	s.Sentence = english.Sprintf("%s: on the same %d outcomes their CRPS is %.4f times naive's%s. %s",
		finding, m.LogRatio.Forecasts, *s.Ratio, s.bracket(s.Interval, "%.4f"), s.directionSentence())
	return s
}

func (s *Skill) directionSentence() string {
	d := &s.Direction
	if d.RankCorrelation == nil {
		return "They give no direction."
	}
	finding := "No direction is proven"
	if d.Proven {
		finding = "Their direction is proven"
	} else if d.Interval != nil && d.Interval[1] < 0 {
		finding = "Their direction is more often wrong than right"
	}
	return fmt.Sprintf("%s: its rank correlation with the outcomes is %+.3f%s.",
		finding, *d.RankCorrelation, s.bracket(d.Interval, "%+.3f"))
}

// bracket is an interval as a remark, or empty.
func (s *Skill) bracket(interval *scores.Interval, format string) string {
	if interval == nil {
		return ""
	}
	return fmt.Sprintf(" (%s interval "+format+" to "+format+")", s.level(), interval[0], interval[1])
}

// level is the confidence as a percentage, with as many decimals as keep it under 100.
func (s *Skill) level() string {
	decimals := max(int(math.Ceil(-math.Log10(100*(1-s.Confidence))-1e-6)), 0)
	return strconv.FormatFloat(100*s.Confidence, 'f', decimals, 64) + "%"
}

// Label is the class, for a person.
func (s *Skill) Label() string {
	if s.Class == "" {
		return "not measured"
	}
	return s.Class
}
