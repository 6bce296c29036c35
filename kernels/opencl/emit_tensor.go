package opencl

import (
	"fmt"
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

// On tensor cores a warp computes a block of the 16x8 tiles of multiply_tile, in prelude.cl. Which
// row, column or depth stands at which place of a tile is free to choose, so long as both factors and
// the result agree. They are chosen so that each lane reads and writes adjacent memory, with no staging.

// rowWords is how many registers may hold what the steps after a product read.
const rowWords = 48

// widestBlock is the most columns that a warp takes at once. It does so where its steps reduce whole rows.
const widestBlock = 64

func (w *writer) suitsTensorCores() bool {
	_, rows := w.only(plan.Row)
	_, columns := w.only(plan.Column)
	_, length := w.only(plan.Inner)
	return rows >= 8 && columns >= 8 && length >= 8 && w.Count(plan.Outer)*rows*columns*length >= 4096
}

// A side is the rows of the first factor, or the columns of the second. A block has 8*count of them,
// and the four lanes of a quad hold the same count.
type side struct {
	operand, axis, size, count int
	// adjacent gives a quad neighbouring ones, and not every eighth.
	adjacent bool
	edge     string // where the block starts
}

func (s side) blocks() int { return ceilDiv(s.size, 8*s.count) }

// index is the quad's i-th.
func (s side) index(i string) string {
	if s.adjacent {
		return fmt.Sprintf("%s + (lane >> 2) * %d + %s", s.edge, s.count, i)
	}
	return fmt.Sprintf("%s + (lane >> 2) + 8 * %s", s.edge, i)
}

// run is a place along a side, moved back inside if it lies beyond the end.
func (w *writer) run(start place, s side, index string, width int) place {
	name, valid := w.bounded(index, s.size-width, s.size%(8*s.count) != 0)
	p := start.along(s.axis, name, valid)
	p.axis = s.axis
	p.width = width
	return p
}

// turned reports whether a factor is better read along its side, and then turned in registers.
func (w *writer) turned(s side, length, deep int) bool {
	o := w.Operands[s.operand]
	isVector := w.isVector(o, place{axis: s.axis, width: s.count})
	return isVector && o.Half && s.size%s.count == 0 && length%(4*deep) == 0
}

// fragments reads, for each of a quad's rows or columns, this lane's depths as words of two.
func (w *writer) fragments(start place, s side, deep int) (words [][]string) {
	depth, length := w.only(plan.Inner)
	if w.turned(s, length, deep) {
		return w.turnedFragments(start, s, deep)
	}
	words = make([][]string, s.count)
	for i := range words {
		p := w.run(start, s, s.index(fmt.Sprint(i)), 1)
		p.axis = depth
		p.width = deep
		run, whole := w.whole(s.operand, p)
		if length%(4*deep) != 0 {
			padded := vector(deep, func(k int) string {
				return fmt.Sprintf("%s < %d ? %s : 0.0f", start.at[depth], length-k, w.scalar(s.operand, p, k))
			})
			run = packed(w.declare(floatType(deep), padded), deep)
		} else if !whole || !w.Operands[s.operand].Half {
			run = packed(w.declare(floatType(deep), w.load(s.operand, p)), deep)
		}
		name := w.declare(vectorType("uint", deep/2), run)
		for k := range deep / 2 {
			words[i] = append(words[i], component(name, deep/2, k))
		}
	}
	return words
}

// turnedFragments reads along the side at two depths at a time, and interleaves those.
func (w *writer) turnedFragments(start place, s side, deep int) (words [][]string) {
	depth, _ := w.only(plan.Inner)
	words = make([][]string, s.count)
	p := w.run(start, s, s.index("0"), s.count)
	for k := 0; k < deep; k += 2 {
		var pair [2]string
		for i := range pair {
			run, _ := w.whole(s.operand, p.along(depth, fmt.Sprintf("(%s + %d)", start.at[depth], k+i), ""))
			pair[i] = w.declare(vectorType("uint", s.count/2), run)
		}
		for i := range words {
			first := component(pair[0], s.count/2, i/2)
			second := component(pair[1], s.count/2, i/2)
			words[i] = append(words[i], w.declare("uint", fmt.Sprintf("interleave(%s, %s, %d)", first, second, i%2)))
		}
	}
	return words
}

func (w *writer) sides(t tuning, deep int) (down, across side) {
	down = side{operand: left, count: 4}
	across = side{operand: right, count: 4, adjacent: true}
	down.axis, down.size = w.only(plan.Row)
	across.axis, across.size = w.only(plan.Column)
	if w.reducesRows() && across.size > 32 {
		across.count = widestBlock / 8
	}
	if down.size <= 16 || across.count > 4 {
		down.count = 2
	}
	for across.count > 1 && across.size <= 4*across.count {
		across.count /= 2
	}
	// Rows are halved first, since fewer columns would mean narrower stores.
	if 4*w.Count(plan.Outer)*down.blocks()*across.blocks() <= t.warps {
		down.count = 2
	}
	_, length := w.only(plan.Inner)
	down.adjacent = w.turned(down, length, deep)
	return down, across
}

func (w *writer) tensorProduct(t tuning) (units, cost int) {
	depth, length := w.only(plan.Inner)
	deep := 8 // A lane takes this many depths at a time.
	for deep > 2 && length%(4*deep) != 0 {
		deep /= 2
	}
	down, across := w.sides(t, deep)
	outer := w.index("(uint)unit / %d", down.blocks()*across.blocks())
	start := newPlace().with(w.split(outer, w.AxesOf(plan.Outer)), "")
	down.edge = w.index("(uint)unit / %d %% %d * %d", across.blocks(), down.blocks(), 8*down.count)
	across.edge = w.index("(uint)unit %% %d * %d", across.blocks(), 8*across.count)

	// A lane's results in a row are 2*across.count adjacent columns.
	width := widest(across.size, 2*across.count)
	results := func(row string) (p place, places []place) {
		p = w.run(start, down, down.index(row), 1)
		for column := 0; column < 2*across.count; column += width {
			index := fmt.Sprintf("%s + (lane & 3) * %d + %d", across.edge, 2*across.count, column)
			places = append(places, w.run(p, across, index, width))
		}
		return p, places
	}
	_, firstRuns := results(fmt.Sprintf("(lane & %d)", down.count-1))
	w.prefetch(firstRuns[0])

	sums := make([]string, down.count/2*across.count)
	for i := range sums {
		sums[i] = w.declare("float4", "0.0f")
	}
	w.inDepth(4*deep, 2, func(at map[int]string) {
		at[depth] = w.index("k + (lane & 3) * %d", deep)
		rows := w.fragments(start.with(at, ""), down, deep)
		columns := w.fragments(start.with(at, ""), across, deep)
		for k := 0; k < deep/2; k += 2 {
			for i, sum := range sums {
				upper := wordPair(rows[i/across.count*2], k)
				lower := wordPair(rows[i/across.count*2+1], k)
				w.line("%s = multiply_tile(%s, %s, %s, %[1]s);", sum, upper, lower,
					wordPair(columns[i%across.count], k))
			}
		}
	})
	w.finishRows(sums, down.count, across.count, results)

	work := w.Count(plan.Inner)/16*(4*len(sums)+12*(down.count+across.count)) + 4*len(sums)*w.work()
	return w.Count(plan.Outer) * down.blocks() * across.blocks(), work
}

// wordPair is two words from the k-th on. If there is no second, it is zero.
func wordPair(words []string, k int) string {
	second := "0"
	if k+1 < len(words) {
		second = words[k+1]
	}
	return fmt.Sprintf("(uint2)(%s, %s)", words[k], second)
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

// finishRows runs the steps and stores on a lane's results. Where those are more than a few, it does so
// in a loop that shifts each row into the place of the first, which keeps the code and its build short.
func (w *writer) finishRows(sums []string, rows, tiles int, results func(row string) (place, []place)) {
	finish := func(row int, name string) (place, []place) {
		start, places := results(name)
		for i, p := range places {
			p.steps[0] = vector(p.width, func(j int) string {
				column := i*p.width + j
				return component(sums[row/2*tiles+column%tiles], 4, row%2*2+column/tiles)
			})
		}
		return start, places
	}
	if len(w.Steps) == 1 {
		var places []place
		for row := range rows {
			_, runs := finish(row, fmt.Sprint(row))
			places = append(places, runs...)
		}
		w.store(w.Stores, places)
		return
	}
	body := w.capture(rowWords/rows, func() { w.finishRow(finish(0, "row")) })
	for row := range rows {
		w.line("%s", body.declarations(row))
		w.line("{ const int row = %d;\n%s%s }", row, &body.indices, body.fetch(row))
	}
	w.line("#pragma unroll 1")
	w.line("for (int row = 0; row < %d; row++) {\n%s%s", rows, &body.indices, &body.work)
	for row := 1; row < rows; row++ {
		w.line("%s", body.move(row, row-1))
	}
	for i, sum := range sums {
		w.line("%s = (float4)(%[1]s.hi, %s.lo);", sum, sums[min(i+tiles, len(sums)-1)])
	}
	w.line("}")
}
