package plugin

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
)

// errNoTraining means that a series has too few bars before a cut-off, as when it begins later than the run's others.
var errNoTraining = errors.New("there are too few bars to fit to")

// fit gives the plug-in the series' bars before a cut-off.
func (s *Session) fit(ctx context.Context, cutOff int64) error {
	rows, err := s.trainingSpan(ctx, cutOff)
	if err != nil {
		return err
	}
	if len(rows) < market.WarmUp {
		return errNoTraining
	}
	if _, err := s.link.call(ctx, s.request(fitCall, cutOff, rows, 0)); err != nil {
		return fmt.Errorf("while it was fitted to the bars before %s: %w", market.Stamp(cutOff), err)
	}
	return nil
}

func (s *Session) trainingSpan(ctx context.Context, cutOff int64) (rows []Row, err error) {
	run := &s.link.run
	history := s.history
	if run.Follows && cutOff > history.Last() {
		history, err = archive.ReadHistory(ctx, s.link.store, history.Series)
		if err != nil {
			return nil, err
		}
	}
	after := int64(math.MinInt64)
	if run.Settings.From != 0 {
		after = int64(run.Settings.From) - 1
	}
	if run.Settings.TrainWindow > 0 {
		after = max(after, cutOff-int64(run.Settings.TrainWindow)-1)
	}
	for bars, err := range history.After(ctx, s.link.store, after) {
		if err != nil {
			return nil, err
		}
		for _, bar := range bars {
			if bar.Time >= cutOff {
				return rows, nil
			}
			rows = append(rows, Row{Bar: bar})
		}
	}
	return rows, nil
}
