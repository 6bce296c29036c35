package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/kernels"
	"github.com/barcast/barcast/services/trainer"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

func benchCommand() *cobra.Command {
	c := &cobra.Command{
		Use:     "bench",
		Short:   "Time the trainer's step",
		Example: "  barcast bench train ginar:64",
		Args:    cobra.NoArgs,
	}
	c.AddCommand(benchTrainCommand())
	return c
}

type benchSettings struct {
	settings.Compute
	settings.Training
	settings.Model
}

func benchTrainCommand() *cobra.Command {
	var s benchSettings
	var asJSON bool
	c := bind(&cobra.Command{
		Use:   "train MODEL:BATCH",
		Short: "Time the trainer's real step, on random data",
		Example: "  barcast bench train ginar:1024 --device gpu --json\n" +
			"  barcast bench train ginar:37 --size nodes=13,width=21",
		Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			name, batch, _ := strings.Cut(args[0], ":")
			if _, err := strconv.Atoi(batch); err != nil {
				return fmt.Errorf("%q is not a case such as ginar:64", args[0])
			}
			if err := c.Flags().Lookup("batch").Value.Set(batch); err != nil {
				return fmt.Errorf("batch: %w", err)
			}
			timing, err := s.time(c.Context(), name)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(c.OutOrStdout(), timing)
			}
			_, err = fmt.Fprintf(c.OutOrStdout(), "%s on %s: %.3f ms a step, after %.1f s to build\n",
				args[0], timing.Device, timing.Step, timing.Build)
			return err
		},
	}, &s)
	c.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return c
}

func (s benchSettings) time(ctx context.Context, name string) (trainer.Timing, error) {
	spec, err := network.Named(name, s.Size, s.Horizons)
	if err != nil {
		return trainer.Timing{}, err
	}
	device, err := kernels.Open(s.Device)
	if err != nil {
		return trainer.Timing{}, err
	}
	return trainer.Bench(ctx, device, spec, s.Training)
}
