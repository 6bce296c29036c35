package opencl

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// heldElements is the most of a row that a lane keeps in registers. A longer row is walked in a loop for each pass.
const heldElements = 32

// runWidth is how many adjacent elements a lane takes: 16 bytes, or as many as leave no lane of a warp idle.
func (w *writer) runWidth() int {
	if len(w.Axes) == 0 {
		return 1
	}
	limit := 4
	if slices.ContainsFunc(w.Operands, func(o plan.Operand) bool { return o.Half }) {
		limit = 8
	}
	return widest(w.Axes[len(w.Axes)-1].Size, min(limit, w.Count(plan.Outer)*w.Count(plan.Inner)/lanes))
}

// work is roughly the instructions for one element.
func (w *writer) work() int { return len(w.Steps) + len(w.Operands) }

// inFlight is how many runs a lane should work on at once: more where the work is light, to hide the wait for memory.
func (w *writer) inFlight() int { return min(max(24/w.work(), 1), 4) }

func (w *writer) elementWise(t tuning) (units, cost int) {
	start := newPlace()
	start.axis = len(w.Axes) - 1
	start.width = w.runWidth()
	runs := w.Count(plan.Outer) / start.width
	perLane := min(max(runs/(lanes*t.warps), 1), w.inFlight())
	var places []place
	for i := range perLane {
		index := fmt.Sprintf("(unit * %d + %d) * 32 + lane", perLane, i)
		run, valid := w.bounded(index, runs-1, runs%(perLane*lanes) != 0)
		at := w.split(fmt.Sprintf("(%s * %d)", run, start.width), w.AxesOf(plan.Outer))
		places = append(places, start.with(at, valid))
	}
	w.store(w.Stores, places)
	return ceilDiv(runs, perLane*lanes), perLane * start.width * w.work()
}

// A reducer gives each "row", a position along the Outer axes, to a few lanes. If the last axis is
// reduced they are neighbours, and take runs along it. Otherwise a row is a run of positions, and
// neighbouring lanes take neighbouring rows. Either way a warp reads adjacent memory.
type reducer struct {
	*writer
	alongRows bool
	// A row has runs of some width. They are shared by some lanes, whose numbers differ by multiples of spacing.
	width, rows, runs, share, spacing int
	// member is this lane's number among those.
	member string
	// row is the place of what does not vary along the row, and held is this lane's runs if they fit in registers.
	row  place
	held []place
}

func (w *writer) newReducer(t tuning) *reducer {
	r := &reducer{
		writer:    w,
		alongRows: w.Axes[len(w.Axes)-1].Role == plan.Inner,
		width:     w.runWidth(),
		rows:      w.Count(plan.Outer),
		runs:      w.Count(plan.Inner),
		share:     1,
		spacing:   1,
	}
	if r.alongRows {
		r.runs /= r.width
	} else {
		for r.tooWide(t) {
			r.width /= 2
		}
		r.rows /= r.width
	}
	if t.path == Portable {
		return r // Lanes can share a row only through shuffles.
	}
	r.share = min(lanes, 1<<bits.Len(uint(r.runs-1)))
	for r.gainsByFewerLanes(t) {
		r.share /= 2
	}
	if !r.alongRows && r.rows > 1 {
		r.share = min(r.share, max(2*r.width, 4)) // A warp's rows fill a 32-byte sector.
		r.spacing = lanes / r.share
	}
	return r
}

// tooWide reports whether runs of columns would leave warps idle during long work, or would not fit in registers.
func (r *reducer) tooWide(t tuning) bool {
	leavesWarpsIdle := r.width > 2 && r.rows/r.width < t.warps && r.runs*r.work() > 256
	spills := r.width > 1 && r.width*len(r.Stores) > heldElements
	return leavesWarpsIdle || spills
}

// gainsByFewerLanes reports whether a row should have half as many lanes. That means fewer shuffles and more loads in
// flight, so long as every warp still has work.
func (r *reducer) gainsByFewerLanes(t tuning) bool {
	if r.heldRuns > 0 {
		const lanesOfALine = 8
		return r.share > lanesOfALine && 2*ceilDiv(r.runs, r.share) <= r.heldRuns
	}
	if r.PartialSums != nil || r.share == 1 || r.rows*r.share < 2*lanes*t.warps {
		return false
	}
	return !r.alongRows || r.share > 2 && 2*ceilDiv(r.runs, r.share) <= r.inFlight()
}

func (r *reducer) placeOf(turn string) place {
	run, valid := r.bounded(fmt.Sprintf("%s * %d + %s", turn, r.share, r.member), r.runs-1, r.runs%r.share != 0)
	if r.alongRows {
		run = fmt.Sprintf("(%s * %d)", run, r.width)
	}
	p := r.row.with(r.split(run, r.AxesOf(plan.Inner)), valid)
	p.width = r.width
	return p
}

// walk visits this lane's places in the row.
func (r *reducer) walk(visit func(places []place)) {
	if r.held != nil {
		visit(r.held)
		return
	}
	outer := r.body
	r.body = nil // Nothing can be read ahead of this loop.
	r.line("#pragma unroll %d", 2*r.inFlight())
	r.line("for (int turn = 0; turn < %d; turn++) {", ceilDiv(r.runs, r.share))
	visit([]place{r.placeOf("turn")})
	r.line("}")
	r.body = outer
}

func reduces(step plan.Step) bool { return step.Op == graph.Sum || step.Op == graph.Max }

