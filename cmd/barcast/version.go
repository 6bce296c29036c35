package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/store"
)

// release is the latest in the changelog.
const release = "0.1.0"

func version() string {
	text := release
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				text += fmt.Sprintf(" (%.12s)", setting.Value)
			}
		}
	}
	return fmt.Sprintf("%s, format %d, %s %s/%s", text, store.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the release, and the format of what it stores", Example: "  barcast version",
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(c.OutOrStdout(), "barcast", version())
			return err
		},
	}
}
