package plan

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
)

// Fusion visits the nodes in order and puts each in a group, which becomes a stage. A node joins the
// group of its latest inputs if it can read them there in place; otherwise it opens a group one level
// later. Edges between groups therefore always rise in level, and no cycle can form.

type group struct {
	level int
	shape []int
	// reduced is the axes that its reductions run along.
	reduced []int
	// product is what it starts with, unless it is a sweep.
	product *graph.Tensor
	members []*graph.Tensor
	sinks   []sink
	// opening is the inputs of its first work.
	opening []*graph.Tensor
	// columns is the group that sums this one's values down their columns.
	columns *group

	// A host of partial sums cuts its rows into parts, and stores these sums for each.
	partialSums []sink
	parts       int
	// partials has, for each of a group's own sums, the partial sums that it only has to add up.
	partials map[*graph.Tensor]*buffer
	// inHand keeps the result of fusion.inHand.
	inHand map[*graph.Tensor]bool
}

// byRows reports whether full-sized work can go on beside the group's reductions.
func (g *group) byRows() bool {
	return g.reduced == nil || slices.Equal(g.reduced, []int{len(g.shape) - 1})
}

// canAbsorb reports whether two groups' loops could be one.
func (g *group) canAbsorb(other *group) bool {
	bothSweep := g.product == nil && other.product == nil
	return bothSweep && slices.Equal(g.shape, other.shape) && g.byRows() && other.byRows()
}

// accepts reports whether work of the given form can be done in g.
func (g *group) accepts(work *group) bool {
	if work.reduced != nil {
		return g.canAbsorb(work)
	}
	if slices.Equal(work.shape, g.shape) {
		return g.byRows()
	}
	kept := slices.Clone(g.shape)
	for _, axis := range g.reduced {
		kept[axis] = 1
	}
	return slices.Equal(work.shape, kept)
}

type fusion struct {
	Options
	groups []*group
	// home is the group that computes each tensor.
	home    map[*graph.Tensor]*group
	level   map[*graph.Tensor]int
	buffers map[*graph.Tensor]*buffer
	// mustStore holds the tensors that are read through a view or by a product.
	mustStore map[*graph.Tensor]bool
	// cheap holds those that other stages compute again for themselves.
	cheap map[*graph.Tensor]bool
	// parts has the place in a concatenation of each tensor that can be read from there.
	parts map[*graph.Tensor]sink
	// live is the nodes that some sink depends on.
	live []*graph.Tensor
}

func fuse(g *graph.Graph, e *ends, options Options) *fusion {
	f := &fusion{
		Options:   options,
		home:      map[*graph.Tensor]*group{},
		level:     map[*graph.Tensor]int{},
		buffers:   e.buffers,
		mustStore: map[*graph.Tensor]bool{},
		parts:     map[*graph.Tensor]sink{},
		live:      liveNodes(g, e.sinks),
	}
	for _, t := range f.live {
		f.visit(t)
	}
	for _, s := range e.sinks {
		if s.buffer != nil {
			f.addSink(s)
		}
	}
	f.cheap = cheapNodes(f)
	f.splitColumnSums()
	return f
}

func liveNodes(g *graph.Graph, sinks []sink) []*graph.Tensor {
	live := make([]bool, len(g.Nodes))
	for _, s := range sinks {
		live[s.value.ID] = true
	}
	for _, t := range slices.Backward(g.Nodes) {
		for _, input := range t.Inputs {
			live[input.ID] = live[input.ID] || live[t.ID]
		}
	}
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(t *graph.Tensor) bool { return !live[t.ID] })
}

