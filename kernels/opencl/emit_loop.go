package opencl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// Far memory takes a thousand cycles to answer, so a loop's body is written in three pieces, and all its reads go before its work.

// unitWords is how many registers may hold what a unit of a sweep reads.
const unitWords = 32

// A turn is the body of a loop. Its work finds what it reads in "copy" 0; other copies hold the reads of later turns.
type turn struct {
	indices, work strings.Builder
	reads         []read
	room          int // for more words
}

type read struct{ kind, from string }

// capture is the turn that a function writes.
func (w *writer) capture(words int, write func()) *turn {
	body, text := &turn{room: words}, w.text
	w.turn, w.text = body, &body.work
	write()
	w.turn, w.text = nil, text
	return body
}

// read is some words of an operand. Those that lie far away and differ from row to row are read ahead, while there is room.
func (w *writer) read(operand int, scalar string, words int, from string) string {
	o := w.Operands[operand]
	if w.turn == nil || o.Region == plan.Fast || o.Region == plan.Weights || o.Region == plan.Tables || len(o.Strides) > 1 && o.Strides[0] == 0 && o.Region != plan.Gradient {
		return from
	}
	r := read{vectorType(scalar, words), from}
	if o.Region == plan.Gradient {
		r.from = "adding ? " + from + " : 0.0f"
	}
	if !slices.Contains(w.turn.reads, r) {
		if words > w.turn.room {
			return from
		}
		w.turn.reads, w.turn.room = append(w.turn.reads, r), w.turn.room-words
	}
	return fmt.Sprintf("r%d_0", slices.Index(w.turn.reads, r))
}

func (t *turn) each(format func(i int, r read) string) (text string) {
	for i, r := range t.reads {
		text += format(i, r)
	}
	return text
}

func (t *turn) declarations(copy int) string {
	return t.each(func(i int, r read) string { return fmt.Sprintf("%s r%d_%d; ", r.kind, i, copy) })
}

func (t *turn) fetch(copy int) string {
	return t.each(func(i int, r read) string { return fmt.Sprintf("    r%d_%d = %s;\n", i, copy, r.from) })
}

// shift moves a copy into the one before it.
func (t *turn) shift(copy int) string {
	return t.each(func(i int, _ read) string { return fmt.Sprintf("r%d_%d = r%[1]d_%[3]d; ", i, copy-1, copy) })
}

// loop runs a turn for each unit from first to end.
func (w *writer) loop(body *turn, first, end string) {
	w.line("#pragma unroll 1")
	w.line("for (int unit = %s; unit < %s; unit++) { %s\n%s%s%s    }", first, end, body.declarations(0), &body.indices, body.fetch(0), &body.work)
}

// eachUnit writes the loop over a task's units, around what writes one.
func (w *writer) eachUnit(t tuning, unit func(t tuning) (units, cost int)) (units, cost int) {
	body := w.capture(unitWords, func() {
		if w.IsProduct() {
			w.turn = nil // its reads are in loops of its own
		}
		units, cost = unit(t)
	})
	w.loop(body, "first", "end")
	return units, cost
}

// eachPart writes a sweep with tallies. Its tasks are made of whole parts, and a lane keeps the same columns throughout.
func (w *writer) eachPart(t tuning) (parts, cost int) {
	r, units := w.newReducer(t), 0
	var totals []string
	body := w.capture(unitWords/2, func() {
		units, cost = r.unit()
		for _, p := range r.held {
			for _, tally := range w.Tallies {
				totals = append(totals, fmt.Sprint("tally", len(totals)))
				w.line("if (%s) %s += %s;", both("1", p.valid), totals[len(totals)-1], w.value(tally.Step, p))
			}
		}
	})
	w.line("#pragma unroll 1")
	w.line("for (int part = first; part < end; part++) {")
	w.line("%s %s = 0.0f;", floatType(r.width), strings.Join(totals, " = 0.0f, "))
	w.loop(body, fmt.Sprintf("part * %d / %d", units, w.Parts), fmt.Sprintf("(part + 1) * %d / %d", units, w.Parts))
	w.combine(totals, slices.Repeat([]graph.Op{graph.Sum}, len(totals)), r.width, r.share, lanes)
	for i := range r.held {
		run := fmt.Sprintf("(%d + lane)", i*r.share)
		for j, tally := range w.Tallies {
			w.line("if (lane < %d) ((%s %s *)p%d)[part * %d + %s] = %s;", min(r.share, r.runs-i*r.share),
				space(w.Operands[tally.Operand].Region), floatType(r.width), tally.Operand, r.runs, run, totals[i*len(w.Tallies)+j])
		}
	}
	w.line("}")
	return w.Parts, cost*ceilDiv(units, w.Parts) + 4*len(totals)*r.width
}
