package trainer

import (
	"math/rand/v2"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

const (
	// memoryRun is how many consecutive bars a stream takes before it jumps, where the network has a memory.
	memoryRun = 32
	// mostDirectBatch bounds the batch of the parts before the encoder, each of whose samples has many bars.
	mostDirectBatch = 256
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
	part     network.Part
	groups   rotation
	training settings.Training
	pace     pace
	// run is how many consecutive samples a stream takes.
	run int
	// groupsLoaded counts the groups that were loaded before the present one. It is -1 at first.
	groupsLoaded int

	// set has the step and the validator. It is nil once it has been closed.
	set  *programSet
	step backend.Program
	// The validator is compiled in the background, since the first steps do not need it.
	validator      *validator
	awaitValidator func() error
}

func newPartLearner(set *programSet, groups rotation, part network.Part, t settings.Training) *partLearner {
	d := groups.first
	if part != network.Encoder {
		t.Batch = min(t.Batch, mostDirectBatch)
	}
	p := &partLearner{part: part, groups: groups, training: t, run: 1, groupsLoaded: -1, set: set}
	p.pace = choosePace(d.spec, part, t, groups.count*len(d.fitted))
	if part == network.Encoder && d.spec.Recurrent() {
		p.run = memoryRun
	}
	return p
}

// window is about how many steps lie between two scores, if the loop is not very long.
func (p *partLearner) window() int { return min(p.pace.interval, groupSteps) }

func (p *partLearner) compile() (err error) {
	config := stepConfig(p.training, p.training.LearningRate)
	config.Optimiser.Decay = p.groups.first.spec.WeightDecay(p.part)
	config.Optimiser.Averaging = 1 / float32(2*p.window())
	p.step, err = p.set.compileTraining(p.groups.first.spec.PartTraining(p.part, p.training.DropInputs), config, nil)
	return err
}

// begin replaces those of the drawn weights that are given.
func (p *partLearner) begin(given weights) error {
	set := p.set
	p.awaitValidator = set.inBackground(func() (err error) {
		source := p.groups.first.spec.PartValidation(p.part)
		p.validator, err = p.chooseValidator().compile(set, source, p.training.MixedPrecision())
		return err
	})
	drawn, err := backend.GetWeights(p.step)
	if err != nil {
		return err
	}
	packed, err := p.step.Plan().Weights.Pack(merged(drawn, given))
	if err != nil {
		return fault.Permanent(err)
	}
	if err := p.step.Write(backend.Weights, packed); err != nil {
		return err
	}
	// Until a step has been taken, the average is the starting weights.
	return p.step.Write(backend.Average, packed[:p.step.Size(backend.Average)])
}

// chooseValidator takes all the validated bars for the cheap parts. For the encoder it takes as many as there are
// samples between two scores, so that a score takes about a third of the time of the steps before it.
func (p *partLearner) chooseValidator() *validator {
	d := p.groups.first
	samples := max(p.window()*p.training.Batch, validationSamples)
	switch {
	case p.part != network.Encoder:
		return spaced(d, d.spec.RowsPerSample(p.part))
	case p.run > 1:
		return inStretches(d, samples)
	default:
		return spaced(d, (len(d.validated)+samples-1)/samples)
	}
}

// close frees its programs and its group. It may be called again.
func (p *partLearner) close() {
	if p.set != nil {
		p.set.close()
		p.groups.release()
		p.set = nil
		p.step = nil
	}
}

func (p *partLearner) programs() []backend.Program { return []backend.Program{p.step} }

func (p *partLearner) advance(first, burst, most int) ([]float64, error) {
	earlierGroups := 0
	if p.groups.count > 1 {
		earlierGroups = first / groupSteps
		most = min(most, (earlierGroups+1)*groupSteps-first)
	}
	if earlierGroups != p.groupsLoaded {
		if err := p.load(earlierGroups); err != nil {
			return nil, err
		}
	}
	return descend(p.step, first, min(burst, most))
}

// load gives the step the fitted rows of a group, in an order that only the seed and the groups before it decide.
func (p *partLearner) load(earlierGroups int) error {
	d, err := p.groups.take(earlierGroups % p.groups.count)
	if err != nil {
		return err
	}
	p.groupsLoaded = earlierGroups
	random := rand.New(rand.NewPCG(uint64(p.training.Seed), uint64(earlierGroups)))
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

// closeUnprovenGates closes the direction's gates unless it has beaten the baseline by more than luck would. They
// multiply inputs, so what they learn of noise is a few very large forecasts, after the largest bars.
func (p *partLearner) closeUnprovenGates(w weights) error {
	if err := p.awaitValidator(); err != nil {
		return err
	}
	outputs, err := p.validator.outputs(w)
	if err != nil {
		return err
	}
	var gains sharpeRatio
	for sample := range slices.Chunk(outputs, p.validator.Plan().Outputs.Size) {
		gains.add(-float64(sample[0]))
	}
	if gains.standardErrors() < checkpoint.NeededErrors {
		network.CloseGates(w)
	}
	return nil
}
