package opencl

import (
	"slices"

	"github.com/barcast/barcast/kernels/cl"
	"github.com/barcast/barcast/kernels/plan"
)

// Where a sample is spread, each wave is a launch, and one stream's wave is too little work for a GPU. So its steps
// overlap, each plan.Plan.Lag waves behind the one before, and a launch holds a wave of every step that is under way.
// They run the stages that they would one at a time, so they give the same bytes.

// A phase is the waves of one segment that lie whole lags apart, and so run together.
type phase struct {
	source int
	// first is the place of their flights among the tasks, in int4s.
	first int
	// behind has each flight's, ascending.
	behind []int
}

// A flight is a wave as one of some overlapping steps takes it, as in pass.cl.
type flight struct {
	// start is the wave's place among the tasks. Its step is some steps behind the newest.
	start, behind int32
	_             [2]int32
}

// stepsUnderWay is how many steps of a plan can overlap. Each needs a scratch.
func stepsUnderWay(p *plan.Plan) int {
	if p.Lag == 0 {
		return 1
	}
	return ceilDiv(p.Waves, p.Lag)
}

// addPhases sorts the launches of a plan whose steps overlap into phases, in the order in which they run.
func (a *assembly) addPhases(p *plan.Plan) {
	for wave := range p.Lag {
		for _, s := range a.segments {
			found := phase{source: s.source, first: len(a.tasks) / 4}
			for _, l := range a.launches {
				if l.source == s.source && l.wave%p.Lag == wave {
					behind := l.wave / p.Lag
					found.behind = append(found.behind, behind)
					a.tasks = append(a.tasks, cl.Words([]flight{{start: l.work.start, behind: int32(behind)}})...)
				}
			}
			if found.behind != nil {
				a.phases = append(a.phases, found)
			}
		}
	}
}

// overlaps reports whether some steps are to overlap.
func (p *program) overlaps(steps int) bool {
	return p.plan.Lag > 0 && steps > 1 && p.groups == p.config.Batch
}

// runOverlapped starts a step after every lag, and goes on until the last has ended.
func (p *program) runOverlapped(first, steps int) error {
	batch := p.data.Active(p.config.Batch)
	for _, kernel := range p.kernels {
		p.queue.SetArguments(kernel, p.passArguments(round{}, alone)...)
	}
	for newest := range steps + stepsUnderWay(p.plan) - 1 {
		if err := p.waitIfFull(); err != nil {
			return err
		}
		p.pacer.add(1)
		r := p.round(first+newest, 1, newest)
		r.firstTurn += int32(newest)
		for _, ph := range p.phases {
			from, _ := slices.BinarySearch(ph.behind, newest-steps+1)
			to, _ := slices.BinarySearch(ph.behind, newest+1)
			if from == to {
				continue
			}
			work := launchWork{start: int32(ph.first + from), jobs: int32(to - from)}
			groups := batch * (to - from) * p.spread
			p.queue.Launch(p.kernels[ph.source], groups, lanes*p.warpsFor(groups), cl.Value(work), cl.Value(r))
		}
	}
	p.turn = p.plan.Block.Next(p.turn, steps)
	return nil
}
