package opencl

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/parallel"
	"github.com/barcast/barcast/kernels/plan"
)

var (
	//go:embed prelude.cl
	preludeSource string
	//go:embed program.cl
	programSource string
	//go:embed pass.cl
	passSource string
	//go:embed tile.cl
	tileSource string
	//go:embed rows.cl
	rowsSource string
	//go:embed gradient.cl
	gradientSource string
	//go:embed update.cl
	updateSource string
)

// A source is OpenCL C with the options for its compiler.
type source struct{ Text, Options string }

func (s source) build(q *cl.Queue) cl.Program { return q.Build(s.Text, s.Options) }

// An assembly is a plan in the form that a device builds and runs.
type assembly struct {
	// sources has each segment and each form of batched product. The first has update.cl too.
	sources  []source
	segments []*segment
	launches []launch
	phases   []phase
	// tasks is all the waves, in the format of pass.cl, and the batched products' offsets. longestWave is in int4s.
	tasks       []int32
	longestWave int
	// localBytes is the local memory that a segment declares.
	localBytes int

	gradientRuns []gradientRun
	// batchedGradients is how many values the batched products' gradients take.
	batchedGradients int
}

var assemblies recent[[sha256.Size]byte, func() *assembly]

// assembleOnce gives all the plans of one form and tuning the same assembly, which must not be changed. A sweep has
// hundreds of them.
func assembleOnce(source plan.Source, p *plan.Plan, t tuning) *assembly {
	key := sha256.Sum256(fmt.Append(source.Form(), t))
	return assemblies.get(key, sync.OnceValue(func() *assembly { return assemble(p, t) }))()
}

func assemble(p *plan.Plan, t tuning) *assembly {
	functions := make([]function, len(p.Stages))
	tiles := make([]*tileWriter, len(p.Stages))
	parallel.Each(len(p.Stages), func(i int) {
		if p.Stages[i].Batching == plan.PerSample {
			functions[i] = emit(p.Stages[i], p, t)
		} else {
			tiles[i] = emitTile(p.Stages[i], p, t)
		}
	})
	a := &assembly{}
	a.schedule(p, functions, tiles, t)
	a.addPhases(p)
	a.addSampleGradients(p, t.groups)
	for i := range a.segments {
		a.writeSegment(i, p, t)
	}
	a.sources[0].Text += updateSource

	const padding = 64 // It covers the counter and the alignment of pass.cl's arrays.
	a.localBytes = 4*p.Fast + 2*16*a.longestWave + padding
	return a
}

func (a *assembly) writeSegment(index int, p *plan.Plan, t tuning) {
	s := a.segments[index]
	var text strings.Builder
	define := func(name string, value int) { fmt.Fprintf(&text, "#define %s %d\n", name, value) }
	define("MOST_THREADS", t.warps*lanes)
	define("UPDATE_THREADS", t.updateThreads)
	define("SCRATCH", p.Scratch)
	define("FAST", p.Fast)
	define("NOISE", p.Noise)
	define("WEIGHTS", p.Weights.Size)
	define("LEARNED", p.Learned)
	define("GRADIENT", p.Gradient)
	define("PLAIN", p.Block.Plain)
	define("FRAME", p.Block.Frame)
	define("DEPTH", p.Block.Depth)
	define("OUTPUTS", p.Outputs.Size)
	define("ROW_WIDTH", p.RowWidth)
	define("LONGEST_WAVE", a.longestWave)
	define("SPREAD", t.spread)
	define("UNDER_WAY", stepsUnderWay(p))
	define("PREFETCHES", truth(t.prefetches(p)))
	define("IN_WEIGHTS", int(plan.Weights))
	define("IN_MEMORY", int(plan.Memory))
	define("IN_FRAMES", int(plan.Frames))
	define("SEGMENT", index)
	define("SEGMENTS", len(a.segments))
	fmt.Fprintf(&text, "#define STAGE_CASES%s\n", s.cases)
	a.sources[s.source] = source{text.String() + t.prelude() + s.functions + passSource, t.options(t.registers)}
}
