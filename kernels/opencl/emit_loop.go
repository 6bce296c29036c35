package opencl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// unitWords is how many registers may hold what a unit of a sweep reads.
const unitWords = 32

// A loopBody is written in three pieces: its indices, its reads and its work. Global memory takes a thousand cycles to
// answer, so all the reads go before any of the work. They go into numbered sets of registers. The work finds its
// values in set 0, and other sets hold the reads of later iterations.
type loopBody struct {
	indices, work strings.Builder
	reads         []read
	// Some words may be read ahead, and room is how many more.
	allowed, room int
}

// A read is the type of a value, and the expression that fetches it.
type read struct{ kind, from string }

// capture gives what a function writes as the body of a loop, which may read some words ahead.
func (w *writer) capture(words int, write func()) *loopBody {
	body := &loopBody{allowed: words, room: words}
	outer := w.text
	w.body = body
	w.text = &body.work
	write()
	w.body = nil
	w.text = outer
	return body
}

// worthReadingAhead reports whether an operand lies far away and differs from row to row.
func worthReadingAhead(o plan.Operand) bool {
	switch o.Region {
	case plan.Fast, plan.Weights, plan.Tables:
		return false
	case plan.Gradient:
		return true
	default:
		return len(o.Strides) <= 1 || o.Strides[0] != 0
	}
}

// read gives an expression for some words of an operand. In a loop they are read ahead, while there is room.
func (w *writer) read(operand int, scalar string, words int, from string) string {
	o := w.Operands[operand]
	if w.body == nil || !worthReadingAhead(o) {
		return from
	}
	r := read{vectorType(scalar, words), from}
	if o.Region == plan.Gradient {
		r.from = "adding ? " + from + " : 0.0f"
	}
	if !slices.Contains(w.body.reads, r) {
		if words > w.body.room {
			return from
		}
		w.body.reads = append(w.body.reads, r)
		w.body.room -= words
	}
	return fmt.Sprintf("r%d_0", slices.Index(w.body.reads, r))
}

func (b *loopBody) eachRead(format func(i int, r read) string) (text string) {
	for i, r := range b.reads {
		text += format(i, r)
	}
	return text
}

func (b *loopBody) declarations(set int) string {
	return b.eachRead(func(i int, r read) string { return fmt.Sprintf("%s r%d_%d; ", r.kind, i, set) })
}

func (b *loopBody) fetch(set int) string {
	return b.eachRead(func(i int, r read) string { return fmt.Sprintf("    r%d_%d = %s;\n", i, set, r.from) })
}

// move copies one set of registers to another.
func (b *loopBody) move(from, to int) string {
	return b.eachRead(func(i int, _ read) string { return fmt.Sprintf("r%d_%d = r%[1]d_%[3]d; ", i, to, from) })
}

// words is how many registers one set of the reads takes.
func (b *loopBody) words() int { return b.allowed - b.room }

// loop runs a body for each unit from first to end. The reads of up to some units go before the work of the first.
func (w *writer) loop(body *loopBody, first, end string, most int) {
	together := min(most, 2*unitWords/max(body.words(), 1))
	w.line("#pragma unroll 1")
	if together <= 1 {
		w.line("for (int unit = %s; unit < %s; unit++) { %s\n%s%s%s    }",
			first, end, body.declarations(0), &body.indices, body.fetch(0), &body.work)
		return
	}
	w.line("for (int next = %s; next < %s; next += %d) { %s", first, end, together, body.declarations(0))
	for set := 1; set <= together; set++ {
		w.line("%s\n    { const int unit = min(next + %d, %s - 1);\n%s%s    }",
			body.declarations(set), set-1, end, &body.indices, body.fetch(set))
	}
	for set := 1; set <= together; set++ {
		w.line("if (next + %d < %s) { const int unit = next + %[1]d; %[3]s\n%s%s    }",
			set-1, end, body.move(set, 0), &body.indices, &body.work)
	}
	w.line("}")
}

// eachUnit writes the loop over a task's units, around what writes one.
func (w *writer) eachUnit(t tuning, unit func(t tuning) (units, cost int)) (units, cost int) {
	body := w.capture(unitWords, func() {
		if w.IsProduct() {
			w.body = nil // Its reads are in loops of its own.
		}
		units, cost = unit(t)
	})
	w.loop(body, "first", "end", 1)
	return units, cost
}

// eachPart writes a sweep with partial sums. Its tasks are made of whole parts, and a lane keeps the same columns
// throughout.
func (w *writer) eachPart(t tuning) (parts, cost int) {
	r := w.newReducer(t)
	units := 0
	var totals []string
	body := w.capture(unitWords/2, func() {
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
	w.loop(body, first, fmt.Sprintf("(part + 1) * %d / %d", units, w.Parts), 1)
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
