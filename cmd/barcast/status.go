package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/schedule"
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
		RunE: withOperator(&s, func(c *cobra.Command, operator *client.Operator, names []string) error {
			statuses, err := operator.Statuses(c.Context(), names...)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(c.OutOrStdout(), statuses)
			}
			deadLetters, err := operator.DeadLetters(c.Context())
			if err != nil {
				return err
			}
			return printStatuses(c.OutOrStdout(), statuses, deadLetters)
		}),
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}

func printStatuses(w io.Writer, statuses []bus.Status, deadLetters uint64) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STAGE\tSTATE\tCOUNT\tDETAIL")
	for _, status := range statuses {
		state := client.StateOf(status)
		if state == "running" && client.KindOfStage(status) == bus.Ledger && executor.AccountOf(status).Stale != nil {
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

// show describes a status's detail, if it has one.
func show[Detail any](s bus.Status, describe func(Detail) string) string {
	var detail Detail
	if s.Error != "" || json.Unmarshal(s.Detail, &detail) != nil {
		return ""
	}
	return describe(detail)
}

func detailOf(s bus.Status) string {
	switch client.KindOfStage(s) {
	case bus.Checkpoint:
		return show(s, func(d bus.Job) string {
			return fmt.Sprintf("of %d %s steps on %s %s", s.Total, d.Stage, d.Device, d.Checkpoint)
		})
	case bus.Retraining:
		return show(s, schedule.Retraining.String)
	case bus.Scheduling:
		return show(s, schedule.Training.String)
	case bus.Sweeping:
		return show(s, func(d schedule.Sweeping) string { return fmt.Sprintf("of %d trials %s", s.Total, d) })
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
