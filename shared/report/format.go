package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/trading"
)

// none stands for a figure that has no value.
const none = "-"

var english = message.NewPrinter(language.English)

func number(x float64) string        { return english.Sprintf("%.2f", x) }
func money(m trading.Money) string   { return number(m.Float()) }
func percent(x float64) string       { return number(100*x) + "%" }
func signedPercent(x float64) string { return english.Sprintf("%+.1f%%", 100*x) }
func words(name string) string       { return strings.ReplaceAll(name, "_", " ") }

func share(part, whole int) string { return percent(float64(part) / float64(max(whole, 1))) }

func duration(seconds int64) string {
	return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}

// counted is a number with its noun, such as "1 trade" or "2,000 trades".
func counted[N int | int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return english.Sprintf("%d %ss", count, noun)
}

// list names the first few of some things, and counts the rest.
func list[T any](things []T) string {
	const named = 3
	var names []string
	for _, thing := range things[:min(len(things), named)] {
		names = append(names, fmt.Sprint(thing))
	}
	text := strings.Join(names, ", ")
	if more := len(things) - named; more > 0 {
		text += english.Sprintf(" and %d more", more)
	}
	return text
}

func commonestFirst(counts map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

func coverageText(share float64, interval scores.Interval) string {
	if interval == (scores.Interval{}) {
		return none
	}
	return fmt.Sprintf("%.1f%% (%.1f to %.1f)", 100*share, 100*interval[0], 100*interval[1])
}

// estimateText is a value with its interval, either of which may be missing.
func estimateText(format string, value *float64, interval *scores.Interval) string {
	if value == nil {
		return none
	}
	if interval == nil {
		return fmt.Sprintf(format, *value)
	}
	return fmt.Sprintf(format+" ("+format+" to "+format+")", *value, interval[0], interval[1])
}

// RatioText is the ratio with its interval.
func (s *Skill) RatioText() string { return estimateText("%.4f", s.Ratio, s.Interval) }

// DirectionText is the rank correlation with its interval.
func (s *Skill) DirectionText() string {
	return estimateText("%+.3f", s.Direction.RankCorrelation, s.Direction.Interval)
}

// scoreRow is a series' scores at one horizon, as a page and a terminal show them.
type scoreRow struct {
	Series, Horizon, Forecasts       string
	Narrow, Wide, RawNarrow, RawWide string
	CRPS, RawCRPS, NaiveCRPS, Ratio  string
	RankCorrelation                  string
	Alarms                           int
}

func newScoreRow(h scores.Horizon) scoreRow {
	row := scoreRow{
		Series:          h.String(),
		Horizon:         fmt.Sprint(h.Horizon),
		Forecasts:       english.Sprint(h.Forecasts),
		Narrow:          coverageText(h.Calibrated.Coverage68, h.Calibrated.Coverage68Interval),
		Wide:            coverageText(h.Calibrated.Coverage95, h.Calibrated.Coverage95Interval),
		RawNarrow:       fmt.Sprintf("%.1f%%", 100*h.Raw.Coverage68),
		RawWide:         fmt.Sprintf("%.1f%%", 100*h.Raw.Coverage95),
		CRPS:            fmt.Sprintf("%.3f", h.Calibrated.CRPS),
		RawCRPS:         fmt.Sprintf("%.3f", h.Raw.CRPS),
		NaiveCRPS:       none,
		Ratio:           none,
		RankCorrelation: estimateText("%+.3f", h.RankCorrelation, nil),
		Alarms:          h.Alarms,
	}
	if h.RandomWalk.CRPS > 0 {
		row.NaiveCRPS = fmt.Sprintf("%.3f", h.RandomWalk.CRPS)
		row.Ratio = fmt.Sprintf("%.4f", h.Calibrated.CRPS/h.RandomWalk.CRPS)
	}
	return row
}
