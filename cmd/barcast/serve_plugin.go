package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/plugin"
	"github.com/barcast/barcast/shared/settings"
)

func servePluginCommand() *cobra.Command {
	var s struct {
		settings.PluginProcess
		settings.Connection
	}
	var name string
	c := bind(&cobra.Command{
		Use:   "plugin COMMAND",
		Short: "Serve your own forecaster or policy to the runs that name it",
		Long: "Run a plug-in's command, start it again when it ends, and carry the services' calls to it.\n" +
			"A run uses it by giving --plugin its name, or the same command.",
		Example: "  barcast serve plugin 'python mine.py' --name mine\n" +
			"  barcast trade EURUSD:H1 --plugin mine",
		Args: cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			command := s.Plugin
			if len(args) > 0 {
				command = args[0]
			}
			if command == "" {
				return errors.New("serve plugin needs a command in quotes, such as 'python mine.py'")
			}
			host := &plugin.Host{
				Command: command,
				Name:    cmp.Or(name, plugin.Name(command)),
				Log:     c.ErrOrStderr(),
				Timeout: s.StartTimeout(),
			}
			return client.ServePlugin(c.Context(), s.Bus, host, func(d plugin.Description) {
				fmt.Fprintf(c.OutOrStdout(), "Serving a %s. Give a run --plugin %s\n", d.Role, host.Name)
			})
		},
	}, &s)
	c.Flags().StringVar(&name, "name", "", "name that runs use (default: from the command, such as python-mine-py)")
	return c
}
