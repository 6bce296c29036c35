package network

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/market"
)

// Under the Quantiles recipe the coming bars are no part of the loss, which their indicators would rule. Their
// standardised values are a ridge regression on those of the latest bar, their changes, and a constant.
const (
	comingWeights = "coming.weight"
	comingInputs  = 2*market.BarValues + 1
)

func (spec Spec) comingShape() []int { return []int{comingInputs, spec.Reach() * market.BarValues} }

func regressors(inputs *market.Inputs) (x [comingInputs]float32) {
	copy(x[:], inputs.ConcatDiff[:])
	x[comingInputs-1] = 1
	return x
}

// A ComingFit gathers the sums of that regression.
type ComingFit struct {
	reach int
	// offered counts the bars of all series whose coming bars are known. Only every so many of them are samples, and
	// due is the number of the next.
	offered, due int
	// recent is a ring of the present series' last bars, indexed by bars.
	recent [][comingInputs]float32
	bars   int
	// squares has the products of the inputs with each other, and cross those with the targets.
	squares, cross *mat.Dense
	// x and y are the last sample's inputs and targets, whose room the next one takes.
	x, y []float64
}

// NewComingFit has seen no bars.
func (spec Spec) NewComingFit() *ComingFit {
	return &ComingFit{
		reach:   spec.Reach(),
		recent:  make([][comingInputs]float32, spec.Reach()+1),
		squares: mat.NewDense(comingInputs, comingInputs, nil),
		cross:   mat.NewDense(comingInputs, spec.Reach()*market.BarValues, nil),
	}
}

// BeginSeries says that the next bar does not follow the last.
func (f *ComingFit) BeginSeries() { f.bars = 0 }

// Add takes the next bar. The samples thin out as the bars go on, and each counts for those that it stands for. So
// they do not depend on how many bars are still to come.
func (f *ComingFit) Add(inputs *market.Inputs) {
	const thinning = 4096
	f.recent[f.bars%len(f.recent)] = regressors(inputs)
	from := f.bars - f.reach
	f.bars++
	if from < 0 {
		return
	}
	f.offered++
	if f.offered < f.due {
		return
	}
	step := f.offered/thinning | 1 // An odd step keeps to no hour of the day.
	f.due = f.offered + step
	x := appendWide(f.x[:0], f.recent[from%len(f.recent)][:])
	y := f.y[:0]
	for ahead := 1; ahead <= f.reach; ahead++ {
		y = appendWide(y, f.recent[(from+ahead)%len(f.recent)][:market.BarValues])
	}
	for i, value := range x {
		floats.AddScaled(f.squares.RawRowView(i), float64(step)*value, x)
		floats.AddScaled(f.cross.RawRowView(i), float64(step)*value, y)
	}
	f.x = x
	f.y = y
}

func appendWide(wide []float64, values []float32) []float64 {
	for _, value := range values {
		wide = append(wide, float64(value))
	}
	return wide
}

// Solve gives the regression's weights.
func (f *ComingFit) Solve() (map[string]plan.Array, error) {
	const ridge = 10
	squares := mat.DenseCopyOf(f.squares)
	for i := range comingInputs {
		squares.Set(i, i, squares.At(i, i)+ridge)
	}
	var solution mat.Dense
	if err := solution.Solve(squares, f.cross); err != nil {
		return nil, err
	}
	rows, columns := solution.Dims()
	weights := plan.Array{Shape: []int{rows, columns}}
	for i := range rows * columns {
		weights.Values = append(weights.Values, float32(solution.At(i/columns, i%columns)))
	}
	return map[string]plan.Array{comingWeights: weights}, nil
}

// A Coming forecasts the coming bars under the Quantiles recipe.
type Coming struct{ weights blas32.General }

// Coming picks that regression out of a checkpoint's weights.
func (spec Spec) Coming(weights map[string]plan.Array) Coming {
	columns := spec.Reach() * market.BarValues
	values := weights[comingWeights].Values
	return Coming{blas32.General{Rows: comingInputs, Cols: columns, Stride: columns, Data: values}}
}

// After gives the standardised values of the bars after one, nearest first.
func (c Coming) After(inputs *market.Inputs) []float32 {
	vector := func(values []float32) blas32.Vector { return blas32.Vector{N: len(values), Inc: 1, Data: values} }
	x := regressors(inputs)
	values := make([]float32, c.weights.Cols)
	blas32.Gemv(blas.Trans, 1, c.weights, vector(x[:]), 0, vector(values))
	return values
}
