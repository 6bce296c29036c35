package sweep

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// A Plan is all that decides the outcomes of a sweep. It lies in the store, under the hash of its content.
type Plan struct {
	Format int `json:"format"`
	// Keys name the settings that are swept.
	Keys    []string `json:"keys"`
	Trials  []Trial  `json:"trials"`
	Sources []Source `json:"sources"`
	// SelectUntil is the end of the selection span.
	SelectUntil settings.Time `json:"select_until"`
	// Scored says that each source's forecasts are scored.
	Scored bool `json:"scored"`
}

// A Trial is one combination of settings.
type Trial struct {
	// Values has one for each of the plan's keys.
	Values []string `json:"values"`
	// Source is a place among the plan's, unless Error says why the trial cannot be run.
	Source int    `json:"source"`
	Error  string `json:"error,omitempty"`
	// Suspect says why the trial may not win, whatever it earns.
	Suspect string `json:"suspect,omitempty"`
}

// A Source is the calibrated forecasts that some trials share.
type Source struct {
	// Run is resolved, and has no name.
	Run bus.Run `json:"run"`
	// Forecaster is the place of the source whose run is carried out for this one: its own, or an earlier one that
	// differs only in calibration.
	Forecaster int `json:"forecaster"`
	// Trades is set where the policy needs more than the archive of forecasts keeps, as an agent does. The run then
	// trades itself, and is the source of one trial.
	Trades bool `json:"trades,omitempty"`
}

// Folder holds a sweep's plan and its outcomes.
func Folder(run bus.Run) string { return path.Join("sweeps", run.Name, run.Sweep.Plan) }

func planKey(run bus.Run) string { return path.Join(Folder(run), "plan.json") }

// Save stores the plan, and gives the sweep's entry for the table of runs. With no name, it is named by the plan.
func (p *Plan) Save(ctx context.Context, s store.Store, name string) (bus.Run, error) {
	p.Format = store.Format
	data, err := json.Marshal(p)
	if err != nil {
		return bus.Run{}, err
	}
	sum := sha256.Sum256(data)
	first := p.Sources[0].Run
	run := bus.Run{Name: name, Series: first.Series, Settings: first.Settings}
	run.Sweep = &bus.Sweep{Plan: fmt.Sprintf("%x", sum[:5]), Trials: len(p.Trials)}
	if name == "" {
		run.Name = "sweep-" + run.Sweep.Plan
	}
	return run, s.Put(ctx, planKey(run), data)
}

// ReadPlan gives the plan of a sweep.
func ReadPlan(ctx context.Context, s store.Store, run bus.Run) (*Plan, error) {
	if err := bus.CheckName(run.Sweep.Plan); err != nil {
		return nil, err
	}
	plan, err := store.GetJSON[Plan](ctx, s, planKey(run))
	return &plan, err
}

// A Batch is some trials of one source, which are played in one pass and stored together.
type Batch struct {
	Source int
	// Trials are places among the plan's.
	Trials []int
	// First marks the batch that keeps its source's scores.
	First bool
}

// Key is where the store has the batch's outcomes.
func (b Batch) Key(run bus.Run) string {
	return path.Join(Folder(run), fmt.Sprint("trials-", b.Trials[0]))
}

// Batches lists those of each source.
func (p *Plan) Batches() [][]Batch {
	trials := make([][]int, len(p.Sources))
	for i, trial := range p.Trials {
		if trial.Error == "" {
			trials[trial.Source] = append(trials[trial.Source], i)
		}
	}
	batches := make([][]Batch, len(p.Sources))
	for source := range p.Sources {
		for some := range slices.Chunk(trials[source], batchSize(p.Sources[source].Run, p.Keys)) {
			batches[source] = append(batches[source], Batch{source, some, len(batches[source]) == 0})
		}
	}
	return batches
}

// batchSize bounds the memory of a pass. Each account has a book for each series, and one that follows a file holds a
// row for each bar.
func batchSize(source bus.Run, keys []string) int {
	const mostAccounts, mostBooks, mostRows = 1000, 50_000, 4_000_000
	size := min(mostAccounts, mostBooks/len(source.Series))
	if slices.Contains(keys, "position_column") {
		size = min(size, mostRows/max(source.Bars(), 1))
	}
	return max(size, 1)
}

// Played is what the store has of a batch.
type Played struct {
	Outcomes []Outcome
	Scores   Scores
}

// Outcomes gives each trial's outcome and each source's scores, once the sweep has ended.
func (p *Plan) Outcomes(ctx context.Context, s store.Store, run bus.Run) ([]Outcome, []Scores, error) {
	outcomes := make([]Outcome, len(p.Trials))
	for i, trial := range p.Trials {
		outcomes[i].Error = trial.Error
	}
	scores := make([]Scores, len(p.Sources))
	for _, batch := range slices.Concat(p.Batches()...) {
		played, err := store.GetSealed[Played](ctx, s, batch.Key(run))
		if err != nil {
			return nil, nil, err
		}
		for i, trial := range batch.Trials {
			outcomes[trial] = played.Outcomes[i]
		}
		if batch.First {
			scores[batch.Source] = played.Scores
		}
	}
	return outcomes, scores, nil
}
