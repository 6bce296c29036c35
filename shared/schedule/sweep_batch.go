package schedule

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
	"github.com/barcast/barcast/shared/trading"
)

// playBatch works out the outcomes of a batch from its forecaster's run, which has ended, and stores them.
func (s *sweeper) playBatch(ctx context.Context, run bus.Run, batch sweep.Batch) error {
	accounts, err := s.openAccounts(batch)
	if err != nil {
		return err
	}
	source := &s.plan.Sources[batch.Source]
	var sheet *sweep.ScoreSheet
	if batch.First && s.plan.Scored {
		sheet = sweep.NewScoreSheet(len(run.Series)*len(run.Settings.Horizons), s.plan.SelectUntil)
	}
	counted := 0
	pass := sweep.Pass{Source: run, Accounts: accounts}
	pass.Forecasts = func(series int) parts[market.Calibrated] {
		forecasts := s.forecasts(ctx, run, series, source.Run.Settings.Calibration)
		if sheet == nil {
			return forecasts
		}
		return newScorer(run, series, sheet).scoring(forecasts)
	}
	pass.Played = func(rows int) {
		share := len(accounts) * rows / (run.Bars() + 1)
		s.report(func() { s.ended += share - counted })
		counted = share
	}
	if source.Trades {
		err = s.readOutcome(ctx, pass)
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
	if sheet != nil {
		played.Scores = sheet.Scores()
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

// readOutcome takes the place of a backtest for a run that has traded itself. It reads the forecasts for their scores.
func (s *sweeper) readOutcome(ctx context.Context, pass sweep.Pass) error {
	ledger := runner.Archive(s.Store, pass.Source.Account(bus.Ledger), trading.LedgerSchema)
	for entries, err := range ledger.Parts(ctx) {
		if err != nil {
			return err
		}
		for i := range entries {
			pass.Accounts[0].Add(&entries[i])
		}
	}
	for series := range pass.Source.Series {
		for _, err := range pass.Forecasts(series) {
			if err != nil {
				return err
			}
		}
	}
	return nil
}
