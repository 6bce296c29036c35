package network

import (
	"fmt"
	"math"

	"github.com/barcast/barcast/kernels/graph"
)

type tensor = *graph.Tensor

// A scope is a place in a network. Its path names the weights and memories declared there.
type scope struct {
	*graph.Graph
	path string
	// frozen weights pass gradients on, and get none from what is built here.
	frozen bool
}

func (s scope) in(name string) scope {
	if s.path != "" {
		name = s.path + "." + name
	}
	s.path = name
	return s
}

func (s scope) at(index int) scope { return s.in(fmt.Sprint(index)) }

func (s scope) weights(name string, init graph.Init, shape ...int) tensor {
	weights := s.Parameter(s.in(name).path, init, shape...)
	if s.frozen {
		return weights.Detach()
	}
	return weights
}

func (s scope) memory(shape ...int) tensor { return s.Memory(s.path, shape...) }

func inverseRoot(n int) float64 { return 1 / math.Sqrt(float64(n)) }

// table is a learned embedding.
func (s scope) table(name string, shape ...int) tensor {
	return s.weights(name, graph.Init{Normal: inverseRoot(shape[len(shape)-1])}, shape...)
}

func (s scope) matrix(in, out int) tensor {
	return s.weights("weight", graph.Init{Uniform: inverseRoot(in)}, out, in)
}

func (s scope) bias(in, out int) tensor {
	return s.weights("bias", graph.Init{Uniform: inverseRoot(in)}, out)
}

func linear(s scope, x tensor, out int) tensor {
	return x.TimesT(s.matrix(x.Dim(-1), out)).Add(s.bias(x.Dim(-1), out))
}

// head is a linear map that starts at zero.
func head(s scope, x tensor, out int) tensor {
	return x.TimesT(s.weights("weight", graph.Init{}, out, x.Dim(-1))).Add(s.weights("bias", graph.Init{}, out))
}

// linearDown is linear along the first axis of a matrix.
func linearDown(s scope, x tensor, out int) tensor {
	return s.matrix(x.Dim(0), out).Times(x).Add(s.bias(x.Dim(0), out).Reshape(out, 1))
}

// groupedLinear is block-diagonal: each slice of the width has its own weights.
func groupedLinear(s scope, x tensor, out, groups int) tensor {
	weight := s.table("weight", groups, out/groups, x.Dim(1)/groups)
	bias := s.weights("bias", graph.Init{}, out).Reshape(groups, -1)
	return graph.Product("rgi,goi->rgo", x.Reshape(x.Dim(0), groups, -1), weight).Add(bias).Reshape(-1, out)
}

func perceptron(s scope, x tensor, hidden, out int, activation func(tensor) tensor) tensor {
	return linear(s.at(2), activation(linear(s.at(0), x, hidden)), out)
}

func gelu(x tensor) tensor { return x.Mul(x.Scale(1.702).Sigmoid()) }

func leaky(x tensor) tensor { return x.LeakyReLU(0.01) }

// blend is gate * a + (1 - gate) * b.
func blend(gate, a, b tensor) tensor { return a.Sub(b).Mul(gate).Add(b) }

func swiGLU(s scope, x tensor, out int) tensor {
	gate, value := linear(s.in("project"), x, 2*out).Halves()
	return gelu(gate).Mul(value)
}

// embedBars adds the training noise, and maps each bar to width channels, the last of which carry the time.
func embedBars(s scope, batch Batch, width int) tensor {
	const keep = 0.99
	x := batch.ConcatDiff
	if batch.Noise != nil {
		x = x.Scale(math.Sqrt(keep)).Add(batch.Noise.Scale(math.Sqrt(1 - keep)))
	}
	timed := min(batch.Harmonics.Dim(1), 4*((width+7)/8), width)
	clock := batch.Harmonics.Slice(1, 0, timed)
	if timed < width {
		clock = graph.Join(1, s.Literal(0).Expand(x.Dim(0), width-timed), clock)
	}
	return linear(s.in("project"), x, width).Tanh().Add(clock)
}
