package forecast

import (
	"context"
	"slices"
	"sync"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/fault"
)

// A network with no memory is the same program for every series. So a process compiles each checkpoint once, and the
// rows that several series ask about while a launch is under way go together in the next. A forward pass gives a row
// the same bytes in any batch, so no forecast depends on its company.

// A programKey names a forward pass on a device.
type programKey struct {
	device, checkpoint string
	latent             bool
}

var (
	launchersMutex sync.Mutex
	launchers      = map[programKey]*launcher{}
)

// A launcher is the one program of some series.
type launcher struct {
	// users is guarded by launchersMutex. When it falls to zero, stop is closed.
	users int
	stop  chan struct{}
	// program or err is set once compiled is closed.
	compiled chan struct{}
	program  backend.Program
	err      error
	streams  int

	// turn is held during a launch. queueMutex guards the requests that wait for one.
	turn, queueMutex sync.Mutex
	queue            []*request
}

// A request is one step of some streams. The launch that takes it sets the rest, while it has the turn.
type request struct {
	data    backend.Data
	done    bool
	outputs []float32
	err     error
}

// sharedProgram is one series' use of a launcher. It takes one step at a time, with a stream for each position.
type sharedProgram struct {
	backend.Program
	launcher *launcher
	data     backend.Data
	// leave ends the use. That also happens when the series' context ends.
	leave func()
}

// shareProgram gives a series the program of a key. Only its first user calls compile, with the channel that stops it.
func shareProgram(
	ctx context.Context, key programKey, streams int, compile func(stop <-chan struct{}) (backend.Program, error),
) (backend.Program, error) {
	l, isNew := joinLauncher(key, streams)
	leave := sync.OnceFunc(func() { l.leave(key) })
	forget := context.AfterFunc(ctx, leave)
	shared := &sharedProgram{launcher: l, leave: func() {
		forget()
		leave()
	}}
	if isNew {
		l.compile(compile)
	}
	<-l.compiled
	if l.err != nil {
		shared.leave()
		return nil, l.err
	}
	shared.Program = l.program
	return shared, nil
}

func joinLauncher(key programKey, streams int) (l *launcher, isNew bool) {
	launchersMutex.Lock()
	defer launchersMutex.Unlock()
	l, found := launchers[key]
	if !found {
		l = &launcher{stop: make(chan struct{}), compiled: make(chan struct{}), streams: streams}
		launchers[key] = l
	}
	l.users++
	return l, !found
}

func (l *launcher) compile(compile func(stop <-chan struct{}) (backend.Program, error)) {
	defer close(l.compiled)
	l.err = fault.Guard(func() (err error) {
		l.program, err = compile(l.stop)
		return err
	})
}

// leave frees the program after its last user.
func (l *launcher) leave(key programKey) {
	launchersMutex.Lock()
	l.users--
	last := l.users == 0
	if last {
		delete(launchers, key)
	}
	launchersMutex.Unlock()
	if !last {
		return
	}
	close(l.stop)
	<-l.compiled
	l.turn.Lock()
	defer l.turn.Unlock()
	if l.err == nil {
		l.program.Close()
	}
}

func (s *sharedProgram) Close() { s.leave() }

// Write and Read are only for the memory, which is empty.
func (s *sharedProgram) Write(backend.State, []float32) error  { return nil }
func (s *sharedProgram) Read(backend.State) ([]float32, error) { return nil, nil }

func (s *sharedProgram) Load(data backend.Data) error {
	s.data = data
	return data.Check(s.Plan())
}

func (s *sharedProgram) Run(_, _ int) ([]float32, error) {
	l := s.launcher
	own := &request{data: s.data}
	s.data = backend.Data{}
	l.queueMutex.Lock()
	l.queue = append(l.queue, own)
	l.queueMutex.Unlock()

	l.turn.Lock()
	defer l.turn.Unlock()
	for !own.done {
		l.launch(l.nextRequests())
	}
	return own.outputs, own.err
}

// nextRequests takes as many from the queue as there are streams for.
func (l *launcher) nextRequests() []*request {
	l.queueMutex.Lock()
	defer l.queueMutex.Unlock()
	count := 1
	streams := len(l.queue[0].data.Positions)
	for count < len(l.queue) && streams+len(l.queue[count].data.Positions) <= l.streams {
		streams += len(l.queue[count].data.Positions)
		count++
	}
	taken := slices.Clone(l.queue[:count])
	l.queue = slices.Delete(l.queue, 0, count)
	return taken
}

func (l *launcher) launch(requests []*request) {
	var outputs []float32
	err := fault.Guard(func() (err error) {
		outputs, err = l.run(requests)
		return err
	})
	for _, r := range requests {
		r.done = true
		r.err = err
		if err == nil {
			size := len(r.data.Positions) * l.program.Plan().Outputs.Size
			r.outputs = outputs[:size:size]
			outputs = outputs[size:]
		}
	}
}

func (l *launcher) run(requests []*request) ([]float32, error) {
	select {
	case <-l.stop:
		return nil, context.Canceled
	default:
	}
	if err := l.program.Load(together(l.program.Plan(), requests)); err != nil {
		return nil, err
	}
	return l.program.Run(0, 1)
}

// together puts the tables of some requests one after another.
func together(p *plan.Plan, requests []*request) backend.Data {
	if len(requests) == 1 {
		return requests[0].data
	}
	all := backend.Data{Stride: 1}
	for _, r := range requests {
		first := int32(len(all.Rows) / p.RowWidth)
		all.Rows = append(all.Rows, r.data.Rows...)
		for _, position := range r.data.Positions {
			all.Positions = append(all.Positions, first+position)
		}
	}
	all.Streams = len(all.Positions)
	return all
}
