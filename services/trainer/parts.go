package trainer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

// memberSeedStep lies between the seeds of an ensemble's members, so that --seeds gives no two ensembles the same one.
const memberSeedStep = 1 << 20

// trainMembers trains a network under the Quantiles recipe. Its scores are those of the first member.
func (j *trainingJob) trainMembers(ctx context.Context, _ *programSet, start weights) (trained, error) {
	members := make([]trained, j.data.spec.MemberCount())
	group, ctx := fault.WithContext(ctx)
	group.SetLimit(j.device.SideBySide())
	if len(j.groups) > 1 {
		group.SetLimit(1) // Each would hold a group of series.
	}
	for i := range members {
		group.Go(func() (err error) {
			members[i], err = j.trainMember(ctx, i, start)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return trained{}, err
	}
	all, err := j.data.coming.Solve()
	if err != nil {
		return trained{}, err
	}
	for i, member := range members {
		for name, array := range member.weights {
			all[network.MemberWeight(i, name)] = array
		}
	}
	return trained{all, members[0].best, members[0].curve}, nil
}

// trainMember trains each part of one member in turn. start is nil, or has the weights of a whole ensemble.
func (j *trainingJob) trainMember(ctx context.Context, member int, start weights) (trained, error) {
	t := j.run.Settings.Training
	t.Seed += uint32(member) * memberSeedStep
	result := trained{weights: j.data.spec.MemberWeights(start, member)}
	taken := 0
	for _, part := range j.data.spec.Parts() {
		l := &loop{key: fmt.Sprintf(".%d.%s", member, part), rateFlag: "learning-rate"}
		// An untrained encoder's head is zero, so it too competes: it stands for having no encoder.
		l.scoresStart = start != nil || part == network.Encoder
		if err := j.trainPart(ctx, l, part, t, result.weights); err != nil {
			return trained{}, err
		}
		maps.Copy(result.weights, l.state.Weights)
		inWhole := func(score checkpoint.Score) checkpoint.Score {
			score.Step += taken
			score.Phase = string(part)
			return score
		}
		for _, score := range l.state.Curve {
			result.curve = append(result.curve, inWhole(score))
		}
		result.best = inWhole(l.state.Best)
		taken += l.state.Step
	}
	return result, nil
}

// trainPart completes a loop and runs it. It frees the part's programs before the next part compiles its own.
func (j *trainingJob) trainPart(
	ctx context.Context, l *loop, part network.Part, t settings.Training, start weights,
) error {
	// A part that takes less than this is trained again after an interruption, to the same bytes.
	const worthSaving = 2 * time.Second
	began := time.Now()
	programs := newProgramSet(ctx, j.device)
	defer programs.close()
	if err := j.data.wait(); err != nil {
		return err
	}
	groups := rotation{first: j.data, count: len(j.groups)}
	groups.read = func(group int) (*dataset, error) { return j.readGroup(ctx, group) }
	learner, err := newPartLearner(programs, groups, part, t, start)
	if err != nil {
		return err
	}
	defer learner.groups.release()
	l.learner = learner
	learner.pace.apply(l)
	if err := j.runLoop(ctx, l); err != nil {
		return err
	}
	isLast := slices.Index(j.data.spec.Parts(), part) == len(j.data.spec.Parts())-1
	if time.Since(began) < worthSaving || isLast && j.data.spec.MemberCount() == 1 {
		return nil
	}
	return l.save(ctx)
}

// A pace is how long a part trains, and how often it is scored. Its fields are those of a loop.
type pace struct{ steps, interval, patience int }

func (p pace) apply(l *loop) {
	l.steps = p.steps
	l.interval = p.interval
	l.patience = p.patience
}

// choosePace follows the number of fitted rows. The encoder costs far more than the other parts, so it is scored after
// less of a pass over them, and is given up sooner.
func choosePace(spec network.Spec, part network.Part, t settings.Training, rows int) pace {
	pass := rows / (t.Batch * spec.RowsPerSample(part))
	if part != network.Encoder {
		const mostScores, patience = 100, 12
		interval := min(max(pass/4, 20), groupSteps)
		if t.Steps > 0 {
			return pace{min(t.Steps, mostScores*interval), interval, patience}
		}
		return pace{mostScores * interval, interval, patience}
	}
	if t.Steps > 0 {
		return pace{steps: t.Steps, interval: (t.Steps + scoresPerStage - 1) / scoresPerStage}
	}
	const mostScores, patience = 20, 3
	interval := min(max(pass/32, 100), groupSteps)
	return pace{mostScores * interval, interval, patience}
}
