package opencl

import (
	"fmt"
	"math"
	"slices"

	"github.com/barcast/barcast/kernels/plan"
)

func space(region plan.Region) string {
	if region == plan.Fast {
		return "local"
	}
	return "global"
}

// element is an operand's element i of a run, as it lies in memory.
func (w *writer) element(operand int, p place, i int) string {
	strides := w.Operands[operand].Strides
	index := w.origins[operand]
	for axis, stride := range strides {
		switch {
		case stride == 0 || p.at[axis] == "":
		case stride*w.Axes[axis].Size > math.MaxInt32:
			index += fmt.Sprintf("%s * %dL + ", p.at[axis], stride)
		default:
			index += fmt.Sprintf("%s * %d + ", p.at[axis], stride)
		}
	}
	if i > 0 {
		i *= strides[p.axis]
	}
	return fmt.Sprintf("p%d[%s%d]", operand, index, i)
}

// scalar is an operand's element i of a run, as a float.
func (w *writer) scalar(operand int, p place, i int) string {
	if w.Operands[operand].Half {
		return "LOW(" + w.read(operand, "uint", 1, w.element(operand, p, i)) + ")"
	}
	return w.read(operand, "float", 1, w.element(operand, p, i))
}

// whole names a run as one vector in memory, if its elements are adjacent and aligned. The vector
// of a Half operand is of words, each with two elements.
func (w *writer) whole(operand int, p place) (string, bool) {
	o := w.Operands[operand]
	kind := floatType(p.width)
	if o.Half {
		kind = vectorType("uint", p.width/2)
	}
	return fmt.Sprintf("*(%s %s *)&%s", space(o.Region), kind, w.element(operand, p, 0)), w.isVector(o, p)
}

// isVector reports whether an operand's runs are adjacent and aligned wherever they start.
func (w *writer) isVector(o plan.Operand, p place) bool {
	if p.width == 1 || o.Strides[p.axis] != 1 || o.Offset%p.width != 0 {
		return false
	}
	for axis, stride := range o.Strides {
		if axis != p.axis && stride%p.width != 0 {
			return false
		}
	}
	return o.Region != plan.Rows || w.rowWidth%p.width == 0
}

// load is a run as floats.
func (w *writer) load(operand int, p place) string {
	run, isWhole := w.whole(operand, p)
	if !isWhole {
		return vector(p.width, func(i int) string { return w.scalar(operand, p, i) })
	}
	if !w.Operands[operand].Half {
		return w.read(operand, "float", p.width, run)
	}
	words := w.declare(vectorType("uint", p.width/2), w.read(operand, "uint", p.width/2, run))
	return vector(p.width, func(i int) string {
		word := component(words, p.width/2, i/2)
		if i%2 == 0 {
			return "LOW(" + word + ")"
		}
		return "HIGH(" + word + ")"
	})
}

// packed is a vector of floats as words of two bfloat16.
func packed(floats string, width int) string {
	return vectorOf("uint", width/2, func(i int) string {
		return fmt.Sprintf("pack(%[1]s.s%[2]d, %[1]s.s%[3]d)", floats, 2*i, 2*i+1)
	})
}

// assignments write a run.
func (w *writer) assignments(operand int, p place, value string) (lines []string) {
	half := w.Operands[operand].Half
	if run, isWhole := w.whole(operand, p); isWhole {
		if half {
			value = packed(value, p.width)
		}
		return []string{run + " = " + value}
	}
	for i := range p.width {
		part := component(value, p.width, i)
		if half {
			part = "pack(" + part + ", 0.0f)"
		}
		lines = append(lines, w.element(operand, p, i)+" = "+part)
	}
	return lines
}

// store writes the given stores at every place. All reads come first, so that they overlap.
func (w *writer) store(stores []plan.Store, places []place) {
	var lines []string
	for _, p := range places {
		for _, s := range stores {
			value := w.declare(floatType(p.width), w.value(s.Step, p))
			if w.Operands[s.Operand].Region == plan.Gradient {
				w.line("if (%s) %s += %s;", both("adding", p.valid), value, w.load(s.Operand, p))
			}
			for _, assignment := range w.assignments(s.Operand, p, value) {
				lines = append(lines, fmt.Sprintf("if (%s) %s;", both("1", p.valid), assignment))
			}
		}
	}
	for _, line := range lines {
		w.line("%s", line)
	}
}

// prefetch asks for what the steps and stores of a place will read, where that lies far away.
func (w *writer) prefetch(p place) {
	for i, o := range w.Operands {
		loaded := slices.ContainsFunc(w.Steps, func(s plan.Step) bool { return s.Op == plan.Load && s.Args[0] == i })
		far := o.Region == plan.Scratch || o.Region == plan.Memory || o.Region == plan.Frames
		if o.Region == plan.Gradient {
			w.line("if (adding) PREFETCH(&%s);", w.element(i, p, 0))
		} else if loaded && far {
			w.line("PREFETCH(&%s);", w.element(i, p, 0))
		}
	}
}
