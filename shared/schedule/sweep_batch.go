package schedule

import (
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/calibration"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// playBatch works out the outcomes of a batch from its source's run, which has ended, and stores them.
func (s *sweeper) playBatch(ctx context.Context, run bus.Run, batch sweep.Batch) error {
	accounts, err := s.openAccounts(batch)
	if err != nil {
		return err
	}
	counted := 0
	pass := sweep.Pass{Source: run, Accounts: accounts}
	pass.Forecasts = func(series int) iter.Seq2[[]market.Calibrated, error] { return s.forecasts(ctx, run, series) }
	pass.Played = func(rows int) {
		share := len(accounts) * rows / (run.Bars() + 1)
		s.report(func() { s.ended += share - counted })
		counted = share
	}
	if s.plan.Sources[batch.Source].Trades {
		err = s.readLedger(ctx, run, accounts[0])
	} else {
		err = s.backtest(ctx, pass)
	}
	if err != nil {
		return err
	}
	var played sweep.Played
	for _, account := range accounts {
		played.Outcomes = append(played.Outcomes, account.Outcome)
	}
	if batch.First && s.plan.Scored {
		played.Scores, err = score(pass, s.plan.SelectUntil)
		if err != nil {
			return err
		}
	}
	if err := store.PutSealed(ctx, s.Store, batch.Key(s.run), &played); err != nil {
		return err
	}
	s.count(played, counted)
	return nil
}

func (s *sweeper) openAccounts(batch sweep.Batch) (accounts []*sweep.Account, _ error) {
	varier, err := sweep.NewVarier(s.plan.Keys)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	shared := settings.Trial{Run: s.plan.Sources[batch.Source].Run.Settings.Run}
	for _, trial := range batch.Trials {
		own, err := varier.Vary(shared, s.plan.Trials[trial].Values, sweep.OfAccount)
		if err != nil {
			return nil, fault.Permanent(err)
		}
		accounts = append(accounts, sweep.NewAccount(own.Run, s.plan.SelectUntil))
	}
	return accounts, nil
}

// forecasts gives all the rows of a series, or an error.
func (s *sweeper) forecasts(ctx context.Context, run bus.Run, series int) iter.Seq2[[]market.Calibrated, error] {
	topic := run.Topic(bus.Calibrated, run.Series[series].Series)
	log := runner.Archive(s.Store, topic, wire.Calibrated(forecast.Describe(run.Settings.Model, 0)))
	return func(yield func([]market.Calibrated, error) bool) {
		read := 0
		for rows, err := range log.Parts(ctx) {
			read += len(rows)
			if !yield(rows, err) || err != nil {
				return
			}
		}
		if read < run.Series[series].Count() {
			yield(nil, fault.Permanent(fmt.Errorf("the store lacks %s from row %d on", topic.Key(), read)))
		}
	}
}

func (s *sweeper) readLedger(ctx context.Context, run bus.Run, account *sweep.Account) error {
	for entries, err := range runner.Archive(s.Store, run.Account(bus.Ledger), trading.LedgerSchema).Parts(ctx) {
		if err != nil {
			return err
		}
		for i := range entries {
			account.Add(&entries[i])
		}
	}
	return nil
}

// score gives the CRPS of a source's forecasts, beside calibrated naive's forecasts of the same outcomes.
func score(pass sweep.Pass, split settings.Time) (sweep.Scores, error) {
	horizons := len(pass.Source.Settings.Horizons)
	sheet := sweep.NewScoreSheet(len(pass.Source.Series)*horizons, split)
	for series := range pass.Source.Series {
		if err := scoreSeries(pass, series, sheet); err != nil {
			return sweep.Scores{}, err
		}
	}
	return sheet.Scores(), nil
}

// waiting is what was forecast at a bar. It has no distributions if that does not count.
type waiting struct {
	close      float64
	own, naive []market.Distribution
}

func scoreSeries(pass sweep.Pass, series int, sheet *sweep.ScoreSheet) error {
	history := pass.Source.Series[series]
	horizons := pass.Source.Settings.Horizons
	// All trials have one rival, whatever their own calibration.
	baseline := calibration.NewBaseline(history.Series, horizons, settings.Defaults[settings.Calibration]())
	ring := make([]waiting, horizons[len(horizons)-1]+1)
	bar := 0
	for rows, err := range pass.Forecasts(series) {
		if err != nil {
			return err
		}
		for _, row := range rows {
			naive := baseline.Next(&row.Forecast)
			ring[bar%len(ring)] = waiting{}
			if row.Usable() {
				ring[bar%len(ring)] = waiting{row.Close, row.Horizons, naive}
			}
			for h, horizon := range horizons {
				then := &ring[(bar+len(ring)-horizon)%len(ring)]
				if then.own == nil || then.own[h].Variance == 0 {
					continue
				}
				outcome := math.Log(row.Close / then.close)
				line := series*len(horizons) + h
				sheet.Add(line, history.Closes(row.Time), then.own[h].CRPS(outcome), then.naive[h].CRPS(outcome))
			}
			bar++
		}
	}
	return nil
}
