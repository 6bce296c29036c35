package opencl

import (
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cl"
)

// launchTime is how long a launch, and all that is queued with it, should take at most. The watchdog of a GPU that
// also drives a display ends a launch after about two seconds, and what has been queued cannot be cancelled.
const launchTime = 250 * time.Millisecond

// A pacer measures how much work a device does in a period. It counts in "rounds": in one round, each work-group
// takes one sample through one step. How rounds are gathered into launches changes no result.
type pacer struct {
	period time.Duration
	// measured is the rounds in a period, or 0 before the first wait.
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
		rounds := time.Duration(p.queued) * p.period / max(time.Since(p.began), 1)
		p.measured = min(int(rounds), mostGrowth*p.limit())
		p.queued = 0
	}
}

func (p *program) Run(first, steps int) ([]float32, error) {
	batch := p.data.Active(p.config.Batch)
	if err := p.growOutputs(steps * batch); err != nil {
		return nil, err
	}
	run := p.runAlone
	if p.cohort != nil && steps > 0 {
		run = p.runInCohort
	}
	if err := run(first, steps); err != nil {
		return nil, err
	}
	outputs := make([]float32, steps*batch*p.plan.Outputs.Size)
	cl.Read(p.queue, p.outputs, 0, outputs)
	return outputs, p.wait()
}

func (p *program) runAlone(first, steps int) error {
	if p.overlaps(steps) {
		return p.runOverlapped(first, steps)
	}
	for done := 0; done < steps; {
		count := min(p.stepsPerLaunch(), steps-done)
		if err := p.pass(p.round(first+done, count, done)); err != nil {
			return err
		}
		p.turn = p.plan.Block.Next(p.turn, count)
		if p.plan.Learns {
			p.update(p.config.Optimiser.At(first+done), alone)
		}
		done += count
	}
	return nil
}

// wait empties the queue, and reports its first failure or that the program has been stopped.
func (p *program) wait() error {
	if err := p.queue.Finish(); err != nil {
		return err
	}
	p.pacer.finished()
	return p.config.Stopped()
}

// waitIfFull waits once a period's work has been queued.
func (p *program) waitIfFull() error {
	if p.pacer.queued < p.pacer.limit() {
		return nil
	}
	return p.wait()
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
func (p *program) spansLaunches() bool { return len(p.launches) > 1 || p.spread > 1 }

func (p *program) stepsPerLaunch() int {
	if p.plan.Learns || p.spansLaunches() {
		return 1
	}
	return max(p.pacer.limit()/ceilDiv(p.data.Active(p.config.Batch), p.groups), 1)
}

// A round says which samples and steps some launches take, as round_t in program.cl.
type round struct {
	positionCount, stride, batch int32
	firstSample, endSample       int32
	// The outputs of these steps follow those of stepsBefore others.
	firstStep, steps, stepsBefore int32
	firstTurn                     int32
	seed                          uint32
}

// round has the whole batch.
func (p *program) round(firstStep, steps, stepsBefore int) round {
	batch := int32(p.data.Active(p.config.Batch))
	return round{
		positionCount: int32(len(p.data.Positions)), stride: int32(p.data.Stride), batch: batch, endSample: batch,
		firstStep: int32(firstStep), steps: int32(steps), stepsBefore: int32(stepsBefore),
		firstTurn: int32(p.turn), seed: p.config.Seed,
	}
}

// A company is the programs of a launch: some members, from a first row of their table on.
type company struct {
	table          cl.Buffer
	first, members int
}

var alone = company{members: 1}

// pass takes a batch through some steps, a few samples at a time.
func (p *program) pass(r round) error {
	batch := int(r.batch)
	for sample := 0; sample < batch; sample = int(r.endSample) {
		if err := p.waitIfFull(); err != nil {
			return err
		}
		samplesEach := 1
		if !p.spansLaunches() {
			samplesEach = min(max(p.pacer.limit()/int(r.steps), 1), ceilDiv(batch-sample, p.groups))
		}
		r.firstSample = int32(sample)
		r.endSample = int32(min(sample+samplesEach*p.groups, batch))
		p.pacer.add(samplesEach * int(r.steps))
		p.launchRound(r, alone)
	}
	return nil
}

// passBuffers and then updateBuffers are in the order of program.cl.
func (p *program) passBuffers() []cl.Buffer {
	return []cl.Buffer{
		p.states[backend.Weights], p.tables, p.rows, p.positions, p.scratch, p.gradients, p.states[backend.Memory],
		p.outputs,
	}
}

func (p *program) updateBuffers() []cl.Buffer {
	return []cl.Buffer{
		p.states[backend.Gradient], p.squares, p.states[backend.FirstMoment], p.states[backend.SecondMoment],
		p.states[backend.Average],
	}
}

func withBuffers(arguments []cl.Argument, buffers ...cl.Buffer) []cl.Argument {
	for _, b := range buffers {
		arguments = append(arguments, b.Argument())
	}
	return arguments
}

// size is the work-groups that each member of a launch needs for some samples side by side, and the threads of each.
func (p *program) size(l launch, samples, members int) (groups, threads int) {
	if l.groups == 0 {
		return samples * p.spread, lanes * p.warpsFor(members*min(samples*p.spread, p.residentWarps/p.warps))
	}
	return l.groups, l.threads
}

// passArguments are the PASS_PARAMETERS of program.cl. Each launch replaces the first.
func (p *program) passArguments(r round, with company) []cl.Argument {
	arguments := withBuffers([]cl.Argument{cl.Value(launchWork{}), cl.Value(r), p.tasks.Argument()}, p.passBuffers()...)
	return append(arguments, with.table.Argument(), number(with.first))
}

// launchRound queues every launch of a round.
func (p *program) launchRound(r round, with company) {
	samples := min(int(r.endSample-r.firstSample), p.groups)
	arguments := p.passArguments(r, with)
	launched := make([]bool, len(p.kernels))
	for _, l := range p.launches {
		arguments[0] = cl.Value(l.work)
		changed := arguments
		if launched[l.source] {
			changed = arguments[:1]
		}
		launched[l.source] = true
		groups, threads := p.size(l, samples, with.members)
		p.queue.LaunchRows(p.kernels[l.source], with.members, groups, threads, changed...)
	}
}

// update takes one step of the optimiser.
func (p *program) update(u backend.Update, with company) {
	const mostGroups = 1024
	arguments := []cl.Argument{with.table.Argument(), number(with.first), p.spans.Argument(), number(p.config.Batch)}
	arguments = withBuffers(arguments, p.gradients, p.states[backend.Gradient], p.squares)
	p.queue.LaunchRows(p.average, with.members, p.spanCount, p.updateThreads, arguments...)

	arguments = append(arguments[:2], cl.Value(u), number(p.spanCount))
	arguments = withBuffers(arguments, p.shifts, p.states[backend.Weights])
	groups := min(ceilDiv(p.plan.Learned, p.updateThreads), ceilDiv(mostGroups, with.members))
	p.queue.LaunchRows(p.adamw, with.members, groups, p.updateThreads, withBuffers(arguments, p.updateBuffers()...)...)
}
