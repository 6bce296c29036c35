package opencl

import (
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cl"
)

// launchTime is how long a launch, and all that is queued with it, should take at most. The watchdog of a GPU that
// also drives a display ends a launch after about two seconds, and what has been queued cannot be cancelled.
const launchTime = 250 * time.Millisecond

// A pacer measures how much work a device does in a launchTime. It counts in "rounds": in one round, each work-group
// takes one sample through one step. How rounds are gathered into launches changes no result.
type pacer struct {
	// measured is the rounds in a launchTime, or 0 before the first wait.
	measured int
	// Since the last wait, some rounds have been queued, the first of them at began.
	queued int
	began  time.Time
}

// limit is the most rounds to queue before a wait.
func (p *pacer) limit() int { return max(p.measured, 1) }

// add is called before some rounds are launched.
func (p *pacer) add(rounds int) {
	if p.queued == 0 {
		p.began = time.Now()
	}
	p.queued += rounds
}

// finished is called when the queue has emptied. The limit grows by steps, since a short wait is a poor measure.
func (p *pacer) finished() {
	const mostGrowth = 16
	if p.queued > 0 {
		rounds := time.Duration(p.queued) * launchTime / max(time.Since(p.began), 1)
		p.measured = min(int(rounds), mostGrowth*p.limit())
		p.queued = 0
	}
}

func (p *program) Run(first, steps int) ([]float32, error) {
	batch := p.data.Active(p.config.Batch)
	if err := p.growOutputs(steps * batch); err != nil {
		return nil, err
	}
	for done := 0; done < steps; {
		count := min(p.stepsPerLaunch(batch), steps-done)
		if err := p.pass(batch, first+done, count, done); err != nil {
			return nil, err
		}
		p.turn = p.plan.Block.Next(p.turn, count)
		if p.plan.Learns {
			p.update(first + done)
		}
		done += count
	}
	outputs := make([]float32, steps*batch*p.plan.Outputs.Size)
	cl.Read(p.queue, p.outputs, 0, outputs)
	return outputs, p.wait()
}

// wait empties the queue, and reports its first failure or that the program has been stopped.
func (p *program) wait() error {
	if err := p.queue.Finish(); err != nil {
		return err
	}
	p.pacer.finished()
	return p.config.Stopped()
}

func (p *program) growOutputs(samples int) error {
	size := samples * p.plan.Outputs.Size
	if size <= p.outputRoom {
		return nil
	}
	if err := p.device.reserve(&p.outputClaim, size); err != nil {
		return err
	}
	p.queue.Free(p.outputs)
	p.outputs = p.zeros(samples, p.plan.Outputs.Size)
	p.outputRoom = size
	return nil
}

// spansLaunches reports whether a sample takes several launches. Its scratch must then wait for the next of them, so
// a launch can hold only one round.
func (p *program) spansLaunches() bool { return len(p.segments) > 1 || p.spread > 1 }

func (p *program) stepsPerLaunch(batch int) int {
	if p.plan.Learns || p.spansLaunches() {
		return 1
	}
	return max(p.pacer.limit()/ceilDiv(batch, p.groups), 1)
}

// pass takes a batch through some steps, whose outputs follow those of stepsBefore others.
func (p *program) pass(batch, firstStep, steps, stepsBefore int) error {
	for sample := 0; sample < batch; {
		if p.pacer.queued >= p.pacer.limit() {
			if err := p.wait(); err != nil {
				return err
			}
		}
		samplesEach := 1
		if !p.spansLaunches() {
			samplesEach = min(max(p.pacer.limit()/steps, 1), ceilDiv(batch-sample, p.groups))
		}
		end := min(sample+samplesEach*p.groups, batch)
		p.pacer.add(samplesEach * steps)
		p.launch(min(p.groups, end-sample), []cl.Argument{
			{}, // Each launch fills in where its waves start.
			p.tasks.Argument(), p.states[backend.Weights].Argument(), p.tables.Argument(), p.rows.Argument(),
			p.positions.Argument(), p.scratch.Argument(), p.gradients.Argument(),
			p.states[backend.Memory].Argument(), p.outputs.Argument(),
			number(len(p.data.Positions)), number(p.data.Stride), number(batch), number(sample), number(end),
			number(firstStep), number(steps), number(stepsBefore), number(p.turn), cl.Value(p.config.Seed),
		})
		sample = end
	}
	return nil
}

// launch queues every segment for some samples side by side. The arguments are those of the kernel in pass.cl.
func (p *program) launch(samples int, arguments []cl.Argument) {
	for _, s := range p.segments {
		sharers := s.sharers(p.tuning)
		groups := ceilDiv(samples*p.spread, sharers) * sharers
		changed := arguments
		for _, start := range s.starts {
			changed[0] = number(start)
			p.queue.Launch(s.kernel, groups, p.warps*lanes, changed...)
			changed = changed[:1] // A kernel keeps its arguments.
		}
	}
}

// update takes one step of the optimiser.
func (p *program) update(step int) {
	gradient := p.states[backend.Gradient].Argument()
	p.queue.Launch(p.average, ceilDiv(p.plan.Learned, p.span(p.plan)), p.updateThreads,
		p.gradients.Argument(), p.spacings.Argument(), gradient, p.squares.Argument(),
		number(p.groups), number(p.config.Batch))
	adam := p.config.Optimiser.At(step)
	p.queue.Launch(p.adamw, min(ceilDiv(p.plan.Learned, p.updateThreads), 512), p.updateThreads,
		p.states[backend.Weights].Argument(), gradient, p.states[backend.FirstMoment].Argument(),
		p.states[backend.SecondMoment].Argument(), p.squares.Argument(),
		cl.Value(adam.Rate), cl.Value(adam.Beta1), cl.Value(adam.Beta2), cl.Value(adam.Epsilon), cl.Value(adam.Decay),
		cl.Value(adam.Clip), cl.Value(adam.UnbiasFirst), cl.Value(adam.UnbiasSecond),
		p.states[backend.Average].Argument(), cl.Value(adam.Averaging))
}
