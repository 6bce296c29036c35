package report

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/barcast/barcast/shared/store"
)

// SeedsName is the file of a Spread.
const SeedsName = "seeds.json"

// Spread is how runs that differ only in their seed came out.
type Spread struct {
	Format int      `json:"format"`
	Seeds  []uint32 `json:"seeds"`
	// Edges counts the runs whose own verdict is an edge. Each was corrected for the number of seeds.
	Edges int `json:"edges"`
	// Better counts those whose skill is better than calibrated naive's, corrected likewise.
	Better  int      `json:"better"`
	Figures []Figure `json:"figures"`
}

// Figure is one measure over the seeds. Values are in their order.
type Figure struct {
	Name     string    `json:"name"`
	Least    float64   `json:"least"`
	Median   float64   `json:"median"`
	Greatest float64   `json:"greatest"`
	Values   []float64 `json:"values"`
}

// NewSpread gathers the account's figures, and each series' at the shortest horizon.
func NewSpread(runs []Summary) Spread {
	spread := Spread{Format: store.Format}
	add := func(name string, of func(*Summary) float64) {
		f := Figure{Name: name}
		for i := range runs {
			f.Values = append(f.Values, of(&runs[i]))
		}
		sorted := slices.Sorted(slices.Values(f.Values))
		n := len(runs)
		f.Least = sorted[0]
		f.Median = (sorted[(n-1)/2] + sorted[n/2]) / 2
		f.Greatest = sorted[n-1]
		spread.Figures = append(spread.Figures, f)
	}
	for _, run := range runs {
		spread.Seeds = append(spread.Seeds, run.Seed)
		if run.Verdict == Edge {
			spread.Edges++
		}
		if run.Class == Better {
			spread.Better++
		}
	}
	add("net profit", func(s *Summary) float64 { return s.Trading.NetProfit.Float() })
	add("trades", func(s *Summary) float64 { return float64(s.Trading.Trades) })
	add("drawdown", func(s *Summary) float64 { return s.Trading.Drawdown })
	for i, h := range runs[0].Calibration {
		if h.Horizon == runs[0].Calibration[0].Horizon {
			add(h.String()+" correlation", func(s *Summary) float64 { return s.Calibration[i].Raw.Correlation })
			add(h.String()+" CRPS, bp", func(s *Summary) float64 { return s.Calibration[i].Calibrated.CRPS })
			add(h.String()+" raw CRPS, bp", func(s *Summary) float64 { return s.Calibration[i].Raw.CRPS })
		}
	}
	if !slices.ContainsFunc(runs, func(s Summary) bool { return s.Ratio == nil }) {
		add("CRPS over calibrated naive's", func(s *Summary) float64 { return *s.Ratio })
	}
	if !slices.ContainsFunc(runs, func(s Summary) bool { return s.Direction.RankCorrelation == nil }) {
		add("rank correlation", func(s *Summary) float64 { return *s.Direction.RankCorrelation })
	}
	return spread
}

// Text is the spread for a terminal.
func (s Spread) Text() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Over %d seeds\tLeast\tMedian\tGreatest\n", len(s.Seeds))
	for _, f := range s.Figures {
		fmt.Fprintf(table, "%s\t%.4f\t%.4f\t%.4f\n", f.Name, f.Least, f.Median, f.Greatest)
	}
	_ = table.Flush() // into a string
	fmt.Fprintf(&text, "\n%d of the %d verdicts are an edge, and %d are shown to be better than calibrated naive. "+
		"Each is corrected for the number of seeds.\n", s.Edges, len(s.Seeds), s.Better)
	return text.String()
}
