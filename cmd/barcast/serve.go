package main

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/services"
)

func serveCommand() *cobra.Command {
	var s services.Settings
	choices := strings.Join(services.Names(), ", ") + " or all"
	c := bind(&cobra.Command{
		Use:   "serve SERVICE|all",
		Short: "Run services until they are stopped",
		Long: "Run " + choices + ". Without --nats, `serve all` also runs a NATS server.\n" +
			"Given --nats-user and a password, that server requires them. Off loopback it does not start without them.",
		Example: "  barcast serve all\n" +
			"  barcast serve trainer --nats nats://127.0.0.1:4222 --store s3://barcast --device gpu",
		Args:      needs(choices),
		ValidArgs: append([]string{"all"}, services.Names()...),
		RunE: func(c *cobra.Command, names []string) error {
			log := slog.New(slog.NewJSONHandler(c.ErrOrStderr(), nil))
			slog.SetDefault(log)
			return services.Serve(c.Context(), s, log, names...)
		},
	}, &s)
	c.AddCommand(servePluginCommand())
	return c
}
