package opencl

import (
	_ "embed"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/barcast/barcast/kernels/cl"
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
)

// A long pass is cut into "legs", each a program with about this many bytes of stage functions. They can be
// built side by side, and NVIDIA's assembler takes time with the square of a kernel's size.
const legSize = 200 << 10

// A leg is a run of waves.
type leg struct {
	// A launch takes some waves from one of the starts, which are places among the tasks.
	starts           []int
	waves            int
	kernel           cl.Kernel
	pooled           bool
	functions, cases string
	numbers          map[string]int32 // by definition
}

// endsBefore reports whether a stage should start a new leg. The pooled ones have the last to themselves.
func (l *leg) endsBefore(s *plan.Stage) bool {
	return !l.pooled && (s.Pooled || len(l.functions) > legSize)
}

// sharers is how many work-groups share the leg's tasks.
func (l *leg) sharers(t tuning) int {
	if l.pooled {
		return poolSize
	}
	return t.spread
}

// number adds a function, unless the leg has one of that form.
func (l *leg) number(f function) int32 {
	if l.numbers[f.definition] == 0 {
		l.numbers[f.definition] = int32(len(l.numbers) + 1)
		l.functions += fmt.Sprintf("__attribute__((noinline)) void stage%d%s\n", len(l.numbers), f.definition)
		l.cases += fmt.Sprintf(" \\\n  case %d: stage%[1]d(%s); break;", len(l.numbers), f.arguments)
	}
	return l.numbers[f.definition]
}

// assemble writes each leg's OpenCL C, and cuts the stages into tasks, in the format of pass.cl. The last leg has update.cl too.
func assemble(p *plan.Plan, t tuning) (legs []*leg, sources []string, tasks []int32) {
	longest, previous, functions := 0, 0, emitAll(p, t)
	for stages := p.Stages; len(stages) > 0; {
		if len(legs) == 0 || legs[len(legs)-1].endsBefore(stages[0]) {
			legs = append(legs, &leg{waves: 1, pooled: stages[0].Pooled, numbers: map[string]int32{}})
		}
		l, work := legs[len(legs)-1], []job{}
		for number := stages[0].Wave; len(stages) > 0 && stages[0].Wave == number && len(work) < waveStages; stages = stages[1:] {
			f := functions[len(p.Stages)-len(stages)]
			work = append(work, job{f, l.number(f)})
		}
		wave := deal(work, max(t.teams, t.teams*l.sharers(t)/4))
		if l.starts = append(l.starts, len(tasks)/4); len(l.starts) > 1 && t.spread == 1 {
			tasks[previous+2] = wave[1]
		}
		longest, previous, tasks = max(longest, len(wave)/4), len(tasks), append(tasks, wave...)
	}

	common := fmt.Sprintf(
		"#define THREADS %d\n#define SCRATCH %d\n#define FAST %d\n#define NOISE %d\n#define WEIGHTS %d\n#define LEARNED %d\n"+
			"#define PLAIN %d\n#define FRAME %d\n#define DEPTH %d\n"+
			"#define OUTPUTS %d\n#define ROW_WIDTH %d\n#define SPAN %d\n#define LONGEST_WAVE %d\n#define SPREAD %d\n",
		t.teams*lanes, p.Scratch, p.Fast, p.Noise, p.Weights.Size, p.Learned, p.Keep.Plain, p.Keep.Frame, p.Keep.Depth,
		p.Outputs.Size, p.RowWidth, span(p), longest, t.spread)
	if t.ptx {
		common += "#define PTX\n"
	}
	for i, l := range legs {
		if t.spread == 1 {
			l.starts, l.waves = l.starts[:1], len(l.starts)
		}
		own := fmt.Sprintf("#define LEG %d\n#define LEGS %d\n#define WAVES %d\n#define SHARERS %d\n#define STAGE_CASES%s\n", i, len(legs), l.waves, l.sharers(t), l.cases)
		sources = append(sources, common+own+preludeSource+l.functions+passSource)
	}
	sources[len(legs)-1] += updateSource
	return legs, sources, append(tasks, make([]int32, 4*longest)...)
}

func emitAll(p *plan.Plan, t tuning) []function {
	functions, cores := make([]function, len(p.Stages)), runtime.GOMAXPROCS(0)
	var group sync.WaitGroup
	for core := range cores {
		group.Go(func() {
			for i := core; i < len(functions); i += cores {
				functions[i] = emit(p.Stages[i], p, t)
			}
		})
	}
	group.Wait()
	return functions
}

type job struct {
	function
	number int32
}

// deal writes one wave. Stages are cut into parts small enough to even out, and the heaviest come first.
func deal(work []job, teams int) []int32 {
	total := 0
	for _, j := range work {
		total += j.units * j.cost
	}
	type task struct{ cost, job, first, end int }
	var tasks []task
	share := max(total/(8*teams), 2*taskCost)
	for i, j := range work {
		parts := min(ceilDiv(j.units*j.cost, share), j.units)
		for part := range parts {
			first, end := part*j.units/parts, (part+1)*j.units/parts
			tasks = append(tasks, task{(end - first) * j.cost, i, first, end})
		}
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return b.cost - a.cost })

	wave, starts := make([]int32, 4*(1+len(tasks))), make([]int32, len(work))
	for i, j := range work {
		starts[i], wave = int32(len(wave)), append(wave, j.offsets...)
	}
	wave = append(wave, make([]int32, -len(wave)&3)...)
	wave[0], wave[1] = int32(len(tasks)), int32(len(wave)/4)
	for i, t := range tasks {
		copy(wave[4*(1+i):], []int32{work[t.job].number, int32(t.first), int32(t.end), starts[t.job]})
	}
	return wave
}
