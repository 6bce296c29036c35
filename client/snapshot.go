package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/trading"
)

// A Snapshot is the runs of a system and their statuses, as they were at one moment.
type Snapshot struct {
	runs     []bus.Run
	statuses map[string]bus.Status
	// unreadable has the error of each run whose entry cannot be read, by its name.
	unreadable map[string]error
}

// Snapshot reads every run and every status. It leaves out the runs that are a part of a sweep.
func (c *Client) Snapshot(ctx context.Context) (Snapshot, error) {
	s := Snapshot{unreadable: map[string]error{}}
	for entry, err := range c.bus.Runs.Changes(ctx, "*", false) {
		switch {
		case err != nil:
			return s, err
		case fault.IsPermanent(entry.Err):
			s.unreadable[entry.Key] = entry.Err
		case entry.Err != nil:
			return s, entry.Err
		case !entry.Deleted && entry.Value.PartOf == "":
			s.runs = append(s.runs, entry.Value)
		}
	}
	slices.Reverse(s.runs) // The latest come first.
	var err error
	s.statuses, err = c.bus.Latest(ctx, ">")
	return s, err
}

// An Overview is a whole system in short.
type Overview struct {
	// Attention has the most urgent trouble first, and Runs has those in trouble first.
	Attention []Trouble    `json:"attention"`
	Runs      []RunSummary `json:"runs"`
	Feeds     []Stage      `json:"feeds"`
}

// A RunSummary is a run, a training or a sweep, in short.
type RunSummary struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	State string `json:"state"`
	Model string `json:"model"`
	// FirstSeries names one of SeriesCount.
	FirstSeries string `json:"first_series"`
	SeriesCount int    `json:"series_count"`
	// Count and Total are in bars, in steps of training or in trials. Total is 0 where there is no end.
	Count int64 `json:"count"`
	Total int64 `json:"total"`
	// Failed counts the trials of a sweep that have.
	Failed int `json:"failed,omitempty"`
	// Equity is null where there is no account, or it is not known.
	Equity    *trading.Money `json:"equity"`
	Deposit   float64        `json:"deposit"`
	Currency  string         `json:"currency"`
	Positions int            `json:"positions"`
	Simulated bool           `json:"simulated"`
}

// A Stage is a status without its detail.
type Stage struct {
	// Name is its kind, and Series is empty for one of the whole run.
	Name   bus.Kind `json:"name"`
	Series string   `json:"series"`
	State  string   `json:"state"`
	Count  int64    `json:"count"`
	Error  string   `json:"error"`
}

func stageOf(key string, status bus.Status) Stage {
	status.Key = key
	stage := Stage{Name: KindOfStage(status), State: StateOf(status), Count: status.Count, Error: status.Error}
	if parts := strings.SplitN(key, ".", 3); len(parts) == 3 {
		series, _ := market.ParseKey(parts[2]) // A key that is not a series' names none.
		stage.Series = series.String()
	}
	return stage
}

// Overview sums the system up.
func (s Snapshot) Overview() Overview {
	o := Overview{Attention: s.Troubles(), Runs: []RunSummary{}, Feeds: s.feeds()}
	for _, run := range s.runs {
		o.Runs = append(o.Runs, s.summaryOf(run))
	}
	rank := func(run RunSummary) int {
		if at := slices.IndexFunc(o.Attention, func(t Trouble) bool { return t.Run == run.Name }); at >= 0 {
			return at
		}
		if run.State == "done" || run.State == "cancelled" {
			return len(o.Attention) + 1
		}
		return len(o.Attention)
	}
	slices.SortStableFunc(o.Runs, func(a, b RunSummary) int { return cmp.Compare(rank(a), rank(b)) })
	return o
}

func (s Snapshot) feeds() []Stage {
	feeds := []Stage{}
	for _, key := range slices.Sorted(maps.Keys(s.statuses)) {
		if strings.HasPrefix(key, ingest.FeedName+".") {
			feeds = append(feeds, stageOf(key, s.statuses[key]))
		}
	}
	return feeds
}

func hasAccount(run bus.Run) bool { return !run.Trains && !run.Planned }

