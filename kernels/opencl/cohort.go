package opencl

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cl"
)

// A small network leaves most of a GPU idle. So the programs of one shape make a cohort, and those of them that are
// run at the same time share launches. They run the very kernels that they would alone, on their own buffers, whose
// addresses the kernels find in a table. No result depends on how many warps share a sample, so each program gives the
// bytes that it would alone.
//
// The cohort has no goroutine. One of those that wait leads a "shift" of a few steps for all of them, on its own queue.
// Programs join and leave between shifts.

// shiftTime is how long a shift should take, and so about how long a program waits to join.
const shiftTime = 20 * time.Millisecond

// mostMembers bounds the table of a shift.
const mostMembers = 4096

type cohort struct {
	// running counts the programs that are in Run.
	running atomic.Int32
	// lead holds a token while a shift is led. It guards pacer, whose rounds are one step of one program.
	lead  chan struct{}
	pacer pacer

	mutex   sync.Mutex
	waiting []*request
}

func newCohort() *cohort {
	return &cohort{lead: make(chan struct{}, 1), pacer: pacer{period: shiftTime}}
}

// A request is one call of Run.
type request struct {
	program            *program
	addresses          [sharedBuffers]uint64
	first, steps, done int
	result             chan error
}

// sharedBuffers is BUFFERS in program.cl.
const sharedBuffers = 13

// A member is a row of the table, as member_t in program.cl.
type member struct {
	addresses [sharedBuffers]uint64
	round     round
	update    backend.Update
	_         int32
}

// sharesLaunches reports whether a program can be in a cohort. OpenCL does not promise that a kernel may reach a buffer
// that is not among its arguments. NVIDIA's GPUs and processors have one space of addresses, in which it can.
func (p *program) sharesLaunches() bool {
	return (isNVIDIA(p.device.Info) || !p.device.Info.GPU) && p.groups == p.config.Batch
}

// addresses has the driver bring a program's buffers to the device, and says where they lie.
func (p *program) addresses() ([sharedBuffers]uint64, error) {
	buffers := slices.Concat([]cl.Buffer{p.addressBuffer}, p.passBuffers(), p.updateBuffers())
	p.queue.Launch(p.locate, 1, 1, withBuffers(nil, buffers...)...)
	var addresses [sharedBuffers]uint64
	cl.Read(p.queue, p.addressBuffer, 0, addresses[:])
	return addresses, p.queue.Finish()
}

// runInCohort takes some steps, beside any other programs of the cohort that are running.
func (p *program) runInCohort(first, steps int) error {
	c := p.cohort
	defer c.running.Add(-1)
	if c.running.Add(1) > 1 && !p.overlaps(steps) {
		return c.run(p, first, steps)
	}
	if p.device.Info.GPU {
		return p.runAlone(first, steps)
	}
	// PoCL can abort if launches of one kernel with different sizes overlap, so there any shift must wait.
	c.lead <- struct{}{}
	defer func() { <-c.lead }()
	if err := p.runAlone(first, steps); err != nil {
		return err
	}
	return p.queue.Finish()
}

// run takes a program through some steps, beside any others.
func (c *cohort) run(p *program, first, steps int) error {
	addresses, err := p.addresses()
	if err != nil {
		return err
	}
	r := &request{program: p, addresses: addresses, first: first, steps: steps, result: make(chan error, 1)}
	c.add(r)
	for {
		select {
		case err := <-r.result:
			return err
		case c.lead <- struct{}{}:
			c.leadShift(r)
		}
	}
}

func (c *cohort) add(requests ...*request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.waiting = append(c.waiting, requests...)
}

// take gives up to some of the requests that have waited longest.
func (c *cohort) take(most int) []*request {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	taken := slices.Clone(c.waiting[:min(most, len(c.waiting))])
	c.waiting = slices.Delete(c.waiting, 0, len(taken))
	return taken
}

// leadShift takes the waiting programs through as many steps as all of them have left, or as fit in a shift.
func (c *cohort) leadShift(leader *request) {
	defer func() { <-c.lead }()
	if len(leader.result) > 0 {
		return
	}
	limit := min(c.pacer.limit(), mostMembers)
	requests := c.take(limit)
	steps := limit / len(requests)
	for _, r := range requests {
		steps = min(steps, r.steps-r.done)
	}
	c.pacer.add(steps * len(requests))
	err := leader.program.runShift(requests, steps)
	c.pacer.finished()
	for _, r := range requests {
		r.done += steps
		switch {
		case err != nil:
			r.result <- err
		case r.done == r.steps || r.program.config.Stopped() != nil:
			r.result <- r.program.config.Stopped()
		default:
			c.add(r)
		}
	}
}

// runShift takes some programs through some steps on p's queue, and waits for them.
func (p *program) runShift(requests []*request, steps int) error {
	stepsPerLaunch := steps
	if p.plan.Learns || p.spansLaunches() {
		stepsPerLaunch = 1
	}
	var table []member
	samples := 0
	for done := 0; done < steps; done += stepsPerLaunch {
		for _, r := range requests {
			own := r.program
			step := r.first + r.done + done
			row := member{addresses: r.addresses, round: own.round(step, stepsPerLaunch, r.done+done)}
			row.update = own.config.Optimiser.At(step)
			table = append(table, row)
			samples = max(samples, int(row.round.batch))
			own.turn = own.plan.Block.Next(own.turn, stepsPerLaunch)
		}
	}
	p.growTable(len(table))
	cl.Write(p.queue, p.table, 0, table)
	for first := 0; first < len(table); first += len(requests) {
		with := company{table: p.table, first: first, members: len(requests)}
		p.launchRound(round{endSample: int32(samples)}, with)
		if p.plan.Learns {
			p.update(backend.Update{}, with)
		}
	}
	return p.queue.Finish()
}

func (p *program) growTable(members int) {
	if members > p.tableRoom {
		p.queue.Free(p.table)
		p.tableRoom = 2 * members
		p.table = cl.Make[member](p.queue, p.tableRoom)
	}
}
