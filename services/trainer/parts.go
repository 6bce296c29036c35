package trainer

import (
	"context"
	"fmt"
	"maps"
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
	learners, err := j.compileParts(ctx, member)
	for _, learner := range learners {
		defer learner.close()
	}
	if err != nil {
		return trained{}, err
	}
	result := trained{weights: j.data.spec.MemberWeights(start, member)}
	taken := 0
	for i, learner := range learners {
		l := &loop{learner: learner, phase: string(learner.part), rateFlag: "learning-rate"}
		l.keySuffix = fmt.Sprintf(".%d.%s", member, l.phase)
		learner.pace.apply(l)
		// An untrained encoder's head is zero, so it too competes: it stands for having no encoder.
		l.scoresStart = start != nil || learner.part == network.Encoder
		if err := learner.begin(result.weights); err != nil {
			return trained{}, err
		}
		isLast := i == len(learners)-1 && j.data.spec.MemberCount() == 1
		if err := j.runPart(ctx, l, isLast); err != nil {
			return trained{}, err
		}
		if learner.part == network.Direction && learner.training.Steps == 0 {
			if err := learner.closeUnprovenGates(l.state.Weights); err != nil {
				return trained{}, err
			}
		}
		learner.close()
		result.add(l, taken)
		taken += l.state.Step
	}
	return result, nil
}

// compileParts gives a learner for each part of a member. So an encoder that does not fit is refused before anything
// is trained. After an error too, those that it gives must be closed.
func (j *trainingJob) compileParts(ctx context.Context, member int) (learners []*partLearner, err error) {
	if err := j.data.wait(); err != nil {
		return nil, err
	}
	t := j.run.Settings.Training
	t.Seed += uint32(member) * memberSeedStep
	groups := rotation{first: j.data, count: len(j.groups)}
	groups.read = func(group int) (*dataset, error) { return j.readGroup(ctx, group) }
	var compilers fault.Group
	for _, part := range j.data.spec.Parts() {
		learner := newPartLearner(newProgramSet(ctx, j.device), groups, part, t)
		learners = append(learners, learner)
		compilers.Go(learner.compile)
	}
	return learners, compilers.Wait()
}

// runPart runs a part's loop. Unless the stage ends with it, it saves the result.
func (j *trainingJob) runPart(ctx context.Context, l *loop, isLast bool) error {
	// A part that takes less than this is trained again after an interruption, to the same bytes.
	const worthSaving = 2 * time.Second
	began := time.Now()
	if err := j.runLoop(ctx, l); err != nil {
		return err
	}
	if isLast || time.Since(began) < worthSaving {
		return nil
	}
	return l.save(ctx)
}

// add takes the result of a part that began after some steps of the others.
func (t *trained) add(l *loop, stepsBefore int) {
	inWhole := func(score checkpoint.Score) checkpoint.Score {
		score.Step += stepsBefore
		return l.named(score)
	}
	maps.Copy(t.weights, l.state.Weights)
	for _, score := range l.state.Curve {
		t.curve = append(t.curve, inWhole(score))
	}
	t.best = inWhole(l.state.Best)
}

// A pace is how long a part trains, and how often it is scored. Its fields are those of a loop.
type pace struct{ steps, interval, patience int }

func (p pace) apply(l *loop) {
	l.steps = p.steps
	l.interval = p.interval
	l.patience = p.patience
}

// choosePace follows the number of fitted rows. The encoder costs far more than the other parts, so it is scored after
// less of a pass over them, and is given up sooner. --steps only caps the other parts, which may still stop early,
// while the encoder then takes exactly that many.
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
