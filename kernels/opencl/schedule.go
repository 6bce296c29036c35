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
	// taskHeader is the number of ints in a task before its operands' offsets. pass.cl has the format.
	taskHeader = 4
	// taskCost is what starting a task costs, in the measure of function.cost.
	taskCost = 60
	// taskPadding keeps a prefetch after the last task inside the buffer.
	taskPadding = 64
)

// assemble writes a plan's OpenCL C, and deals out its stages to the teams, wave by wave.
func assemble(p *plan.Plan, t tuning) (source string, tasks []int32) {
	var functions, cases strings.Builder
	numbers := map[string]int32{} // function 0 does nothing
	lists := make([][]int32, t.teams)
	stages := p.Stages
	for wave := range p.Waves {
		var work []job
		for ; len(stages) > 0 && stages[0].Wave == wave; stages = stages[1:] {
			f := emit(stages[0], p.RowWidth, t)
			if numbers[f.definition] == 0 {
				number := int32(len(numbers) + 1)
				numbers[f.definition] = number
				fmt.Fprintf(&functions, "__attribute__((noinline)) void stage%d%s\n", number, f.definition)
				fmt.Fprintf(&cases, " \\\n  case %d: stage%[1]d(%s); break;", number, f.arguments)
			}
			work = append(work, job{stages[0], f, numbers[f.definition]})
		}
		deal(work, lists)
	}

	tasks = make([]int32, t.teams)
	for team, list := range lists {
		tasks[team] = int32(len(tasks))
		tasks = append(tasks, list...)
	}
	source = fmt.Sprintf(
		"#define THREADS %d\n#define WAVES %d\n#define SCRATCH %d\n#define FAST %d\n#define NOISE %d\n#define WEIGHTS %d\n"+
			"#define MEMORY %d\n#define OUTPUTS %d\n#define ROW_WIDTH %d\n#define SPAN %d\n#define STAGE_CASES%s\n",
		t.teams*lanes, p.Waves, p.Scratch, p.Fast, p.Noise, p.Weights.Size, p.Memory.Size, p.Outputs.Size, p.RowWidth, span(p), &cases)
	if t.ptx {
		source += "#define PTX\n"
	}
	return source + preludeSource + functions.String() + passSource + updateSource, append(tasks, make([]int32, taskPadding)...)
}

// span is how many weights a work-group of the kernel "average" takes: few where that is needed to fill a GPU.
func span(p *plan.Plan) int {
	if p.Weights.Size < 1<<17 {
		return 32
	}
	return 256
}

type job struct {
	stage *plan.Stage
	function
	number int32
}

// deal appends one wave to each team's list. The heaviest stage goes first, in as many parts as it
// has fair shares of the wave, each to the team with the least so far.
func deal(work []job, lists [][]int32) {
	slices.SortStableFunc(work, func(a, b job) int { return b.units*b.cost - a.units*a.cost })
	total := 0
	for _, j := range work {
		total += j.units * j.cost
	}
	share := max(total/(2*len(lists)), taskCost)
	load, last := make([]int, len(lists)), make([]int, len(lists))
	for _, j := range work {
		parts := min(ceilDiv(j.units*j.cost, share), j.units, len(lists))
		for part := range parts {
			first, end := part*j.units/parts, (part+1)*j.units/parts
			team := slices.Index(load, slices.Min(load))
			load[team] += taskCost + (end-first)*j.cost
			last[team] = len(lists[team])
			lists[team] = append(lists[team], j.number, int32(taskHeader+len(j.stage.Operands)), int32(first), int32(end))
			for _, o := range j.stage.Operands {
				lists[team] = append(lists[team], int32(o.Offset))
			}
		}
	}
	for team := range lists {
		if load[team] == 0 {
			lists[team] = append(lists[team], ^0, 2)
		} else {
			lists[team][last[team]] ^= -1
		}
	}
}
