package client

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/statement"
)

// JudgeOptions are the settings of a verdict on trades that were made elsewhere.
type JudgeOptions struct {
	settings.Output
	settings.Reading
	settings.Account
	settings.S3Settings
	// Bars are the files of the bars that the trades were made on. Without them no edge can be shown.
	Bars []string
	// TradesTimezone is the clock of the trades' times, where that is not the bars'.
	TradesTimezone string
}

// Judge passes the verdict on a MetaTrader statement or any list of trades, and writes it into the options' Out.
func Judge(ctx context.Context, file string, s JudgeOptions) (report.Summary, error) {
	if s.Out == "" {
		return report.Summary{}, errors.New("judge needs --out DIR")
	}
	if err := refuseOwnInputs(s.Output, append([]string{file}, s.Bars...)...); err != nil {
		return report.Summary{}, err
	}
	account, err := readAccount(ctx, file, s)
	if err != nil {
		return report.Summary{}, err
	}
	w, err := openWorkspace(s.Out)
	if err != nil {
		return report.Summary{}, err
	}
	defer w.unlock()
	if s.Force {
		err = errors.Join(discardRun(s.Out), os.RemoveAll(w.replacedPath()))
	} else {
		err = refuseHeld(s.Out, runPaths(s.Out))
	}
	if err != nil {
		return report.Summary{}, err
	}
	return report.Judge(ctx, account, s.Out, s.Trials)
}

func readAccount(ctx context.Context, file string, s JudgeOptions) (*statement.Account, error) {
	options := barfile.Options{Reading: s.Reading, S3: s.S3Settings}
	bars, notes, err := readAllBars(ctx, s.Bars, options)
	if err != nil {
		return nil, err
	}
	symbol := s.Symbol
	if len(bars) == 1 {
		symbol = bars[0].Symbol
	}
	options.Timezone = cmp.Or(s.TradesTimezone, s.Timezone)
	read, err := barfile.ReadStatement(ctx, file, symbol, options)
	if err != nil {
		return nil, err
	}
	account, err := statement.NewAccount(read, bars, s.Account)
	if err != nil {
		return nil, err
	}
	account.Notes = append(account.Notes, notes...)
	return account, nil
}

func readAllBars(
	ctx context.Context, files []string, options barfile.Options,
) (all []statement.Series, notes []string, _ error) {
	if len(files) == 0 {
		return nil, nil, nil
	}
	set, err := barfile.Open(ctx, files, options)
	if err != nil {
		return nil, nil, err
	}
	defer set.Close()
	for _, read := range set.Series {
		series := statement.Series{Listing: read.Listing}
		for bars, err := range read.Batches() {
			if err != nil {
				return nil, nil, err
			}
			series.Bars = append(series.Bars, bars...)
		}
		all = append(all, series)
	}
	return all, set.Notes(), nil
}
