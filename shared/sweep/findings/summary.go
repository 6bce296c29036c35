package findings

import (
	"fmt"
	"slices"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
)

// significance is what the search and the later span must each reach. Their days are apart, so luck passes both about
// once in 400 sweeps.
const significance = 0.05

// Summary is a sweep's summary.json.
type Summary struct {
	Format int `json:"format"`
	Trials int `json:"trials"`
	Failed int `json:"failed"`
	// Swept names the settings, and Rank what the trials were ranked by.
	Swept       []string      `json:"swept"`
	Rank        string        `json:"rank"`
	SelectUntil settings.Time `json:"select_until"`
	// Verdict is on the trading: report.Edge or report.NoEvidence.
	Verdict  string   `json:"verdict"`
	Reason   string   `json:"reason"`
	Evidence Evidence `json:"evidence"`
	// Skill is on the forecasts, where the trials were ranked by those: report.Better, report.Same or report.Worse.
	Skill         string    `json:"skill,omitempty"`
	SkillReason   string    `json:"skill_reason,omitempty"`
	SkillEvidence *Evidence `json:"skill_evidence,omitempty"`
	Currency      string    `json:"currency"`
	Winner        Winner    `json:"winner"`
	Notes         []string  `json:"notes"`
}

// Winner is the best trial of the selection span.
type Winner struct {
	Row
	// Settings has its value of each swept setting.
	Settings map[string]string `json:"settings"`
}

// Summarise passes the verdict, given the summary of the winner's own run.
func (f *Findings) Summarise(t Tests, run *report.Summary) Summary {
	s := Summary{
		Format:        store.Format,
		Trials:        len(f.Rows),
		Failed:        len(f.Rows) - len(f.ranked),
		Swept:         f.Plan.Keys,
		Rank:          f.Rank,
		SelectUntil:   f.Plan.SelectUntil,
		Verdict:       report.NoEvidence,
		Reason:        f.obstacle(&t.Returns, run),
		Evidence:      t.Returns,
		SkillEvidence: t.Forecasts,
		Currency:      run.Trading.Currency,
		Winner:        Winner{Row: *f.Winner(), Settings: map[string]string{}},
		Notes:         slices.Concat([]string{}, f.notes(run), run.Notes),
	}
	for i, key := range f.Plan.Keys {
		s.Winner.Settings[key] = s.Winner.Values[i]
	}
	if s.Reason == "" {
		s.Verdict = report.Edge
		s.Reason = "the best trial beats the luck of the whole search, and the winner went on earning afterwards"
	}
	if t.Forecasts != nil {
		s.Skill, s.SkillReason = judgeSkill(t.Forecasts, run)
	}
	return s
}

func significant(pValue *float64) bool { return pValue != nil && *pValue < significance }

func (e *Evidence) fewDays() string {
	if min(e.SelectionDays, e.LaterDays) >= leastDays {
		return ""
	}
	return fmt.Sprintf("each span needs %d days (or longer bars), and they have %d and %d: "+
		"move --select-until, or use more bars", leastDays, e.SelectionDays, e.LaterDays)
}

// obstacle is the first thing that stands in the way of an edge, or empty.
func (f *Findings) obstacle(e *Evidence, run *report.Summary) string {
	winner := f.Winner()
	switch {
	case winner.suspect:
		return winner.Note
	case e.Trials == 0:
		return fmt.Sprintf("no trial made the %d trades in the selection span that a verdict needs; "+
			"in the winner's own run, %s", leastTrades, run.Evidence.Reason)
	case e.fewDays() != "":
		return e.fewDays()
	case !trades(winner):
		return fmt.Sprintf("the winner made %d trades in the selection span, and a verdict needs %d",
			winner.Selection.Trades, leastTrades)
	case winner.Selection.Return <= 0:
		return "the winner lost money even in the span on which it was chosen"
	case !significant(e.PValue):
		return fmt.Sprintf("with no edge at all, the best of these trials would look as good %s of the time",
			percent(*e.PValue, 0))
	case winner.Later.Profit <= 0:
		return "the winner stood out in the selection span, but made no profit afterwards"
	case !significant(e.LaterPValue):
		return "the winner stood out in the selection span, but its profit afterwards could well be luck"
	case run.Verdict != report.Edge:
		return "in the winner's own run, " + run.Evidence.Reason
	}
	return ""
}

