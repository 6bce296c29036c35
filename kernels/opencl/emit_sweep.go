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

// runWidth is how many adjacent elements a lane takes: 16 bytes, or as many as leave no lane of a team idle.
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
	start.axis, start.width = len(w.Axes)-1, w.runWidth()
	runs := w.Count(plan.Outer) / start.width
	perLane := min(max(runs/(lanes*t.teams), 1), w.inFlight())
	var places []place
	for i := range perLane {
		run, valid := w.bounded(fmt.Sprintf("(unit * %d + %d) * 32 + lane", perLane, i), runs-1, runs%(perLane*lanes) != 0)
		places = append(places, start.with(w.split(fmt.Sprintf("(%s * %d)", run, start.width), w.AxesOf(plan.Outer)), valid))
	}
	w.store(w.Stores, places)
	return ceilDiv(runs, perLane*lanes), perLane * start.width * w.work()
}

// A reducer gives each "row", a position along the Outer axes, to a few lanes. If the last axis is
// reduced they are neighbours, and take runs along it. Otherwise a row is a run of positions, and
// neighbouring lanes take neighbouring rows. Either way a team reads adjacent memory.
type reducer struct {
	*writer
	alongRows bool
	// A row has runs, shared by some lanes whose numbers differ by multiples of spacing.
	width, rows, runs, share, spacing int
	member                            string // this lane's number among them
	row                               place
	held                              []place
}

func (w *writer) newReducer(t tuning) *reducer {
	r := &reducer{writer: w, alongRows: w.Axes[len(w.Axes)-1].Role == plan.Inner, width: w.runWidth(), share: 1, spacing: 1}
	r.rows, r.runs = w.Count(plan.Outer), w.Count(plan.Inner)
	if r.alongRows {
		r.runs /= r.width
	} else {
		for r.width > 2 && r.rows/r.width < t.teams && r.runs*w.work() > 256 || r.width > 1 && r.width*len(w.Stores) > heldElements {
			r.width /= 2
		}
		r.rows /= r.width
	}
	if !t.ptx {
		return r
	}
	r.share = min(lanes, 1<<bits.Len(uint(r.runs-1)))
	// Fewer lanes to a row mean fewer shuffles and more loads in flight, so long as every team still has work.
	for w.Tallies == nil && r.share > 1 && r.rows*r.share >= 2*lanes*t.teams && (!r.alongRows || r.share > 2 && 2*ceilDiv(r.runs, r.share) <= w.inFlight()) {
		r.share /= 2
	}
	if !r.alongRows && r.rows > 1 {
		r.share = min(r.share, max(2*r.width, 4)) // a team's rows fill a 32-byte sector
		r.spacing = lanes / r.share
	}
	return r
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
	defer func(outer *turn) { r.turn = outer }(r.turn)
	r.turn = nil // nothing can be read ahead of this loop
	r.line("#pragma unroll %d", 2*r.inFlight())
	r.line("for (int turn = 0; turn < %d; turn++) {", ceilDiv(r.runs, r.share))
	visit([]place{r.placeOf("turn")})
	r.line("}")
}

func reduces(step plan.Step) bool { return step.Op == graph.Sum || step.Op == graph.Max }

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

func (r *reducer) unit() (units, cost int) {
	w := r.writer
	perUnit, perLane := lanes/r.share, ceilDiv(r.runs, r.share)
	rowInUnit := fmt.Sprintf("(uint)lane / %d", r.share)
	if r.member = fmt.Sprintf("(lane & %d)", r.share-1); r.spacing > 1 {
		r.member, rowInUnit = fmt.Sprintf("(int)((uint)lane / %d)", perUnit), fmt.Sprintf("(lane & %d)", perUnit-1)
	}
	index, valid := w.bounded(fmt.Sprintf("unit * %d + %s", perUnit, rowInUnit), r.rows-1, r.rows%perUnit != 0)
	r.row = newPlace()
	if r.row.axis = len(w.Axes) - 1; !r.alongRows {
		r.row.width, index = r.width, fmt.Sprintf("(%s * %d)", index, r.width)
	}
	r.row = r.row.with(w.split(index, w.AxesOf(plan.Outer)), valid)
	for turn := 0; turn < perLane && perLane*r.width <= heldElements && (r.alongRows || perLane <= r.inFlight()); turn++ {
		r.held = append(r.held, r.placeOf(fmt.Sprint(turn)))
	}

	passes := w.passes()
	for pass := range slices.Max(passes) + 1 {
		var folds []int
		for i, step := range w.Steps {
			if passes[i] == pass && reduces(step) {
				folds = append(folds, i)
			}
		}
		r.fold(folds)
		for i, step := range w.Steps {
			if passes[i] == pass && !step.Varies {
				w.value(i, r.row)
				for _, p := range r.held {
					p.steps[i] = r.row.steps[i]
				}
			}
		}
	}

	stores := map[bool][]plan.Store{}
	for _, s := range w.Stores {
		stores[w.Varies(s.Operand)] = append(stores[w.Varies(s.Operand)], s)
	}
	if stores[true] != nil {
		r.walk(func(places []place) { w.store(stores[true], places) })
	}
	w.store(stores[false], []place{r.row.with(nil, r.member+" == 0")})
	return ceilDiv(r.rows, perUnit), perLane*r.width*w.work() + 8*r.row.width*bits.Len(uint(r.share))
}

// fold does some reductions in one walk: first over each lane's own places, then across the lanes.
func (r *reducer) fold(steps []int) {
	if steps == nil {
		return
	}
	totals := make([]string, len(steps))
	for i, step := range steps {
		totals[i] = r.declare(floatType(r.row.width), map[graph.Op]string{graph.Sum: "0.0f", graph.Max: "-FLT_MAX"}[r.Steps[step].Op])
	}
	r.walk(func(places []place) {
		for _, p := range places {
			for i, step := range steps {
				formula, run := formulas[r.Steps[step].Op], r.declare(floatType(p.width), r.value(r.Steps[step].Args[0], p))
				folded := totals[i]
				for j := range p.width / r.row.width {
					folded = fmt.Sprintf(formula, folded, component(run, p.width/r.row.width, j))
				}
				r.line("if (%s) %s = %s;", both("1", p.valid), totals[i], folded)
			}
		}
	})
	var ops []graph.Op
	for i, step := range steps {
		ops, r.row.steps[step] = append(ops, r.Steps[step].Op), totals[i]
	}
	r.combine(totals, ops, r.row.width, r.spacing, r.spacing*r.share)
}

// combine folds totals across the lanes whose numbers differ by multiples of nearest, below farthest.
func (w *writer) combine(totals []string, ops []graph.Op, width, nearest, farthest int) {
	if nearest == farthest {
		return
	}
	w.line("#pragma unroll %d", map[bool]int{true: 5, false: 1}[len(totals)*width <= 4])
	w.line("for (int distance = %d; distance < %d; distance *= 2) {", nearest, farthest)
	for i, total := range totals {
		other := vector(width, func(j int) string { return "exchange(" + component(total, width, j) + ", distance)" })
		w.line("%s = "+formulas[ops[i]]+";", total, total, other)
	}
	w.line("}")
}
