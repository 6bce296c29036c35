package opencl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// These are numbers of registers, for what a sweep reads.
const (
	// unitWords may hold what one unit does, and taskWords what all the units of a task do.
	unitWords = 32
	taskWords = 40
	// Partial sums leave fewer for the task, so more is read again for each unit.
	partUnitWords = 40
	partWords     = 16
)

// A loopBody is written in three pieces: its indices, its reads and its work. Global memory takes a thousand cycles to
// answer, so all the reads go before any of the work. They go into numbered sets of registers. The work finds its
// values in set 0, and other sets hold the reads of later iterations. What all iterations share is read only once.
type loopBody struct {
	indices, work strings.Builder
	// moving has the axes along which the iterations differ.
	moving      []int
	own, shared reads
}

// A read is the type of a value, and the expression that fetches it.
type read struct{ kind, from string }

// reads are those of one kind. They take some words, and may take up to most.
type reads struct {
	name        string
	list        []read
	words, most int
}

// add gives the variable of set 0 that holds a read, if there is room for it.
func (s *reads) add(r read, words int) (variable string, found bool) {
	if !slices.Contains(s.list, r) {
		if s.words+words > s.most {
			return "", false
		}
		s.list = append(s.list, r)
		s.words += words
	}
	return s.variable(slices.Index(s.list, r), 0), true
}

func (s *reads) variable(i, set int) string { return fmt.Sprintf("%s%d_%d", s.name, i, set) }

func (s *reads) each(format func(i int, r read) string) (text string) {
	for i, r := range s.list {
		text += format(i, r)
	}
	return text
}

func (s *reads) declarations(set int) string {
	return s.each(func(i int, r read) string { return fmt.Sprintf("%s %s; ", r.kind, s.variable(i, set)) })
}

func (s *reads) fetch(set int) string {
	return s.each(func(i int, r read) string { return fmt.Sprintf("    %s = %s;\n", s.variable(i, set), r.from) })
}

// move copies one set of registers to another.
func (s *reads) move(from, to int) string {
	return s.each(func(i int, _ read) string { return s.variable(i, to) + " = " + s.variable(i, from) + "; " })
}

// newLoopBody is the body of a loop along some axes, with room for some words of each kind of read.
func newLoopBody(moving []int, own, shared int) *loopBody {
	return &loopBody{moving: moving, own: reads{name: "own", most: own}, shared: reads{name: "shared", most: shared}}
}

// capture has a function write a body.
func (w *writer) capture(body *loopBody, write func()) {
	outer := w.text
	w.body = body
	w.text = &body.work
	write()
	w.body = nil
	w.text = outer
}

// read gives an expression for some words of an operand. In a loop they are read ahead, while there is room.
func (w *writer) read(operand int, scalar string, words int, from string) string {
	o := w.Operands[operand]
	if w.body == nil || o.Region == plan.Fast {
		return from
	}
	moves := func(axis int) bool { return axis != missing && w.Axes[axis].Size > 1 && o.Strides[axis] != 0 }
	shared := !slices.ContainsFunc(w.body.moving, moves) && o.Region != plan.Gradient
	r := read{vectorType(scalar, words), from}
	if o.Region == plan.Gradient {
		r.from = "adding ? " + from + " : 0.0f"
	}
	if shared {
		if variable, found := w.body.shared.add(r, words); found {
			return variable
		}
	}
	if w.heldRuns > 0 && (shared || o.IsCommon()) {
		return from // A tile's compiler knows that no store changes these, and reads them when it likes.
	}
	if variable, found := w.body.own.add(r, words); found {
		return variable
	}
	return from
}

// fetchAt fills a set of registers with some of a body's reads, at one value of its loop's variable.
func (w *writer) fetchAt(body *loopBody, some *reads, set int, variable, value string) {
	if len(some.list) > 0 {
		w.line("{ const int %s = %s;\n%s%s    }", variable, value, &body.indices, some.fetch(set))
	}
}

// fetchShared reads what all of a loop's iterations share.
func (w *writer) fetchShared(body *loopBody, variable, first string) {
	w.line("%s", body.shared.declarations(0))
	w.fetchAt(body, &body.shared, 0, variable, first)
}

