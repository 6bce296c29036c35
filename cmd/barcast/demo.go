package main

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
	"github.com/barcast/barcast/shared/store"
)

func demoCommand() *cobra.Command {
	var given struct {
		settings.Output
		settings.Compute
	}
	return bind(&cobra.Command{
		Use: "demo", Short: "Train GinAR and trade on a built-in simulated market",
		Long: "Run the whole pipeline on a simulated market with an edge put in on purpose.\n" +
			"The results go to out/demo unless --out is set.",
		Example: "  barcast demo", Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			const symbol = "SIMULATED"
			const file = symbol + "_H1.csv"
			s := client.RunOptions{
				Output:    given.Output,
				Compute:   given.Compute,
				Run:       settings.Defaults[settings.Run](),
				Reading:   settings.Defaults[settings.Reading](),
				Simulated: true,
			}
			s.Out = cmp.Or(s.Out, filepath.Join("out", "demo"))
			s.Name = "ginar"
			s.Instruments = map[string]settings.Instrument{symbol: {Class: new(market.CurrencyPair)}}
			bars := simulate.Market{Bars: 15000, Seed: 1, Edge: 0.3}.Generate()
			if err := store.Directory(s.Out).Put(c.Context(), file, simulate.CSV(bars)); err != nil {
				return err
			}
			return runLocally(c, []string{filepath.Join(s.Out, file)}, s)
		},
	}, &given)
}
