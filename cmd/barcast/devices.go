package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/kernels"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/opencl"
)

func devicesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "devices",
		Short:   "List the devices, and the one that auto takes",
		Long:    "List the devices that networks can run on. The first word of each line is its name for --device.",
		Example: "  barcast devices",
		Args:    cobra.NoArgs,
		RunE:    func(c *cobra.Command, _ []string) error { return printDevices(c.OutOrStdout()) },
	}
}

func printDevices(w io.Writer) error {
	fmt.Fprintf(w, "%-9s %s\n", "cpu", cpu.Best().Name())
	for place, d := range opencl.Devices() {
		choice := fmt.Sprint("opencl:", place)
		notes := memory.Format(d.Info.Memory)
		if d.Info.GPU {
			choice = fmt.Sprint("gpu:", place)
		}
		if d.Info.SharesHostMemory {
			notes += " shared with the host"
		}
		if d.Path() == opencl.TensorCores {
			notes += ", tensor cores"
		}
		fmt.Fprintf(w, "%-9s %s, %s\n", choice, d.Name(), notes)
	}
	auto, err := kernels.Open("auto")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, "auto takes", auto.Name())
	return err
}
