package opencl

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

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
	// lookAhead is how many int4 of the next wave are prefetched.
	lookAhead = 64
)

// assemble writes a plan's OpenCL C, and cuts its stages into tasks, in the format of pass.cl.
func assemble(p *plan.Plan, t tuning) (source string, tasks []int32) {
	var functions, cases strings.Builder
	numbers := map[string]int32{}
	stages := p.Stages
	for wave := range p.Waves {
		var work []job
		for ; len(stages) > 0 && stages[0].Wave == wave; stages = stages[1:] {
			f := emit(stages[0], p, t)
			if numbers[f.definition] == 0 {
				number := int32(len(numbers) + 1)
				numbers[f.definition] = number
				fmt.Fprintf(&functions, "__attribute__((noinline)) void stage%d%s\n", number, f.definition)
				fmt.Fprintf(&cases, " \\\n  case %d: stage%[1]d(%s); break;", number, f.arguments)
			}
			work = append(work, job{f, numbers[f.definition]})
		}
		tasks = append(tasks, deal(work, t.teams)...)
	}

	source = fmt.Sprintf(
		"#define THREADS %d\n#define WAVES %d\n#define SCRATCH %d\n#define FAST %d\n#define NOISE %d\n#define WEIGHTS %d\n#define LEARNED %d\n"+
			"#define MEMORY %d\n#define OUTPUTS %d\n#define ROW_WIDTH %d\n#define SPAN %d\n#define LOOK_AHEAD %d\n#define STAGE_CASES%s\n",
		t.teams*lanes, p.Waves, p.Scratch, p.Fast, p.Noise, p.Weights.Size, p.Learned, p.Memory.Size, p.Outputs.Size, p.RowWidth, span(p), lookAhead, &cases)
	if t.ptx {
		source += "#define PTX\n"
	}
	return source + preludeSource + functions.String() + passSource + updateSource, append(tasks, make([]int32, 4*lookAhead)...)
}

// span is how many weights a work-group of the kernel "average" takes: few where that is needed to fill a GPU.
func span(p *plan.Plan) int {
	if p.Learned < 1<<17 {
		return 32
	}
	return 256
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
