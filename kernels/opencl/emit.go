package opencl

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// A stage becomes a function that a "team" of 32 lanes runs over a range of "units" of its work.
// Offsets come from the task, so stages of the same form share one function.

const lanes = 32

var regionNames = [plan.Regions]string{"scratch", "fast", "weights", "tables", "rows", "gradient", "memory", "next_memory", "frames", "outputs"}

var formulas = map[graph.Op]string{
	graph.Add: "%s + %s", graph.Sub: "%s - %s", graph.Mul: "%s * %s", graph.Gate: "%[2]s > 0.0f ? %[1]s : 0.0f",
	graph.Exp: "EXP(%s)", graph.Reciprocal: "RECIPROCAL(%s)", graph.Rsqrt: "RSQRT(%s)",
	graph.Sigmoid: "SIGMOID(%s)", graph.Tanh: "TANH(%s)", graph.Softplus: "SOFTPLUS(%s)",
	graph.Sum: "%s + %s", graph.Max: "fmax(%s, %s)",
}

// A place is a run of elements that one lane works on: where it starts, and the steps known there.
type place struct {
	at    map[int]string // a coordinate for each axis; those left out are zero
	axis  int            // the run lies along this one
	width int
	valid string // false for a lane beyond the edge, which works on a clamped place and stores nothing
	steps map[int]string
}

func (p place) with(at map[int]string, valid string) place {
	p.at, p.steps = maps.Clone(p.at), maps.Clone(p.steps)
	maps.Copy(p.at, at)
	p.valid = both(p.valid, valid)
	return p
}

func both(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " && " + b
}

func newPlace() place { return place{at: map[int]string{}, width: 1, steps: map[int]string{}} }

// writer holds the text of one stage function.
type writer struct {
	plan.Stage
	rowWidth int
	text     *strings.Builder
	names    int
	// turn, if set, is the body of a loop that is being written.
	turn *turn
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w.text, "    "+format+"\n", args...) }

func (w *writer) declare(kind, value string) string {
	w.names++
	text := w.text
	if kind == "int" && w.turn != nil {
		text = &w.turn.indices
	}
	fmt.Fprintf(text, "    %s v%d = %s;\n", kind, w.names, value)
	return fmt.Sprintf("v%d", w.names)
}

func vectorType(scalar string, width int) string {
	if width == 1 {
		return scalar
	}
	return fmt.Sprint(scalar, width)
}

func floatType(width int) string { return vectorType("float", width) }

func component(vector string, width, i int) string {
	if width == 1 {
		return vector
	}
	return fmt.Sprintf("%s.s%d", vector, i)
}

func vector(width int, element func(i int) string) string { return vectorOf("float", width, element) }

func vectorOf(scalar string, width int, element func(i int) string) string {
	parts := make([]string, width)
	for i := range parts {
		parts[i] = element(i)
	}
	return fmt.Sprintf("(%s)(%s)", vectorType(scalar, width), strings.Join(parts, ", "))
}

// bounded declares an index, held at or below last. Where it may go past, valid says whether it did not.
func (w *writer) bounded(index string, last int, mayPass bool) (name, valid string) {
	name = w.declare("int", index)
	if !mayPass {
		return name, ""
	}
	return w.declare("int", fmt.Sprintf("min(%s, %d)", name, last)), fmt.Sprintf("%s <= %d", name, last)
}

// split turns a row-major index over some axes into their coordinates.
func (w *writer) split(index string, axes []int) map[int]string {
	at, below := map[int]string{}, 1
	for i, axis := range slices.Backward(axes) {
		value := fmt.Sprintf("(uint)%s / %d", index, below)
		if i > 0 {
			value += fmt.Sprintf(" %% %d", w.Axes[axis].Size)
		}
		at[axis], below = w.declare("int", value), below*w.Axes[axis].Size
	}
	return at
}

// value writes out a step at a place, unless it is known there, and returns its name.
func (w *writer) value(index int, p place) string {
	kind := floatType(p.width)
	if name, ok := p.steps[index]; ok {
		return fmt.Sprintf("(%s)(%s)", kind, name)
	}
	switch step := w.Steps[index]; step.Op {
	case graph.Literal:
		p.steps[index] = w.declare(kind, fmt.Sprintf("as_float(%#xu)", math.Float32bits(step.Literal)))
	case plan.Load:
		p.steps[index] = w.declare(kind, w.load(step.Args[0], p))
	default:
		var args []any // for Sprintf
		for _, arg := range step.Args {
			args = append(args, w.value(arg, p))
		}
		p.steps[index] = w.declare(kind, fmt.Sprintf(formulas[step.Op], args...))
	}
	return p.steps[index]
}

// widest is the longest run, up to limit, that divides a length.
func widest(length, limit int) int {
	width := 8
	for width > max(limit, 1) || length%width != 0 {
		width /= 2
	}
	return width
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// function is a stage in OpenCL C.
type function struct {
	// definition lacks the name, and arguments is what to call it with.
	definition, arguments string
	offsets               []int32
	// units is how many parts the work has, and cost is roughly the instructions in one.
	units, cost int
}

func emit(stage *plan.Stage, p *plan.Plan, t tuning) function {
	w := &writer{Stage: *stage, rowWidth: p.RowWidth, text: &strings.Builder{}}
	var f function
	switch {
	case stage.IsProduct() && t.ptx && t.half && w.suitsTensorCores():
		w.useHalfWeights(p.Weights.Size)
		f.units, f.cost = w.eachUnit(t, w.tensorProduct)
	case stage.IsProduct():
		f.units, f.cost = w.eachUnit(t, w.product)
	case stage.Tallies != nil:
		f.units, f.cost = w.eachPart(t)
	case len(stage.AxesOf(plan.Inner)) > 0:
		f.units, f.cost = w.eachUnit(t, w.reduction)
	default:
		f.units, f.cost = w.eachUnit(t, w.elementWise)
	}

	parameters, pointers := "local const int *offsets, int lane", ""
	f.arguments = "offsets, lane"
	if f.units > 1 {
		parameters, f.arguments = parameters+", int first, int end", f.arguments+", first, end"
	} else {
		pointers = "  const int first = 0, end = 1;\n"
	}
	for region := range plan.Regions {
		if slices.ContainsFunc(stage.Operands, func(o plan.Operand) bool { return o.Region == region }) {
			parameters += fmt.Sprintf(", %s float *%s", space(region), regionNames[region])
			f.arguments += ", " + regionNames[region]
			if region == plan.Gradient {
				parameters, f.arguments = parameters+", int adding", f.arguments+", adding"
			}
		}
	}
	if stage.Pooled {
		parameters, f.arguments = parameters+", int pooled", f.arguments+", pooled"
	}
	for i, o := range w.Operands {
		pointer := space(o.Region) + map[bool]string{true: " ushort *", false: " float *"}[o.Half]
		pointers += fmt.Sprintf("  %sp%d = (%[1]s)%[3]s + offsets[%[2]d];\n", pointer, i, regionNames[o.Region])
		f.offsets = append(f.offsets, int32(o.Offset))
	}
	f.definition = fmt.Sprintf("(%s) {\n%s%s}\n", parameters, pointers, w.text)
	return f
}
