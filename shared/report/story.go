package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/scores"
)

// A finding answers one of a trader's questions, at the top of a page.
type finding struct {
	// Tone is good, warn, bad or empty.
	Tone      string
	Headline  string
	Sentences []string
}

func date(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.DateOnly) }

// span is the first day of the account and its last. A statement at midnight ends the day before.
func (c *Curve) span() string {
	if len(c.Times) == 0 {
		return none
	}
	return date(c.Times[0]-1) + " to " + date(c.Times[len(c.Times)-1]-1)
}

// growth is the net profit as a share of the deposit.
func (t *Trading) growth() float64 { return finite(t.NetProfit.Float() / t.Deposit.Float()) }

// outcome says what happened to the account, and why that is or is not an edge.
func (d *Data) outcome() finding {
	s := &d.Summary
	t := &s.Trading
	verdict := "There is no evidence of an edge, because " + s.Evidence.Reason + "."
	if t.Trades == 0 {
		const kept = "The account still has its %s %s. There is no evidence of an edge."
		why := "That is because " + s.Evidence.Reason + "."
		return finding{"", "No trade was made", []string{why, fmt.Sprintf(kept, money(t.Balance), t.Currency)}}
	}
	f := finding{Tone: "warn", Headline: "The account gained " + percent(t.growth())}
	if t.NetProfit < 0 {
		f = finding{Tone: "bad", Headline: "The account lost " + percent(-t.growth())}
	}
	if s.Verdict == Edge {
		f.Tone = "good"
		verdict = "There is evidence of an edge, because " + s.Evidence.Reason + "."
	}
	course := fmt.Sprintf("It went from %s to %s %s in %s", money(t.Deposit), money(t.Balance), t.Currency,
		counted(t.Trades, "trade"))
	if len(d.Curve.Times) > 0 {
		course += ", from " + d.Curve.span()
	}
	course += fmt.Sprintf(". Of those, %s won. At its worst it was %s below its peak.", share(t.Wins, t.Trades),
		percent(max(t.Drawdown, t.BalanceDrawdown.Relative.Share)))
	f.Sentences = []string{verdict, course}
	return f
}

// skillFinding says whether the model knows anything.
func (s *Summary) skillFinding() finding {
	f := finding{Headline: "The model shows no skill", Sentences: []string{s.Sentence}}
	switch {
	case s.Settings.HasOwnSignals() && isBaseline(&s.Settings):
		f.Headline = "The strategy gives no forecasts"
		f.Sentences = []string{"Only its trades are judged. The bands on this page are those of calibrated naive."}
	case s.forecastsLookAhead():
		f.Tone = "bad"
		f.Headline = "The forecasts seem to know the future"
	case s.Class == Better:
		f.Tone = "good"
		f.Headline = "The model has skill"
	case s.Class == Worse:
		f.Tone = "bad"
		f.Headline = "The model is worse than a random walk"
	case s.Ratio == nil:
		f.Headline = "The model's skill is not measured"
	}
	return f
}

const (
	// leastJudged is the fewest outcomes that say anything of a band.
	leastJudged = 100
	// tolerable is a miss of a band's claim that is too small to matter, however sure it is.
	tolerable = 0.01
)

// pooledCoverage is that of several series at one horizon. They move together, so its intervals count them as one.
func pooledCoverage(rows []scores.Horizon) scores.Horizon {
	pooled := scores.Horizon{Horizon: rows[0].Horizon}
	longest := 0
	for _, h := range rows {
		pooled.Forecasts += h.Forecasts
		longest = max(longest, h.Forecasts)
	}
	for _, h := range rows {
		weight := float64(h.Forecasts) / float64(max(pooled.Forecasts, 1))
		pooled.Calibrated.Coverage68 += weight * h.Calibrated.Coverage68
		pooled.Calibrated.Coverage95 += weight * h.Calibrated.Coverage95
	}
	pooled.Calibrated = pooled.Calibrated.WithIntervals(longest, pooled.Horizon)
	return pooled
}

// missesOf is how far the intervals of the two bands' coverage lie from their claims. A band that is too narrow has a
// negative one.
func missesOf(h scores.Horizon) (of68, of95 float64) {
	if h.Forecasts < leastJudged {
		return 0, 0
	}
	beyond := func(in scores.Interval, claim float64) float64 { return min(max(claim, in[0]), in[1]) - claim }
	return beyond(h.Calibrated.Coverage68Interval, scores.Narrow), beyond(h.Calibrated.Coverage95Interval, scores.Wide)
}

// largerMiss is the size of the larger of those.
func largerMiss(h scores.Horizon) float64 {
	of68, of95 := missesOf(h)
	return max(math.Abs(of68), math.Abs(of95))
}

// judgeBands gives the headline on a coverage. A band that is too narrow hides risk, so it is never left unsaid.
func judgeBands(h scores.Horizon) finding {
	of68, of95 := missesOf(h)
	switch {
	case of95 < -tolerable && of68 > tolerable:
		return finding{Tone: "bad", Headline: "The 95% band was too narrow, and the 68% band too wide"}
	case of68 < -tolerable && of95 > tolerable:
		return finding{Tone: "bad", Headline: "The 68% band was too narrow, and the 95% band too wide"}
	case min(of68, of95) < -tolerable:
		return finding{Tone: "bad", Headline: "The bands were too narrow"}
	case max(of68, of95) > tolerable:
		return finding{Tone: "warn", Headline: "The bands were too wide"}
	default:
		return finding{Tone: "good", Headline: "The bands held"}
	}
}

// bandsFinding says whether the bands held what they claim. It quotes the shortest horizon, or one where they failed.
func (s *Summary) bandsFinding() finding {
	byHorizon := map[int][]scores.Horizon{}
	var missed []string
	alarms := 0
	for _, h := range s.Calibration {
		byHorizon[h.Horizon] = append(byHorizon[h.Horizon], h)
		alarms += h.Alarms
		if largerMiss(h) > 2*tolerable {
			missed = append(missed, fmt.Sprint(h.Series, " at horizon ", h.Horizon))
		}
	}
	var quoted scores.Horizon
	for _, horizon := range slices.Sorted(maps.Keys(byHorizon)) {
		pooled := pooledCoverage(byHorizon[horizon])
		if quoted.Horizon == 0 || largerMiss(pooled) > max(largerMiss(quoted), tolerable) {
			quoted = pooled
		}
	}
	if quoted.Forecasts < leastJudged {
		const tooFew = "Only %d forecasts have an outcome, and it takes %d to judge their bands."
		sentence := fmt.Sprintf(tooFew, quoted.Forecasts, leastJudged)
		return finding{"", "It is too early to judge the bands", []string{sentence}}
	}

	f := judgeBands(quoted)
	if largerMiss(quoted) <= tolerable && missed != nil {
		f = finding{Tone: "warn", Headline: "The bands held, but not for " + list(missed)}
	}
	const held = "Of %d outcomes at horizon %d, %.1f%% fell in the band that claims 68.3%%, " +
		"and %.1f%% in the one that claims 95.4%%."
	c := &quoted.Calibrated
	f.Sentences = []string{english.Sprintf(held, quoted.Forecasts, quoted.Horizon, 100*c.Coverage68, 100*c.Coverage95)}
	if alarms > 0 {
		drifted := "Their coverage drifted for a while, which raised " + counted(alarms, "alarm") + "."
		f.Sentences = append(f.Sentences, drifted)
	}
	return f
}
