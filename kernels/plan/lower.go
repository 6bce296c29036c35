package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/graph"
)

// A value is recomputed, not stored, if that takes at most this many full-sized reads and operations.
const (
	cheapReads      = 3
	cheapOperations = 24
)

// lower writes a stage for each group. It starts from the last, so that a group stores only what
// some later stage has turned out to read. The stages come back in an order in which they can run.
func lower(f *fusion) []*Stage {
	// Partial sums may be added up on the level of their host, so the groups that add them come last there.
	slices.SortStableFunc(f.groups, func(a, b *group) int {
		return cmp.Or(a.level-b.level, len(a.partials)-len(b.partials))
	})
	unread := func(s sink) bool { return !s.buffer.fixed && !s.buffer.read }
	var stages []*Stage
	for _, g := range slices.Backward(f.groups) {
		sinks := g.sinks
		for _, t := range g.members {
			if b := f.buffers[t]; b != nil {
				sinks = append(sinks, sink{t, b, 0, t.Strides})
			}
		}
		sinks = slices.DeleteFunc(sinks, unread)
		g.partialSums = slices.DeleteFunc(g.partialSums, unread)
		if len(sinks)+len(g.partialSums) > 0 {
			w := stageWriter{fusion: f, group: g, steps: map[*graph.Tensor]int{}}
			stages = append(stages, w.write(sinks))
		}
	}
	slices.Reverse(stages)
	return stages
}

// cheapNodes finds the element-wise nodes that other stages compute again for themselves.
func cheapNodes(f *fusion) map[*graph.Tensor]bool {
	cheap := map[*graph.Tensor]bool{}
	// needs has the full-sized nodes that computing one again would read or compute.
	needs := map[*graph.Tensor][]*graph.Tensor{}
	for _, t := range f.live {
		if !t.Op.ElementWise() || f.mustStore[t] {
			continue
		}
		for _, input := range t.Inputs {
			if input.Size() != t.Size() {
				continue
			}
			needs[t] = append(needs[t], input)
			if cheap[input] {
				needs[t] = append(needs[t], needs[input]...)
			}
		}
		slices.SortFunc(needs[t], func(a, b *graph.Tensor) int { return a.ID - b.ID })
		needs[t] = slices.Compact(needs[t])
		reads := len(slices.DeleteFunc(slices.Clone(needs[t]), func(n *graph.Tensor) bool { return cheap[n] }))
		cheap[t] = isAlias(t) || f.Recompute && reads <= cheapReads && len(needs[t]) <= cheapOperations
	}
	return cheap
}

// isAlias reports whether a node only stands for its input. A copy of a permutation is made for its layout.
func isAlias(t *graph.Tensor) bool { return t.Op == graph.Copy && t.Inputs[0].Op != graph.Permute }

// recomputes reports whether a stage of some shape works t out from its inputs, wherever t is at home.
func (f *fusion) recomputes(t *graph.Tensor, shape []int) bool {
	return f.cheap[t] && (isAlias(t) || slices.Equal(t.Shape, shape))
}

type stageWriter struct {
	*fusion
	group *group
	steps map[*graph.Tensor]int
	stage Stage
}

func (w *stageWriter) write(sinks []sink) *Stage {
	g := w.group
	// A sweep that keeps partial sums goes row by row, as one that reduces its rows does.
	goesByRows := len(g.partialSums) > 0 && g.product == nil
	for i, size := range g.shape {
		w.stage.Axes = append(w.stage.Axes, Axis{Size: size})
		if slices.Contains(g.reduced, i) || goesByRows && i == len(g.shape)-1 {
			w.stage.Axes[i].Role = Inner
		}
	}
	if g.product != nil {
		w.product(g.product)
	}
	w.stage.Stores = w.stores(sinks)
	w.stage.PartialSums = w.stores(g.partialSums)
	w.stage.Parts = g.parts
	w.stage.simplifyAxes()
	return &w.stage
}

func (w *stageWriter) stores(sinks []sink) (stores []Store) {
	for _, s := range sinks {
		step := w.value(s.value)
		operand := w.operand(s.buffer, s.offset, w.align(s.value.Shape, s.strides))
		stores = append(stores, Store{step, operand})
	}
	return stores
}

func (w *stageWriter) product(t *graph.Tensor) {
	letters := t.Labels[2]
	for i, letter := range t.Labels[0] {
		if !strings.ContainsRune(letters, letter) {
			letters += string(letter)
			w.stage.Axes = append(w.stage.Axes, Axis{t.Inputs[0].Shape[i], Inner})
		}
	}
	var operands []int
	for side, input := range t.Inputs {
		strides := make([]int, len(letters))
		for i, letter := range t.Labels[side] {
			strides[strings.IndexRune(letters, letter)] = input.Strides[i]
		}
		operands = append(operands, w.read(input, strides))
	}
	w.steps[t] = w.add(Step{Op: graph.Einsum, Args: operands})
}

// align gives a tensor's strides along the stage's axes, with zeros where it is broadcast.
func (w *stageWriter) align(shape, strides []int) []int {
	aligned := make([]int, len(w.stage.Axes))
	for i, size := range shape {
		if size > 1 {
			aligned[len(w.group.shape)-len(shape)+i] = strides[i]
		}
	}
	return aligned
}

func (w *stageWriter) operand(b *buffer, offset int, strides []int) int {
	operand := Operand{Region: b.region, Offset: offset, Strides: strides, Half: b.half, buffer: b}
	w.stage.Operands = append(w.stage.Operands, operand)
	return len(w.stage.Operands) - 1
}

func (w *stageWriter) read(t *graph.Tensor, strides []int) int {
	if part, found := w.parts[t.Base]; found {
		if offset, moved, ok := part.locate(t.Offset, w.stage.Axes, strides); ok {
			part.buffer.read = true
			return w.operand(part.buffer, offset, moved)
		}
	}
	b := w.buffer(t.Base)
	b.read = true
	return w.operand(b, t.Offset, strides)
}

func (w *stageWriter) add(step Step) int {
	w.stage.Steps = append(w.stage.Steps, step)
	return len(w.stage.Steps) - 1
}

// value gives the step that has a tensor's value, and adds it and those that it needs if the stage lacks them.
func (w *stageWriter) value(t *graph.Tensor) int {
	if step, ok := w.steps[t]; ok {
		return step
	}
	step := Step{Op: t.Op}
	switch {
	case t.Op == graph.Literal:
		step.Literal = t.Value
	case w.group.partials[t] != nil:
		w.steps[t] = w.addParts(w.group.partials[t])
		return w.steps[t]
	case w.home[t] == w.group || w.recomputes(t, w.group.shape):
		for _, input := range t.Inputs {
			arg := w.value(input)
			step.Args = append(step.Args, arg)
			step.Varies = step.Varies || t.Op.ElementWise() && w.stage.Steps[arg].Varies
		}
		if t.Op == graph.Copy {
			return step.Args[0]
		}
	default:
		operand := w.read(t, w.align(t.Shape, t.Strides))
		step = Step{Op: Load, Args: []int{operand}, Varies: w.stage.Varies(operand)}
	}
	w.steps[t] = w.add(step)
	return w.steps[t]
}
