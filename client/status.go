package client

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/shared/bus"
)

// Statuses lists every stage of the named runs, even those that no service has started. With no names it lists those
// of all runs, and then the feeds.
func (o *Operator) Statuses(ctx context.Context, names ...string) ([]bus.Status, error) {
	known, err := o.bus.Latest(ctx, ">")
	if err != nil {
		return nil, err
	}
	statuses := []bus.Status{}
	missing := slices.Clone(names)
	for run, err := range o.bus.Runs.Watch(ctx, "*", false) {
		if err != nil {
			return nil, err
		}
		if len(names) > 0 && !slices.Contains(names, run.Name) {
			continue
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == run.Name })
		for _, key := range stagesOf(run, known) {
			status := known[key]
			status.Key = key
			statuses = append(statuses, withoutUnknownAmounts(status))
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("there is no run %q", missing[0])
	}
	for _, key := range slices.Sorted(maps.Keys(known)) {
		if len(names) == 0 && strings.HasPrefix(key, ingest.FeedName+".") {
			statuses = append(statuses, known[key])
		}
	}
	return statuses, nil
}

// stagesOf names a run's statuses. A run of thousands of series lists those only in the store, which this command does
// without. Then it names the stages that have started.
func stagesOf(run bus.Run, known map[string]bus.Status) []string {
	keys := run.Keys()
	if len(run.Series) > 0 {
		return keys
	}
	var ofSeries []string
	for key := range known {
		if strings.HasPrefix(key, run.Name+".") && strings.Count(key, ".") > 1 {
			ofSeries = append(ofSeries, key)
		}
	}
	slices.Sort(ofSeries)
	return append(ofSeries, keys...)
}

// KindOfStage says which of a run's stages a status is of.
func KindOfStage(s bus.Status) bus.Kind { return bus.Kind(strings.Split(s.Key, ".")[1]) }

// withoutUnknownAmounts keeps a program that reads the JSON from taking an account's last report for the present.
func withoutUnknownAmounts(s bus.Status) bus.Status {
	if KindOfStage(s) != bus.Ledger {
		return s
	}
	account := executor.AccountOf(s)
	if account.Unknown == "" {
		return s
	}
	s.Detail, _ = KnownAccount(account) // These values came from JSON, so they encode.
	return s
}

// KnownAccount is an account in JSON. Of one that is not known, it gives only why, and the last known positions.
func KnownAccount(account executor.Detail) (json.RawMessage, error) {
	if account.Unknown == "" {
		return json.Marshal(account)
	}
	return json.Marshal(struct {
		Unknown   string             `json:"unknown"`
		Positions []executor.Holding `json:"positions,omitempty"`
	}{account.Unknown, account.Positions})
}

// Ping fails unless NATS answers.
func (c *Client) Ping(ctx context.Context) error { return c.bus.Ping(ctx) }

// StateOf is a word for a status: done, failed, unknown, retrying, waiting or running.
func StateOf(s bus.Status) string {
	switch {
	case s.Done:
		return "done"
	case s.Failed:
		return "failed"
	case s.Stale:
		return "unknown"
	case s.Error != "":
		return "retrying"
	case s.Count == 0:
		return "waiting"
	}
	return "running"
}

// StateOfRun is that of the stage that is worst off.
func StateOfRun(run bus.Run, statuses map[string]bus.Status) string {
	if run.Cancelled {
		return "cancelled"
	}
	found := map[string]bool{}
	for _, key := range run.Keys() {
		found[StateOf(statuses[key])] = true
	}
	for _, state := range []string{"failed", "unknown", "retrying", "running", "waiting"} {
		if found[state] {
			return state
		}
	}
	return "done"
}
