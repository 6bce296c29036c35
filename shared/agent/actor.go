package agent

import (
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/network"
)

// Actor is an agent's actor on a device.
type Actor struct {
	backend.Program
	batch int
	// rows and positions hold the questions asked since the last answer.
	rows      []float32
	positions []int32
}

// NewActor compiles an actor that works on up to batch accounts at a time. It has no weights yet.
func NewActor(device backend.Device, a network.Agent, batch int) (*Actor, error) {
	program, err := device.Compile(a.Acting(), backend.Config{Batch: batch})
	return &Actor{Program: program, batch: batch}, err
}

// Ask adds an account to act on.
func (a *Actor) Ask(account network.Account, latent []float32) {
	a.rows = network.AppendActing(a.rows, &account, latent)
	a.positions = append(a.positions, int32(len(a.positions)))
}

// Answer gives an action for each account asked about since the last answer.
func (a *Actor) Answer() ([]network.Action, error) {
	count := len(a.positions)
	steps := (count + a.batch - 1) / a.batch
	data := backend.Data{Rows: a.rows, Positions: a.positions, Stride: steps, Streams: (count + steps - 1) / steps}
	a.rows = a.rows[:0]
	a.positions = a.positions[:0]
	if err := a.Load(data); err != nil {
		return nil, err
	}
	outputs, err := a.Run(0, steps)
	if err != nil {
		return nil, err
	}
	// Question i went to stream i/steps at step i%steps, and the outputs are in order of step.
	actions := make([]network.Action, count)
	for i := range actions {
		row := i%steps*data.Streams + i/steps
		copy(actions[i][:], outputs[row*a.Plan().Outputs.Size:])
	}
	return actions, nil
}

// Act is Ask and Answer for one account.
func (a *Actor) Act(account network.Account, latent []float32) (network.Action, error) {
	a.Ask(account, latent)
	actions, err := a.Answer()
	if err != nil {
		return network.Action{}, err
	}
	return actions[0], nil
}
