package plan

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
)

// A sum down columns, such as the gradient of a bias, would read once more what some "host" that goes by
// rows has in hand. So the host keeps a "tally" as it goes, one for each part of its rows, and the
// sum's own group only adds up those parts.

// mostTallies bounds the registers that a host needs.
const mostTallies = 6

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

// inHand is the stored values of a group's size that it reads or computes. It is empty if the group has no work of its own.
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
	needs, most := map[*graph.Tensor]bool{}, 0
	f.sources(needs, sum.Inputs[0], own.shape)
	for _, host := range f.groups {
		if host.level > own.level || !slices.Equal(host.shape, own.shape) || !host.byRows() ||
			len(host.tallies) >= mostTallies || f.Parts(host.shape, host.product != nil) == 0 {
			continue
		}
		shared, ready, has := 0, true, f.inHand(host)
		for t := range needs {
			if ready = ready && (f.home[t] == host || f.level[t] < host.level); has[t.Base] {
				shared++
			}
		}
		if ready && shared > most {
			best, most = host, shared
		}
	}
	return best
}

// tally finds hosts for the sums of each group that goes by columns: for all of them, or for none.
func (f *fusion) tally() {
	for _, g := range f.groups {
		if g.byColumns() && f.Parts != nil {
			f.tallyGroup(g)
		}
	}
}

func (f *fusion) tallyGroup(g *group) {
	last, parts, partials := len(g.shape)-1, 0, map[*graph.Tensor]*buffer{}
	strides := append(make([]int, last), 1)
	for _, sum := range g.members {
		if sum.Op != graph.Sum {
			continue
		}
		host := f.hostFor(sum, g)
		if host == nil {
			return // nothing reads the tallies so far, so they are dropped
		}
		parts = f.Parts(host.shape, host.product != nil)
		partials[sum] = &buffer{size: aligned(parts * g.shape[last])}
		host.tallies, host.parts = append(host.tallies, sink{sum.Inputs[0], partials[sum], 0, strides}), parts
	}
	g.shape = slices.Concat([]int{parts}, slices.Repeat([]int{1}, last-1), g.shape[last:])
	g.reduced, g.partials = []int{0}, partials
}

// addParts is the step of a sum that was tallied.
func (w *stageWriter) addParts(partials *buffer) int {
	partials.read = true
	operand := w.operand(partials, 0, w.align(w.group.shape, graph.Dense(w.group.shape)))
	load := w.add(Step{Op: Load, Args: []int{operand}, Varies: w.stage.Varies(operand)})
	if w.group.shape[0] == 1 {
		return load
	}
	return w.add(Step{Op: graph.Sum, Args: []int{load}})
}
