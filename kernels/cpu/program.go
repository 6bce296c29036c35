// Package cpu runs plans on the host: a goroutine takes one sample at a time through a list of micro-kernel calls.
package cpu

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu/simd"
	"github.com/barcast/barcast/kernels/plan"
)

// A shard is a run of samples whose gradients are added up together. The batch size alone decides
// the shards, so the result does not depend on the number of cores.
const (
	shardSamples = 4
	minShards    = 16
	maxShards    = 64
)

// Device is the host's processor.
type Device struct{ Set simd.Set }

// Best is the processor with the widest instructions it has.
func Best() Device { return Device{slices.Max(simd.Supported())} }

// Name implements backend.Device.
func (d Device) Name() string { return fmt.Sprintf("CPU (%s)", d.Set) }

type worker struct{ scratch, temporaries []float32 }

type program struct {
	plan   *plan.Plan
	config backend.Config
	*compiler

	states     [backend.States][]float32 // the memory as plan.Keep says
	turn       int
	packedData []float32
	stale      bool // packedData is older than the weights
	shards     [][]float32
	workers    []worker
	data       backend.Data
}

// Compile implements backend.Device.
func (d Device) Compile(source plan.Source, config backend.Config) (backend.Program, error) {
	p := &program{plan: plan.Compile(source, plan.Options{Parts: parts}), config: config, stale: true}
	p.compiler = compile(p.plan, d.Set)
	for state := range backend.Memory {
		p.states[state] = floats(state.Size(p.plan, config.Batch))
	}
	p.states[backend.Memory], p.packedData = floats(config.Batch*p.plan.Keep.Size()), floats(p.packed)
	p.shards = make([][]float32, min(max(config.Batch/shardSamples, minShards), maxShards, config.Batch))
	if p.plan.Learns {
		for i := range p.shards {
			p.shards[i] = floats(p.plan.Learned)
		}
	}
	for range min(runtime.GOMAXPROCS(0), len(p.shards)) {
		p.workers = append(p.workers, worker{floats(p.plan.Scratch), floats(p.peak)})
	}
	return p, nil
}

// floats allocates on a cache line.
func floats(size int) []float32 {
	space := make([]float32, size+16)
	preferHugePages(space)
	skip := -int(uintptr(unsafe.Pointer(&space[0]))/4) & 15
	return space[skip : skip+size]
}

func pointer(values []float32) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }

func (p *program) Plan() *plan.Plan { return p.plan }

func (p *program) Close() {}

func (p *program) Load(data backend.Data) error {
	if err := data.Check(p.plan); err != nil {
		return err
	}
	p.data = data
	return nil
}

func (p *program) Write(state backend.State, values []float32) error {
	p.stale = p.stale || state == backend.Weights
	return state.Replace(p.plan, p.config.Batch, &p.turn, values, func(piece []float32, offset int) { copy(p.states[state][offset:], piece) })
}

func (p *program) Read(state backend.State) ([]float32, error) {
	values := make([]float32, state.Size(p.plan, p.config.Batch))
	state.Pieces(p.plan, values, p.turn, func(piece []float32, offset int) { copy(piece, p.states[state][offset:]) })
	return values, nil
}

func (p *program) Reset() error {
	clear(p.states[backend.Memory])
	return nil
}

// parallel shares out jobs among the workers.
func (p *program) parallel(jobs int, do func(w *worker, job int)) {
	var next atomic.Int64
	work := func(w *worker) {
		for job := int(next.Add(1)) - 1; job < jobs; job = int(next.Add(1)) - 1 {
			do(w, job)
		}
	}
	var group sync.WaitGroup
	for i := 1; i < min(len(p.workers), jobs); i++ {
		group.Go(func() { work(&p.workers[i]) })
	}
	work(&p.workers[0])
	group.Wait()
}

func (p *program) commonBases() bases {
	return bases{
		plan.Weights: pointer(p.states[backend.Weights]), plan.Tables: pointer(p.plan.Tables),
		packed: pointer(p.packedData), literals: pointer(p.literals),
	}
}

func (p *program) Run(first, steps int) ([]float32, error) {
	batch := p.data.Active(p.config.Batch)
	perStep := batch * p.plan.Outputs.Size
	outputs := make([]float32, steps*perStep)
	for step := range steps {
		if p.stale {
			b := p.commonBases()
			p.packer.code.run(&b)
		}
		p.parallel(min(len(p.shards), batch), func(w *worker, shard int) { p.runShard(w, shard, first+step, outputs[step*perStep:]) })
		p.turn = p.plan.Keep.Next(p.turn, 1)
		if p.stale = p.plan.Learns; p.stale {
			p.update(first + step)
		}
	}
	return outputs, nil
}

func (p *program) runShard(w *worker, shard, step int, outputs []float32) {
	b := p.commonBases()
	b[plan.Scratch], b[temporaries], b[plan.Gradient] = pointer(w.scratch), pointer(w.temporaries), pointer(p.shards[shard])
	clear(p.shards[shard])
	batch := p.data.Active(p.config.Batch)
	shards := min(len(p.shards), batch)
	memory, next, frames := p.plan.Keep.Regions(p.turn)
	for sample := shard * batch / shards; sample < (shard+1)*batch/shards; sample++ {
		position := p.data.At(sample, step)
		b[plan.Rows] = pointer(p.data.Rows[int(position)*p.plan.RowWidth:])
		block := p.states[backend.Memory][sample*p.plan.Keep.Size():]
		b[plan.Memory], b[plan.NextMemory], b[plan.Frames] = pointer(block[memory:]), pointer(block[next:]), pointer(block[frames:])
		b[plan.Outputs] = pointer(outputs[sample*p.plan.Outputs.Size:])
		drawNoise(w.scratch[:p.plan.Noise], p.config.Seed, step, sample)
		p.code.run(&b)
	}
}
