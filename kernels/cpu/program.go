// Package cpu runs plans on the host: a goroutine takes one sample at a time through a list of micro-kernel calls.
package cpu

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu/simd"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/parallel"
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

// SideBySide implements backend.Device. One step already uses every core.
func (d Device) SideBySide() int { return 1 }

// A worker is the space in which one goroutine works on a sample.
type worker struct{ scratch, temporaries []float32 }

type program struct {
	*compiler
	plan   *plan.Plan
	config backend.Config
	claim  memory.Claim

	// Of the states, the memory is laid out as plan.MemoryBlock says for this turn.
	states [backend.States][]float32
	turn   int
	// packedData is the packed region. It is stale while it is older than the weights.
	packedData []float32
	stale      bool
	// shards holds each shard's sum of gradients.
	shards  [][]float32
	workers []worker
	data    backend.Data
}

// Compile implements backend.Device.
func (d Device) Compile(source plan.Source, config backend.Config) (backend.Program, error) {
	planned, err := backend.Plan(source, plan.Options{Parts: parts})
	if err != nil {
		return nil, err
	}
	p := &program{plan: planned, config: config, stale: true}
	p.shards = make([][]float32, min(max(config.Batch/shardSamples, minShards), maxShards, config.Batch))
	p.workers = make([]worker, min(runtime.GOMAXPROCS(0), len(p.shards)))
	if err := p.translate(d.Set); err != nil {
		return nil, err
	}
	if err := p.reserve(&p.claim, p.codeSize()); err != nil {
		return nil, err
	}
	p.allocate()
	return p, nil
}

// translate writes the list of calls. That can itself be large, so it first makes sure of room for an estimate.
func (p *program) translate(set simd.Set) error {
	var claim memory.Claim
	defer claim.Release()
	if err := p.reserve(&claim, estimateCode(p.plan)); err != nil {
		return err
	}
	p.compiler = &compiler{assembler: assembler{set: set}, packer: assembler{set: set}}
	for _, stage := range p.plan.Stages {
		if err := p.config.Stopped(); err != nil {
			return err
		}
		p.stage(stage)
	}
	return nil
}

// allocate makes the arrays that reserve has counted.
func (p *program) allocate() {
	for state := range backend.Memory {
		p.states[state] = floats(p.Size(state))
	}
	p.states[backend.Average] = floats(p.Size(backend.Average))
	p.states[backend.Memory] = floats(p.config.Batch * p.plan.Block.Size())
	p.packedData = floats(p.packed)
	if p.plan.Learns {
		for i := range p.shards {
			p.shards[i] = floats(p.plan.Learned)
		}
	}
	for i := range p.workers {
		p.workers[i] = worker{scratch: floats(p.plan.Scratch), temporaries: floats(p.peak)}
	}
}

// floats allocates on a cache line.
func floats(size int) []float32 {
	space := make([]float32, size+cacheLine)
	preferHugePages(space)
	skip := -int(uintptr(pointer(space))/4) & (cacheLine - 1)
	return space[skip : skip+size]
}

func pointer(values []float32) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }

func (p *program) Plan() *plan.Plan { return p.plan }

func (p *program) Size(state backend.State) int { return state.Size(p.plan, &p.config) }

func (p *program) Close() { p.claim.Release() }

func (p *program) Load(data backend.Data) error {
	if err := data.Check(p.plan); err != nil {
		return err
	}
	p.data = data
	return nil
}

func (p *program) Write(state backend.State, values []float32) error {
	if state == backend.Weights {
		p.stale = true
	}
	write := func(piece []float32, offset int) { copy(p.states[state][offset:], piece) }
	return state.Replace(p.plan, &p.config, &p.turn, values, write)
}

func (p *program) Read(state backend.State) ([]float32, error) {
	values := make([]float32, p.Size(state))
	state.Pieces(p.plan, values, p.turn, func(piece []float32, offset int) { copy(piece, p.states[state][offset:]) })
	return values, nil
}

func (p *program) Reset() error {
	clear(p.states[backend.Memory])
	return nil
}

// share hands out jobs to the workers, each to the next that is free.
func (p *program) share(jobs int, do func(w *worker, job int)) {
	var next atomic.Int64
	parallel.Do(min(len(p.workers), jobs), func(i int) {
		for job := int(next.Add(1)) - 1; job < jobs; job = int(next.Add(1)) - 1 {
			do(&p.workers[i], job)
		}
	})
}

// commonBases has the regions that all samples share.
func (p *program) commonBases() bases {
	return bases{
		plan.Weights: pointer(p.states[backend.Weights]),
		plan.Tables:  pointer(p.plan.Tables()),
		packed:       pointer(p.packedData),
		literals:     pointer(p.literals),
	}
}

func (p *program) Run(first, steps int) ([]float32, error) {
	batch := p.data.Active(p.config.Batch)
	perStep := batch * p.plan.Outputs.Size
	outputs := make([]float32, steps*perStep)
	// Where the weights stay as they are, no stream waits for another between steps.
	stretch := steps
	if p.plan.Learns {
		stretch = 1
	}
	for step := 0; step < steps; step += stretch {
		if p.stale {
			b := p.commonBases()
			p.packer.code.run(&b)
			p.stale = false
		}
		p.share(min(len(p.shards), batch), func(w *worker, shard int) {
			for i := range stretch {
				p.runShard(w, shard, first+step+i, p.plan.Block.Next(p.turn, i), outputs[(step+i)*perStep:])
			}
		})
		if err := p.config.Stopped(); err != nil {
			return nil, err
		}
		p.turn = p.plan.Block.Next(p.turn, stretch)
		if p.plan.Learns {
			p.update(first + step)
			p.stale = true
		}
	}
	return outputs, nil
}

func (p *program) runShard(w *worker, shard, step, turn int, outputs []float32) {
	b := p.commonBases()
	b[plan.Scratch] = pointer(w.scratch)
	b[temporaries] = pointer(w.temporaries)
	b[plan.Gradient] = pointer(p.shards[shard])
	clear(p.shards[shard])
	batch := p.data.Active(p.config.Batch)
	shards := min(len(p.shards), batch)
	current, next, frames := p.plan.Block.Regions(turn)
	for sample := shard * batch / shards; sample < (shard+1)*batch/shards; sample++ {
		if p.config.Stopped() != nil {
			return
		}
		position := p.data.At(sample, step)
		block := p.states[backend.Memory][sample*p.plan.Block.Size():]
		b[plan.Rows] = pointer(p.data.Rows[int(position)*p.plan.RowWidth:])
		b[plan.Memory] = pointer(block[current:])
		b[plan.NextMemory] = pointer(block[next:])
		b[plan.Frames] = pointer(block[frames:])
		b[plan.Outputs] = pointer(outputs[sample*p.plan.Outputs.Size:])
		drawNoise(w.scratch[:p.plan.Noise], p.config.Seed, step, sample)
		p.code.run(&b)
	}
}
