package network

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/safetensors"
)

type golden map[string]plan.Array

// readGolden gives the weights, inputs, outputs and gradients of a network in PyTorch, which computed them in float64.
func readGolden(t *testing.T, name string) golden {
	data := Must(os.ReadFile("testdata/" + name + ".safetensors"))(t)
	return Must(safetensors.Decode(data))(t)
}

func (g golden) under(prefix string) map[string]plan.Array {
	arrays := map[string]plan.Array{}
	for name, array := range g {
		if rest, ok := strings.CutPrefix(name, prefix+"/"); ok {
			arrays[rest] = array
		}
	}
	return arrays
}

const goldenStreams = 2

var goldenInputs = []string{
	"concat_diff", "harmonics", "valid", "future", "returns", "noise", "unit_mask", "channel_mask",
}

// data lays a bar's inputs out as one row for each stream. Those that the bar lacks come from bar 0, and go unread.
func (g golden) data(bar int) backend.Data {
	data := backend.Data{Positions: []int32{0, 1}, Stride: 1}
	for stream := range goldenStreams {
		for _, name := range goldenInputs {
			array, ok := g[fmt.Sprintf("input%d/%s", bar, name)]
			if !ok {
				array = g["input0/"+name]
			}
			size := len(array.Values) / goldenStreams
			data.Rows = append(data.Rows, array.Values[stream*size:][:size]...)
		}
	}
	return data
}

func (g golden) source(spec Spec, training bool) plan.Source {
	net := graph.New(len(g.data(0).Rows) / goldenStreams)
	inputs := map[string]tensor{}
	column := 0
	for _, name := range goldenInputs {
		shape := g["input0/"+name].Shape[1:]
		inputs[name] = net.Window(0, 1, column, graph.Count(shape)).Reshape(shape[0], -1)
		column += graph.Count(shape)
	}
	batch := Batch{
		ConcatDiff: inputs["concat_diff"], Harmonics: inputs["harmonics"], Valid: inputs["valid"],
		Future: inputs["future"], Present: net.Literal(1).Expand(inputs["future"].Shape...),
		Returns: inputs["returns"].T(),
	}
	if training {
		batch.Noise = inputs["noise"]
		batch.Masks = func(_, _ int) (tensor, tensor) { return inputs["unit_mask"], inputs["channel_mask"].T() }
	}
	heads := spec.Forecast(net, batch)
	loss := heads.Loss(batch)
	source := plan.Source{Graph: net, Outputs: []plan.Output{
		{Name: "latent", Value: heads.Latent}, {Name: "series", Value: heads.Series},
		{Name: "mean", Value: heads.Mean}, {Name: "log_std", Value: heads.LogStd}, {Name: "loss", Value: loss},
	}}
	if training {
		source.Gradients = graph.Gradients(loss)
	}
	return source
}

func TestNetworksMatchTheReference(t *testing.T) {
	for _, name := range []string{"ginar-tiny", "timefound-tiny", "raft-tiny"} {
		t.Run(name, func(t *testing.T) {
			want := readGolden(t, name)
			EachDevice(t, func(t *testing.T, device backend.Device) { want.compare(t, named[name], device) })
		})
	}
}

func (g golden) compare(t *testing.T, spec Spec, device backend.Device) {
	programs := map[bool]backend.Program{}
	for _, training := range []bool{true, false} {
		p := Must(device.Compile(g.source(spec, training),
			backend.Config{Batch: goldenStreams, Optimiser: Optimiser(0)}))(t)
		defer p.Close()
		Check(t, p.Write(backend.Weights, Must(p.Plan().Weights.Pack(g.under("weight")))(t)))
		programs[training] = p
	}
	memory := Must(programs[true].Read(backend.Memory))(t)
	for bar := range 8 {
		p := programs[bar != 6]
		Check(t, p.Write(backend.Memory, memory))
		Check(t, p.Load(g.data(bar)))
		outputs := Must(p.Run(0, 1))(t)
		layout := p.Plan().Outputs
		memory = Must(p.Read(backend.Memory))(t)
		for _, slot := range layout.Slots {
			got := append(append([]float32{}, slot.Of(outputs)...), slot.Of(outputs[layout.Size:])...)
			if slot.Name == "loss" {
				got = []float32{(got[0] + got[1]) / 2}
			}
			want := g[fmt.Sprintf("output%d/%s", bar, slot.Name)].Values
			if miss := Distance(got, want) / Norm(want); !(miss <= 1e-4) {
				t.Errorf("bar %d: %s is off by %g", bar, slot.Name, miss)
			}
		}
	}

	g.compareGradients(t, programs[true])
}

// gradients has zeros for the weights that get none.
func gradients(t *testing.T, p backend.Program) map[string]plan.Array {
	layout := p.Plan().Weights
	return layout.Unpack(append(Must(p.Read(backend.Gradient))(t), make([]float32, layout.Size)...))
}

func (g golden) compareGradients(t *testing.T, p backend.Program) {
	got := gradients(t, p)
	want := g.under("gradient")
	whole := Norm(Must(p.Plan().Weights.Pack(want))(t))
	for name, array := range want {
		if miss := Distance(got[name].Values, array.Values) / (Norm(array.Values) + 1e-4*whole); !(miss <= 1e-3) {
			t.Errorf("the gradient of %s is off by %g", name, miss)
		}
	}
}
