// Package backend states what a device must do to run plans. One test suite holds every device to it.
package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/plan"
)

// Device compiles graphs. It is safe for concurrent use.
type Device interface {
	// Name is what to call the device in front of a user.
	Name() string
	// SideBySide is how many small networks it takes to keep the device busy. Programs of one shape and batch that are
	// run at the same time, each from its own goroutine, share launches. Each gives the bytes that it would alone.
	SideBySide() int
	// Compile builds a program with all its state at zero. It refuses one that would not fit with a *memory.Shortage,
	// before it allocates that state.
	Compile(source plan.Source, config Config) (Program, error)
}

// FewStreams is the most streams for which a GPU shares out each sample of a large forward pass.
const FewStreams = 16

// Config is fixed for the life of a Program.
type Config struct {
	// Batch is the number of streams. Each has its own memory.
	Batch int
	// Seed decides the noise.
	Seed uint32
	// MixedPrecision lets a device keep large values in bfloat16 and use tensor cores. Weights and sums stay float32.
	MixedPrecision bool
	Optimiser      AdamW
	// Stop may be closed to abandon the program, even within a step. Compile and Run then soon give
	// context.Canceled, and the program is only good for closing.
	Stop <-chan struct{}
}

// Stopped gives context.Canceled once Stop has been closed.
func (c *Config) Stopped() error {
	select {
	case <-c.Stop:
		return context.Canceled
	default:
		return nil
	}
}

// State names an array that a Program keeps between steps.
type State uint8

// Memory holds the plan's memory for each stream in turn. The others are laid out as its weights:
// all of them, or for the optimiser those that are learned.
const (
	Weights      State = iota
	Gradient           // of the last step: the batch's mean, before clipping
	FirstMoment        // AdamW's
	SecondMoment       // AdamW's
	Memory
	Average // of the weights over the steps; empty unless AdamW.Averaging is set
	States
)

// Size is the length of a state.
func (s State) Size(p *plan.Plan, config *Config) int {
	switch {
	case s == Memory:
		return config.Batch * p.Memory.Size
	case s == Weights:
		return p.Weights.Size
	case s == Average && config.Optimiser.Averaging == 0:
		return 0
	default:
		return p.Learned
	}
}

// Pieces cuts up a state's values, and says where a device keeps each piece at some turn of its plan.MemoryBlock.
func (s State) Pieces(p *plan.Plan, values []float32, turn int, visit func(piece []float32, offset int)) {
	if s == Memory {
		p.Block.Pieces(values, turn, visit)
	} else {
		visit(values, 0)
	}
}

// Replace checks a whole state's new values, and has a device write their pieces. A new memory starts at turn 0.
func (s State) Replace(p *plan.Plan, config *Config, turn *int, values []float32, write func([]float32, int)) error {
	if size := s.Size(p, config); len(values) != size {
		return fmt.Errorf("%d values for a state of %d", len(values), size)
	}
	if s == Memory {
		*turn = 0
	}
	s.Pieces(p, values, *turn, write)
	return nil
}

// Data is a table, and the way the streams walk through it: at step t, stream s stands on row
// Positions[(s*Stride+t) % len(Positions)].
type Data struct {
	Rows      []float32
	Positions []int32
	Stride    int
	// Streams, if not 0, is how many of a forward pass's streams take part. The others' memory is lost.
	Streams int
}

// Active is how many of a batch's streams take part.
func (d Data) Active(batch int) int { return min(cmp.Or(d.Streams, batch), batch) }

// At is the row on which a stream stands at a step.
func (d Data) At(stream, step int) int32 { return d.Positions[(stream*d.Stride+step)%len(d.Positions)] }

// Check refuses data in which a plan would read outside the table.
func (d Data) Check(p *plan.Plan) error {
	if len(d.Positions) == 0 {
		return errors.New("the data set has no positions")
	}
	for _, position := range d.Positions {
		first := int(position) + p.FirstRow
		last := int(position) + p.LastRow
		if first < 0 || (last+1)*p.RowWidth > len(d.Rows) {
			return fmt.Errorf("position %d reads rows %d to %d, outside the data set", position, first, last)
		}
	}
	return nil
}

// Program is a plan on a device, for one goroutine at a time. The same calls give the same bytes on
// the same build and device. Without MixedPrecision, a forward pass gives a stream the same bytes at every batch size.
type Program interface {
	Plan() *plan.Plan
	// Load replaces the data set. The caller must not change it afterwards.
	Load(data Data) error
	// Size is the number of values in a state.
	Size(state State) int
	// Write replaces a state whole.
	Write(state State, values []float32) error
	Read(state State) ([]float32, error)
	// Reset zeroes the memory.
	Reset() error
	// Run takes the steps from first on, and waits for them. A step is a pass over every stream and,
	// if the plan learns, one update of the weights. It returns the outputs by step, then by stream.
	Run(first, steps int) ([]float32, error)
	// Close frees the program's memory.
	Close()
}

// Plan compiles a graph, unless the host lacks the memory to do so.
func Plan(source plan.Source, options plan.Options) (*plan.Plan, error) {
	const bytesPerNode = 2 << 10 // This is a generous bound on what planning holds for each.
	planners <- struct{}{}
	defer func() { <-planners }()
	var claim memory.Claim
	defer claim.Release()
	if err := claim.Take(memory.Host(), bytesPerNode*len(source.Graph.Nodes)); err != nil {
		return nil, err
	}
	return plan.Compile(source, options), nil
}

// SetWeights writes named weights to a program.
func SetWeights(p Program, weights map[string]plan.Array) error {
	packed, err := p.Plan().Weights.Pack(weights)
	if err != nil {
		return err
	}
	return p.Write(Weights, packed)
}

// GetWeights reads a program's weights by name.
func GetWeights(p Program) (map[string]plan.Array, error) {
	packed, err := p.Read(Weights)
	if err != nil {
		return nil, err
	}
	return p.Plan().Weights.Unpack(packed), nil
}

// GetAverage is GetWeights with the Average in place of those that are learned. It needs a step to have been taken.
func GetAverage(p Program) (map[string]plan.Array, error) {
	packed, err := p.Read(Weights)
	if err != nil {
		return nil, err
	}
	average, err := p.Read(Average)
	if err != nil {
		return nil, err
	}
	copy(packed, average)
	return p.Plan().Weights.Unpack(packed), nil
}

// planners bounds the plans that are made at once. More would be no faster, and a run of many series would hold the
// memory for all of theirs together.
var planners = make(chan struct{}, max(runtime.NumCPU(), 2))
