package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/barcast/barcast/internal/commandline"
	"github.com/barcast/barcast/kernels"
	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/settings"
)

// addCompletion gives the root its completion command, and every flag with a fixed set of values those to offer.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // it was just added
	completion.Example = "  source <(barcast completion bash)"
	for _, shell := range completion.Commands() {
		extension := strings.Replace(shell.Name(), "powershell", "ps1", 1)
		shell.Example = "  " + shell.CommandPath() + " > barcast." + extension
	}
	offerChoices(root)
}

// offerChoices registers the completions of a command's flags, and of those of the commands under it.
func offerChoices(c *cobra.Command) {
	c.Flags().VisitAll(func(flag *pflag.Flag) {
		choices := choicesOf(flag)
		if len(choices) == 0 {
			return
		}
		complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
		_ = c.RegisterFlagCompletionFunc(flag.Name, complete) // It fails only for a flag that does not exist.
	})
	for _, child := range c.Commands() {
		offerChoices(child)
	}
}

func choicesOf(flag *pflag.Flag) []string {
	switch flag.Name {
	case "model":
		return forecast.Names()
	case "device":
		return kernels.Choices
	case "policy":
		return slices.Sorted(maps.Keys(policies.Table))
	case "broker":
		return slices.Sorted(maps.Keys(brokers.Table))
	case "stages":
		return settings.Stages
	default:
		return commandline.Choices(flag)
	}
}
