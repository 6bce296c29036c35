package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// addCompletion gives the root its completion command, and every flag with a fixed set of values those to offer.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // it was just added
	completion.Example = "  source <(barcast completion bash)"
	for _, shell := range completion.Commands() {
		shell.Example = "  " + shell.CommandPath() + " > barcast." + strings.Replace(shell.Name(), "powershell", "ps1", 1)
	}
	var offer func(c *cobra.Command)
	offer = func(c *cobra.Command) {
		c.Flags().VisitAll(func(flag *pflag.Flag) {
			choices := map[string][]string{"model": append([]string{market.Naive, market.GP}, network.Names()...), "stages": settings.Stages}[flag.Name]
			if choices = append(choices, settings.Choices(flag)...); len(choices) > 0 {
				_ = c.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
			}
		})
		for _, child := range c.Commands() {
			offer(child)
		}
	}
	offer(root)
}
