package opencl

import (
	"fmt"
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

// These are numbers of registers, for what the steps after a product read.
const (
	// rowWords may hold what differs among a lane's rows, and columnWords what does not.
	rowWords    = 48
	columnWords = 16
	// earlyWords of either may be filled before the multiplication.
	earlyWords = 16
)

// A block is the part of a product on tensor cores that a warp takes at once.
type block struct {
	*writer
	// start is its place on the Outer axes.
	start        place
	down, across side
	// sums has a variable for each 16x8 tile.
	sums []string
}

// isLarge reports whether the sums take half of a lane's registers, which leaves none for reading ahead.
func (b *block) isLarge() bool { return len(b.sums) > 8 }

// runs are the places of a lane's results in one of its rows, which are 2*across.count adjacent columns.
func (b *block) runs(row string) (start place, runs []place) {
	columns := 2 * b.across.count
	width := widest(b.across.size, columns)
	start = b.run(b.start, b.down, b.down.index(row), 1)
	for column := 0; column < columns; column += width {
		index := fmt.Sprintf("%s + (lane & 3) * %d + %d", b.across.edge, columns, column)
		runs = append(runs, b.run(start, b.across, index, width))
	}
	return start, runs
}

// results are the runs of a row, with the values that one row of the sums holds.
func (b *block) results(row string, held int) (start place, runs []place) {
	tiles := b.across.count
	start, runs = b.runs(row)
	for i, p := range runs {
		p.steps[0] = vector(p.width, func(j int) string {
			column := i*p.width + j
			return component(b.sums[held/2*tiles+column%tiles], 4, held%2*2+column/tiles)
		})
	}
	return start, runs
}

// prefetchRows asks for what the steps and stores will read. Each lane of a quad takes another of its rows.
func (b *block) prefetchRows() {
	_, runs := b.runs(fmt.Sprintf("(lane & %d)", b.down.count-1))
	b.prefetch(runs[0])
}

// finishAfter writes a multiplication, and then the steps and stores. What they read is asked for before it.
func (b *block) finishAfter(multiply func()) {
	rows := b.down.count
	if len(b.Steps) == 1 {
		b.prefetchRows()
		multiply()
		var places []place
		for row := range rows {
			_, runs := b.results(fmt.Sprint(row), row)
			places = append(places, runs...)
		}
		b.store(b.Stores, places)
		return
	}
	body := newLoopBody([]int{b.down.axis}, rowWords/rows, columnWords)
	b.capture(body, func() { b.finishRow(b.results("row", 0)) })
	switch {
	case b.isLarge():
		b.prefetchRows()
		multiply()
		b.fetchShared(body, "row", "0")
		b.fetchRows(body)
	case body.shared.words+rows*body.own.words > earlyWords:
		b.fetchShared(body, "row", "0")
		b.prefetchRows()
		multiply()
		b.fetchRows(body)
	default:
		b.fetchShared(body, "row", "0")
		b.fetchRows(body)
		multiply()
	}
	b.eachRow(body)
}

// fetchRows fills a set of registers for each of a lane's rows.
func (b *block) fetchRows(body *loopBody) {
	for row := range b.down.count {
		b.line("%s", body.own.declarations(row))
		b.fetchAt(body, &body.own, row, "row", fmt.Sprint(row))
	}
}

// eachRow is a loop that shifts each row into the place of the first, which keeps the code and its build short.
func (b *block) eachRow(body *loopBody) {
	b.line("#pragma unroll 1")
	b.line("for (int row = 0; row < %d; row++) {\n%s%s", b.down.count, &body.indices, &body.work)
	for row := 1; row < b.down.count; row++ {
		b.line("%s", body.own.move(row, row-1))
	}
	for i, sum := range b.sums {
		b.line("%s = (float4)(%[1]s.hi, %s.lo);", sum, b.sums[min(i+b.across.count, len(b.sums)-1)])
	}
	b.line("}")
}

// reducesRows reports whether a product's steps reduce along its columns.
func (w *writer) reducesRows() bool { return slices.ContainsFunc(w.Steps, reduces) }

// finishRow runs the steps and stores on a lane's runs of one row. The four lanes of a quad have all of it.
func (w *writer) finishRow(row place, runs []place) {
	if !w.reducesRows() {
		w.store(w.Stores, runs)
		return
	}
	column, _ := w.only(plan.Column)
	varies := func(operand int) bool { return w.Operands[operand].Strides[column] != 0 }
	w.Steps = slices.Clone(w.Steps)
	markVarying(w.Steps, varies)
	r := &reducer{writer: w, share: 4, spacing: 1, member: "(lane & 3)", row: row, held: runs}
	r.finish(varies)
}
