package kernels_test

import (
	"maps"
	"sync"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/opencl"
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
	"residual": func(r source) tensor {
		x := r(24, 40).Tanh()
		wide := x.TimesT(r(136, 40)).Add(r(136)).Scale(0.2).Tanh()
		return x.Add(wide.TimesT(r(40, 136)).Scale(0.1)).Standardise()
	},
	"wide": func(r source) tensor {
		hidden := r(16, 72).Tanh().TimesT(r(256, 72)).Add(r(256)).Scale(0.2).Standardise()
		return hidden.TimesT(r(72, 256)).Scale(0.1).Add(r(72)).Standardise()
	},
	"attention": func(r source) tensor {
		queries := r(3, 24, 2, 16).Tanh()
		weights := graph.Product("cqpd,ctpd->cpqt", queries, r(3, 12, 2, 16).Tanh()).Scale(0.5).Softmax()
		return graph.Product("cpqt,ctpd->cqpd", weights, r(3, 12, 2, 16).Tanh())
	},
	"long attention": func(r source) tensor {
		weights := graph.Product("rhd,nhd->hrn", r(16, 2, 8).Tanh(), r(72, 2, 8).Tanh()).Softmax()
		return graph.Product("hrn,nhd->rhd", weights, r(72, 2, 8).Tanh().Shift(1))
	},
	"shared weights": func(r source) tensor {
		weights := r(9, 40).Softmax()
		return weights.Times(r(40, 3)).Mul(weights.Square().Sum(-1))
	},
	"parts in place": func(r source) tensor {
		part := r(24, 16).Tanh().TimesT(r(32, 16)).Scale(0.3)
		byHead := part.Reshape(24, 4, 8)
		other := r(24, 64).Tanh().Slice(1, 8, 32).Reshape(24, 4, 8)
		crossed := byHead.Mul(other).Sum(-1).Reshape(24, 4)
		keys := graph.Join(2, other, byHead).Reshape(24, 64)
		inner := part.Slice(1, 4, 16).Times(r(16, 4)).Add(part.Slice(1, 9, 4)).Add(part.Slice(0, 3, 4).Sum().Tanh())
		return keys.Times(r(64, 4)).Add(crossed).Add(inner)
	},
	"deep": func(r source) tensor {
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

// trials has the operations for each strategy. Those with no product are the same under both, and each must be built.
var trials = sync.OnceValue(func() map[opencl.Strategy]*trial {
	products := maps.Clone(operations)
	maps.DeleteFunc(products, func(_ string, build operation) bool {
		g := graph.New(1)
		build(g.Noise)
		return len(g.Leaves(graph.Einsum)) == 0
	})
	return map[opencl.Strategy]*trial{opencl.PerSample: newTrial(operations), opencl.WholeBatch: newTrial(products)}
})

func TestOperationsAndTheirGradients(t *testing.T) {
	eachStrategy(t, func(t *testing.T, device backend.Device, strategy opencl.Strategy) {
		trials()[strategy].check(t, device, false, exactTolerance)
	})
}

func TestMixedPrecisionStaysClose(t *testing.T) {
	eachStrategy(t, func(t *testing.T, device backend.Device, strategy opencl.Strategy) {
		trials()[strategy].check(t, device, true, mixedTolerance)
	})
}

// Most GPUs with tensor cores have less local memory than an H100, and so take smaller tiles.
func TestTilesFitASmallerGPU(t *testing.T) {
	device := OpenCL(t)
	if device.Path() != opencl.TensorCores {
		t.Skip("this test needs tensor cores")
	}
	device.Info.Capability = 86
	device.Info.Units = 2
	some := map[string]operation{"wide": operations["wide"], "residual": operations["residual"]}
	newTrial(some).check(t, device.With(opencl.WholeBatch), true, mixedTolerance)
}

// Where a work-group has few warps, small products are enough for its largest blocks and for reading ahead.
func TestFewWarpsTakeLargeBlocks(t *testing.T) {
	device := OpenCL(t)
	device.Info.LargestGroup = 64
	layers := func(r source) tensor {
		x := r(136, 32).Tanh().TimesT(r(64, 32)).Add(r(64)).Scale(0.2).Tanh()
		return x.Add(x.Times(r(64, 64)).Scale(0.2)).Standardise()
	}
	some := map[string]operation{"layers": layers, "narrow norm": operations["narrow norm"]}
	newTrial(some).check(t, device, true, mixedTolerance)
}
