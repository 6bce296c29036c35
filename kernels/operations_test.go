package kernels_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/kernels/plan"
)

type (
	tensor = *graph.Tensor
	// An operation builds a result from fresh random parameters.
	operation func(random func(shape ...int) tensor) tensor
	source    = func(shape ...int) tensor
)

func on(f func(tensor) tensor, shape ...int) operation {
	return func(random source) tensor { return f(random(shape...)) }
}

func multiply(notation string, a, b []int) operation {
	return func(random source) tensor { return graph.Product(notation, random(a...), random(b...)) }
}

// norm has weights whose gradients are sums down the columns.
func norm(shape ...int) operation {
	return func(random source) tensor {
		columns := shape[len(shape)-1]
		standardised := random(shape...).Add(random(columns)).Softplus().Standardise()
		return standardised.Mul(random(columns)).Add(random(columns)).Tanh()
	}
}

var operations = map[string]operation{
	"add":         func(r source) tensor { return r(3, 5).Add(r(5)) },
	"sub":         func(r source) tensor { return r(4, 1).Sub(r(1, 19)) },
	"mul":         func(r source) tensor { return r(2, 3, 8).Mul(r(2, 1, 8)) },
	"gate":        func(r source) tensor { return r(33).Gate(r(33)) },
	"exp":         on(tensor.Exp, 7, 9),
	"reciprocal":  on(func(x tensor) tensor { return x.Square().Shift(1).Reciprocal() }, 17),
	"rsqrt":       on(func(x tensor) tensor { return x.Square().Shift(1).Rsqrt() }, 16),
	"sigmoid":     on(func(x tensor) tensor { return x.Scale(4).Sigmoid() }, 70, 64),
	"tanh":        on(tensor.Tanh, 1),
	"softplus":    on(func(x tensor) tensor { return x.Scale(9).Softplus() }, 41),
	"log":         on(func(x tensor) tensor { return x.Scale(5).Exp().Shift(1e-3).Log() }, 43),
	"abs":         on(tensor.Abs, 21),
	"leaky":       on(func(x tensor) tensor { return x.LeakyReLU(0.1) }, 6, 6),
	"elu":         on(tensor.ELU, 24),
	"at most":     on(func(x tensor) tensor { return x.AtMost(0.3) }, 24),
	"expand":      on(func(x tensor) tensor { return x.Expand(3, 4, 5) }, 4, 1),
	"sum rows":    on(func(x tensor) tensor { return x.Sum(-1) }, 5, 1300),
	"sum columns": on(func(x tensor) tensor { return x.Sum(0) }, 70, 37),
	"sum apart":   on(func(x tensor) tensor { return x.Sum(0, 2) }, 3, 4, 6),
	"mean":        on(func(x tensor) tensor { return x.Mean() }, 7, 9),
	"softmax":     on(func(x tensor) tensor { return x.Scale(3).Softmax() }, 3, 5, 11),
	"standardise": on(tensor.Standardise, 130, 32),
	"long rows":   on(func(x tensor) tensor { return x.Softmax().Scale(1100).Standardise() }, 2, 1100),
	"norm":        norm(4, 24, 128),
	"narrow norm": norm(131, 24),
	"odd norm":    norm(53, 45),
	"permute":     on(func(x tensor) tensor { return x.Permute(2, 0, 1).Reshape(8, -1).Softmax() }, 2, 3, 4),
	"transpose":   on(func(x tensor) tensor { return x.T().Tanh() }, 19, 35),
	"slices": on(func(x tensor) tensor {
		return x.Slice(1, 1, 4).Mul(x.Slice(1, 2, 4)).Add(x.Slice(0, 2, 1).Slice(1, 0, 4))
	}, 3, 7),
	"join":    func(r source) tensor { return graph.Join(1, r(3, 1), r(3, 8).Exp(), r(2, 3).T()) },
	"dot":     multiply("k,k->", []int{37}, []int{37}),
	"vector":  multiply("mk,nk->mn", []int{1, 520}, []int{6, 520}),
	"outer":   multiply("m,n->mn", []int{9}, []int{20}),
	"odd":     multiply("mk,kn->mn", []int{21, 13}, []int{13, 43}),
	"even":    multiply("mk,nk->mn", []int{64, 48}, []int{40, 48}),
	"turned":  multiply("km,kn->nm", []int{24, 18}, []int{24, 50}),
	"grouped": multiply("rgi,goi->rgo", []int{20, 3, 16}, []int{3, 8, 16}),
	"heads":   multiply("cqpd,ctpd->cpqt", []int{3, 16, 2, 8}, []int{3, 8, 2, 8}),
	"lags":    multiply("duc,uc->ud", []int{10, 5, 64}, []int{5, 64}),
	"large": func(r source) tensor {
		hidden := r(64, 96).Tanh().TimesT(r(96, 96)).Scale(0.1).Softplus()
		return hidden.T().Times(r(64, 24).Tanh()).Scale(0.2).Softmax()
	},
	"pooled": func(r source) tensor {
		return r(9, 260).Tanh().TimesT(r(256, 260)).Scale(0.1).Tanh().TimesT(r(40, 256))
	},
	"tall": func(r source) tensor {
		return r(120, 16).Tanh().TimesT(r(16, 16)).Mul(r(16)).Add(r(120, 1)).Standardise()
	},
	"shared last": multiply("mkb,kb->mb", []int{4, 5, 3}, []int{5, 3}),
	"layer": func(r source) tensor {
		return r(3, 12, 16).TimesT(r(32, 16)).Add(r(32)).Scale(0.2).Softplus().Standardise()
	},
}

