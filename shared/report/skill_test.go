package report

import (
	"math"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
)

func runSettings(model string, horizons ...int) settings.Run {
	s := settings.Defaults[settings.Run]()
	s.Name = model
	s.Horizons = horizons
	return s
}

func TestTheTwoKindsOfSkill(t *testing.T) {
	for _, c := range []struct {
		ratio, ratioError, correlation float64
		class, sentence                string
	}{
		{0.95, 0.005, 0, Better, "better than calibrated naive's: on the same 50,000 outcomes their CRPS is 0.9500"},
		{0.99, 0.005, 0, Same, "no better or worse"},
		{0.999, 0.0001, 0, Same, "by too little to count"},
		{1.001, 0.0001, 0, Same, "by too little to count"},
		{1.001, 0.0001, 0.04, Better, "in direction alone"},
		{1.004, 0.0001, 0.04, Better, "in direction alone"},
		{1.004, 0.0001, 0, Worse, "are worse"},
		{1, 0.001, 0.01, Same, "No direction is proven"},
		{1, 0.001, -0.04, Same, "more often wrong than right"},
		{1.05, 0.005, 0.04, Worse, "Their direction is proven: its rank correlation with the outcomes is +0.040 (99% "},
	} {
		estimate := func(value, standardError float64) scores.Estimate {
			return scores.Estimate{Forecasts: 50000, Value: value, StandardError: standardError, Blocks: 32}
		}
		skill := judgeSkill(scores.Measures{
			LogRatio:        estimate(math.Log(c.ratio), c.ratioError),
			RankCorrelation: estimate(c.correlation, 0.005),
		}, 1)
		Contains(t, skill.Sentence, c.sentence)
		Equal(t, skill.Class, c.class)
	}
}

func TestSkillAllowsForTrialsAndForTooFewForecasts(t *testing.T) {
	m := scores.Measures{LogRatio: scores.Estimate{Forecasts: 900, Value: -0.02, StandardError: 0.005, Blocks: 32}}
	Equal(t, judgeSkill(m, 1).Class, Better)
	Equal(t, judgeSkill(m, 30).Class, Same)
	Contains(t, judgeSkill(m, 30).Sentence, "99.97% interval")
	m.LogRatio.Blocks = 4
	Equal(t, judgeSkill(m, 1).Class, Same)
	Contains(t, judgeSkill(m, 1).Sentence, "too few to tell")
	Equal(t, judgeSkill(scores.Measures{}, 1).Class, Same)
}