func (s Snapshot) summaryOf(run bus.Run) RunSummary {
	summary := RunSummary{
		Name:        run.Name,
		Kind:        kindOfRun(run),
		State:       StateOfRun(run, s.statuses),
		Model:       run.Settings.Name,
		SeriesCount: len(run.Series),
		Deposit:     run.Settings.Deposit,
		Currency:    run.Settings.Currency,
		Simulated:   report.HasSimulated(run.Series),
	}
	if len(run.Series) > 0 {
		summary.FirstSeries = run.Series[0].String()
	}
	if !hasAccount(run) {
		work := s.workOf(run)
		summary.Count = work.Count
		summary.Total = work.Total
		if run.Sweep != nil {
			summary.Failed = detailOf[schedule.Sweeping](work).Failed
		}
		return summary
	}
	ledger := s.statuses[run.Account(bus.Ledger).Key()]
	summary.Count = ledger.Count
	if !run.Follows {
		summary.Total = int64(run.Bars())
	}
	if account := executor.AccountOf(ledger); account.Unknown == "" {
		summary.Equity = &account.Equity
		summary.Positions = len(account.Positions) + account.Unlisted
	}
	return summary
}

// workOf is the status of a training's job, or of what a planned run or a sweep waits for.
func (s Snapshot) workOf(run bus.Run) bus.Status {
	if run.Trains {
		return s.statuses[run.JobKey()]
	}
	return s.statuses[run.Keys()[0]]
}

// A RunView is all that the statuses say of one run, but for its account.
type RunView struct {
	RunSummary
	// Fingerprint changes with the run's bars or settings, and so tells it from most others that have had its name.
	Fingerprint string       `json:"fingerprint"`
	Series      []SeriesView `json:"series"`
	Horizons    []int        `json:"horizons"`
	// TradedHorizon is the one whose forecasts the policy acts on.
	TradedHorizon int `json:"traded_horizon"`
	// HasAccount says that it has bars, forecasts and a ledger. TakesCommands says that it can be halted.
	HasAccount    bool      `json:"has_account"`
	TakesCommands bool      `json:"takes_commands"`
	Attention     []Trouble `json:"attention"`
	Stages        []Stage   `json:"stages"`
	// Training is the job that it is, or that it waits for.
	Training *bus.Job `json:"training"`
	// Retraining says what became of a live run's last training, and when the next is due.
	Retraining string `json:"retraining"`
}

// A SeriesView is what a chart needs to know of a series.
type SeriesView struct {
	Name       string `json:"name"`
	Digits     int    `json:"digits"`
	BarSeconds int64  `json:"bar_seconds"`
}

// Run describes one. Its error matches bus.ErrNoRun.
func (s Snapshot) Run(name string) (RunView, error) {
	at := slices.IndexFunc(s.runs, func(run bus.Run) bool { return run.Name == name })
	if at < 0 {
		return RunView{}, fmt.Errorf("%w %q", bus.ErrNoRun, name)
	}
	run := s.runs[at]
	content, err := bus.Run{Series: run.Series, Settings: run.Settings}.Named("run")
	if err != nil {
		return RunView{}, err
	}
	view := RunView{
		RunSummary:    s.summaryOf(run),
		Fingerprint:   content.Name,
		Horizons:      run.Settings.Horizons,
		HasAccount:    hasAccount(run),
		TakesCommands: run.Follows && !run.Cancelled,
		Attention:     byUrgency(s.troublesOf(run)),
	}
	if len(view.Horizons) > 0 {
		view.TradedHorizon = view.Horizons[run.Settings.TradedIndex()]
	}
	for _, history := range run.Series {
		view.Series = append(view.Series, SeriesView{history.String(), history.Digits, int64(history.Timeframe)})
	}
	for _, key := range run.Keys() {
		view.Stages = append(view.Stages, stageOf(key, s.statuses[key]))
	}
	if job := detailOf[bus.Job](s.workOf(run)); !view.HasAccount && job.Stage != "" {
		view.Training = &job
	}
	retraining := detailOf[schedule.Retraining](s.statuses[run.Account(bus.Retraining).Key()])
	if retraining.Next != 0 {
		view.Retraining = retraining.String()
	}
	return view, nil
}

// detailOf is zero for a status that has none yet.
func detailOf[Detail any](status bus.Status) (detail Detail) {
	_ = json.Unmarshal(status.Detail, &detail)
	return detail
}
