package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/settings"
)

func trainCommand() *cobra.Command {
	var s struct {
		settings.Model
		settings.Training
		settings.Reading
		settings.Connection
	}
	return bind(&cobra.Command{
		Use: "train SERIES|FILE...", Short: "Have a running system train one network on some series",
		Long:    "Queue a training job, wait for it, and print its checkpoint's id. Files are ingested first.",
		Example: "  barcast train EURUSD:H1 GBPUSD:H1 --model timefound --train-until 2025-01-01", Args: needs("a series such as EURUSD:H1, or a file"),
		RunE: withSystem(&s.Connection, func(c *cobra.Command, sys system, args []string) error {
			all := settings.Defaults[settings.Run]()
			all.Model, all.Training = s.Model, s.Training
			r, err := newRecipe(c.Context(), sys.store, all)
			if err != nil {
				return err
			}
			if !r.trains() {
				return errors.New("train needs a network as --model, or a --checkpoint with --steps")
			}
			series, err := sys.gather(c.Context(), args, s.Reading, s.S3Settings)
			if err != nil {
				return err
			}
			if all, err = sys.fit(c.Context(), series, r); err == nil {
				_, err = fmt.Fprintln(c.OutOrStdout(), all.Checkpoint)
			}
			return err
		}),
	}, &s)
}
