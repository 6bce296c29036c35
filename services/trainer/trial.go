package trainer

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
)

// runTrial scores the job's result, the "challenger", and the live run's "incumbent" checkpoint on the latest bars,
// which neither has seen. It only reports the two scores. The inferencer decides whether to promote the challenger.
func (j *trainingJob) runTrial(ctx context.Context) error {
	incumbent, err := checkpoint.Load(ctx, j.service.Store, checkpoint.Folder(j.run.Trial.Incumbent))
	if err != nil {
		return err
	}
	j.status.Stage = "trial"
	from := int64(max(j.run.Trial.From, incumbent.SeenUntil, j.latest.SeenUntil))
	j.status.Challenger, err = j.scoreEntrant(ctx, j.latest, from)
	if err != nil {
		return err
	}
	j.status.Incumbent, err = j.scoreEntrant(ctx, incumbent, from)
	return err
}

// scoreEntrant scores a checkpoint on the bars from a time on. The score is nil where it is not a finite number.
func (j *trainingJob) scoreEntrant(ctx context.Context, entrant *checkpoint.Checkpoint, from int64) (*float64, error) {
	// The job's own dataset leaves those bars out, and the entrants may read windows of different lengths.
	data := j.newDataset(entrant.Network)
	defer data.release()
	data.validFrom = from
	if err := j.readSeries(ctx, data, j.run.Series); err != nil {
		return nil, err
	}
	if err := data.split(); err != nil {
		return nil, fmt.Errorf("the trial on the bars from %s: %w", market.Stamp(from), err)
	}
	device, err := j.service.Device(manySamples)
	if err != nil {
		return nil, err
	}
	programs := newProgramSet(ctx, device)
	defer programs.close()
	entrantScorer, err := j.newTrialScorer(programs, data, entrant)
	if err != nil {
		return nil, err
	}
	score, err := entrantScorer.score(entrant.Weights)
	if err != nil || !finite(score) {
		return nil, err
	}
	return &score, nil
}

type scorer interface {
	score(weights) (float64, error)
}

// newTrialScorer scores trading where the job has an agent, and otherwise forecasts.
func (j *trainingJob) newTrialScorer(programs *programSet, d *dataset, entrant *checkpoint.Checkpoint) (scorer, error) {
	s := j.run.Settings.Run
	if !s.NeedsAgent() {
		return newValidator(programs, d, d.spec.Validation(), false)
	}
	if s.NeedsProof() && !entrant.Agent.BeatsFlat() {
		return flatScorer{}, nil
	}
	s.Agent = entrant.Agent.Settings
	env, err := newEnvironment(d, s, entrant.Networks())
	if err != nil {
		return nil, err
	}
	return newEvaluator(programs, env)
}
