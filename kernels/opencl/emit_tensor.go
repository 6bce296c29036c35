package opencl

import (
	"fmt"

	"github.com/barcast/barcast/kernels/plan"
)

// On tensor cores a warp computes a block of the 16x8 tiles of multiply_tile, in prelude.cl. Which
// row, column or depth stands at which place of a tile is free to choose, so long as both factors and
// the result agree. They are chosen so that each lane reads and writes adjacent memory, with no staging.

// widestBlock is the most columns that a warp takes at once, and so the longest row that its steps can reduce.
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
	// Where there are blocks enough, the largest reads the least of each factor again.
	_, length := w.only(plan.Inner)
	largeBlocks := w.Count(plan.Outer) * ceilDiv(down.size, 8*down.count) * ceilDiv(across.size, widestBlock)
	large := largeBlocks >= 2*t.warps && length >= 32
	if large && across.size%widestBlock == 0 || w.reducesRows() && across.size > 32 {
		across.count = widestBlock / 8
	}
	if down.size <= 16 || across.count > 4 && !large {
		down.count = 2
	}
	for across.count > 1 && across.size <= 4*across.count {
		across.count /= 2
	}
	// Rows are halved first, since fewer columns would mean narrower stores.
	if 4*w.Count(plan.Outer)*down.blocks()*across.blocks() <= t.warps {
		down.count = 2
	}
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

	b := &block{writer: w, start: start, down: down, across: across, sums: make([]string, down.count/2*across.count)}
	for i := range b.sums {
		b.sums[i] = w.declare("float4", "0.0f")
	}
	unroll := 2
	if b.isLarge() {
		unroll = 1
	}
	b.finishAfter(func() {
		w.inDepth(4*deep, unroll, func(at map[int]string) {
			at[depth] = w.index("k + (lane & 3) * %d", deep)
			b.multiply(start.with(at, ""), deep)
		})
	})
	work := w.Count(plan.Inner)/16*(4*len(b.sums)+12*(down.count+across.count)) + 4*len(b.sums)*w.work()
	return w.Count(plan.Outer) * down.blocks() * across.blocks(), work
}

// multiply adds to the block's sums the products at some depths.
func (b *block) multiply(depths place, deep int) {
	rows := b.fragments(depths, b.down, deep)
	columns := b.fragments(depths, b.across, deep)
	tiles := b.across.count
	for k := 0; k < deep/2; k += 2 {
		for i, sum := range b.sums {
			upper := wordPair(rows[i/tiles*2], k)
			lower := wordPair(rows[i/tiles*2+1], k)
			b.line("%s = multiply_tile(%s, %s, %s, %[1]s);", sum, upper, lower, wordPair(columns[i%tiles], k))
		}
	}
}

// wordPair is two words from the k-th on. If there is no second, it is zero.
func wordPair(words []string, k int) string {
	second := "0"
	if k+1 < len(words) {
		second = words[k+1]
	}
	return fmt.Sprintf("(uint2)(%s, %s)", words[k], second)
}
