package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

// A program that ends during a call is started again, and asked again. One that was killed has done nothing wrong, so
// it gets more tries.
const (
	triesAfterExit = 3
	triesAfterKill = 20
)

// Host runs one plug-in's program, and starts it again when it has ended. It takes one call at a time.
type Host struct {
	// Command is a line for the shell, and Name is what runs call it.
	Command, Name string
	// Log takes all that the program prints.
	Log io.Writer
	// Timeout bounds the program's start.
	Timeout time.Duration
	// Lasting is for the Description.
	Lasting bool

	mutex       sync.Mutex
	process     *process
	description Description
	closed      bool
	// fits has the training that the process has had for each instance.
	fits map[string]string
}

// Start runs the program, and gives its description.
func (h *Host) Start(ctx context.Context) (Description, error) {
	answer := h.answer(ctx, request{Call: describeCall})
	if ctx.Err() != nil {
		return Description{}, ctx.Err()
	}
	if answer.Error != "" {
		return Description{}, fmt.Errorf("the plug-in %q did not start: %s", h.Command, answer.Error)
	}
	return answer.Description, nil
}

// Serve answers calls on a bus until the context ends. It returns as soon as they can be made.
func (h *Host) Serve(ctx context.Context, b *bus.Bus) error {
	return b.ServePlugin(ctx, h.Name, func(data []byte) []byte {
		var answer reply
		asked, err := parseRequest(data)
		if err == nil {
			answer = h.answer(ctx, asked)
		} else {
			answer.Error = err.Error()
		}
		sealed, _ := store.Seal(&answer) // A reply has only types that gob takes.
		return sealed
	})
}

// Close ends the program. The context of Serve must have ended.
func (h *Host) Close() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.closed = true
	if h.process != nil {
		_ = h.process.input.Close() // That tells it to end.
		h.process.stop(time.Second)
		h.process = nil
	}
}

func (h *Host) answer(ctx context.Context, asked request) (answer reply) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	var exits, kills int
	again := retry.Policy{First: 10 * time.Millisecond, Longest: 200 * time.Millisecond}
	again.Retryable = func(err error) bool {
		ended, crashed := errors.AsType[crash](err)
		if crashed && ended.killed() {
			kills++
		} else {
			exits++
		}
		// One that has never started has not been working for some tries to bring back.
		hasWorked := h.description.Role != "" || exits == 0
		return crashed && hasWorked && exits < triesAfterExit && kills < triesAfterKill
	}
	err := again.Do(ctx, func() (err error) {
		answer, err = h.try(ctx, asked)
		return err
	})
	if err != nil {
		answer.Error = err.Error()
	}
	return answer
}

func (h *Host) try(ctx context.Context, asked request) (reply, error) {
	if err := h.start(ctx); err != nil {
		return reply{}, err
	}
	answer := reply{Description: h.description}
	if asked.Call == describeCall {
		return answer, nil
	}
	if asked.Call != fitCall && h.fits[asked.Instance] != asked.Fit {
		answer.Unfitted = true
		return answer, nil
	}
	if asked.Call == fitCall {
		delete(h.fits, asked.Instance)
	}
	var err error
	answer.Table, err = h.exchange(ctx, asked.stream, asked.Timeout)
	if err != nil {
		return answer, err
	}
	h.fits[asked.Instance] = asked.Fit
	return answer, nil
}

// start runs the program if it is not running, and asks it what it is.
func (h *Host) start(ctx context.Context) error {
	if h.closed {
		return errors.New("its host has stopped")
	}
	if h.process != nil {
		return nil
	}
	hash, _, err := Hash(h.Command)
	if err != nil {
		return err
	}
	stream, err := (&request{Call: describeCall}).appendStream(nil)
	if err != nil {
		return err
	}
	h.process, err = startProcess(h.Command, h.Log)
	if err != nil {
		return err
	}
	h.fits = map[string]string{}
	said, err := h.exchange(ctx, stream, h.Timeout)
	if err != nil {
		h.stop()
		return err
	}
	description, err := parseDescription(said.Metadata)
	if err != nil {
		h.stop()
		return err
	}
	description.Hash = hash
	description.Lasting = h.Lasting
	description.HostID = cmp.Or(h.description.HostID, newHostID())
	h.description = description
	return nil
}

func newHostID() string { return fmt.Sprintf("%016x", rand.Uint64()) }

func (h *Host) stop() {
	if h.process != nil {
		h.process.stop(0)
		h.process = nil
	}
}

// exchange gives the program's answer, or the error that it answered with.
func (h *Host) exchange(ctx context.Context, stream []byte, timeout time.Duration) (table, error) {
	answer, err := h.process.exchange(ctx, stream, timeout)
	if err != nil {
		h.process = nil
		return answer, err
	}
	if text := answer.Metadata["error"]; text != "" {
		return table{}, fmt.Errorf("%.1000s", strings.Join(strings.Fields(text), " "))
	}
	return answer, nil
}
