package trainer

import (
	"cmp"
	"maps"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/ahead"
	"github.com/barcast/barcast/shared/fault"
)

// A kit compiles programs and closes them together. After its first error it does nothing.
type kit struct {
	device  backend.Device
	closers []func()
	err     error
}

// own takes a program that has just been made, or the reason why it was not.
func own[P backend.Program](k *kit, make func() (P, error)) (p P) {
	if k.err == nil {
		if p, k.err = make(); k.err == nil {
			k.closers = append(k.closers, p.Close)
		}
	}
	return p
}

func (k *kit) compile(source plan.Source, config backend.Config) backend.Program {
	return own(k, func() (backend.Program, error) { return k.device.Compile(source, config) })
}

// learning compiles a training step. Its weights are those given, and the rest are drawn from its seed.
func (k *kit) learning(source plan.Source, config backend.Config, given weights) backend.Program {
	p := k.compile(source, config)
	if k.err == nil {
		layout := p.Plan().Weights
		k.err = fault.Permanent(backend.SetWeights(p, merged(layout.Unpack(layout.Initial(uint64(config.Seed))), given)))
	}
	return p
}

func (k *kit) load(p backend.Program, data backend.Data) {
	if k.err == nil {
		k.err = p.Load(data)
	}
}

// beside starts to compile more programs at the same time. They are ready once wait has returned no error.
func (k *kit) beside(compile func(*kit)) (wait func() error) {
	other := &kit{device: k.device, err: k.err}
	wait = ahead.Start(func() error {
		compile(other)
		return other.err
	})
	k.closers = append(k.closers, func() {
		_ = wait() // whoever needed the programs has had the error
		other.close()
	})
	return wait
}

// await waits for a data set, and reports whether the kit can go on.
func (k *kit) await(d *dataset) bool {
	k.err = cmp.Or(d.filled(), k.err)
	return k.err == nil
}

func (k *kit) close() {
	for _, closer := range k.closers {
		closer()
	}
}

// merged has the weights of all sets. Of those with the same name, it has the last.
func merged(sets ...weights) weights {
	all := weights{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

// descend takes steps of a program whose one output is a loss, and gives each step's mean.
func descend(p backend.Program, first, steps int) (losses []float64, err error) {
	outputs, err := p.Run(first, steps)
	for step := 0; step < steps && err == nil; step++ {
		losses = append(losses, meanLoss(p.Plan(), outputs[step*len(outputs)/steps:][:len(outputs)/steps]))
	}
	return losses, err
}
