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

// A stage becomes a function that a "warp" of 32 lanes runs over a range of "units" of its work.
// Offsets come from the task, so stages of the same form share one function.

const lanes = 32

var regionNames = [plan.Regions]string{
	"scratch", "fast", "weights", "tables", "rows", "gradient", "memory", "next_memory", "frames", "outputs",
}

var formulas = map[graph.Op]string{
	graph.Add: "%s + %s", graph.Sub: "%s - %s", graph.Mul: "%s * %s", graph.Gate: "%[2]s > 0.0f ? %[1]s : 0.0f",
	graph.Exp: "EXP(%s)", graph.Reciprocal: "RECIPROCAL(%s)", graph.Rsqrt: "RSQRT(%s)",
	graph.Sigmoid: "SIGMOID(%s)", graph.Tanh: "TANH(%s)", graph.Softplus: "SOFTPLUS(%s)", graph.Log: "LOG(%s)",
	graph.Sum: "%s + %s", graph.Max: "fmax(%s, %s)",
}

// A place is a run of elements that one lane works on: where it starts, and the steps known there.
type place struct {
	// at has a coordinate for each axis. Those left out are zero.
	at map[int]string
	// The run is width elements along this axis.
	axis, width int
	// valid is a condition that is false for a lane beyond the edge, which works on a clamped place and stores nothing.
	valid string
	// steps names the variable that holds each step's value.
	steps map[int]string
}

// with is a copy of the place with more coordinates, and another condition.
func (p place) with(at map[int]string, valid string) place {
	p.at = maps.Clone(p.at)
	p.steps = maps.Clone(p.steps)
	maps.Copy(p.at, at)
	p.valid = both(p.valid, valid)
	return p
}

// along is a copy of the place with one coordinate set.
func (p place) along(axis int, coordinate, valid string) place {
	return p.with(map[int]string{axis: coordinate}, valid)
}

// both joins two conditions, either of which may be empty.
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
	// names counts the variables so far.
	names int
	// body, if set, is that of a loop that is being written.
	body *loopBody
	// origins has a first term for the indices of some operands.
	origins map[int]string
	// heldRuns, if set, is how many runs of a row a lane should take. A tile has few warps, and registers to spare.
	heldRuns int
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w.text, "    "+format+"\n", args...) }

// declare writes a variable, and gives its name.
func (w *writer) declare(kind, value string) string {
	w.names++
	text := w.text
	if kind == "int" && w.body != nil {
		text = &w.body.indices
	}
	fmt.Fprintf(text, "    %s v%d = %s;\n", kind, w.names, value)
	return fmt.Sprintf("v%d", w.names)
}

// index declares an integer from a format.
func (w *writer) index(format string, args ...any) string {
	return w.declare("int", fmt.Sprintf(format, args...))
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
	return w.index("min(%s, %d)", name, last), fmt.Sprintf("%s <= %d", name, last)
}

// split turns a row-major index over some axes into their coordinates.
func (w *writer) split(index string, axes []int) map[int]string {
	at := map[int]string{}
	below := 1
	for i, axis := range slices.Backward(axes) {
		value := fmt.Sprintf("(uint)%s / %d", index, below)
		if i > 0 {
			value += fmt.Sprintf(" %% %d", w.Axes[axis].Size)
		}
		at[axis] = w.declare("int", value)
		below *= w.Axes[axis].Size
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
	footprint
}

func emit(stage *plan.Stage, p *plan.Plan, t tuning) function {
	w := &writer{Stage: *stage, rowWidth: p.RowWidth, text: &strings.Builder{}}
	var f function
	switch {
	case stage.IsProduct() && t.usesTensorCores() && w.suitsTensorCores():
		w.useHalfWeights(t.halves)
		f.units, f.cost = w.eachUnit(t, w.tensorProduct)
	case stage.IsProduct():
		f.units, f.cost = w.eachUnit(t, w.product)
	case stage.PartialSums != nil:
		f.units, f.cost = w.eachPart(t)
	case len(stage.AxesOf(plan.Inner)) > 0:
		f.units, f.cost = w.eachUnit(t, w.reduction)
	default:
		f.units, f.cost = w.eachUnit(t, w.elementWise)
	}
	w.enclose(&f)
	f.footprint = w.footprint()
	return f
}

// enclose makes a function of the text that has been written, with only the parameters that it uses.
func (w *writer) enclose(f *function) {
	var parameters, arguments []string
	take := func(kind, name string) {
		parameters = append(parameters, kind+name)
		arguments = append(arguments, name)
	}
	take("local const int *", "offsets")
	take("int ", "lane")
	opening := ""
	if f.units > 1 {
		take("int ", "first")
		take("int ", "end")
	} else {
		opening = "  const int first = 0, end = 1;\n"
	}
	for region := range plan.Regions {
		if !slices.ContainsFunc(w.Operands, func(o plan.Operand) bool { return o.Region == region }) {
			continue
		}
		take(space(region)+" float *", regionNames[region])
		if region == plan.Gradient {
			take("int ", "adding")
		}
	}
	for i, o := range w.Operands {
		pointer := fmt.Sprintf("%s %s *", space(o.Region), elementType(o.Half))
		opening += fmt.Sprintf("  %sp%d = (%[1]s)%[3]s + offsets[%[2]d];\n", pointer, i, regionNames[o.Region])
		f.offsets = append(f.offsets, int32(o.Offset))
	}
	f.arguments = strings.Join(arguments, ", ")
	f.definition = fmt.Sprintf("(%s) {\n%s%s}\n", strings.Join(parameters, ", "), opening, w.text)
}