// loop runs a body for each unit from first to end.
func (w *writer) loop(body *loopBody, first, end string) {
	own := &body.own
	w.fetchShared(body, "unit", first)
	w.line("#pragma unroll 1")
	w.line("for (int unit = %s; unit < %s; unit++) { %s", first, end, own.declarations(0))
	w.line("%s%s%s    }", &body.indices, own.fetch(0), &body.work)
}

// loopAhead is loop with the reads of the next unit before the work of each.
func (w *writer) loopAhead(body *loopBody, first, end string) {
	own := &body.own
	w.fetchShared(body, "unit", first)
	w.line("%s", own.declarations(1))
	w.fetchAt(body, own, 1, "unit", first)
	w.line("#pragma unroll 1")
	w.line("for (int unit = %s; unit < %s; unit++) { %s%s", first, end, own.declarations(0), own.move(1, 0))
	w.line("const int next = unit + 1;")
	w.line("if (next < %s)", end)
	w.fetchAt(body, own, 1, "unit", "next")
	w.line("%s%s    }", &body.indices, &body.work)
}

// loopInBatches is loop with the reads of up to some units before the work of the first.
func (w *writer) loopInBatches(body *loopBody, first, end string, most int) {
	own := &body.own
	together := max(min(most, 2*unitWords/max(own.words, 1)), 1)
	w.fetchShared(body, "unit", first)
	w.line("#pragma unroll 1")
	w.line("for (int next = %s; next < %s; next += %d) { %s", first, end, together, own.declarations(0))
	for set := 1; set <= together; set++ {
		w.line("%s", own.declarations(set))
		w.fetchAt(body, own, set, "unit", fmt.Sprintf("min(next + %d, %s - 1)", set-1, end))
	}
	for set := 1; set <= together; set++ {
		w.line("if (next + %d < %s) { const int unit = next + %[1]d; %[3]s\n%s%s    }",
			set-1, end, own.move(set, 0), &body.indices, &body.work)
	}
	w.line("}")
}

// eachUnit writes the loop over a task's units, around what writes one.
func (w *writer) eachUnit(t tuning, unit func(t tuning) (units, cost int)) (units, cost int) {
	body := newLoopBody(w.AxesOf(plan.Outer), unitWords, taskWords)
	w.capture(body, func() {
		if w.IsProduct() {
			w.body = nil // Its reads are in loops of its own.
		}
		units, cost = unit(t)
	})
	if units > t.warps && body.own.words > 0 && 2*body.own.words <= unitWords {
		w.loopAhead(body, "first", "end")
	} else {
		w.loop(body, "first", "end")
	}
	return units, cost
}

// eachPart writes a sweep with partial sums. Its tasks are made of whole parts, and a lane keeps the same columns
// throughout.
func (w *writer) eachPart(t tuning) (parts, cost int) {
	r := w.newReducer(t)
	units := 0
	var totals []string
	body := newLoopBody(w.AxesOf(plan.Outer), partUnitWords, partWords)
	w.capture(body, func() {
		units, cost = r.unit()
		for _, p := range r.held {
			for _, sum := range w.PartialSums {
				total := fmt.Sprint("total", len(totals))
				totals = append(totals, total)
				w.line("if (%s) %s += %s;", both("1", p.valid), total, w.value(sum.Step, p))
			}
		}
	})
	kind := floatType(r.width)
	w.line("#pragma unroll 1")
	w.line("for (int part = first; part < end; part++) {")
	w.line("%s %s = 0.0f;", kind, strings.Join(totals, " = 0.0f, "))
	first := fmt.Sprintf("part * %d / %d", units, w.Parts)
	w.loop(body, first, fmt.Sprintf("(part + 1) * %d / %d", units, w.Parts))
	w.combine(totals, slices.Repeat([]graph.Op{graph.Sum}, len(totals)), r.width, r.share, lanes)
	for i := range r.held {
		run := fmt.Sprintf("(%d + lane)", i*r.share)
		writers := min(r.share, r.runs-i*r.share)
		for j, sum := range w.PartialSums {
			pointer := fmt.Sprintf("((%s %s *)p%d)", space(w.Operands[sum.Operand].Region), kind, sum.Operand)
			total := totals[i*len(w.PartialSums)+j]
			w.line("if (lane < %d) %s[part * %d + %s] = %s;", writers, pointer, r.runs, run, total)
		}
	}
	w.line("}")
	return w.Parts, cost*ceilDiv(units, w.Parts) + 4*len(totals)*r.width
}