// A trial is many operations in one graph, so that a device builds only one program.
type trial struct {
	source     plan.Source
	parameters map[string][]tensor
	losses     map[string]tensor
}

func newTrial(operations map[string]operation) trial {
	g := graph.New(1)
	random := rand.New(rand.NewPCG(1, 2))
	tr := trial{plan.Source{Graph: g}, map[string][]tensor{}, map[string]tensor{}}
	total := g.Literal(0)
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		result := operations[name](func(shape ...int) tensor {
			p := g.Parameter(fmt.Sprint(name, "/", len(tr.parameters[name])), graph.Init{Normal: 1}, shape...)
			tr.parameters[name] = append(tr.parameters[name], p)
			return p
		})
		draws := make([]float32, result.Size())
		for i := range draws {
			draws[i] = float32(random.NormFloat64())
		}
		weights := g.Table(1, len(draws), func(_, column int) float32 { return draws[column] })
		tr.losses[name] = result.Mul(weights.Reshape(result.Shape...)).Sum().Reshape(1)
		total = total.Add(tr.losses[name])
		tr.source.Outputs = append(tr.source.Outputs, plan.Output{Name: name, Value: result})
	}
	tr.source.Gradients = graph.Gradients(total)
	return tr
}

var oneRow = backend.Data{Rows: []float32{0}, Positions: []int32{0}}

