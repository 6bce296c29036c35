package forecast

import (
	"context"
	"sync"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/fault"
)

// A checkpoint is the same program for every series. So a process compiles it once, and the bars that several series
// ask about while a launch is under way go together in the next (shared_launch.go). A forward pass gives a stream the
// same bytes in any batch, so no forecast depends on its company.

// A programKey names a forward pass on a device.
type programKey struct {
	device, checkpoint string
	latent             bool
	streams            int
	// run is set for a network with a memory, whose streams are counted for the series of one run.
	run string
}

var (
	launchersMutex sync.Mutex
	launchers      = map[programKey]*launcher{}
)

// A launcher is the one program of some series.
type launcher struct {
	key programKey
	// launchersMutex guards the counts of its users. When none is active, stop is closed, and when none is open the
	// program is.
	active, open int
	stop         chan struct{}
	// program or failure is set once compiled is closed.
	compiled chan struct{}
	program  backend.Program

	// turn holds a token while the program is in use. It guards the next two fields, and the memory of every user.
	turn    chan struct{}
	failure error
	// seated are the users whose memory is in the program's streams, in order.
	seated []*sharedProgram

	queueMutex sync.Mutex
	queue      []*request
}

// A sharedProgram is one series' use of a launcher.
type sharedProgram struct {
	launcher *launcher
	// stopped is the Done channel of the series' context.
	stopped <-chan struct{}
	// result ends the series' request, of which it has one at a time.
	result chan error
	// memory is the series' own while it is not seated. Nil stands for zeros.
	memory []float32
	close  func()
}

// A compiler builds a program that the channel stops.
type compiler func(stop <-chan struct{}) (backend.Program, error)

// shareProgram gives a series the program of a key. Only its first user compiles it.
func shareProgram(ctx context.Context, key programKey, compile compiler) (*sharedProgram, error) {
	l, isNew := joinLauncher(key)
	deactivate := sync.OnceFunc(l.deactivate)
	forget := context.AfterFunc(ctx, deactivate)
	shared := &sharedProgram{launcher: l, stopped: ctx.Done(), result: make(chan error, 1)}
	shared.close = sync.OnceFunc(func() {
		forget()
		deactivate()
		l.leave()
	})
	if isNew {
		l.compile(compile)
	}
	<-l.compiled
	if l.program == nil {
		shared.close()
		return nil, l.failure
	}
	return shared, nil
}

func joinLauncher(key programKey) (l *launcher, isNew bool) {
	launchersMutex.Lock()
	defer launchersMutex.Unlock()
	l, found := launchers[key]
	if !found {
		l = &launcher{key: key, stop: make(chan struct{}), compiled: make(chan struct{}), turn: make(chan struct{}, 1)}
		launchers[key] = l
	}
	l.active++
	l.open++
	return l, !found
}

func (l *launcher) compile(compile compiler) {
	defer close(l.compiled)
	err := fault.Guard(func() (err error) {
		l.program, err = compile(l.stop)
		return err
	})
	if err != nil {
		l.program = nil
		l.fail(err)
	}
}

// fail ends the launcher's use, so that the series which try again get a new one.
func (l *launcher) fail(err error) {
	l.failure = err
	launchersMutex.Lock()
	defer launchersMutex.Unlock()
	l.unlist()
}

func (l *launcher) unlist() {
	if launchers[l.key] == l {
		delete(launchers, l.key)
	}
}

// deactivate stops the program, even within a launch, once no user wants more of it.
func (l *launcher) deactivate() {
	launchersMutex.Lock()
	defer launchersMutex.Unlock()
	l.active--
	if l.active == 0 {
		l.unlist()
		close(l.stop)
	}
}

// leave frees the program after its last user.
func (l *launcher) leave() {
	launchersMutex.Lock()
	l.open--
	last := l.open == 0
	launchersMutex.Unlock()
	if last && l.program != nil {
		l.program.Close()
	}
}

func (l *launcher) takeTurn() { l.turn <- struct{}{} }

func (l *launcher) endTurn() { <-l.turn }

func (s *sharedProgram) plan() *plan.Plan { return s.launcher.program.Plan() }
