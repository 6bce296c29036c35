package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
)

type reportSettings struct {
	settings.Output
	settings.Connection
}

func reportCommand() *cobra.Command {
	var s reportSettings
	return bind(&cobra.Command{
		Use:   "report DIR|RUN...",
		Short: "Write report.html for a run, or for several side by side",
		Long: "Write the page of a run's folder, or of a run in a running system, finished or not.\n" +
			"Several go side by side: they are compared on the forecasts that they share, and each verdict is\n" +
			"corrected for their number. The page goes into --out, or else into the one folder given.\n" +
			"Where --out holds a run of its own, a page of several is comparison.html.",
		Example: "  barcast report paper --out out/paper\n  barcast report out/naive out/gp out/ginar --out out/all",
		Args:    needs("a run's folder or name"),
		RunE:    s.run,
	}, &s)
}

func (s *reportSettings) run(c *cobra.Command, args []string) error {
	folders, names := splitFolders(args)
	if s.Out == "" && (len(args) > 1 || names != nil) {
		return errors.New("report needs --out DIR")
	}
	s.Out = cmp.Or(s.Out, args[0])
	path, err := client.ReportPath(s.Out, folders, names)
	if err != nil {
		return err
	}
	if names == nil {
		err = client.Report(c.Context(), s.Output, folders...)
	} else {
		err = withClient(&s.Connection, func(c *cobra.Command, system *client.Client, names []string) error {
			return system.Report(c.Context(), s.Output, folders, names)
		})(c, names)
	}
	if err == nil || errors.Is(err, client.ErrRunFailed) {
		fmt.Fprintln(c.OutOrStdout(), path)
	}
	return err
}

// splitFolders tells the folders of runs from the names of runs.
func splitFolders(args []string) (folders, names []string) {
	for _, arg := range args {
		if _, err := os.Stat(arg); err != nil && bus.CheckName(arg) == nil {
			names = append(names, arg)
		} else {
			folders = append(folders, arg)
		}
	}
	return folders, names
}
