package opencl

import (
	"errors"
	"fmt"
	"math"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/plan"
)

type program struct {
	tuning
	device Device
	plan   *plan.Plan
	config backend.Config
	// build is held so that its programs are not released.
	build    *build
	queue    *cl.Queue
	launches []launch
	phases   []phase
	// kernels has that of each source.
	kernels []cl.Kernel
	// These are the kernels of update.cl.
	average, adamw, narrow, zero, locate cl.Kernel

	// These buffers last as long as the program.
	states                                                    [backend.States]cl.Buffer
	tasks, shifts, tables, scratch, gradients, squares, spans cl.Buffer
	spanCount                                                 int
	fixedClaim                                                memory.Claim
	// Load replaces these.
	data            backend.Data
	rows, positions cl.Buffer
	dataClaim       memory.Claim
	// Run replaces this when it needs more than outputRoom values.
	outputs     cl.Buffer
	outputRoom  int
	outputClaim memory.Claim

	// turn says where the memory's parts lie in each plan.MemoryBlock.
	turn  int
	pacer pacer

	// cohort is nil in a program that shares no launches. The table has room for some of a shift's members.
	cohort               *cohort
	addressBuffer, table cl.Buffer
	tableRoom            int
}

// errGroupTooLarge is the error of a tuning whose work-groups need more threads or local memory than they can have.
var errGroupTooLarge = errors.New("its work-groups are too small for this network")

