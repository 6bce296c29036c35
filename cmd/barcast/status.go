package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
)

func statusCommand() *cobra.Command {
	var s settings.Connection
	var asJSON bool
	c := bind(&cobra.Command{
		Use:     "status [RUN...]",
		Short:   "Show each run's stages, with its positions, orders, coverage and halts",
		Example: "  barcast status",
		RunE: withBus(&s, func(c *cobra.Command, sys system, names []string) error {
			statuses, err := sys.statuses(c.Context(), names)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(c.OutOrStdout(), statuses)
			}
			deadLetters, err := sys.bus.DeadLetters(c.Context())
			if err != nil {
				return err
			}
			return printStatuses(c.OutOrStdout(), statuses, deadLetters)
		}),
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}

// statuses lists every stage of the named runs, even those that no service has started. With no names it lists those
// of all runs, and then the feeds.
func (sys system) statuses(ctx context.Context, names []string) ([]bus.Status, error) {
	known, err := sys.bus.Latest(ctx, ">")
	if err != nil {
		return nil, err
	}
	statuses := []bus.Status{}
	missing := slices.Clone(names)
	for run, err := range sys.bus.Runs.Watch(ctx, "*", false) {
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

func kindOfStage(s bus.Status) bus.Kind { return bus.Kind(strings.Split(s.Key, ".")[1]) }

// withoutUnknownAmounts keeps a program that reads the JSON from taking an account's last report for the present.
func withoutUnknownAmounts(s bus.Status) bus.Status {
	if kindOfStage(s) != bus.Ledger {
		return s
	}
	account := executor.AccountOf(s)
	if account.Unknown == "" {
		return s
	}
	s.Detail, _ = json.Marshal(struct { // These values came from JSON, so they encode.
		Unknown   string             `json:"unknown"`
		Positions []executor.Holding `json:"positions,omitempty"`
	}{account.Unknown, account.Positions})
	return s
}

func printStatuses(w io.Writer, statuses []bus.Status, deadLetters uint64) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STAGE\tSTATE\tCOUNT\tDETAIL")
	for _, status := range statuses {
		state := stateOf(status)
		if state == "running" && kindOfStage(status) == bus.Ledger && executor.AccountOf(status).Stale != nil {
			state = "stale"
		}
		text := strings.TrimSpace(status.Error + "\n" + detailOf(status))
		text = strings.ReplaceAll(text, "\n", "\n\t\t\t")
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", status.Key, state, status.Count, text)
	}
	if deadLetters > 0 {
		fmt.Fprintf(table, "Malformed messages set aside: %d. The stream barcast-aside has the latest.\n", deadLetters)
	}
	return table.Flush()
}

func stateOf(s bus.Status) string {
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

// show describes a status's detail, if it has one.
func show[Detail any](s bus.Status, describe func(Detail) string) string {
	var detail Detail
	if s.Error != "" || json.Unmarshal(s.Detail, &detail) != nil {
		return ""
	}
	return describe(detail)
}

func detailOf(s bus.Status) string {
	switch kindOfStage(s) {
	case bus.Checkpoint:
		return show(s, func(d bus.Job) string {
			return fmt.Sprintf("of %d %s steps on %s %s", s.Total, d.Stage, d.Device, d.Checkpoint)
		})
	case bus.Retraining:
		return show(s, inferencer.Retraining.String)
	case bus.Forecasts:
		return show(s, func(d inferencer.Detail) string { return d.Checkpoint + " on " + d.Device + " " + d.Refused })
	case bus.Calibrated:
		return show(s, describeCoverage)
	case bus.Ledger:
		return executor.AccountOf(s).Describe(time.Now())
	default:
		return ""
	}
}

func describeCoverage(horizons []scores.Horizon) string {
	h := horizons[0]
	text := fmt.Sprintf("%d scored, %.1f%% in 68%%, %.1f%% in 95%%",
		h.Forecasts, 100*h.Calibrated.Coverage68, 100*h.Calibrated.Coverage95)
	if h.Drifting {
		text += ", DRIFTING"
	}
	return text
}
