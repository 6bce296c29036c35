package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/report"
)

func judgeCommand() *cobra.Command {
	var s client.JudgeOptions
	c := bind(&cobra.Command{
		Use:   "judge TRADES --bars FILE --out DIR",
		Short: "Tell luck from edge in a MetaTrader statement or any list of trades",
		Long: "Pass a run's verdict on trades that were made elsewhere, and write trades.csv, equity.csv,\n" +
			"summary.json and report.html. The bars show what the same trades would have made at random times.",
		Example: "  barcast judge deals.csv --bars EURUSD_H1.csv --out out/deals\n" +
			"  barcast judge ReportTester.html --bars GBPUSD_H1.csv --trials 200 --out out/tester",
		Args: needs("a list of trades"),
		RunE: func(c *cobra.Command, files []string) error {
			// A shell expands --bars *.csv into one value and further arguments.
			if len(files) > 1 && s.Bars == nil {
				return fmt.Errorf("judge takes one list of trades: give --bars before %s", files[1])
			}
			s.Bars = append(s.Bars, files[1:]...)
			summary, err := client.Judge(c.Context(), files[0], s)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(c.OutOrStdout(), "%s\nResults are in %s; open %s\n",
				summary.JudgedText(), s.Out, filepath.Join(s.Out, report.PageName))
			return err
		},
	}, &s)
	c.Flags().StringArrayVar(&s.Bars, "bars", nil, "file or folder of the bars that were traded; may be repeated")
	c.Flags().StringVar(&s.TradesTimezone, "trades-timezone", "", "clock of the trades' times (default: --timezone)")
	return c
}