// Compile implements backend.Device.
func (d Device) Compile(source plan.Source, config backend.Config) (backend.Program, error) {
	for threads := min(d.Info.LargestGroup, mostWarps*lanes); threads >= lanes; threads /= 2 {
		p := &program{tuning: d.tune(source, config, threads), device: d, config: config}
		p.pacer.period = launchTime
		err := p.open(source)
		if err == nil {
			return p, nil
		}
		p.Close()
		if !errors.Is(err, errGroupTooLarge) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%s: %w", d.Info.Name, errGroupTooLarge)
}

// open plans, claims memory, builds and allocates, in that order.
func (p *program) open(source plan.Source) (err error) {
	p.plan, err = backend.Plan(source, p.planOptions())
	if err != nil {
		return err
	}
	p.groups = p.device.fitGroups(p.plan, p.tuning, p.config.Batch)
	if err := p.reserve(0); err != nil {
		return err
	}
	p.halves = newHalfLayout(p.plan.Weights)
	code := assembleOnce(source, p.plan, p.tuning)
	if code.localBytes > p.device.Info.LocalMemory {
		return errGroupTooLarge
	}
	if err := p.reserve(code.batchedGradients); err != nil {
		return err
	}
	p.build = p.device.buildOnce(code.sources)
	built, err := p.build.wait(p.config.Stop)
	if err != nil {
		return err
	}
	p.queue = p.device.Info.Open()
	p.launches = code.launches
	p.phases = code.phases
	if err := p.findKernels(built); err != nil {
		return err
	}
	p.allocate(code)
	if p.sharesLaunches() {
		p.cohort = p.build.cohortOf(code, p.plan.Weights, p.config.Batch)
		p.addressBuffer = cl.Make[uint64](p.queue, sharedBuffers)
	}
	return p.queue.Finish()
}

// reserve claims the buffers that allocate makes, and refuses a region that a kernel's indices cannot span.
func (p *program) reserve(batchedGradients int) error {
	learned := p.plan.Learned
	err := p.device.reserve(&p.fixedClaim,
		p.plan.TablesSize,
		p.groups*(p.plan.Scratch+p.plan.Fast)*stepsUnderWay(p.plan),
		p.config.Batch*p.plan.Block.Size(),
		2*p.plan.Weights.Size, // This covers their copy in bfloat16, and its shifts.
		batchedGradients+p.groups*p.plan.Gradient,
		learned, learned, learned, // These are the mean gradient and the two moments.
		p.Size(backend.Average),
	)
	if err != nil {
		return err
	}
	if err := p.fixedClaim.Take(memory.Host(), 4*p.plan.TablesSize); err != nil {
		return err
	}
	largest := max(4*p.plan.LargestRegion(), batchedGradients+p.plan.Gradient)
	return memory.Within(largest, math.MaxInt32, "the most that the kernels address in one array")
}

func (p *program) findKernels(built []cl.Program) error {
	q := p.queue
	p.average = q.Kernel(built[0], "average")
	p.adamw = q.Kernel(built[0], "adamw")
	p.narrow = q.Kernel(built[0], "narrow")
	p.zero = q.Kernel(built[0], "zero")
	p.locate = q.Kernel(built[0], "locate")
	threads := map[cl.Kernel]int{}
	for _, kernel := range []cl.Kernel{p.average, p.adamw, p.narrow, p.zero} {
		threads[kernel] = p.updateThreads
	}
	for _, program := range built {
		p.kernels = append(p.kernels, q.Kernel(program, "pass"))
	}
	for _, l := range p.launches {
		_, threads[p.kernels[l.source]] = p.size(l, p.groups, 1)
	}
	if err := q.Finish(); err != nil {
		return err
	}
	if p.path != Portable {
		return nil // The cap on registers makes these kernels fit, and NVIDIA's driver understates their limit.
	}
	for kernel, needed := range threads {
		if q.LargestGroup(kernel) < needed {
			return errGroupTooLarge
		}
	}
	return nil
}

func (p *program) allocate(code *assembly) {
	q := p.queue
	p.tasks = cl.Upload(q, code.tasks)
	p.tables = cl.Upload(q, p.plan.Tables())
	p.scratch = q.Allocate(p.groups * (p.plan.Scratch + p.plan.Fast) * stepsUnderWay(p.plan))
	p.states[backend.Memory] = p.zeros(p.config.Batch, p.plan.Block.Size())
	p.states[backend.Weights] = p.zeros(1, p.halves.words)
	p.shifts = cl.Upload(q, p.halves.shifts)
	for state := backend.Gradient; state < backend.States; state++ {
		if state != backend.Memory {
			p.states[state] = p.zeros(1, p.Size(state))
		}
	}
	if p.plan.Learns {
		spans := code.spans(p.updateThreads)
		p.spanCount = len(spans)
		p.spans = cl.Upload(q, spans)
		p.squares = q.Allocate(len(spans))
		p.gradients = p.zeros((code.batchedGradients+p.groups*p.plan.Gradient)/plan.Alignment, plan.Alignment)
	}
}

func number(n int) cl.Argument { return cl.Value(int32(n)) }

func (p *program) zeros(rows, width int) cl.Buffer {
	b := p.queue.Allocate(rows * width)
	p.clear(b, rows, width)
	return b
}

func (p *program) clear(b cl.Buffer, rows, width int) {
	p.queue.Launch(p.zero, 1024, p.updateThreads, b.Argument(), number(rows), number(width))
}

func (p *program) Reset() error {
	p.clear(p.states[backend.Memory], p.config.Batch, p.plan.Block.Size())
	return p.queue.Finish()
}

func (p *program) Plan() *plan.Plan { return p.plan }

func (p *program) Size(state backend.State) int { return state.Size(p.plan, &p.config) }

func (p *program) Close() {
	if p.queue != nil {
		p.queue.Close()
	}
	p.fixedClaim.Release()
	p.dataClaim.Release()
	p.outputClaim.Release()
}

func (p *program) Load(data backend.Data) error {
	if err := data.Check(p.plan); err != nil {
		return err
	}
	if err := p.device.reserve(&p.dataClaim, len(data.Rows), len(data.Positions)); err != nil {
		return err
	}
	p.queue.Free(p.rows)
	p.queue.Free(p.positions)
	p.data = data
	p.rows = cl.Upload(p.queue, data.Rows)
	p.positions = cl.Upload(p.queue, data.Positions)
	return p.queue.Finish()
}

func (p *program) Write(state backend.State, values []float32) error {
	write := func(piece []float32, offset int) { cl.Write(p.queue, p.states[state], offset, piece) }
	if err := state.Replace(p.plan, &p.config, &p.turn, values, write); err != nil {
		return err
	}
	if state == backend.Weights {
		p.queue.Launch(p.narrow, 256, p.updateThreads, p.shifts.Argument(), p.states[state].Argument())
	}
	return p.queue.Finish()
}

func (p *program) Read(state backend.State) ([]float32, error) {
	values := make([]float32, p.Size(state))
	read := func(piece []float32, offset int) { cl.Read(p.queue, p.states[state], offset, piece) }
	state.Pieces(p.plan, values, p.turn, read)
	return values, p.queue.Finish()
}
