package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

const (
	// drawnBars is how many bars a page shows before the fan.
	drawnBars = 120
	// clockBars is the fewest bars that are read to learn when a market is open. A year of them shows its summer time.
	clockBars = 10_000
)

func parseQuestion(asked settings.Question) (report.Question, error) {
	quantiles, err := report.ParseLevels(asked.Levels)
	if err != nil {
		return report.Question{}, err
	}
	if len(quantiles) == 0 {
		return report.Question{}, errors.New("--quantiles needs a level")
	}
	touch, err := report.ParseNumbers("touch", asked.Touch, math.Inf(1), "a price above 0")
	question := report.Question{Quantiles: quantiles, Touch: touch}
	question.Position = asked.Position
	question.Confidence = asked.Confidence
	return question, err
}

func checkHorizons(wanted, made []int) error {
	for _, horizon := range wanted {
		if !slices.Contains(made, horizon) {
			return fmt.Errorf("--horizons: this model forecasts only at %v, not at %d", made, horizon)
		}
	}
	return nil
}

// chooseSeries takes names such as EURUSD:H1, or EURUSD for all its timeframes. No names stand for all the series.
func chooseSeries(run bus.Run, names []string) ([]archive.History, error) {
	matches := func(history archive.History, name string) bool {
		series, err := market.ParseSeries(name)
		return history.Symbol == name || err == nil && series == history.Series
	}
	for _, name := range names {
		if !slices.ContainsFunc(run.Series, func(h archive.History) bool { return matches(h, name) }) {
			return nil, fmt.Errorf("run %s has no series %s", run.Name, name)
		}
	}
	return slices.DeleteFunc(slices.Clone(run.Series), func(h archive.History) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return matches(h, name) })
	}), nil
}

func (c *Client) latestRow(ctx context.Context, run bus.Run, series market.Series) (market.Calibrated, error) {
	var last market.Calibrated
	rows, err := c.readCalibrated(ctx, run, series, RowQuery{Most: 1}, func(row *market.Calibrated) { last = *row })
	if err != nil {
		return last, err
	}
	if rows.Next == rows.First {
		return last, fmt.Errorf("run %s has no forecast of %s yet: see `barcast status %[1]s`", run.Name, series)
	}
	return last, nil
}

// outlook answers a question from the latest row of each of some series, at the wanted horizons or else at all.
func (c *Client) outlook(
	ctx context.Context, run bus.Run, series []archive.History, rows []market.Calibrated,
	q report.Question, wanted []int,
) (report.Outlook, error) {
	outlook := report.Outlook{Question: q, Model: run.Settings.Name}
	otherSymbol := func(h archive.History) bool { return h.Symbol != series[0].Symbol }
	if len(q.Touch) > 0 && slices.ContainsFunc(series, otherSymbol) {
		return outlook, errors.New("--touch takes prices of one symbol: name only that, or add --symbol")
	}
	horizons := run.Settings.Horizons
	for i, history := range series {
		row := &rows[i]
		if err := checkUsable(history.Series, row); err != nil {
			return outlook, err
		}
		bars, targets, err := c.barsAround(ctx, run, history, row.Bar)
		if err != nil {
			return outlook, err
		}
		own := report.SeriesOutlook{Listing: history.Listing, Bars: bars}
		var uncorrected []int
		for h, horizon := range horizons {
			if len(wanted) > 0 && !slices.Contains(wanted, horizon) || row.Horizons[h].Variance == 0 {
				continue
			}
			own.Ahead = append(own.Ahead, q.Answer(history.Series, row, h, horizon, targets[horizon-1]))
			if !row.Horizons[h].Conformal {
				uncorrected = append(uncorrected, horizon)
			}
		}
		if len(own.Ahead) == 0 {
			return outlook, fmt.Errorf("%s has no forecast at %s: its price has not moved",
				history.Series, market.Stamp(row.Time))
		}
		outlook.Series = append(outlook.Series, own)
		outlook.Notes = append(outlook.Notes, doubts(history, row, uncorrected)...)
	}
	return outlook, nil
}

// barsAround gives the latest bars up to a last one, and the opening times of all that the run forecasts then.
func (c *Client) barsAround(
	ctx context.Context, run bus.Run, history archive.History, last market.Bar,
) (latest []market.Bar, upcoming []int64, _ error) {
	wanted := max(trading.VotingWeeks*market.Week/history.Timeframe+1, clockBars)
	bars, err := history.Latest(ctx, c.store, last.Time-1, int(wanted))
	if err != nil {
		return nil, nil, err
	}
	bars = append(bars, last) // A live run may have a bar before the store does.
	times := make([]int64, len(bars))
	for i, bar := range bars {
		times[i] = bar.Time
	}
	// A series that the account could not trade has no terms. Its bars still tell its sessions.
	var sessions trading.Sessions
	if terms, err := trading.NewTerms([]market.Listing{history.Listing}, run.Settings.Account); err == nil {
		sessions = terms.Instruments[0].Sessions
	}
	upcoming = sessions.Upcoming(history.Listing, times, slices.Max(run.Settings.Horizons))
	return slices.Clone(bars[max(len(bars)-drawnBars, 0):]), upcoming, nil
}

func checkUsable(series market.Series, row *market.Calibrated) error {
	switch {
	case !row.Made:
		return fmt.Errorf("the model made no forecast of %s at its last bar, %s: "+
			"it needs more bars, or a price that moves", series, market.Stamp(row.Time))
	case row.RunIn:
		return fmt.Errorf("the network was trained on the last bar of %s, %s, so it forecasts only from later ones",
			series, market.Stamp(row.Time))
	default:
		return nil
	}
}

// doubts say what a reader of a series' forecasts should know.
func doubts(history archive.History, row *market.Calibrated, uncorrected []int) (notes []string) {
	if len(uncorrected) > 0 {
		notes = append(notes, fmt.Sprintf("%s: from horizon %d on, the bands have not been corrected by enough "+
			"earlier outcomes, so trust their tails less.", history.Series, uncorrected[0]))
	}
	if history.Last() > row.Time {
		notes = append(notes, fmt.Sprintf("%s: the run has reached only the bar of %s, and the store has %s.",
			history.Series, market.Stamp(row.Time), market.Stamp(history.Last())))
	}
	return notes
}
