package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/settings"
)

func bridgeCommand() *cobra.Command {
	var s struct {
		settings.MetaTrader
		settings.TerminalClock
		settings.Bus
	}
	return bind(&cobra.Command{
		Use:   "bridge",
		Short: "Carry a MetaTrader terminal's files over NATS",
		Long: "Run this beside a MetaTrader 5 terminal, so that services on other machines can take its bars, trade\n" +
			"through it and draw on its charts. It keeps nothing, and needs no store and no right to any stream.",
		Example: `  barcast bridge --metatrader "$TERMINAL/MQL5/Files" --timezone mt5 --nats tls://nats.example:4222`,
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			s.TerminalZone = s.TerminalTimezone
			return metatrader.RunBridge(c.Context(), s.MetaTrader, s.Bus, func() {
				fmt.Fprintf(c.OutOrStdout(), "The terminal in %s can now be reached over NATS.\n", s.TerminalFolder)
			})
		},
	}, &s)
}
