package trainer

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/prefetch"
)

const (
	// stopGrace is how long programs may go on once their job's context has ended. It lets an ordinary burst of steps
	// finish and be saved. A step that takes longer is abandoned, and the job goes on from its last save.
	stopGrace = 2 * time.Second
	// weightCopies is how many copies of a network's weights the host holds at once while that trains: the starting
	// ones, the best, those being scored, those being packed for a device, and a checkpoint's file.
	weightCopies = 6
)

// weights are a network's, by name.
type weights = map[string]plan.Array

// A programSet is the device as one stage sees it. It stops the programs that it has compiled when the job's context
// ends, and closes them together. It also holds the stage's claim on the host's memory.
type programSet struct {
	backend.Device
	claim memory.Claim
	// lifetime ends when the programs must stop.
	lifetime context.Context
	stop     context.CancelFunc
	// background waits for each piece of work that inBackground has started.
	background []func() error

	mutex    sync.Mutex
	programs []backend.Program
}

func newProgramSet(ctx context.Context, device backend.Device) *programSet {
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, stop) })
	context.AfterFunc(lifetime, func() { forget() })
	return &programSet{Device: device, lifetime: lifetime, stop: stop}
}

// Compile implements backend.Device.
func (s *programSet) Compile(source plan.Source, config backend.Config) (backend.Program, error) {
	config.Stop = s.lifetime.Done()
	program, err := s.Device.Compile(source, config)
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.programs = append(s.programs, program)
	return program, nil
}

// compileTraining compiles a step that learns. Its weights are those given, and the rest are drawn from its seed.
func (s *programSet) compileTraining(
	source plan.Source, config backend.Config, given weights,
) (backend.Program, error) {
	if err := s.reserve(weightBytes(source)); err != nil {
		return nil, err
	}
	program, err := s.Compile(source, config)
	if err != nil {
		return nil, err
	}
	layout := program.Plan().Weights
	drawn := layout.Unpack(layout.Initial(uint64(config.Seed)))
	return program, fault.Permanent(backend.SetWeights(program, merged(drawn, given)))
}

// weightBytes is the memory that the host needs for the weights of a step that learns.
func weightBytes(source plan.Source) int { return weightCopies * 4 * source.Graph.Weights() }

// reserve claims memory of the host until the set is closed.
func (s *programSet) reserve(bytes int) error { return s.claim.Take(memory.Host(), bytes) }

// inBackground starts work that uses the set. Each call of wait gives its result.
func (s *programSet) inBackground(work func() error) (wait func() error) {
	wait = prefetch.Start(func() error { return fault.Guard(work) })
	s.background = append(s.background, wait)
	return wait
}

func (s *programSet) close() {
	s.stop()
	for _, wait := range s.background {
		_ = wait() // Whoever needed the result has had the error.
	}
	for _, program := range s.programs {
		program.Close()
	}
	s.claim.Release()
}

// merged has the weights of all sets. Of those with the same name, it has the last.
func merged(sets ...weights) weights {
	all := weights{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// descend takes steps of a program whose one output is a loss, and gives each step's mean.
func descend(p backend.Program, first, steps int) (losses []float64, err error) {
	outputs, err := p.Run(first, steps)
	if err != nil {
		return nil, err
	}
	for step := range slices.Chunk(outputs, len(outputs)/steps) {
		losses = append(losses, meanLoss(p.Plan(), step))
	}
	return losses, nil
}

// meanLoss averages the outputs of a plan whose one output is a loss.
func meanLoss(p *plan.Plan, outputs []float32) float64 {
	sum := 0.0
	for i := 0; i < len(outputs); i += p.Outputs.Size {
		sum += float64(outputs[i])
	}
	return sum / float64(len(outputs)/p.Outputs.Size)
}
