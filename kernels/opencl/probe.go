package opencl

import (
	_ "embed"
	"slices"

	"github.com/barcast/barcast/kernels/cl"
)

//go:embed probe.cl
var probeSource string

// bestPath tries each kind of inline PTX on a small case with an exact answer. A driver that lacks an instruction fails
// to build it: a T4 or a V100 has shuffles, but its tensor cores do not take bfloat16.
func bestPath(info cl.Device) Path {
	switch {
	case !isNVIDIA(info):
		return Portable
	case multipliesOnTensorCores(info):
		return TensorCores
	case shuffles(info):
		return Shuffles
	default:
		return Portable
	}
}

func multipliesOnTensorCores(info cl.Device) bool {
	const rows, columns, depth = 16, 8, 16
	left := make([]float32, rows*depth)
	for i := range left {
		left[i] = float32(i * 7 % 13)
	}
	right := make([]float32, columns*depth)
	for i := range right {
		right[i] = float32(i * 5 % 11)
	}
	want := make([]float32, rows*columns)
	for i := range want {
		for k := range depth {
			want[i] += left[i/columns*depth+k] * right[i%columns*depth+k]
		}
	}
	return probe(info, TensorCores, want, left, right)
}

func shuffles(info cl.Device) bool {
	values := make([]float32, lanes)
	want := make([]float32, lanes)
	for lane := range lanes {
		values[lane] = float32(lane)
		want[lane] = float32(lane^1) + 1
	}
	return probe(info, Shuffles, want, values)
}

// probe runs a path's kernel of probe.cl on one warp, and reports whether it gives what it should.
func probe(info cl.Device, path Path, want []float32, inputs ...[]float32) bool {
	q := info.Open()
	defer q.Close()
	t := tuning{path: path}
	kernel := q.Kernel(q.Build(t.pathDefinitions()+preludeSource+probeSource, t.options(128)), "probe")
	var arguments []cl.Argument
	for _, input := range inputs {
		arguments = append(arguments, cl.Upload(q, input).Argument())
	}
	result := q.Allocate(len(want))
	q.Launch(kernel, 1, lanes, append(arguments, result.Argument())...)
	got := make([]float32, len(want))
	cl.Read(q, result, 0, got)
	return q.Finish() == nil && slices.Equal(got, want)
}
