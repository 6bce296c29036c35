package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/client/console"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
)

type demoSettings struct {
	settings.Output
	settings.Compute
	HTTP string `json:"http" default:"8080" help:"with --live: the console's port on loopback, or HOST:PORT"`
}

func demoCommand() *cobra.Command {
	var s demoSettings
	var live bool
	c := bind(&cobra.Command{
		Use:   "demo",
		Short: "Train GinAR and trade on a built-in simulated market",
		Long: "Run the whole pipeline on a simulated market with an edge put in on purpose.\n" +
			"The results go to out/demo unless --out is set.\n" +
			"With --live, bars close every two seconds, and the console shows them until you stop it. Nothing is kept.",
		Example: "  barcast demo\n  barcast demo --live",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if live {
				return s.runLive(c)
			}
			return s.run(c)
		},
	}, &s)
	c.Flags().BoolVar(&live, "live", false, "trade the market as its bars close, and show it in the console")
	return c
}

func (s *demoSettings) run(c *cobra.Command) error {
	const file = report.DemoSymbol + "_H1.csv"
	options := client.RunOptions{
		Output:  s.Output,
		Compute: s.Compute,
		Run:     settings.Defaults[settings.Run](),
		Reading: settings.Defaults[settings.Reading](),
	}
	options.Out = cmp.Or(s.Out, filepath.Join("out", "demo"))
	options.Name = "ginar"
	options.Simulated = true
	options.Instruments = map[string]settings.Instrument{report.DemoSymbol: {Class: new(market.CurrencyPair)}}
	bars := simulate.CSV(report.DemoMarket.Generate())
	if err := store.Directory(options.Out).Put(c.Context(), file, bars); err != nil {
		return err
	}
	return runLocally(c, []string{filepath.Join(options.Out, file)}, options)
}

func (s *demoSettings) runLive(c *cobra.Command) error {
	if c.Flags().Changed("out") {
		return errors.New("demo --live keeps nothing, so it takes no --out")
	}
	log := slog.New(slog.NewTextHandler(c.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError}))
	return console.Demo(c.Context(), s.HTTP, s.Compute, log, func(url string) {
		fmt.Fprintf(c.OutOrStdout(), "%s\nThe console is at %s\nPress Ctrl-C to stop.\n", report.SimulatedWarning, url)
	})
}
