package cpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/plan"
)

// codeSize is what a plan's list of calls adds to the memory that the plan itself needs.
type codeSize struct {
	calls int
	// These are the lengths of the regions that only the CPU has.
	packed, temporaries int
}

func (c *compiler) codeSize() codeSize {
	return codeSize{calls: cap(c.code) + cap(c.packer.code), packed: c.packed, temporaries: c.peak}
}

// reserve claims all that a program allocates, and refuses a region that an address cannot span.
func (p *program) reserve(claim *memory.Claim, code codeSize) error {
	const optimiserStates = 3 // They are the gradient and the two moments.
	values := p.plan.Weights.Size + p.plan.TablesSize + code.packed
	values += p.config.Batch * p.plan.Block.Size()
	values += len(p.workers) * (p.plan.Scratch + code.temporaries)
	values += (optimiserStates+len(p.shards))*p.plan.Learned + p.Size(backend.Average)
	if err := claim.Take(memory.Host(), 4*values+code.calls*int(unsafe.Sizeof(instruction{}))); err != nil {
		return err
	}
	largest := max(p.plan.LargestRegion(), code.packed, code.temporaries)
	err := memory.Within(4*largest, math.MaxInt32, "the most that the CPU's kernels address in one array")
	if err != nil {
		claim.Release()
	}
	return err
}

// estimateCode says roughly how long a plan's list of calls will be, and errs on the high side.
func estimateCode(p *plan.Plan) codeSize {
	const growth = 2 // A list that grows is copied, so for a moment it is there twice.
	calls := 0
	for _, stage := range p.Stages {
		calls += estimateCalls(stage)
	}
	return codeSize{calls: growth * calls}
}

func estimateCalls(stage *plan.Stage) int {
	var sizes []int
	depth := 1
	for _, axis := range stage.Axes {
		if stage.IsProduct() && axis.Role == plan.Inner {
			depth = max(depth, axis.Size)
		} else {
			sizes = append(sizes, axis.Size)
		}
	}
	// An element-wise call covers the last two axes, or a block.
	perCall := min(graph.Count(sizes[max(len(sizes)-2, 0):]), blockSize)
	work := len(stage.Steps) + len(slices.Concat(stage.Stores, stage.PartialSums))
	calls := work * (graph.Count(sizes)/perCall + 1)
	if stage.IsProduct() {
		// A product's call covers one Inner axis, up to 16 columns, and a block of rows. The last block may take three.
		tiles := (stage.Count(plan.Column)/16 + 1) * (stage.Count(plan.Row)/leastRows + 3)
		calls += stage.Count(plan.Outer) * (stage.Count(plan.Inner) / depth) * tiles
	}
	return calls
}
