package opencl

import (
	"fmt"
	"slices"

	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/plan"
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
	// source is its place among the sources.
	source int
	// functions is the text of its stage functions, and cases that of the switch that calls them by number.
	functions, cases string
	// numbers has the number of each function, by its definition.
	numbers map[string]int32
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

// A launch is one of those that take a round of samples through a step: some waves of a segment, or some batched
// products of one form.
type launch struct {
	// source is the place of its kernel among the sources.
	source int
	// Batched products take some work-groups of some threads. A segment has none of its own, since its samples decide.
	groups, threads int
	// wave is the first of a segment's.
	wave int
	work launchWork
}

// launchWork is launch_t in program.cl.
type launchWork struct {
	// start is the place among the tasks of the first wave, or of what describes the products, in int4s.
	start int32
	// The jobs are products, whose rows are shared among some parts; or the flights of overlapping steps.
	jobs, parts int32
	// gradient is where the work-groups' own gradients start.
	gradient int32
}

// scheduler puts a plan's stages into launches.
type scheduler struct {
	*assembly
	tuning
	segment *segment
	// open is the place among the tasks of the latest wave, while its launch can take another, and otherwise -1.
	open int
	// forms has the source of each form of batched product.
	forms map[string]int
}

// schedule goes through the waves. In each, the samples' own stages come before the batched ones. So the first launch
// is always of a segment, which draws the noise.
func (a *assembly) schedule(p *plan.Plan, functions []function, tiles []*tileWriter, t tuning) {
	s := &scheduler{assembly: a, tuning: t, open: -1, forms: map[string]int{}}
	own := make([][]function, p.Waves)
	batched := make([][]*tileWriter, p.Waves)
	for i, stage := range p.Stages {
		if stage.Batching == plan.PerSample {
			own[stage.Wave] = append(own[stage.Wave], functions[i])
		} else {
			batched[stage.Wave] = append(batched[stage.Wave], tiles[i])
		}
	}
	prefetches := make([][]stretch, p.Waves)
	if t.prefetches(p) {
		prefetches = t.planPrefetches(own)
	}
	for wave := range p.Waves {
		if wave == 0 && own[wave] == nil {
			s.addWave(wave, nil, nil)
		}
		for part := range slices.Chunk(own[wave], waveStages) {
			s.addWave(wave, part, prefetches[wave])
		}
		s.addProducts(batched[wave])
	}
	// A launch starts by copying as much as the longest wave, whichever it starts with.
	a.tasks = append(a.tasks, make([]int32, 4*a.longestWave)...)
}

func (s *scheduler) addWave(number int, functions []function, prefetches []stretch) {
	if s.segment == nil || len(s.segment.functions) > s.segmentSize() {
		s.segment = &segment{source: len(s.sources), numbers: map[string]int32{}}
		s.segments = append(s.segments, s.segment)
		s.sources = append(s.sources, source{})
		s.open = -1
	}
	var jobs []job
	for _, f := range functions {
		jobs = append(jobs, job{f, s.segment.number(f)})
	}
	wave := deal(jobs, prefetches[:min(len(prefetches), waveStages)], s.tasksOfAWave())
	if s.open < 0 || s.spread > 1 {
		work := launchWork{start: s.nextStart()}
		s.launches = append(s.launches, launch{source: s.segment.source, wave: number, work: work})
	} else {
		s.tasks[s.open+2] = wave[1] // A wave says how long the next one of its launch is.
	}
	s.longestWave = max(s.longestWave, len(wave)/4)
	s.open = len(s.tasks)
	s.tasks = append(s.tasks, wave...)
}

func (s *scheduler) nextStart() int32 { return int32(len(s.tasks) / 4) }

// addProducts makes a launch for each form among a wave's batched products.
func (s *scheduler) addProducts(products []*tileWriter) {
	var sources []int
	alike := map[int][]*tileWriter{}
	for _, w := range products {
		source := s.sourceOf(w)
		if alike[source] == nil {
			sources = append(sources, source)
		}
		alike[source] = append(alike[source], w)
	}
	for _, source := range sources {
		form := alike[source][0]
		l := launch{source: source, threads: form.tile.threads(), work: launchWork{start: s.nextStart()}}
		if form.Batching == plan.BatchDepth {
			s.addGradients(&l, alike[source])
		} else {
			s.addRows(&l, alike[source])
		}
		s.launches = append(s.launches, l)
		s.open = -1
	}
}

func (s *scheduler) sourceOf(w *tileWriter) int {
	text := w.text.String()
	place, known := s.forms[text]
	if !known {
		place = len(s.sources)
		s.forms[text] = place
		s.sources = append(s.sources, source{s.prelude() + text, s.options(w.tile.registers())})
	}
	return place
}

func (s *scheduler) addRows(l *launch, products []*tileWriter) {
	form := products[0]
	parts := s.partsFor(form, len(products))
	across := form.size(form.outerAxes) * ceilDiv(form.size(form.columnAxes), form.tile.columns)
	l.groups = len(products) * parts * across
	l.work.jobs = int32(len(products))
	l.work.parts = int32(parts)
	for _, w := range products {
		for _, o := range w.Operands {
			s.tasks = append(s.tasks, int32(o.Offset))
		}
	}
	s.tasks = append(s.tasks, make([]int32, -len(s.tasks)&3)...)
}

func (s *scheduler) addGradients(l *launch, products []*tileWriter) {
	slices.SortStableFunc(products, func(a, b *tileWriter) int { return b.turns() - a.turns() })
	longest := s.longestPart(products)
	for _, w := range products {
		tiles := s.gradientTiles(w, ceilDiv(w.turns(), longest))
		l.groups += len(tiles)
		s.tasks = append(s.tasks, cl.Words(tiles)...)
	}
}

// A job is a stage's function with its number in a segment.
type job struct {
	function
	number int32
}

// tasksOfAWave is enough to even out among the warps. A spread pass needs more, since it gives them out in turn.
func (t tuning) tasksOfAWave() int {
	if t.spread > 1 {
		return 8 * t.dealtWarps()
	}
	return 4 * t.warps
}

// deal writes one wave. Its stages are cut into about as many tasks as are wanted, and the heaviest come first.
func deal(jobs []job, prefetches []stretch, wanted int) []int32 {
	total := 0
	for _, j := range jobs {
		total += j.units * j.cost
	}
	type task struct{ cost, job, first, end int }
	var tasks []task
	share := max(total/wanted, 2*taskCost)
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
	wave = append(wave, cl.Words(prefetches)...)
	offsetsAt := make([]int32, len(jobs))
	for i, j := range jobs {
		offsetsAt[i] = int32(len(wave))
		wave = append(wave, j.offsets...)
	}
	wave = append(wave, make([]int32, -len(wave)&3)...)
	wave[0] = int32(len(tasks))
	wave[1] = int32(len(wave) / 4)
	wave[3] = int32(len(prefetches))
	for i, t := range tasks {
		copy(wave[4*(1+i):], []int32{jobs[t.job].number, int32(t.first), int32(t.end), offsetsAt[t.job]})
	}
	return wave
}
