package kernels

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/plan"
)

// WithFallback is a device that compiles for first, and for spare whatever first cannot build or hold. It logs a
// warning when that happens, and from then on its name says so.
func WithFallback(first, spare backend.Device) backend.Device {
	return &fallback{first: first, spare: spare}
}

type fallback struct {
	first, spare backend.Device
	used         atomic.Bool
}

func (f *fallback) Name() string {
	if f.used.Load() {
		return f.spare.Name() + ", in place of " + f.first.Name()
	}
	return f.first.Name()
}

func (f *fallback) SideBySide() int { return f.first.SideBySide() }

func (f *fallback) Compile(source plan.Source, config backend.Config) (backend.Program, error) {
	program, err := f.first.Compile(source, config)
	if err != nil {
		return f.compileOnSpare(source, config, err)
	}
	return &movableProgram{Program: program, device: f, source: &source, config: config}, nil
}

// compileOnSpare follows a failure of the first device.
func (f *fallback) compileOnSpare(source plan.Source, config backend.Config, failure error) (backend.Program, error) {
	if errors.Is(failure, context.Canceled) {
		return nil, failure
	}
	program, err := f.spare.Compile(source, config)
	if err != nil {
		return nil, fmt.Errorf("on the %s %w, and on %s %s", f.spare.Name(), err, f.first.Name(), failure.Error())
	}
	if !f.used.Swap(true) {
		slog.Warn("using the "+f.spare.Name()+" in place of "+f.first.Name(), "reason", failure)
	}
	return program, nil
}

// A movableProgram moves to the spare device if its first data set does not fit on the first.
type movableProgram struct {
	backend.Program
	device *fallback
	// source is nil once some data has been loaded.
	source *plan.Source
	config backend.Config
}

func (m *movableProgram) Load(data backend.Data) error {
	source := m.source
	m.source = nil
	failure := m.Program.Load(data)
	if source == nil || !memory.IsShortage(failure) {
		return failure
	}
	moved, err := m.device.compileOnSpare(*source, m.config, failure)
	if err != nil {
		return err
	}
	left := m.Program
	defer left.Close()
	m.Program = moved
	if err := copyState(backend.Weights, left, moved); err != nil {
		return err
	}
	// With mixed precision the memory is in the device's own form, so it cannot have been written from outside yet.
	if !m.config.MixedPrecision {
		if err := copyState(backend.Memory, left, moved); err != nil {
			return err
		}
	}
	return moved.Load(data)
}

func copyState(state backend.State, from, to backend.Program) error {
	values, err := from.Read(state)
	if err != nil {
		return err
	}
	return to.Write(state, values)
}
