package report

import (
	"maps"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// Summary is summary.json.
type Summary struct {
	Format int `json:"format"`
	// Simulated is set where the bars are not a real market's.
	Simulated bool   `json:"simulated"`
	Bars      int    `json:"bars"`
	Model     string `json:"model"`
	Device    string `json:"device"`
	Seed      uint32 `json:"seed"`
	Skill
	Verdict    string     `json:"verdict"`
	Evidence   Evidence   `json:"evidence"`
	Yardsticks Yardsticks `json:"yardsticks"`
	// Symbols has a verdict on each, where there are several.
	Symbols     []Judged             `json:"symbols,omitempty"`
	Trading     Trading              `json:"trading"`
	Calibration []scores.Horizon     `json:"calibration"`
	Risk        *Risk                `json:"risk,omitempty"`
	Series      []trading.Instrument `json:"series"`
	Checkpoint  *checkpoint.Manifest `json:"checkpoint,omitempty"`
	Schedule    []bus.Turn           `json:"schedule,omitempty"`
	// Outside is what was found in the run's file of positions or of forecasts, if it has one.
	Outside  *external.Audit `json:"outside,omitempty"`
	Notes    []string        `json:"notes"`
	Settings settings.Run    `json:"settings"`
}

// Compile fills in a summary that has what only the services know: the device, the calibrator's trust and alarms,
// and any notes. The run is judged as one of some trials.
func (t Tables) Compile(trials int, s Summary) (Data, error) {
	d := Data{Format: store.Format, Name: t.run.Name, Curve: t.ledger.curve, Measures: t.comparison.Measures()}
	var series []prices
	for _, survey := range t.surveys {
		chart, err := survey.chart.withTrades(survey.trades)
		if err != nil {
			return d, err
		}
		d.Charts = append(d.Charts, chart)
		series = append(series, survey.prices)
		s.Bars += survey.bars
	}
	d.Account = newPerformance(t.ledger.trades, t.ledger.returns, series)
	d.Account.Random = randomEntries(t.ledger.trades, series)

	s.Format = store.Format
	s.Settings = t.run.Settings.Run
	s.Model = t.run.Settings.Name
	s.Seed = t.run.Settings.Seed
	s.Schedule = t.run.Schedule
	s.Series = t.ledger.terms.Instruments
	s.Trading = t.ledger.Trading
	s.Yardsticks = Yardsticks{buyAndHold(series), d.Account.Random}
	s.Calibration = t.horizons(s.Calibration)
	s.Risk = t.risk()
	s.Symbols, d.Symbols = t.judgeSymbols(trials, series)
	s.Simulated = s.Simulated || HasSimulated(t.run.Series)
	s.Notes = slices.Concat(s.Notes, t.ledger.terms.Notes, t.notes())
	if t.audit != nil {
		s.Outside = t.audit
		s.Notes = append(t.audit.Notes(), s.Notes...)
	}
	d.Summary = s
	d.judge(trials)
	return d, nil
}

// horizons are the scores of the rows that were read, with what the calibrator's statuses say of them.
func (t Tables) horizons(statuses []scores.Horizon) (all []scores.Horizon) {
	for _, survey := range t.surveys {
		all = append(all, survey.horizons...)
	}
	for i, status := range statuses {
		all[i].Trust = status.Trust
		all[i].Drifting = status.Drifting
		all[i].Alarms = status.Alarms
	}
	return all
}

// judgeSymbols passes a verdict on each symbol's own trades, if there are several symbols.
func (t Tables) judgeSymbols(trials int, series []prices) (all []Judged, performances []Performance) {
	instruments := t.ledger.terms.Instruments
	bySymbol := map[string][]trade{}
	for i, survey := range t.surveys {
		symbol := instruments[i].Symbol
		bySymbol[symbol] = append(bySymbol[symbol], survey.trades...)
	}
	if len(bySymbol) == 1 {
		return nil, nil
	}
	for _, symbol := range slices.Sorted(maps.Keys(bySymbol)) {
		trades := bySymbol[symbol]
		returns := byDay(trades, len(t.ledger.returns), func(each *trade) float64 { return each.profit.Float() })
		p := newPerformance(trades, returns, series)
		evidence := p.test(trials * len(bySymbol))
		if significant(evidence.PValue) {
			p.Random = randomEntries(trades, series)
		}
		verdict := p.decide(&evidence)
		all = append(all, Judged{symbol, p.Trades, p.Profit, verdict, evidence})
		performances = append(performances, p)
	}
	return all, performances
}

// notes say what a reader should know beside the figures. Each is one sentence, however many series it concerns.
func (t Tables) notes() (notes []string) {
	var unscored, unzoned, rollingOver, jittered []market.Series
	jitters := 0
	for i, survey := range t.surveys {
		in := &t.ledger.terms.Instruments[i]
		if survey.horizons[0].Forecasts == 0 {
			unscored = append(unscored, in.Series)
		}
		if in.Zone == "" && !in.Rollover && in.Timeframe < market.Day {
			unzoned = append(unzoned, in.Series)
		}
		if in.Zone == "" && in.Rollover {
			rollingOver = append(rollingOver, in.Series)
		}
		if survey.chart.jittered > 0 {
			jittered = append(jittered, in.Series)
			jitters += survey.chart.jittered
		}
	}
	if jittered != nil {
		notes = append(notes, english.Sprintf("The fit needed jitter for %d forecasts of %s.", jitters, list(jittered)))
	}
	if unscored != nil {
		notes = append(notes, "There is no forecast with an outcome for "+list(unscored)+
			": too few bars come after the warm-up and the training span.")
	}
	if unzoned != nil {
		notes = append(notes, "No time zone is stated for "+list(unzoned)+": times stand as written.")
	}
	if rollingOver != nil {
		notes = append(notes, "No time zone is stated for "+list(rollingOver)+
			": times stand as written, and rollover is taken from when the weeks begin.")
	}
	return append(notes, t.ledger.notes()...)
}

// notes say where the account did less than its policy asked.
func (t *Trading) notes() (notes []string) {
	for _, limit := range commonestFirst(t.Cuts) {
		notes = append(notes, english.Sprintf("The limit %s cut %s below the size that was asked for.",
			limit, counted(t.Cuts[limit], "order")))
	}
	if stale := t.Refusals["stale_rate"] + t.Refusals["broker_stale_rate"]; stale > 0 {
		notes = append(notes, "The account passed over "+counted(stale, "signal")+" because the series that "+
			"converts their profit had no recent bar. Give it bars for the whole run, or set --rates.")
	}
	return notes
}

// IsFormat1 reports whether barcast 0.1.0 wrote it. ReadData gives such a run as far as it can be judged today.
func (s *Summary) IsFormat1() bool { return s.Format == 1 }

const format1Warning = "barcast 0.1.0 wrote this run. Its costs could be far under a real account's, " +
	"and its bounce between ticks could pass for an edge. Run it again into a new --out."

// upgrade drops the baseline of format 1, which was not calibrated and so flattered every model.
// It also judges the account again, since that verdict did not have to beat random entries.
func (d *Data) upgrade() {
	s := &d.Summary
	for i := range s.Calibration {
		h := &s.Calibration[i]
		h.RandomWalk = scores.Scores{}
		h.Calibrated = h.Calibrated.WithIntervals(h.Forecasts, h.Horizon)
		h.Raw = h.Raw.WithIntervals(h.Forecasts, h.Horizon)
	}
	s.Sentence = "barcast 0.1.0 did not score calibrated naive on these forecasts. To compare the two, " +
		"run --model naive on the same bars and horizon, and give both folders to barcast report."
	s.Notes = append([]string{format1Warning}, s.Notes...)
	s.Symbols = nil
	d.Account.Random = s.Yardsticks.Random
	d.judge(s.Evidence.Trials)
}
