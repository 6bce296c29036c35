package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/internal/commandline"
)

// commandHelp says which of a command's settings its help puts first, and which it leaves out because they do nothing
// there. Those are named by their flag or by their group, and are still accepted.
type commandHelp struct{ common, hidden string }

var commandHelps = map[string]commandHelp{
	"barcast demo":    {common: "out device"},
	"barcast inspect": {common: "symbol timeframe timezone"},
	"barcast forecast": {
		common: "model checkpoint horizons quantiles touch position confidence until symbol timeframe timezone",
		hidden: "Agent Retraining Gate Limits Account Live Flow policy",
	},
	"barcast run": {
		common: "out model checkpoint horizons train-until from until symbol timeframe timezone policy risk deposit",
		hidden: "Live Flow retrain-trial",
	},
	"barcast sweep": {
		common: "grid out random seeds select-until rank model positions nats store",
		hidden: "Live Flow retrain-trial",
	},
	"barcast report": {common: "out trials", hidden: "seeds write-bars replicas force"},
	"barcast serve":  {common: "nats store http device"},
	"barcast ingest": {common: "symbol timeframe timezone nats store"},
	"barcast train": {
		common: "model checkpoint train-until steps policy nats store",
		hidden: "Retraining GP Calibration Gate Live Flow hide-inputs",
	},
	"barcast replay": {
		common: "out model checkpoint horizons train-until from until policy risk deposit nats store",
		hidden: "Live",
	},
	"barcast trade": {
		common: "broker oanda-account model checkpoint policy risk deposit nats store",
		hidden: "until pace",
	},
	"barcast halt":        {hidden: "real-money"},
	"barcast bench train": {hidden: "model checkpoint hide-inputs steps train-until train-window batch"},
}

// groupHelp makes the help of every command list its flags in groups.
func groupHelp(root *cobra.Command) {
	const ungrouped = "Flags:\n{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}"
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ungrouped, "{{groupedFlags .}}", 1))
}

func groupedFlags(c *cobra.Command) string {
	help := commandHelps[c.CommandPath()]
	commandline.Hide(c.Flags(), strings.Fields(help.hidden)...)
	return commandline.Usage(c.LocalFlags(), strings.Fields(help.common))
}
