package opencl

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/parallel"
	"github.com/barcast/barcast/kernels/plan"
)

var (
	//go:embed prelude.cl
	preludeSource string
	//go:embed pass.cl
	passSource string
	//go:embed update.cl
	updateSource string
)

const (
	// taskCost is what starting a task costs, in the measure of function.cost.
	taskCost = 60
	// waveStages bounds a wave, which must fit in local memory.
	waveStages = 64
	// segmentSize is about how many bytes of stage functions a segment has.
	segmentSize = 200 << 10
)

// A segment is a run of waves with a program of its own. A long pass is cut into several, since they can be built
// side by side, and NVIDIA's assembler takes time with the square of a kernel's size.
type segment struct {
	// A launch takes some waves from one of the starts, which are places among the tasks.
	starts []int
	waves  int
	kernel cl.Kernel
	// pooled is set for the last segment, if it has the stages that are plan.Stage.Pooled.
	pooled bool
	// functions is the text of its stage functions, and cases that of the switch that calls them by number.
	functions, cases string
	// numbers has the number of each function, by its definition.
	numbers map[string]int32
}

// endsBefore reports whether a stage should start a new segment. The pooled ones have the last to themselves.
func (s *segment) endsBefore(stage *plan.Stage) bool {
	return !s.pooled && (stage.Pooled || len(s.functions) > segmentSize)
}

// sharers is how many work-groups share the segment's tasks.
func (s *segment) sharers(t tuning) int {
	if s.pooled {
		return poolSize
	}
	return t.spread
}

// number adds a function, unless the segment has one of that form.
func (s *segment) number(f function) int32 {
	if s.numbers[f.definition] == 0 {
		number := len(s.numbers) + 1
		s.numbers[f.definition] = int32(number)
		s.functions += fmt.Sprintf("__attribute__((noinline)) void stage%d%s\n", number, f.definition)
		s.cases += fmt.Sprintf(" \\\n  case %d: stage%[1]d(%s); break;", number, f.arguments)
	}
	return s.numbers[f.definition]
}

// An assembly is a plan in the form that a device builds and runs.
type assembly struct {
	segments []*segment
	// sources has the OpenCL C of each segment. The last has update.cl too.
	sources []string
	// tasks is all the waves, in the format of pass.cl. longestWave is in int4s.
	tasks       []int32
	longestWave int
	// localBytes is the most local memory that a segment declares.
	localBytes int
}

func assemble(p *plan.Plan, t tuning) *assembly {
	functions := make([]function, len(p.Stages))
	parallel.Each(len(functions), func(i int) { functions[i] = emit(p.Stages[i], p, t) })
	a := &assembly{}
	a.schedule(p.Stages, functions, t)
	for i := range a.segments {
		a.writeSource(i, p, t)
	}
	a.sources[len(a.sources)-1] += updateSource
	return a
}

// schedule cuts the stages into segments, and each wave into tasks.
func (a *assembly) schedule(stages []*plan.Stage, functions []function, t tuning) {
	var current *segment
	previousWave := 0
	for next := 0; next < len(stages); {
		first := stages[next]
		if current == nil || current.endsBefore(first) {
			current = &segment{pooled: first.Pooled, numbers: map[string]int32{}}
			a.segments = append(a.segments, current)
		}
		var jobs []job
		for ; next < len(stages) && stages[next].Wave == first.Wave && len(jobs) < waveStages; next++ {
			jobs = append(jobs, job{functions[next], current.number(functions[next])})
		}
		wave := deal(jobs, max(t.warps, t.warps*current.sharers(t)/4))
		if current.waves == 0 || t.spread > 1 {
			current.starts = append(current.starts, len(a.tasks)/4)
			current.waves = 1
		} else {
			a.tasks[previousWave+2] = wave[1] // A wave says how long the next one of its launch is.
			current.waves++
		}
		a.longestWave = max(a.longestWave, len(wave)/4)
		previousWave = len(a.tasks)
		a.tasks = append(a.tasks, wave...)
	}
	// A launch starts by copying as much as the longest wave, whichever it starts with.
	a.tasks = append(a.tasks, make([]int32, 4*a.longestWave)...)
}

func (a *assembly) writeSource(index int, p *plan.Plan, t tuning) {
	s := a.segments[index]
	var source strings.Builder
	define := func(name string, value int) { fmt.Fprintf(&source, "#define %s %d\n", name, value) }
	define("THREADS", t.warps*lanes)
	define("UPDATE_THREADS", t.updateThreads)
	define("SCRATCH", p.Scratch)
	define("FAST", p.Fast)
	define("NOISE", p.Noise)
	define("WEIGHTS", p.Weights.Size)
	define("LEARNED", p.Learned)
	define("PLAIN", p.Block.Plain)
	define("FRAME", p.Block.Frame)
	define("DEPTH", p.Block.Depth)
	define("OUTPUTS", p.Outputs.Size)
	define("ROW_WIDTH", p.RowWidth)
	define("SPAN", t.span(p))
	define("LONGEST_WAVE", a.longestWave)
	define("SPREAD", t.spread)
	define("SEGMENT", index)
	define("SEGMENTS", len(a.segments))
	define("WAVES", s.waves)
	define("SHARERS", s.sharers(t))
	fmt.Fprintf(&source, "#define STAGE_CASES%s\n", s.cases)
	a.sources = append(a.sources, source.String()+t.pathDefinitions()+preludeSource+s.functions+passSource)

	const padding = 64 // It covers the counter and the alignment of pass.cl's arrays.
	a.localBytes = max(a.localBytes, 4*p.Fast+min(s.waves, 2)*16*a.longestWave+padding)
}

// A job is a stage's function with its number in a segment.
type job struct {
	function
	number int32
}

// deal writes one wave. Stages are cut into tasks small enough to even out among the warps, and the heaviest come
// first.
func deal(jobs []job, warps int) []int32 {
	total := 0
	for _, j := range jobs {
		total += j.units * j.cost
	}
	type task struct{ cost, job, first, end int }
	var tasks []task
	share := max(total/(8*warps), 2*taskCost)
	for i, j := range jobs {
		parts := min(ceilDiv(j.units*j.cost, share), j.units)
		for part := range parts {
			first := part * j.units / parts
			end := (part + 1) * j.units / parts
			tasks = append(tasks, task{(end - first) * j.cost, i, first, end})
		}
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return b.cost - a.cost })

	wave := make([]int32, 4*(1+len(tasks)))
	offsetsAt := make([]int32, len(jobs))
	for i, j := range jobs {
		offsetsAt[i] = int32(len(wave))
		wave = append(wave, j.offsets...)
	}
	wave = append(wave, make([]int32, -len(wave)&3)...)
	wave[0] = int32(len(tasks))
	wave[1] = int32(len(wave) / 4)
	for i, t := range tasks {
		copy(wave[4*(1+i):], []int32{jobs[t.job].number, int32(t.first), int32(t.end), offsetsAt[t.job]})
	}
	return wave
}