func judgeSkill(e *Evidence, run *report.Summary) (class, reason string) {
	switch {
	case run.Class == report.Worse:
		return report.Worse, "even the winner's forecasts are worse than calibrated naive's"
	case e.fewDays() != "":
		return report.Same, e.fewDays()
	case !significant(e.PValue):
		return report.Same, "no trial's score beats calibrated naive's by more than the luck of the search"
	case !significant(e.LaterPValue):
		return report.Same, "the winner's score stood out in the selection span, but not afterwards"
	case run.Class != report.Better:
		return report.Same, "over its whole run, the winner's lead over calibrated naive is too small to count"
	}
	return report.Better, "the winner's score beats calibrated naive's by more than the luck of the search, " +
		"and went on doing so afterwards"
}

func (f *Findings) notes(run *report.Summary) (notes []string) {
	if at := slices.IndexFunc(f.Rows, func(row Row) bool { return row.Error != "" }); at >= 0 {
		notes = append(notes, fmt.Sprintf("%d of the trials failed, and %s gives each cause. The first is %s: %s",
			len(f.Rows)-len(f.ranked), TableName, f.Describe(&f.Rows[at]), f.Rows[at].Error))
	}
	if at := slices.IndexFunc(f.Rows, func(row Row) bool { return row.suspect }); at >= 0 {
		notes = append(notes, fmt.Sprintf("Trials that seem to see the future are ranked last. The first is %s: %s",
			f.Describe(&f.Rows[at]), f.Rows[at].Note))
	}
	if f.needsAnotherForecaster(run) {
		notes = append(notes, "No trial traded enough, and all had the same forecasts, which show no skill. "+
			"Sweep the forecaster too, as with --grid horizons=1,3 or --grid model=gp,linear.")
	}
	if f.days.leavesOut {
		from := int64(f.Plan.SelectUntil) + int64(f.days.days[0])*int64(market.Day)
		notes = append(notes, "The trials begin at different times, so they are compared from "+market.Stamp(from)+".")
	}
	for axis, key := range f.Plan.Keys {
		if f.makesNoDifference(axis) {
			notes = append(notes, "The value of "+key+" made no difference to any trial.")
		}
	}
	if whole := run.Trading.NetProfit; whole != f.Winner().NetProfit {
		notes = append(notes, fmt.Sprintf("The winner's own run made %s, and its trial %s. "+
			"Its policy or its model does not repeat itself.", whole, f.Winner().NetProfit))
	}
	return notes
}

// needsAnotherForecaster reports whether all the trials had the same forecasts, and hardly traded for want of skill.
func (f *Findings) needsAnotherForecaster(run *report.Summary) bool {
	sources := f.Plan.Sources
	oneForecaster := len(sources) == 1 && !sources[0].Trades && !sources[0].Run.Settings.HasOwnSignals()
	return oneForecaster && run.Class != report.Better && !slices.ContainsFunc(f.ranked, trades)
}

// makesNoDifference reports whether some trials differ in one setting alone, and all such have the same figures.
func (f *Findings) makesNoDifference(axis int) bool {
	first := map[string]*Row{}
	compared := false
	for _, row := range f.ranked {
		others := fmt.Sprintf("%q%q", row.Values[:axis], row.Values[axis+1:])
		twin := first[others]
		if twin == nil {
			first[others] = row
			continue
		}
		if twin.NetProfit != row.NetProfit || !slices.Equal(twin.gains[sweep.Later], row.gains[sweep.Later]) {
			return false
		}
		compared = true
	}
	return compared
}
