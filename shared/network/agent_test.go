package network

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

var tinyDecider = Decider{Width: 8, Layers: 2, Hidden: 10}

func TestTheActorMatchesTheReference(t *testing.T) {
	const samples, latent = 3, 7 * 6
	g := readGolden(t, "actor-tiny")
	data := backend.Data{Positions: []int32{0, 1, 2}, Stride: 1}
	for i := range samples {
		part := func(name string, size int) []float32 { return g["input0/"+name].Values[i*size:][:size] }
		data.Rows = appendRow(data.Rows, part("account", AccountValues), part("latent", latent),
			part("target", ActionValues))
	}
	EachDevice(t, func(t *testing.T, device backend.Device) {
		r := newRow(AccountValues, latent, ActionValues)
		action := tinyDecider.act(scope{Graph: r.Graph}, r.take(1, AccountValues), view{latent: r.take(7, 6)})
		source := descent(action.Sub(r.take(1, ActionValues)).Square().Mean())
		source.Outputs = append(source.Outputs, plan.Output{Name: "action", Value: action})
		p := Must(device.Compile(source, backend.Config{Batch: samples, Optimiser: Optimiser(0)}))(t)
		defer p.Close()
		Check(t, backend.SetWeights(p, g.under("weight")))
		Check(t, p.Load(data))
		outputs := Must(p.Run(0, 1))(t)
		layout := p.Plan().Outputs
		var actions []float32
		loss := 0.0
		for i := range samples {
			loss += float64(outputs[i*layout.Size]) / samples
			actions = append(actions, layout.Slots[1].Of(outputs[i*layout.Size:])...)
		}
		want := g["output0/action"].Values
		Near(t, "the actions' error", Distance(actions, want)/Norm(want), 0, 1e-4)
		Near(t, "the loss", loss/float64(g["output0/loss"].Values[0]), 1, 1e-4)
		g.compareGradients(t, p)
	})
}

// shaken is a training step whose weights are all off their starting values, some of which are zero.
func shaken(t *testing.T, device backend.Device, source plan.Source, rate float64, rows []float32) backend.Program {
	batch := len(rows) / source.Graph.RowWidth
	p := Must(device.Compile(source, backend.Config{Batch: batch, Optimiser: Optimiser(rate)}))(t)
	t.Cleanup(p.Close)
	layout := p.Plan().Weights
	for i := range layout.Slots {
		layout.Slots[i].Init.Normal += 0.05
	}
	Check(t, p.Write(backend.Weights, layout.Initial(1)))
	data := backend.Data{Rows: rows, Stride: 1}
	for i := range int32(batch) {
		data.Positions = append(data.Positions, i)
	}
	Check(t, p.Load(data))
	return p
}

func noise(count int) []float32 {
	random := rand.New(rand.NewPCG(1, 1))
	values := make([]float32, count)
	for i := range values {
		values[i] = random.Float32()
	}
	return values
}

// unweighed are the weights with which a row would choose among rows, where it has only itself.
var unweighed = regexp.MustCompile(
	`^(actor|critics|director).*\.within\.(query|key_position|content_bias|position_bias)`)

func TestEveryBranchGetsAGradientAndFrozenOnesNone(t *testing.T) {
	for _, name := range []string{"ginar-tiny", "timefound-tiny", "raft-tiny"} {
		a := Agent{named[name], tinyDecider, true}
		encoder := plan.Compile(a.Training(0), plan.Options{})
		Equal(t, encoder.Learned, encoder.Weights.Size)
		for stage, source := range map[string]plan.Source{"offline": a.Offline(0), "online": a.Online(0.5)} {
			p := shaken(t, cpu.Best(), source, 0.01, noise(4*source.Graph.RowWidth))
			before := Must(backend.GetWeights(p))(t)
			Must(p.Run(0, 2))(t)
			after := Must(backend.GetWeights(p))(t)
			for weight, gradient := range gradients(t, p) {
				learns := !isFrozen(a, stage, weight)
				moved := Distance(before[weight].Values, after[weight].Values) > 0
				if moved != learns || (Norm(gradient.Values) > 0) != learns {
					t.Errorf("%s, %s: %s has a gradient of %g", name, stage, weight, Norm(gradient.Values))
				}
			}
		}
	}
}

