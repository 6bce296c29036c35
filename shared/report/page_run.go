package report

import (
	"io"
	"slices"

	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/forecast"
)

// runPage is what page/run.html reads. It escapes all of it.
type runPage struct {
	Summary               *Summary
	Warnings              []string
	Outcome, Skill, Bands finding
	Evidence              group
	Figures               []group
	Scores                []scoreRow
	Drawn                 drawnRun
}

// drawnRun is what page/run.js reads.
type drawnRun struct {
	Currency string  `json:"currency"`
	Deposit  float64 `json:"deposit"`
	Curve    Curve   `json:"curve"`
	Charts   []Chart `json:"charts"`
	// Trades counts them all. The Charts lack those of a series that has no bars.
	Trades int `json:"trades"`
	// TradedHorizon is that of the forecast behind a trade.
	TradedHorizon int  `json:"traded_horizon"`
	Fit           bool `json:"fit"`
	// PIT has the calibrated histogram of each chart, and the raw one.
	PIT      [][2][10]int    `json:"pit"`
	Risk     *Risk           `json:"risk"`
	Folds    []Fold          `json:"folds"`
	Training []trainingCurve `json:"training"`
	// Graph is a joint network's, between its Nodes.
	Graph [][]float32 `json:"graph"`
	Nodes []string    `json:"nodes"`
}

// A trainingCurve is that of one stage.
type trainingCurve struct {
	Title string             `json:"title"`
	Score string             `json:"score"`
	Curve []checkpoint.Score `json:"curve"`
}

// WriteHTML writes the run's page.
func (d *Data) WriteHTML(w io.Writer) error {
	s := &d.Summary
	drawn, err := d.drawn()
	if err != nil {
		return err
	}
	p := runPage{
		Summary:  s,
		Warnings: d.warnings(),
		Outcome:  d.outcome(),
		Skill:    s.skillFinding(),
		Bands:    s.bandsFinding(),
		Evidence: s.evidence(),
		Figures:  append(s.Trading.figures(), s.Trading.details()...),
		Drawn:    drawn,
	}
	if s.Trading.Trades == 0 {
		p.Figures = slices.DeleteFunc(s.Trading.details(), func(g group) bool {
			return g.Heading == s.Trading.costs().Heading
		})
	}
	for _, h := range s.Calibration {
		p.Scores = append(p.Scores, newScoreRow(h))
	}
	return writeDocument(w, "run", s.title(), p, drawn)
}

func (d *Data) drawn() (drawnRun, error) {
	s := &d.Summary
	drawn := drawnRun{
		Currency: s.Trading.Currency,
		Deposit:  s.Trading.Deposit.Float(),
		Trades:   s.Trading.Trades,
		Curve:    d.Curve,
		Charts:   slices.Clone(d.Charts),
		Risk:     drawnRisk(s.Risk),
		Training: trainingCurves(s.Checkpoint),
	}
	if m := s.Checkpoint; m != nil {
		drawn.Graph = m.Graph
		for _, node := range m.Network.Nodes {
			drawn.Nodes = append(drawn.Nodes, node.String())
		}
	}
	if folds := joinFolds(d.Charts); len(folds) > 1 {
		drawn.Folds = folds
	}
	for i := range drawn.Charts {
		if chart := &drawn.Charts[i]; chart.Bars != nil {
			if err := chart.upgrade(s.Series[i].Timeframe); err != nil {
				return drawn, err
			}
		}
	}
	if len(s.Calibration) == 0 {
		return drawn, nil
	}
	drawn.TradedHorizon = s.Settings.Horizons[s.Settings.TradedIndex()]
	drawn.Fit = forecast.Describe(s.Settings.Model, 0).ReportsFit
	for _, h := range s.Calibration {
		if h.Horizon == s.Settings.Horizons[0] {
			drawn.PIT = append(drawn.PIT, [2][10]int{h.Calibrated.PIT, h.Raw.PIT})
		}
	}
	return drawn, nil
}

func trainingCurves(m *checkpoint.Manifest) []trainingCurve {
	if m == nil {
		return nil
	}
	curves := []trainingCurve{{"Network", "validation loss", m.Curve}}
	if agent := m.Agent; agent != nil {
		const score = "minus the Sharpe ratio of a bar"
		curves = append(curves,
			trainingCurve{"Agent, offline", score, agent.Curve}, trainingCurve{"Agent, online", score, agent.Online})
	}
	return slices.DeleteFunc(curves, func(c trainingCurve) bool { return len(c.Curve) == 0 })
}
