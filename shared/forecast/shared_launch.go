package forecast

import (
	"context"
	"fmt"
	"slices"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/fault"
)

// With no memory, every bar of a launch has a stream, and there is one step. With a memory, every series has a stream,
// and its bars are the steps. The memory of a series stays in its stream until a launch has other series.

// sharedSteps bounds a launch with several streams, so that a live bar does not wait long behind another's history.
const sharedSteps = 64

// A request is for the outputs at the last bars of a table. Each launch that takes some of them leaves the rest.
type request struct {
	user    *sharedProgram
	rows    []float32
	bars    int
	outputs []float32
}

// run gives the outputs at the last bars of a table, which has all the rows that their windows read.
func (s *sharedProgram) run(rows []float32, bars int) ([]float32, error) {
	l := s.launcher
	own := &request{user: s, rows: rows, bars: bars}
	l.enqueue(own)
	for {
		select {
		case err := <-s.result:
			return own.outputs, err
		case l.turn <- struct{}{}:
			if len(s.result) == 0 {
				l.launch(l.nextRequests())
			}
			l.endTurn()
		}
	}
}

// enqueue keeps the shortest requests first.
func (l *launcher) enqueue(r *request) {
	l.queueMutex.Lock()
	defer l.queueMutex.Unlock()
	at, _ := slices.BinarySearchFunc(l.queue, r.bars+1, func(other *request, bars int) int { return other.bars - bars })
	l.queue = slices.Insert(l.queue, at, r)
}

func (l *launcher) isRecurrent() bool { return l.program.Plan().Memory.Size > 0 }

// nextRequests takes as many from the queue as there are streams for. It ends those whose series have stopped.
func (l *launcher) nextRequests() (taken []*request) {
	l.queueMutex.Lock()
	defer l.queueMutex.Unlock()
	for room := l.key.streams; len(l.queue) > 0; l.queue = slices.Delete(l.queue, 0, 1) {
		r := l.queue[0]
		streams := r.bars
		if l.isRecurrent() {
			streams = 1
		}
		if streams > room {
			break
		}
		select {
		case <-r.user.stopped:
			r.user.result <- context.Canceled
		default:
			room -= streams
			taken = append(taken, r)
		}
	}
	return taken
}

func (l *launcher) launch(requests []*request) {
	run := l.runSideBySide
	if l.isRecurrent() {
		run = l.runInSteps
	}
	if l.failure == nil && len(requests) > 0 {
		if err := fault.Guard(func() error { return run(requests) }); err != nil {
			l.fail(err)
		}
	}
	for _, r := range requests {
		if l.failure != nil || r.bars == 0 {
			r.user.result <- l.failure
		} else {
			l.enqueue(r)
		}
	}
}

// moveInto adds the first of the request's bars to some data.
func (r *request) moveInto(data *backend.Data, bars int) {
	width := r.user.plan().RowWidth
	before := len(r.rows)/width - r.bars
	for bar := range bars {
		data.Positions = append(data.Positions, int32(len(data.Rows)/width+before+bar))
	}
	data.Rows = extended(data.Rows, r.rows[:(before+bars)*width])
	r.rows = r.rows[bars*width:]
	r.bars -= bars
}

// extended is append that does not copy the first values, so that a series which is alone pays nothing for sharing.
func extended(values, more []float32) []float32 {
	if values == nil {
		return slices.Clip(more)
	}
	return append(values, more...)
}

func (l *launcher) runSideBySide(requests []*request) error {
	data := backend.Data{Stride: 1}
	var sizes []int
	for _, r := range requests {
		sizes = append(sizes, r.bars*l.program.Plan().Outputs.Size)
		r.moveInto(&data, r.bars)
	}
	data.Streams = len(data.Positions)
	outputs, err := l.runOver(data, 1)
	if err != nil {
		return err
	}
	for i, r := range requests {
		r.outputs = outputs[:sizes[i]:sizes[i]]
		outputs = outputs[sizes[i]:]
	}
	return nil
}

// runInSteps takes every request as far as the first one goes, which is the shortest.
func (l *launcher) runInSteps(requests []*request) error {
	steps := requests[0].bars
	if l.key.streams > 1 {
		steps = min(steps, sharedSteps)
	}
	data := backend.Data{Stride: steps, Streams: len(requests)}
	var users []*sharedProgram
	for _, r := range requests {
		r.moveInto(&data, steps)
		users = append(users, r.user)
	}
	if err := l.seat(users); err != nil {
		return err
	}
	outputs, err := l.runOver(data, steps)
	if err != nil {
		return err
	}
	size := l.program.Plan().Outputs.Size
	if len(requests) == 1 {
		requests[0].outputs = extended(requests[0].outputs, outputs)
		return nil
	}
	for sample := range steps * len(requests) {
		r := requests[sample%len(requests)]
		r.outputs = append(r.outputs, outputs[sample*size:][:size]...)
	}
	return nil
}

func (l *launcher) runOver(data backend.Data, steps int) ([]float32, error) {
	if err := l.program.Load(data); err != nil {
		return nil, err
	}
	return l.program.Run(0, steps)
}

// seat gives the first streams the memories of some users.
func (l *launcher) seat(users []*sharedProgram) error {
	if slices.Equal(users, l.seated) {
		return nil
	}
	if err := l.copyOut(); err != nil {
		return err
	}
	l.seated = users
	all := make([]float32, l.program.Size(backend.Memory))
	for stream, user := range users {
		copy(all[stream*l.program.Plan().Memory.Size:], user.memory)
	}
	return l.program.Write(backend.Memory, all)
}

// copyOut brings the memory of each seated user up to date.
func (l *launcher) copyOut() error {
	if l.failure != nil || len(l.seated) == 0 {
		return l.failure
	}
	all, err := l.program.Read(backend.Memory)
	if err != nil {
		return err
	}
	size := l.program.Plan().Memory.Size
	for stream, user := range l.seated {
		user.memory = append(user.memory[:0], all[stream*size:][:size]...)
	}
	return nil
}

// readMemory gives a copy of what the series' stream remembers.
func (s *sharedProgram) readMemory() ([]float32, error) {
	l := s.launcher
	if !l.isRecurrent() {
		return nil, nil
	}
	l.takeTurn()
	defer l.endTurn()
	if slices.Contains(l.seated, s) {
		if err := l.copyOut(); err != nil {
			return nil, err
		}
	}
	memory := make([]float32, s.plan().Memory.Size)
	copy(memory, s.memory)
	return memory, nil
}

// restoreMemory takes over what readMemory gave. It must come before the series' first request.
func (s *sharedProgram) restoreMemory(memory []float32) error {
	if size := s.plan().Memory.Size; len(memory) != size {
		return fmt.Errorf("%d values for a memory of %d", len(memory), size)
	}
	s.memory = memory
	return nil
}