// check compares results with the oracle's, and gradients with its central differences along random directions.
func (tr trial) check(t *testing.T, device backend.Device, mixed bool, tolerance float64) {
	config := backend.Config{Batch: 19, MixedPrecision: mixed, Optimiser: backend.AdamW{Epsilon: 1}}
	p := Must(device.Compile(tr.source, config))(t)
	defer p.Close()
	initial := p.Plan().Weights.Initial(7)
	Check(t, p.Write(backend.Weights, initial))
	Check(t, p.Load(oneRow))
	results := p.Plan().Outputs.Unpack(Must(p.Run(0, 1))(t))
	layout := p.Plan().Weights
	weights := layout.Unpack(initial)
	gradients := layout.Unpack(append(Must(p.Read(backend.Gradient))(t), make([]float32, layout.Size)...))
	random := rand.New(rand.NewPCG(3, 4))

	for _, output := range tr.source.Outputs {
		start := func() oracle {
			o := oracle{}
			for _, parameter := range tr.parameters[output.Name] {
				o[parameter] = widen(weights[parameter.Name].Values)
			}
			return o
		}
		var want []float32
		for _, v := range start().value(output.Value) {
			want = append(want, float32(v))
		}
		if miss := Distance(results[output.Name].Values, want); miss > tolerance*(Norm(want)+1) {
			t.Errorf("%s: off by %g of %g", output.Name, miss, Norm(want))
		}
		for _, parameter := range slices.Repeat(tr.parameters[output.Name], 3) {
			const h = 1e-7
			up := start()
			down := start()
			slope := 0.0
			gradient := gradients[parameter.Name].Values
			for i := range gradient {
				direction := random.NormFloat64()
				up[parameter][i] += h * direction
				down[parameter][i] -= h * direction
				slope += direction * float64(gradient[i])
			}
			loss := tr.losses[output.Name]
			difference := (up.value(loss)[0] - down.value(loss)[0]) / (2 * h)
			if !(math.Abs(slope-difference) <= 5*tolerance*(Norm(gradient)+1)) {
				t.Errorf("%s: the gradient gives a slope of %g, and differences give %g", parameter.Name, slope,
					difference)
			}
		}
	}
}

func TestOperationsAndTheirGradients(t *testing.T) {
	tr := newTrial(operations)
	EachDevice(t, func(t *testing.T, device backend.Device) { tr.check(t, device, false, 1e-5) })
}

func TestMixedPrecisionStaysClose(t *testing.T) {
	tr := newTrial(operations)
	const tolerance = 1.0 / 128 // A bfloat16 keeps 8 bits.
	EachDevice(t, func(t *testing.T, device backend.Device) { tr.check(t, device, true, tolerance) })
}

// randomOperation chains random steps over a growing pool of matrices, to try fusion on graphs nobody designed.
func randomOperation(seed uint64) operation {
	return func(fresh source) tensor {
		random := rand.New(rand.NewPCG(seed, 0))
		length := func() int { return []int{2, 3, 8, 8, 12, 17}[random.IntN(6)] }
		pool := []tensor{fresh(length(), length())}
		like := func(rows, columns int) tensor {
			for _, i := range random.Perm(len(pool)) {
				if shape := pool[i].Shape; (shape[0] == rows || shape[0] == 1) &&
					(shape[1] == columns || shape[1] == 1) {
					return pool[i].Expand(rows, columns)
				}
			}
			return fresh(rows, columns)
		}
		for range 14 {
			x := pool[len(pool)-1-random.IntN(min(len(pool), 2))]
			rows := x.Dim(0)
			columns := x.Dim(1)
			steps := []func() tensor{
				x.Tanh, x.T, x.Softmax, x.Softplus,
				func() tensor { return x.Add(like(rows, columns)) },
				func() tensor { return x.Mul(like(rows, columns).Sigmoid()) },
				func() tensor { return x.Sub(x.Mean(random.IntN(2))).Add(like(1, columns)) },
				func() tensor { return x.Mul(like(rows, columns).Mean(1).Tanh()) },
				func() tensor { return x.Times(like(columns, length())).Scale(0.3) },
				func() tensor { return graph.Join(1, x, like(rows, length())) },
				func() tensor { return x.Slice(1, columns/3, (columns+1)/2) },
				func() tensor { return x.Reshape(columns, rows) },
			}
			pool = append(pool, steps[random.IntN(len(steps))]())
		}
		return pool[len(pool)-1].Add(pool[len(pool)-2].Mean())
	}
}

func TestRandomGraphs(t *testing.T) {
	EachDevice(t, func(t *testing.T, device backend.Device) {
		count := uint64(300)
		random := map[string]operation{}
		if _, ok := device.(opencl.Device); ok {
			count = 12 // each is compiled
		}
		for seed := range count {
			random[fmt.Sprint("seed ", seed)] = randomOperation(seed)
		}
		newTrial(random).check(t, device, false, 1e-5)
	})
}
