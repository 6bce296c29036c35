package plan

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
)

// A sum down the columns of a matrix, such as the gradient of a bias, would read the whole matrix from memory. Often
// another group, the "host", has just had each row of it in registers. So the host adds up the rows as it goes, into a
// partial sum for each part of its rows, and the sum's own group only adds up those few parts.

// mostPartialSums bounds the registers that a host needs.
const mostPartialSums = 6

// byColumns reports whether a group reduces along all its axes but the last.
func (g *group) byColumns() bool {
	last := len(g.shape) - 1
	if g.reduced == nil || g.shape[last] == 1 || slices.Contains(g.reduced, last) {
		return false
	}
	rows := 1
	for _, axis := range g.reduced {
		rows *= g.shape[axis]
	}
	return rows == graph.Count(g.shape[:last])
}

// sources adds to a set what a stage of some shape must read, or have as a member, to know t.
func (f *fusion) sources(set map[*graph.Tensor]bool, t *graph.Tensor, shape []int) {
	if !f.recomputes(t, shape) {
		set[t] = true
		return
	}
	for _, input := range t.Inputs {
		f.sources(set, input, shape)
	}
}

// inHand is the stored values of a group's size that it reads or computes. It is empty if the group has no work of
// its own.
func (f *fusion) inHand(g *group) map[*graph.Tensor]bool {
	if g.inHand != nil {
		return g.inHand
	}
	sources := map[*graph.Tensor]bool{}
	g.inHand = map[*graph.Tensor]bool{}
	for _, t := range g.members {
		if !f.cheap[t] {
			sources[t] = true
			for _, input := range t.Inputs {
				f.sources(sources, input, g.shape)
			}
		}
	}
	for t := range sources {
		if t.Size() == graph.Count(g.shape) {
			g.inHand[t.Base] = true
		}
	}
	return g.inHand
}

// hostFor is the group with the most in hand of what a sum needs, among those that can run before the sum's own.
func (f *fusion) hostFor(sum *graph.Tensor, own *group) (best *group) {
	needs := map[*graph.Tensor]bool{}
	f.sources(needs, sum.Inputs[0], own.shape)
	most := 0
	for _, host := range f.groups {
		if host.level > own.level || !slices.Equal(host.shape, own.shape) || !host.byRows() {
			continue
		}
		if len(host.partialSums) >= mostPartialSums || f.Parts(host.shape, host.product != nil) == 0 {
			continue
		}
		if shared := f.sharedWith(host, needs); shared > most {
			best = host
			most = shared
		}
	}
	return best
}

// sharedWith counts the values that a host has in hand. It is 0 if any of the values comes too late for the host.
func (f *fusion) sharedWith(host *group, values map[*graph.Tensor]bool) (shared int) {
	has := f.inHand(host)
	for t := range values {
		if f.home[t] != host && f.level[t] >= host.level {
			return 0
		}
		if has[t.Base] {
			shared++
		}
	}
	return shared
}

// splitColumnSums finds hosts for the sums of each group that goes by columns.
func (f *fusion) splitColumnSums() {
	for _, g := range f.groups {
		if g.byColumns() && f.Parts != nil && !f.leftToProduct(g) {
			f.findHosts(g)
		}
	}
}

// leftToProduct reports whether a group only sums a large factor. A batched product can do that with no host.
func (f *fusion) leftToProduct(g *group) bool {
	const leastFactor = 1 << 12
	if f.Saving == nil || len(g.members) != 1 {
		return false
	}
	return f.mustStore[g.members[0].Inputs[0]] && graph.Count(g.shape) >= leastFactor
}

// findHosts finds one for each of a group's sums, or leaves the group as it is.
func (f *fusion) findHosts(g *group) {
	last := len(g.shape) - 1
	strides := append(make([]int, last), 1)
	partials := map[*graph.Tensor]*buffer{}
	parts := 0
	for _, sum := range g.members {
		if sum.Op != graph.Sum {
			continue
		}
		host := f.hostFor(sum, g)
		if host == nil {
			return // Nothing reads the partial sums so far, so they will be dropped.
		}
		parts = f.Parts(host.shape, host.product != nil)
		partials[sum] = &buffer{size: Aligned(parts * g.shape[last])}
		host.partialSums = append(host.partialSums, sink{sum.Inputs[0], partials[sum], 0, strides})
		host.parts = parts
	}
	g.shape = slices.Concat([]int{parts}, slices.Repeat([]int{1}, last-1), g.shape[last:])
	g.reduced = []int{0}
	g.partials = partials
}

// addParts is the step that adds up partial sums.
func (w *stageWriter) addParts(partials *buffer) int {
	partials.read = true
	operand := w.operand(partials, 0, w.align(w.group.shape, graph.Dense(w.group.shape)))
	load := w.add(Step{Op: Load, Args: []int{operand}, Varies: w.stage.Varies(operand)})
	if w.group.shape[0] == 1 {
		return load
	}
	return w.add(Step{Op: graph.Sum, Args: []int{load}})
}
