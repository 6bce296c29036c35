package client

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/scores"
)

// A TroubleKind says what needs attention.
type TroubleKind string

// The kinds of trouble.
const (
	// Mismatch is a series whose positions differ from the broker's.
	Mismatch TroubleKind = "mismatch"
	Halted   TroubleKind = "halt"
	Failed   TroubleKind = "failed"
	DeadFeed TroubleKind = "dead_feed"
	// Stopped is work that no service is doing.
	Stopped TroubleKind = "stopped"
	// Drift is bands whose recent coverage is far from what they claim.
	Drift    TroubleKind = "drift"
	Retrying TroubleKind = "retrying"
	Warning  TroubleKind = "warning"
)

// urgency lists the kinds, the most urgent first.
var urgency = []TroubleKind{Mismatch, Halted, Failed, DeadFeed, Stopped, Drift, Retrying, Warning}

// A Trouble needs a person's attention. It is the same one for as long as all but its Text stay the same.
type Trouble struct {
	Kind TroubleKind `json:"kind"`
	// Run is empty for a feed's. Subject tells it from the run's others of its kind.
	Run     string `json:"run"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
}

// These are the subjects of a run that cannot be read, and of an account that is not known.
const (
	wholeRun     = "run"
	wholeAccount = "account"
)

// Hides reports whether another trouble may only seem to have ended, since this one keeps it from being known.
func (t Trouble) Hides(other Trouble) bool {
	if t.Run != other.Run {
		return false
	}
	switch t.Subject {
	case wholeRun:
		return true
	case wholeAccount, string(bus.Ledger):
		return slices.Contains([]TroubleKind{Halted, Mismatch, DeadFeed}, other.Kind)
	default:
		return false
	}
}

func byUrgency(troubles []Trouble) []Trouble {
	slices.SortStableFunc(troubles, func(a, b Trouble) int {
		return cmp.Compare(slices.Index(urgency, a.Kind), slices.Index(urgency, b.Kind))
	})
	return troubles
}

// Troubles lists those of the runs and of the feeds, the most urgent first.
func (s Snapshot) Troubles() []Trouble {
	all := []Trouble{}
	for _, run := range s.runs {
		all = append(all, s.troublesOf(run)...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.unreadable)) {
		all = append(all, Trouble{Failed, name, wholeRun, "The run cannot be read: " + s.unreadable[name].Error()})
	}
	for _, feed := range s.feeds() {
		if feed.Error != "" {
			text := "The feed of " + feed.Series + " fails: " + feed.Error
			all = append(all, Trouble{Retrying, "", feed.Series, text})
		}
	}
	return byUrgency(all)
}

func (s Snapshot) troublesOf(run bus.Run) []Trouble {
	all := []Trouble{}
	if run.Cancelled {
		return all
	}
	all = append(all, s.stageTroubles(run)...)
	if run.Follows {
		all = append(all, accountTroubles(run, s.statuses[run.Account(bus.Ledger).Key()])...)
		all = append(all, s.forecastTroubles(run)...)
	}
	return all
}

// stageTroubles gives one for each kind of stage and of trouble, however many series it concerns.
func (s Snapshot) stageTroubles(run bus.Run) (all []Trouble) {
	for _, key := range run.Keys() {
		status := s.statuses[key]
		stage := stageOf(key, status)
		t := Trouble{Run: run.Name, Subject: string(stage.Name)}
		named := "The stage " + strings.TrimSpace(t.Subject+" "+stage.Series)
		switch {
		case status.Failed:
			t.Kind = Failed
			t.Text = named + " has failed: " + status.Error
		case status.Stale, run.Follows && status.Key == "" && stage.Name == bus.Ledger:
			t.Kind = Stopped
			t.Text = "No service is running the stage " + t.Subject + "."
		case stage.State == "retrying":
			t.Kind = Retrying
			t.Text = named + " is trying again: " + status.Error
		default:
			continue
		}
		isAlike := func(other Trouble) bool { return other.Kind == t.Kind && other.Subject == t.Subject }
		if !slices.ContainsFunc(all, isAlike) {
			all = append(all, t)
		}
	}
	return all
}

// accountTroubles are the last that were known, if its executor has stopped.
func accountTroubles(run bus.Run, ledger bus.Status) (all []Trouble) {
	account := executor.AccountOf(ledger)
	if account.Unknown != "" && ledger.Key != "" && ledger.Error == "" && !ledger.Stale {
		text := "The account is not known: " + account.Unknown + "."
		all = append(all, Trouble{Stopped, run.Name, wholeAccount, text})
	}
	for _, halt := range account.Halts {
		isNamed := func(h archive.History) bool { return strings.HasPrefix(halt, h.String()+": ") }
		if at := slices.IndexFunc(run.Series, isNamed); at >= 0 {
			all = append(all, Trouble{Mismatch, run.Name, run.Series[at].String(), "The broker differs on " + halt})
			continue
		}
		text := "Trading is halted (" + strings.ReplaceAll(halt, "_", " ") + "). Positions may only be reduced."
		all = append(all, Trouble{Halted, run.Name, halt, text})
	}
	for _, stale := range account.Stale {
		if isInHistory(run, stale) {
			continue
		}
		text := fmt.Sprintf("%s has had no bar since %s UTC, though its market is open.",
			stale.Series, time.Unix(int64(stale.LastBar), 0).UTC().Format(time.DateTime))
		all = append(all, Trouble{DeadFeed, run.Name, stale.Series, text})
	}
	for _, warning := range account.Warnings {
		all = append(all, Trouble{Warning, run.Name, warning, warning})
	}
	return all
}

// isInHistory reports whether a series only seems late, since the run has yet to play the bars that it started with.
func isInHistory(run bus.Run, stale executor.StaleSeries) bool {
	return slices.ContainsFunc(run.Series, func(h archive.History) bool {
		return len(h.Parts) > 0 && int64(stale.LastBar) < h.Closes(h.Last()) && h.String() == stale.Series
	})
}

func (s Snapshot) forecastTroubles(run bus.Run) (all []Trouble) {
	for _, history := range run.Series {
		name := history.String()
		calibrated := s.statuses[run.Topic(bus.Calibrated, history.Series).Key()]
		horizons := detailOf[[]scores.Horizon](calibrated)
		at := slices.IndexFunc(horizons, func(h scores.Horizon) bool { return h.Drifting })
		// Drift in the midst of the bars that a run started with is long past.
		if at >= 0 && calibrated.Count >= int64(history.Count()) {
			text := fmt.Sprintf("The bands of %s at horizon %d no longer hold what they claim.",
				name, horizons[at].Horizon)
			all = append(all, Trouble{Drift, run.Name, name, text})
		}
		forecasts := detailOf[inferencer.Detail](s.statuses[run.Topic(bus.Forecasts, history.Series).Key()])
		if forecasts.Refused != "" {
			text := name + " does not use its promoted checkpoint: " + forecasts.Refused
			all = append(all, Trouble{Warning, run.Name, name, text})
		}
	}
	return all
}