func isFrozen(a Agent, stage, weight string) bool {
	switch {
	case strings.HasPrefix(weight, "returns"):
		return stage == "online" || a.Coupling() != Joint
	case strings.HasPrefix(weight, directorScope) && stage == "online":
		return true
	default:
		return unweighed.MatchString(weight) || strings.HasPrefix(weight, TargetPrefix)
	}
}

func TestAnAgentsStepsAgreeOnEveryDevice(t *testing.T) {
	a := Agent{named["ginar-tiny"], Decider{Width: 8, Layers: 1, Hidden: 10}, true}
	for _, source := range []func() plan.Source{func() plan.Source {
		return a.Offline(0)
	}, func() plan.Source { return a.Online(0.5) }} {
		train := func(t *testing.T, device backend.Device) ([]float32, []float32) {
			s := source()
			p := shaken(t, device, s, 1e-4, noise(3*s.Graph.RowWidth))
			Must(p.Run(0, 2))(t)
			return Must(p.Read(backend.Gradient))(t), Must(p.Read(backend.Weights))(t)
		}
		gradient, weights := train(t, cpu.Best())
		EachDevice(t, func(t *testing.T, device backend.Device) {
			gotGradient, gotWeights := train(t, device)
			Near(t, "the gradient's error", Distance(gotGradient, gradient)/Norm(gradient), 0, 1e-3)
			Near(t, "the weights' error", Distance(gotWeights, weights)/Norm(weights), 0, 1e-4)
		})
	}
}

// With nothing to imitate, the actor must go where the critic's value is highest. The critic's error is
// small everywhere, so an actor that followed that would not care which way the rewards slope.
func TestTheActorClimbsTheCriticsValue(t *testing.T) {
	a := Agent{Spec: named["timefound-tiny"], Decider: tinyDecider}
	latent := noise(graph.Count(a.Latent()))
	for slope, want := range map[float32]float64{1: 1, -1: 0} {
		var rows []float32
		for i := range 16 {
			size := float32(i) / 15
			trial := Attempt{Action{size, 0.5, 0.5, 0.5, 0.5, 0.5}, slope * size}
			rows = a.AppendSample(rows, &Sample{Attempts: [2]Attempt{trial, trial}}, nil, 0, latent)
		}
		p := shaken(t, cpu.Best(), a.Offline(0), 0.01, rows)
		Must(p.Run(0, 400))(t)
		actor := shaken(t, cpu.Best(), a.Acting(), 0, AppendActing(nil, &Account{}, latent))
		Check(t, backend.SetWeights(actor, Must(backend.GetWeights(p))(t)))
		Near(t, "the long size", float64(Must(actor.Run(0, 1))(t)[0]), want, 0.1)
	}
}

// A bar that always pays 1 and leads to itself is worth 1 / (1 - discount), once the target copies have followed.
func TestTheCriticsLearnTheDiscountedValue(t *testing.T) {
	a := Agent{Spec: named["ginar-tiny"], Decider: Decider{Width: 8, Layers: 1, Hidden: 10}}
	latent := noise(graph.Count(a.Latent()))
	var rows []float32
	for i := range 8 {
		transition := Transition{
			Latent:     latent,
			NextLatent: latent,
			Anchor:     Action{0.5, 0.5, 0.5, 0.5, 0.5, 0.5},
			Reward:     1,
		}
		copy(transition.Taken[:], noise(6 * (i + 1))[6*i:])
		rows = transition.Append(rows)
	}
	p := shaken(t, cpu.Best(), a.Online(0.5), 0.005, rows)
	for round := range 20 {
		Must(p.Run(50*round, 50))(t)
		w := Must(backend.GetWeights(p))(t)
		for name := range w {
			copy(w[name].Values, w[strings.TrimPrefix(name, TargetPrefix)].Values)
		}
		Check(t, backend.SetWeights(p, w))
	}
	Near(t, "the value", -float64(Must(p.Run(1000, 1))(t)[0])/criticClimb, 2, 0.1)
}
