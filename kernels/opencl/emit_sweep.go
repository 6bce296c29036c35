package opencl

import (
	"fmt"
	"math/bits"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// heldRuns is the most runs of a row that a lane keeps in registers. A longer row is walked in a
// loop for each reduction.
const heldRuns = 8

// runWidth is how many adjacent elements a lane takes: as many as leave no lane of a team idle.
func (w *writer) runWidth() int {
	if len(w.Axes) == 0 {
		return 1
	}
	return widest(w.Axes[len(w.Axes)-1].Size, w.Count(plan.Outer)*w.Count(plan.Inner)/lanes)
}

func (w *writer) elementWise(t tuning) (units, cost int) {
	start := newPlace()
	start.axis, start.width = len(w.Axes)-1, w.runWidth()
	runs := w.Count(plan.Outer) / start.width
	perLane := min(max(runs/(lanes*t.teams), 1), 2)
	var places []place
	for i := range perLane {
		run, valid := w.bounded(fmt.Sprintf("(unit * %d + %d) * 32 + lane", perLane, i), runs-1, runs%(perLane*lanes) != 0)
		places = append(places, start.with(w.split(fmt.Sprintf("(%s * %d)", run, start.width), w.AxesOf(plan.Outer)), valid))
	}
	w.store(w.Stores, places)
	return ceilDiv(runs, perLane*lanes), perLane * start.width * (len(w.Steps) + len(w.Stores))
}

// reduction gives each "row", a position along the Outer axes, to a few lanes. They are neighbours
// if the last axis is reduced, so that either way neighbouring lanes read neighbouring memory.
func (w *writer) reduction(t tuning) (units, cost int) {
	last := len(w.Axes) - 1
	alongRows := w.Axes[last].Role == plan.Inner
	rows, width, share := w.Count(plan.Outer), 1, 1
	if alongRows {
		width = w.runWidth()
	}
	runs := w.Count(plan.Inner) / width
	if t.ptx {
		share = min(lanes, 1<<bits.Len(uint(runs-1)))
		if !alongRows {
			share = min(share, max(4, lanes>>bits.Len(uint(rows-1))))
		}
		for alongRows && share > 8 && runs <= share && rows*share >= 2*lanes*t.teams {
			share /= 2
		}
	}
	perUnit, perLane := lanes/share, ceilDiv(runs, share)
	member, rowInUnit, spacing := fmt.Sprintf("(lane & %d)", share-1), fmt.Sprintf("(uint)lane / %d", share), 1
	if !alongRows {
		member, rowInUnit, spacing = fmt.Sprintf("(int)((uint)lane / %d)", perUnit), fmt.Sprintf("(lane & %d)", perUnit-1), perUnit
	}
	index, valid := w.bounded(fmt.Sprintf("unit * %d + %s", perUnit, rowInUnit), rows-1, rows%perUnit != 0)
	row := newPlace().with(w.split(index, w.AxesOf(plan.Outer)), valid)

	placeOf := func(turn string) place {
		run, valid := w.bounded(fmt.Sprintf("%s * %d + %s", turn, share, member), runs-1, runs%share != 0)
		p := row.with(w.split(fmt.Sprintf("(%s * %d)", run, width), w.AxesOf(plan.Inner)), valid)
		p.axis, p.width = last, width
		return p
	}
	var held []place
	for turn := 0; turn < perLane && perLane <= heldRuns; turn++ {
		held = append(held, placeOf(fmt.Sprint(turn)))
	}
	walk := func(visit func(places []place)) {
		if held != nil {
			visit(held)
			return
		}
		w.line("#pragma unroll 8")
		w.line("for (int turn = 0; turn < %d; turn++) {", perLane)
		visit([]place{placeOf("turn")})
		w.line("}")
	}

	for i, step := range w.Steps {
		if step.Op == graph.Sum || step.Op == graph.Max {
			row.steps[i] = w.fold(step, walk)
			for distance := spacing; distance < spacing*share; distance *= 2 {
				w.line("%s = "+formulas[step.Op]+";", row.steps[i], row.steps[i], fmt.Sprintf("exchange(%s, %d)", row.steps[i], distance))
			}
		} else if !step.Varies {
			w.value(i, row)
		}
		for _, p := range held {
			if !step.Varies {
				p.steps[i] = row.steps[i]
			}
		}
	}

	stores := map[bool][]plan.Store{}
	for _, s := range w.Stores {
		stores[w.Varies(s.Operand)] = append(stores[w.Varies(s.Operand)], s)
	}
	if stores[true] != nil {
		walk(func(places []place) { w.store(stores[true], places) })
	}
	w.store(stores[false], []place{row.with(nil, member+" == 0")})
	return ceilDiv(rows, perUnit), perLane*width*(len(w.Steps)+len(w.Stores)) + 8*bits.Len(uint(share))
}

// fold reduces a lane's own part of a row.
func (w *writer) fold(step plan.Step, walk func(func([]place))) string {
	total := w.declare("float", map[graph.Op]string{graph.Sum: "0.0f", graph.Max: "-FLT_MAX"}[step.Op])
	walk(func(places []place) {
		for _, p := range places {
			run, folded := w.declare(floatType(p.width), w.value(step.Args[0], p)), total
			for i := range p.width {
				folded = fmt.Sprintf(formulas[step.Op], folded, component(run, p.width, i))
			}
			w.line("if (%s) %s = %s;", both("1", p.valid), total, folded)
		}
	})
	return total
}
