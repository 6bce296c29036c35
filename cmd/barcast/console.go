package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client/console"
)

func consoleCommand() *cobra.Command {
	var options console.Options
	return bind(&cobra.Command{
		Use:   "console",
		Short: "Watch and command a running system in a browser, and send alerts",
		Long: "Serve pages and a JSON API that show every run, and that can halt, resume, retry and promote.\n" +
			"Off loopback it needs a token in BARCAST_CONSOLE_TOKEN. With a URL in BARCAST_ALERT_WEBHOOK,\n" +
			"it posts each change in what needs attention there, in the form that Slack takes.",
		Example: "  barcast console --http 8080\n" +
			"  barcast console --http 0.0.0.0:8080 --console-token-file token --read-only",
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			opened, err := console.Open(c.Context(), options, slog.New(slog.NewJSONHandler(c.ErrOrStderr(), nil)))
			if err != nil {
				return err
			}
			defer opened.Close()
			fmt.Fprintln(c.OutOrStdout(), "The console is at", opened.URL())
			return opened.Serve(c.Context())
		},
	}, &options)
}
