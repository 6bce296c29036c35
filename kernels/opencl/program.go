package opencl

import (
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/plan"
)

const (
	// updateThreads is the work-group size of the kernels in update.cl.
	updateThreads = 256
	// launchSteps bounds a forward launch, so that a display driver's watchdog does not end it.
	launchSteps = 64
)

type program struct {
	plan   *plan.Plan
	config backend.Config
	tuning
	build                        *build
	queue                        *cl.Queue
	average, adamw, narrow, zero cl.Kernel
	legs                         []*leg

	states                                     [backend.States]cl.Buffer
	tasks, tables, scratch, gradients, squares cl.Buffer
	rows, positions, outputs, spacings         cl.Buffer
	data                                       backend.Data
	outputRoom, turn                           int
}

// Compile implements backend.Device.
func (d Device) Compile(source plan.Source, config backend.Config) (backend.Program, error) {
	p := &program{config: config, tuning: d.tune(source, config)}
	p.plan = plan.Compile(source, plan.Options{Recompute: true, FastSize: p.fastSize, Half: p.half, Parts: p.parts, Pool: config.Batch >= poolSize})
	legs, sources, tasks := assemble(p.plan, p.tuning)
	p.build = d.buildOnce(sources, p.options())
	built, err := p.build.programs()
	if err != nil {
		return nil, err
	}
	p.queue = d.Info.Open()
	q := p.queue
	for i, l := range legs {
		l.kernel, p.legs = q.Kernel(built[i], "pass"), append(p.legs, l)
	}
	last := built[len(built)-1]
	p.average, p.adamw, p.narrow, p.zero = q.Kernel(last, "average"), q.Kernel(last, "adamw"), q.Kernel(last, "narrow"), q.Kernel(last, "zero")

	p.tasks, p.tables = cl.Upload(q, tasks), cl.Upload(q, p.plan.Tables)
	p.scratch, p.states[backend.Memory] = q.Allocate(p.groups*(p.plan.Scratch+p.plan.Fast)), p.zeros(config.Batch, p.plan.Keep.Size())
	p.states[backend.Weights] = p.zeros(2, p.plan.Weights.Size) // they are followed by their copy in bfloat16
	for state := backend.Gradient; state < backend.Memory; state++ {
		p.states[state] = p.zeros(1, p.plan.Learned)
	}
	if p.plan.Learns {
		p.gradients, p.squares = p.zeros(p.groups, p.plan.Learned), q.Allocate(p.plan.Learned)
		p.spacings = cl.Upload(q, spacings(p.plan))
	}
	if err := q.Finish(); err != nil {
		q.Close()
		return nil, err
	}
	return p, nil
}

func number(n int) cl.Argument { return cl.Value(int32(n)) }

func (p *program) zeros(rows, width int) cl.Buffer {
	b := p.queue.Allocate(rows * width)
	p.clear(b, rows, width)
	return b
}

func (p *program) clear(b cl.Buffer, rows, width int) {
	p.queue.Launch(p.zero, 1024, updateThreads, b.Argument(), number(rows), number(width))
}

func (p *program) Reset() error {
	p.clear(p.states[backend.Memory], p.config.Batch, p.plan.Keep.Size())
	return p.queue.Finish()
}

func (p *program) Plan() *plan.Plan { return p.plan }

func (p *program) Close() { p.queue.Close() }

func (p *program) Load(data backend.Data) error {
	if err := data.Check(p.plan); err != nil {
		return err
	}
	p.queue.Free(p.rows)
	p.queue.Free(p.positions)
	p.data, p.rows, p.positions = data, cl.Upload(p.queue, data.Rows), cl.Upload(p.queue, data.Positions)
	return p.queue.Finish()
}

func (p *program) Write(state backend.State, values []float32) error {
	write := func(piece []float32, offset int) { cl.Write(p.queue, p.states[state], offset, piece) }
	if err := state.Replace(p.plan, p.config.Batch, &p.turn, values, write); err != nil {
		return err
	}
	if state == backend.Weights {
		p.queue.Launch(p.narrow, 256, updateThreads, p.states[state].Argument())
	}
	return p.queue.Finish()
}

func (p *program) Read(state backend.State) ([]float32, error) {
	values := make([]float32, state.Size(p.plan, p.config.Batch))
	state.Pieces(p.plan, values, p.turn, func(piece []float32, offset int) { cl.Read(p.queue, p.states[state], offset, piece) })
	return values, p.queue.Finish()
}

func (p *program) Run(first, steps int) ([]float32, error) {
	q, batch := p.queue, p.data.Active(p.config.Batch)
	outputs := make([]float32, steps*batch*p.plan.Outputs.Size)
	if len(outputs) > p.outputRoom {
		q.Free(p.outputs)
		p.outputs, p.outputRoom = p.zeros(steps*batch, p.plan.Outputs.Size), len(outputs)
	}
	for done := 0; done < steps; {
		count := min(steps-done, launchSteps)
		if p.plan.Learns || len(p.legs) > 1 || p.spread > 1 {
			count = 1
		}
		p.pass(batch, first+done, count, done)
		p.turn = p.plan.Keep.Next(p.turn, count)
		if p.plan.Learns {
			p.update(first + done)
		}
		done += count
	}
	cl.Read(q, p.outputs, 0, outputs)
	return outputs, q.Finish()
}

// pass takes a batch through some steps. With several legs, a work-group's scratch must wait for the next, so it takes one sample a launch.
func (p *program) pass(batch, first, steps, before int) {
	round := batch
	if len(p.legs) > 1 {
		round = p.groups
	}
	for sample := 0; sample < batch; sample += round {
		arguments := []cl.Argument{
			{}, p.tasks.Argument(), p.states[backend.Weights].Argument(), p.tables.Argument(), p.rows.Argument(),
			p.positions.Argument(), p.scratch.Argument(), p.gradients.Argument(), p.states[backend.Memory].Argument(), p.outputs.Argument(),
			number(len(p.data.Positions)), number(p.data.Stride), number(batch), number(sample), number(min(sample+round, batch)),
			number(first), number(steps), number(before), number(p.turn), cl.Value(p.config.Seed),
		}
		for _, l := range p.legs {
			sharers, changed := l.sharers(p.tuning), arguments
			groups := ceilDiv(min(p.groups, batch-sample)*p.spread, sharers) * sharers
			for _, start := range l.starts {
				changed[0] = number(start)
				p.queue.Launch(l.kernel, groups, p.teams*lanes, changed...)
				changed = changed[:1] // a kernel keeps its arguments
			}
		}
	}
}

func (p *program) update(step int) {
	size, gradient := p.plan.Learned, p.states[backend.Gradient].Argument()
	p.queue.Launch(p.average, ceilDiv(size, span(p.plan)), updateThreads,
		p.gradients.Argument(), p.spacings.Argument(), gradient, p.squares.Argument(), number(p.groups), number(p.config.Batch))
	adam := p.config.Optimiser
	unbiasFirst, unbiasSecond := adam.Corrections(step)
	p.queue.Launch(p.adamw, min(ceilDiv(size, updateThreads), 512), updateThreads,
		p.states[backend.Weights].Argument(), gradient, p.states[backend.FirstMoment].Argument(),
		p.states[backend.SecondMoment].Argument(), p.squares.Argument(),
		cl.Value(adam.Rate), cl.Value(adam.Beta1), cl.Value(adam.Beta2), cl.Value(adam.Epsilon), cl.Value(adam.Decay),
		cl.Value(adam.Clip), cl.Value(unbiasFirst), cl.Value(unbiasSecond))
}
