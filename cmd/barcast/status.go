package main

import (
	"cmp"
	"encoding/json"
	"fmt"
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
		Use: "status [RUN...]", Short: "Show each run's stages, with its positions, lag, coverage and halts", Example: "  barcast status",
		RunE: withSystem(&s, func(c *cobra.Command, sys system, names []string) error {
			statuses, err := sys.statuses(c, names)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(c.OutOrStdout(), statuses)
			}
			table := tabwriter.NewWriter(c.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "STAGE\tSTATE\tCOUNT\tDETAIL")
			for _, status := range statuses {
				fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", status.Key, stateOf(status), status.Count, strings.ReplaceAll(cmp.Or(status.Error, detailOf(status)), "\n", "\n\t\t\t"))
			}
			aside, err := sys.bus.Aside(c.Context())
			if aside > 0 {
				fmt.Fprintf(table, "Malformed messages set aside: %d. The stream barcast-aside has the latest.\n", aside)
			}
			return cmp.Or(table.Flush(), err)
		}),
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}

// statuses lists every stage of the named runs, or of all, even those that no service has started.
func (sys system) statuses(c *cobra.Command, names []string) ([]bus.Status, error) {
	known, err := sys.bus.Latest(c.Context(), ">")
	if err != nil {
		return nil, err
	}
	statuses, missing := []bus.Status{}, slices.Clone(names)
	for run, err := range sys.bus.Runs.Watch(c.Context(), "*", false) {
		if err != nil {
			return nil, err
		}
		if len(names) > 0 && !slices.Contains(names, run.Name) {
			continue
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == run.Name })
		for _, key := range run.Keys() {
			status := known[key]
			status.Key = key
			statuses = append(statuses, status)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(known)) {
		if len(names) == 0 && strings.HasPrefix(key, ingest.FeedName+".") {
			statuses = append(statuses, known[key])
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("there is no run %q", missing[0])
	}
	return statuses, nil
}

func stateOf(s bus.Status) string {
	switch {
	case s.Done:
		return "done"
	case s.Failed:
		return "failed"
	case s.Error != "":
		return "retrying"
	case s.Count == 0:
		return "waiting"
	}
	return "running"
}

func show[Detail any](s bus.Status, describe func(Detail) string) string {
	var detail Detail
	if json.Unmarshal(s.Detail, &detail) != nil {
		return ""
	}
	return strings.TrimSpace(describe(detail))
}

func detailOf(s bus.Status) string {
	switch bus.Kind(strings.Split(s.Key, ".")[1]) {
	case bus.Checkpoint:
		return show(s, func(d bus.Job) string {
			return fmt.Sprintf("of %d %s steps on %s %s", s.Total, d.Stage, d.Device, d.Checkpoint)
		})
	case bus.Retraining:
		return show(s, inferencer.Retraining.String)
	case bus.Forecasts:
		return show(s, func(d inferencer.Detail) string { return d.Checkpoint + " on " + d.Device + " " + d.Refused })
	case bus.Calibrated:
		return show(s, func(horizons []scores.Horizon) string {
			h := horizons[0]
			text := fmt.Sprintf("%d scored, %.1f%% in 68%%, %.1f%% in 95%%", h.Forecasts, 100*h.Calibrated.Coverage68, 100*h.Calibrated.Coverage95)
			return text + map[bool]string{true: ", DRIFTING"}[h.Drifting]
		})
	case bus.Ledger:
		return show(s, func(d executor.Detail) string { return d.Describe(time.Now()) })
	default:
		return ""
	}
}
