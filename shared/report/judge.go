package report

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/statement"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// Judge passes the verdict on trades that were made elsewhere, as one of some trials. It writes the files that a run
// would, but for its forecasts.
func Judge(ctx context.Context, account *statement.Account, folder string, trials int) (Summary, error) {
	out := store.Directory(folder)
	t := Tables{ledger: newLedger(account.Terms)}
	err := out.Write(TradesName, func(w io.Writer) error {
		batches := slices.Values([]bus.Batch[trading.Entry]{{Rows: account.Ledger}})
		reader := newLedgerReader(t.ledger, batches, w)
		defer reader.stop()
		return reader.finish()
	})
	if err != nil {
		return Summary{}, err
	}
	d, err := t.compileJudged(account, trials)
	if err != nil {
		return Summary{}, err
	}
	if err := out.Write(EquityName, d.Curve.write); err != nil {
		return Summary{}, err
	}
	if err := out.Write(dataName, func(w io.Writer) error { return json.NewEncoder(w).Encode(d) }); err != nil {
		return Summary{}, err
	}
	if err := WritePage(folder, 1, d); err != nil {
		return Summary{}, err
	}
	return d.Summary, store.PutJSON(ctx, out, SummaryName, d.Summary)
}

// write gives the first columns of a run's equity.csv. The rest need forecasts.
func (c *Curve) write(w io.Writer) error {
	var text strings.Builder
	text.WriteString("time,balance,equity\n")
	for i, time := range c.Times {
		fmt.Fprintf(&text, "%s,%.2f,%.2f\n", market.Stamp(time), c.Balance[i], c.Equity[i])
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (t Tables) compileJudged(account *statement.Account, trials int) (Data, error) {
	d := Data{Format: store.Format, Name: account.Audit.File, Curve: t.ledger.curve}
	s := &d.Summary
	for range account.Series {
		t.surveys = append(t.surveys, &survey{})
	}
	var covered []trade
	for i, each := range t.ledger.trades {
		t.surveys[each.series].trades = append(t.surveys[each.series].trades, each)
		if account.Covered[i] {
			covered = append(covered, each)
		}
	}
	series := make([]prices, len(account.Series))
	for i, each := range account.Series {
		s.Bars += len(each.Bars)
		for _, bar := range each.Bars {
			series[i].add(bar.Time, bar.Close)
		}
	}
	for i, each := range account.Series {
		if len(each.Bars) == 0 {
			continue
		}
		chart, err := chartOfBars(&account.Terms.Instruments[i], each.Bars, s.Bars, t.surveys[i].trades)
		if err != nil {
			return d, err
		}
		d.Charts = append(d.Charts, chart)
	}
	d.Account = newPerformance(t.ledger.trades, t.ledger.returns, series)
	d.Account.Random = randomEntries(covered, series)

	s.Format = store.Format
	s.Settings.Account = account.Terms.Account
	s.Series = account.Terms.Instruments
	s.Trading = t.ledger.Trading
	s.Yardsticks = Yardsticks{buyAndHold(series), d.Account.Random}
	s.Symbols, d.Symbols = t.judgeSymbols(trials, series)
	s.Outside = &account.Audit
	s.Notes = account.Notes
	d.judge(trials)
	return d, nil
}

func chartOfBars(in *trading.Instrument, bars []market.Bar, allBars int, trades []trade) (Chart, error) {
	builder := newChartBuilder(in, 1, len(bars), allBars)
	row := market.Calibrated{Horizons: make([]market.Distribution, 1)}
	row.Raw = make([]market.Moments, 1)
	for _, bar := range bars {
		row.Bar = bar
		builder.see(&row)
	}
	if err := builder.finish(); err != nil {
		return Chart{}, err
	}
	return builder.withTrades(trades)
}

// JudgedText is Text for what Judge gave.
func (s *Summary) JudgedText() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, against %s\n", s.Outside.File, counted(s.Bars, "bar"))
	s.Trading.print(&text)
	s.printVerdict(&text)
	for _, note := range s.Notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	return text.String()
}
