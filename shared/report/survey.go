package report

import (
	"iter"
	"math"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
)

// A survey is what a report gathers about one series.
type survey struct {
	bars     int
	horizons []scores.Horizon
	risks    []PositionRisk
	touches  []touchCounts
	chart    chartBuilder
	trades   []trade
	prices

	// from is when the first bar that may be traded opens. spanned counts the bars from the first usable forecast then.
	from    int64
	spanned int
	// ownSignals says that the policy trades from the first bar, with or without a forecast.
	ownSignals bool
	// scorer is dropped at the series' end, since a run may have thousands.
	scorer *scorer
}

// newSurvey begins a series. Its chart is thinned by the bars of the whole run.
func (t *Tables) newSurvey(series, runBars int) *survey {
	in := &t.ledger.terms.Instruments[series]
	bars := t.run.Series[series].Count()
	s := &survey{from: math.MinInt64, scorer: newScorer(in.Series, &t.run.Settings.Run, bars, t.comparison)}
	s.ownSignals = t.run.Settings.HasOwnSignals()
	if from := t.run.Settings.TradeFrom; from != 0 {
		s.from = int64(from) - int64(in.Timeframe)
	}
	if t.run.Live { // the bars that it began with are not drawn
		bars = 0
		runBars = 0
	}
	s.chart = newChartBuilder(in, t.run.Settings.Horizons[0], bars, runBars)
	return s
}

func (s *survey) see(row *market.Calibrated) {
	s.bars++
	s.scorer.see(row)
	if s.spanned == 0 && (!row.Usable() && !s.ownSignals || row.Time < s.from) {
		return
	}
	if s.spanned < 2 {
		s.add(row.Time, row.Close)
	} else {
		s.times[1] = row.Time
		s.closes[1] = row.Close
	}
	s.spanned++
	s.chart.see(row)
}

func (s *survey) finish() error {
	s.horizons = s.scorer.finish()
	for i := range s.scorer.records {
		r := &s.scorer.records[i]
		s.risks = append(s.risks, r.risk.scores(s.scorer.series, r.horizon))
		s.touches = append(s.touches, r.risk.touches)
	}
	s.scorer = nil
	return s.chart.finish()
}

// readPrices fills in those between the first and the last, which only trades are measured against.
func (s *survey) readPrices(parts iter.Seq2[[]market.Calibrated, error]) error {
	if s.spanned < 2 {
		return nil
	}
	first := s.times[0]
	last := s.times[1]
	s.prices = prices{times: make([]int64, 0, s.spanned), closes: make([]float64, 0, s.spanned)}
	for rows, err := range parts {
		if err != nil {
			return err
		}
		for i := range rows {
			if row := &rows[i]; row.Time >= first && row.Time <= last {
				s.add(row.Time, row.Close)
			}
		}
	}
	return nil
}
