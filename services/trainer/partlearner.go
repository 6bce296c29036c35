package trainer

import (
	"math/rand/v2"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

const (
	// memoryRun is how many consecutive bars a stream takes before it jumps, where the network has a memory.
	memoryRun = 32
	// partDecay is AdamW's weight decay.
	partDecay = 0.1
)

// A rotation holds one group of series after another.
type rotation struct {
	// first is always held. read gives any other of the count.
	first *dataset
	count int
	read  func(group int) (*dataset, error)
	held  *dataset
}

// take lets go of the last group, and gives another. The first stands in for one that has nothing to fit.
func (r *rotation) take(group int) (_ *dataset, err error) {
	r.release()
	if group == 0 {
		return r.first, nil
	}
	r.held, err = r.read(group)
	if err != nil {
		return nil, err
	}
	if len(r.held.fitted) < minSamples {
		return r.first, nil
	}
	return r.held, nil
}

func (r *rotation) release() {
	if r.held != nil {
		r.held.release()
		r.held = nil
	}
}

// partLearner is one part of a network, as it learns from shuffled samples. What is scored and kept is the average of
// its weights over about two intervals, which is far less noisy than the weights themselves.
type partLearner struct {
	groups   rotation
	training settings.Training
	pace     pace
	// run is how many consecutive samples a stream takes.
	run  int
	step backend.Program
	// turn counts the groups that were loaded before the one that is. It is -1 at first.
	turn int

	validator      *validator
	awaitValidator func() error
}

func newPartLearner(
	programs *programSet, groups rotation, part network.Part, t settings.Training, start weights,
) (_ *partLearner, err error) {
	d := groups.first
	p := &partLearner{groups: groups, training: t, run: 1, turn: -1}
	p.pace = choosePace(d.spec, part, t, groups.count*len(d.fitted))
	interval := min(p.pace.interval, groupSteps)
	config := stepConfig(t, t.LearningRate)
	v := spaced(d, d.spec.RowsPerSample(part))
	if part == network.Encoder {
		// A score then takes about a third of the time of the steps before it.
		samples := max(interval*t.Batch, validationSamples)
		v = spaced(d, (len(d.validated)+samples-1)/samples)
		if d.spec.Recurrent() {
			p.run = memoryRun
			v = inStretches(d, samples)
		}
	}
	p.awaitValidator = programs.inBackground(func() (err error) {
		p.validator, err = v.compile(programs, d.spec.PartValidation(part), config.MixedPrecision)
		return err
	})
	config.Optimiser.Decay = partDecay
	config.Optimiser.Averaging = 1 / float32(2*interval)
	p.step, err = programs.compileTraining(d.spec.PartTraining(part, t.DropInputs), config, start)
	if err != nil {
		return nil, err
	}
	// Until a step has been taken, the average is the starting weights.
	first, err := p.step.Read(backend.Weights)
	if err != nil {
		return nil, err
	}
	return p, p.step.Write(backend.Average, first[:p.step.Size(backend.Average)])
}

func (p *partLearner) programs() []backend.Program { return []backend.Program{p.step} }

func (p *partLearner) advance(first, burst, most int) ([]float64, error) {
	turn := 0
	if p.groups.count > 1 {
		turn = first / groupSteps
		most = min(most, (turn+1)*groupSteps-first)
	}
	if turn != p.turn {
		if err := p.load(turn); err != nil {
			return nil, err
		}
	}
	return descend(p.step, first, min(burst, most))
}

// load gives the step the fitted rows of a turn's group, in an order that only the seed and the turn decide.
func (p *partLearner) load(turn int) error {
	d, err := p.groups.take(turn % p.groups.count)
	if err != nil {
		return err
	}
	p.turn = turn
	random := rand.New(rand.NewPCG(uint64(p.training.Seed), uint64(turn)))
	rows := make([]int32, 0, len(d.fitted))
	for _, run := range random.Perm((len(d.fitted) + p.run - 1) / p.run) {
		rest := d.fitted[run*p.run:]
		rows = append(rows, rest[:min(p.run, len(rest))]...)
	}
	return p.step.Load(d.walk(rows, p.training.Batch))
}

func (p *partLearner) weights() (weights, error) { return backend.GetAverage(p.step) }

func (p *partLearner) score(w weights) (float64, error) {
	if err := p.awaitValidator(); err != nil {
		return 0, err
	}
	return p.validator.score(w)
}
