package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/report"
)

// standardOutput is the value of --html when it is given no file.
const standardOutput = "-"

type forecastSettings struct {
	client.ForecastOptions
	run, page     string
	asJSON, asCSV bool
}

func forecastCommand() *cobra.Command {
	var s forecastSettings
	c := bind(&cobra.Command{
		Use:   "forecast FILE|SERIES...",
		Short: "Give the coming bars' prices with their bands, and a position's risk",
		Long: "Forecast from the last bar of files, folders or stored series. By default the model is naive, and it\n" +
			"looks 24 bars ahead. With --run, give the latest forecasts of a run in a running system.",
		Example: "  barcast forecast XAUUSD_H1.csv\n" +
			"  barcast forecast XAUUSD_H1.csv --horizons 1,24 --quantiles 0.01,0.5,0.99 --touch 4650 --json\n" +
			"  barcast forecast XAUUSD_H1.csv --checkpoint out/gold --position -20000 --html fan.html\n" +
			"  barcast forecast EURUSD:H1 --run paper",
		RunE: s.forecast,
	}, &s.ForecastOptions)
	c.Flags().StringVar(&s.run, "run", "", "run of a running system to take the latest forecasts from")
	c.Flags().BoolVar(&s.asJSON, "json", false, "print JSON")
	c.Flags().BoolVar(&s.asCSV, "csv", false, "print CSV")
	c.Flags().StringVar(&s.page, "html", "", "draw the fan, into a file such as fan.html or else to standard output")
	c.Flags().Lookup("html").NoOptDefVal = standardOutput
	c.MarkFlagsMutuallyExclusive("json", "csv")
	for _, ofTheRun := range []string{"model", "checkpoint", "until"} {
		c.MarkFlagsMutuallyExclusive("run", ofTheRun)
	}
	return c
}

func (s *forecastSettings) forecast(c *cobra.Command, args []string) error {
	// The flag's value is optional, so one that follows a space arrives among the arguments.
	at := slices.IndexFunc(args, func(arg string) bool { return strings.HasSuffix(arg, ".html") })
	if s.page == standardOutput && at >= 0 {
		s.page = args[at]
		args = slices.Delete(args, at, at+1)
	}
	outlook, err := s.outlook(c, args)
	if err != nil {
		return err
	}
	for _, note := range outlook.Notes {
		fmt.Fprintln(c.ErrOrStderr(), "Note:", note)
	}
	if s.page != "" && s.page != standardOutput {
		var page bytes.Buffer
		if err := outlook.WritePage(&page); err != nil {
			return err
		}
		if err := os.WriteFile(s.page, page.Bytes(), 0o666); err != nil {
			return err
		}
	}
	switch {
	case s.page == standardOutput:
		return outlook.WritePage(c.OutOrStdout())
	case s.asJSON:
		return printJSON(c.OutOrStdout(), outlook.Predictions())
	case s.asCSV:
		return outlook.WriteCSV(c.OutOrStdout())
	default:
		return outlook.WriteTable(c.OutOrStdout())
	}
}

func (s *forecastSettings) outlook(c *cobra.Command, args []string) (outlook report.Outlook, err error) {
	if s.run != "" {
		err = withClient(&s.Connection, func(c *cobra.Command, system *client.Client, args []string) (err error) {
			outlook, err = system.Forecast(c.Context(), s.run, args, s.Horizons, s.Question)
			return err
		})(c, args)
		return outlook, err
	}
	if len(args) == 0 {
		return outlook, errors.New("forecast needs a file of bars, a stored series such as EURUSD:H1, or --run")
	}
	s.Progress = c.ErrOrStderr()
	return client.Forecast(c.Context(), args, s.ForecastOptions)
}
