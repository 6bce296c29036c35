package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/settings"
)

type trainSettings struct {
	settings.Run
	settings.Reading
	settings.Connection
}

func trainCommand() *cobra.Command {
	var s trainSettings
	return bind(&cobra.Command{
		Use:   "train SERIES|FILE...",
		Short: "Have a running system train one network on some series",
		Long: "Queue a training job, wait for it, and print the id of its checkpoint, and of any roll-outs that it " +
			"collected.\nFiles are ingested first.",
		Example: "  barcast train EURUSD:H1 GBPUSD:H1 --model timefound --train-until 2025-01-01\n" +
			"  barcast train EURUSD:H1 --checkpoint timefound-3f9a1c20b7de --stages offline --train-until 2025-01-01",
		Args: needs("a series such as EURUSD:H1, or a file"),
		RunE: withClient(&s.Connection, func(c *cobra.Command, system *client.Client, series []string) error {
			job, err := system.Train(c.Context(), client.Request{Series: series, Reading: s.Reading, Settings: s.Run})
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(c.OutOrStdout(), strings.TrimSpace(job.Checkpoint+"\n"+job.Rollouts))
			return err
		}),
	}, &s)
}
