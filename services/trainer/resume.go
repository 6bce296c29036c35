package trainer

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"time"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/store"
)

const (
	// saveTimeout bounds a save, which goes on after the job's context has ended so that a stopped trainer loses no
	// steps.
	saveTimeout = time.Minute
	// savingBytes is the memory that each value takes while it is read from the device and encoded.
	savingBytes = 24
)

// loopState is all that an interrupted loop needs to go on exactly. It has no random state, since noise depends only
// on the seed and the step. Its fields are stored by name.
type loopState struct {
	// Step counts those that have been taken.
	Step int
	// Stopped is set once the scores have stopped improving.
	Stopped bool
	// States has each program's weights, optimiser and memory, and Averages its average of the weights. They are filled
	// only in the store.
	States   [][backend.Average][]float32
	Averages [][]float32
	// LossSum is over the steps since the last score.
	LossSum float64
	// Curve is the scores so far. Best is the one with the lowest validation loss, and Weights are what it scored.
	Curve   []checkpoint.Score
	Best    checkpoint.Score
	Weights weights
}

// stateOf is where one state of a program is stored.
func (s *loopState) stateOf(program int, state backend.State) *[]float32 {
	if state == backend.Average {
		return &s.Averages[program]
	}
	return &s.States[program][state]
}

// save stores the loop's state. If there is no memory for that, training goes on without it.
func (l *loop) save(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	if err := l.finishScore(); err != nil {
		return err
	}
	programs := l.learner.programs()
	var claim memory.Claim
	defer claim.Release()
	if err := claim.Take(memory.Host(), savingBytes*stateValues(programs)); err != nil {
		slog.Warn("the progress of a training is not saved", "key", l.key, "reason", err)
		return nil
	}
	saved := l.state
	saved.States = make([][backend.Average][]float32, len(programs))
	saved.Averages = make([][]float32, len(programs))
	for i, program := range programs {
		for state := range backend.States {
			*saved.stateOf(i, state), err = program.Read(state)
			if err != nil {
				return err
			}
		}
	}
	return store.PutSealed(ctx, l.store, l.key, &saved)
}

func stateValues(programs []backend.Program) (count int) {
	for _, program := range programs {
		for state := range backend.States {
			count += program.Size(state)
		}
	}
	return count
}

// resume takes up the saved state, if there is one.
func (l *loop) resume(ctx context.Context) error {
	saved, err := store.GetSealed[loopState](ctx, l.store, l.key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	programs := l.learner.programs()
	if saved.Averages == nil { // Format 1 had none.
		saved.Averages = make([][]float32, len(saved.States))
	}
	if !saved.fits(programs) {
		slog.Warn("a training starts its stage again, since it was saved on another kind of device", "key", l.key)
		return nil
	}
	for i, program := range programs {
		for state := range backend.States {
			if err := program.Write(state, *saved.stateOf(i, state)); err != nil {
				return err
			}
		}
	}
	l.state = saved
	l.state.States = nil
	l.state.Averages = nil
	return nil
}

// fits reports whether saved states have the sizes of some programs'. A GPU may keep a memory in half the space.
func (s *loopState) fits(programs []backend.Program) bool {
	if len(s.States) != len(programs) {
		return false
	}
	for i, program := range programs {
		for state := range backend.States {
			if len(*s.stateOf(i, state)) != program.Size(state) {
				return false
			}
		}
	}
	return true
}
