package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/kernels"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/opencl"
)

func devicesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "devices", Short: "List the devices, and the one that auto takes", Example: "  barcast devices", Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			w := c.OutOrStdout()
			fmt.Fprintf(w, "cpu     %s\n", cpu.Best().Name())
			for _, d := range opencl.Devices() {
				fmt.Fprintf(w, "%-7s %s, %.1f GiB%s\n", map[bool]string{true: "gpu", false: "opencl"}[d.Info.GPU], d.Name(),
					float64(d.Info.Memory)/(1<<30), map[bool]string{true: ", tensor cores"}[d.PTX()])
			}
			auto, err := kernels.Open("auto")
			if err == nil {
				_, err = fmt.Fprintln(w, "auto takes", auto.Name())
			}
			return err
		},
	}
}