// markVarying says of a product's steps whether they vary along its rows, given which operands do.
func markVarying(steps []plan.Step, varies func(operand int) bool) {
	for i, step := range steps {
		switch {
		case step.Op == graph.Einsum:
			steps[i].Varies = true
		case step.Op == plan.Load:
			steps[i].Varies = varies(step.Args[0])
		case step.Op.ElementWise():
			steps[i].Varies = slices.ContainsFunc(step.Args, func(arg int) bool { return steps[arg].Varies })
		}
	}
}

// passes gives for each step how many reductions lie in a chain up to it.
func (w *writer) passes() []int {
	passes := make([]int, len(w.Steps))
	for i, step := range w.Steps {
		for _, arg := range step.Args {
			if step.Op != plan.Load {
				passes[i] = max(passes[i], passes[arg])
			}
		}
		if reduces(step) {
			passes[i]++
		}
	}
	return passes
}

func (w *writer) reduction(t tuning) (units, cost int) { return w.newReducer(t).unit() }

// unit writes the work on as many rows as a warp takes at once.
func (r *reducer) unit() (units, cost int) {
	rowsPerUnit := lanes / r.share
	runsPerLane := ceilDiv(r.runs, r.share)
	r.findRow(rowsPerUnit)
	if runsPerLane*r.width <= heldElements && (r.alongRows || runsPerLane <= r.inFlight()) {
		for turn := range runsPerLane {
			r.held = append(r.held, r.placeOf(fmt.Sprint(turn)))
		}
	}
	r.finish(r.Varies)
	return ceilDiv(r.rows, rowsPerUnit), runsPerLane*r.width*r.work() + 8*r.row.width*bits.Len(uint(r.share))
}

// finish writes the steps and stores of a row, along which some of the operands vary.
func (r *reducer) finish(varies func(operand int) bool) {
	passes := r.passes()
	for pass := range slices.Max(passes) + 1 {
		r.writePass(pass, passes)
	}

	var varying, once []plan.Store
	for _, s := range r.Stores {
		if varies(s.Operand) {
			varying = append(varying, s)
		} else {
			once = append(once, s)
		}
	}
	if varying != nil {
		r.walk(func(places []place) { r.store(varying, places) })
	}
	r.store(once, []place{r.row.with(nil, r.member+" == 0")})
}

// findRow works out which row this lane takes, and its number among the lanes of that row.
func (r *reducer) findRow(rowsPerUnit int) {
	rowInUnit := fmt.Sprintf("(uint)lane / %d", r.share)
	r.member = fmt.Sprintf("(lane & %d)", r.share-1)
	if r.spacing > 1 {
		rowInUnit = fmt.Sprintf("(lane & %d)", rowsPerUnit-1)
		r.member = fmt.Sprintf("(int)((uint)lane / %d)", rowsPerUnit)
	}
	index, valid := r.bounded(fmt.Sprintf("unit * %d + %s", rowsPerUnit, rowInUnit), r.rows-1, r.rows%rowsPerUnit != 0)
	r.row = newPlace()
	r.row.axis = len(r.Axes) - 1
	if !r.alongRows {
		r.row.width = r.width
		index = fmt.Sprintf("(%s * %d)", index, r.width)
	}
	r.row = r.row.with(r.split(index, r.AxesOf(plan.Outer)), valid)
}

// writePass writes one pass's reductions, and then its values that are the same all along the row.
func (r *reducer) writePass(pass int, passes []int) {
	var folds []int
	for i, step := range r.Steps {
		if passes[i] == pass && reduces(step) {
			folds = append(folds, i)
		}
	}
	r.fold(folds)
	for i, step := range r.Steps {
		if passes[i] == pass && !step.Varies {
			r.value(i, r.row)
			for _, p := range r.held {
				p.steps[i] = r.row.steps[i]
			}
		}
	}
}

// identity is the value that a reduction starts from.
func identity(op graph.Op) string {
	if op == graph.Max {
		return "-FLT_MAX"
	}
	return "0.0f"
}

// fold does some reductions in one walk: first over each lane's own places, then across the lanes.
func (r *reducer) fold(steps []int) {
	if steps == nil {
		return
	}
	totals := make([]string, len(steps))
	ops := make([]graph.Op, len(steps))
	for i, step := range steps {
		ops[i] = r.Steps[step].Op
		totals[i] = r.declare(floatType(r.row.width), identity(ops[i]))
	}
	r.walk(func(places []place) {
		for _, p := range places {
			for i, step := range steps {
				run := r.declare(floatType(p.width), r.value(r.Steps[step].Args[0], p))
				folded := totals[i]
				for j := range p.width / r.row.width {
					folded = fmt.Sprintf(formulas[ops[i]], folded, component(run, p.width/r.row.width, j))
				}
				r.line("if (%s) %s = %s;", both("1", p.valid), totals[i], folded)
			}
		}
	})
	for i, step := range steps {
		r.row.steps[step] = totals[i]
	}
	r.combine(totals, ops, r.row.width, r.spacing, r.spacing*r.share)
}

// combine folds totals across the lanes whose numbers differ by multiples of nearest, below farthest.
func (w *writer) combine(totals []string, ops []graph.Op, width, nearest, farthest int) {
	if nearest == farthest {
		return
	}
	unroll := 1
	if len(totals)*width <= 4 {
		unroll = 5
	}
	w.line("#pragma unroll %d", unroll)
	w.line("for (int distance = %d; distance < %d; distance *= 2) {", nearest, farthest)
	for i, total := range totals {
		other := vector(width, func(j int) string { return "exchange(" + component(total, width, j) + ", distance)" })
		w.line("%s = "+formulas[ops[i]]+";", total, total, other)
	}
	w.line("}")
}