func (f *fusion) visit(t *graph.Tensor) {
	var home *group
	switch {
	case t.Base != t:
		f.level[t] = f.level[t.Base]
		f.mustStore[t.Base] = true
		return
	case t.Op == graph.Concat:
		f.concatenate(t)
		return
	case t.Op == graph.Einsum:
		f.mustStore[t.Inputs[0]] = true
		f.mustStore[t.Inputs[1]] = true
		home = f.open(&group{shape: t.Shape, product: t}, t.Inputs)
	case t.Op == graph.Sum || t.Op == graph.Max:
		home = f.reduce(&group{shape: t.Inputs[0].Shape, reduced: t.Axes}, t.Inputs)
	case t.Op.ElementWise():
		home = f.join(&group{shape: t.Shape}, t.Inputs)
	default:
		return
	}
	home.members = append(home.members, t)
	f.home[t] = home
	f.level[t] = home.level
}

// reduce lets sums down the columns of one group's values share a group, and so their reads.
func (f *fusion) reduce(work *group, inputs []*graph.Tensor) *group {
	source := f.home[inputs[0]]
	if work.byRows() || source == nil {
		return f.join(work, inputs)
	}
	known := source.columns
	if known == nil || !slices.Equal(known.shape, work.shape) || !slices.Equal(known.reduced, work.reduced) {
		source.columns = f.open(work, inputs)
	}
	return source.columns
}

// regrouped is a sink of the computed tensor that another's value only regroups, if strides can say so.
func (f *fusion) regrouped(s sink) sink {
	if s.value.Op == graph.Reshape && f.home[s.value.Inputs[0]] != nil {
		whole := s.value.Inputs[0]
		if strides, ok := graph.Regroup(s.value.Shape, s.strides, whole.Shape); ok {
			s.value = whole
			s.strides = strides
		}
	}
	return s
}

// addSink has a value stored, where it is computed if that can be.
func (f *fusion) addSink(s sink) *group {
	s = f.regrouped(s)
	home := f.join(&group{shape: s.value.Shape}, []*graph.Tensor{s.value})
	home.sinks = append(home.sinks, s)
	return home
}

func (f *fusion) buffer(t *graph.Tensor) *buffer {
	if f.buffers[t] == nil {
		f.buffers[t] = newBuffer(t, f.Half)
	}
	return f.buffers[t]
}

func (f *fusion) latest(inputs []*graph.Tensor) int {
	level := 0
	for _, input := range inputs {
		level = max(level, f.level[input])
	}
	return level
}

// open makes work a group of its own, on the level after its inputs.
func (f *fusion) open(work *group, inputs []*graph.Tensor) *group {
	work.level = f.latest(inputs) + 1
	work.opening = inputs
	f.groups = append(f.groups, work)
	return work
}

// join puts work in the groups of its latest inputs, if they all accept it and can become one.
func (f *fusion) join(work *group, inputs []*graph.Tensor) *group {
	level := f.latest(inputs)
	var hosts []*group
	for _, input := range inputs {
		home := f.home[input]
		if f.level[input] < level || slices.Contains(hosts, home) {
			continue
		}
		if home == nil || !home.accepts(work) || hosts != nil && !hosts[0].canAbsorb(home) {
			return f.follow(work, inputs)
		}
		hosts = append(hosts, home)
	}
	return f.merge(work, hosts)
}

// follow puts work on the next level: in a group there that reads the same large value, or else in a new one.
func (f *fusion) follow(work *group, inputs []*graph.Tensor) *group {
	level := f.latest(inputs) + 1
	shared := func(t *graph.Tensor) bool { return t.Size() >= leastHalf && slices.Contains(inputs, t) }
	for _, g := range f.groups {
		if g.level != level || len(g.members)+len(g.sinks) == 0 {
			continue
		}
		if g.canAbsorb(work) && slices.ContainsFunc(g.opening, shared) {
			return f.merge(work, []*group{g})
		}
	}
	return f.open(work, inputs)
}

// merge makes the first host do the work, and that of the others.
func (f *fusion) merge(work *group, hosts []*group) *group {
	host := hosts[0]
	for _, other := range append(hosts[1:], work) {
		if other.reduced != nil {
			host.reduced = other.reduced
		}
		for _, member := range other.members {
			f.home[member] = host
		}
		host.members = append(host.members, other.members...)
		host.sinks = append(host.sinks, other.sinks...)
		other.members, other.sinks = nil, nil
	}
	return host
}
