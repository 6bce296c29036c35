package plugin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// lastWords passes on what a program prints, and keeps the end of it.
type lastWords struct {
	mutex sync.Mutex
	to    io.Writer
	kept  []byte
}

func (w *lastWords) Write(text []byte) (int, error) {
	const most = 1000
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.kept = append(w.kept, text...)
	w.kept = w.kept[max(len(w.kept)-most, 0):]
	_, _ = w.to.Write(text) // The program must not stall because nobody reads its words.
	return len(text), nil
}

// quote adds the last line that was printed to a failure.
func (w *lastWords) quote(failure error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	text := strings.TrimSpace(string(w.kept))
	if text == "" {
		return failure
	}
	return fmt.Errorf("%w; the last that it printed was %q", failure, text[strings.LastIndexByte(text, '\n')+1:])
}

// process is a plug-in's program, from its start until it ends or is killed.
type process struct {
	command *exec.Cmd
	input   io.WriteCloser
	pipe    *os.File
	output  *bufio.Reader
	printed *lastWords
	// ended is closed when the command's ProcessState is known.
	ended chan struct{}
}

// isSecret reports whether a variable holds one of barcast's own passwords or tokens, which a plug-in has no use for.
func isSecret(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	isOurs := strings.HasPrefix(name, "BARCAST_")
	return isOurs && (strings.Contains(name, "TOKEN") || strings.Contains(name, "PASSWORD"))
}

func startProcess(command string, log io.Writer) (*process, error) {
	p := &process{command: shell(command), printed: &lastWords{to: log}, ended: make(chan struct{})}
	p.command.Env = slices.DeleteFunc(os.Environ(), isSecret)
	p.command.Stderr = p.printed
	p.command.WaitDelay = time.Second
	var err error
	p.input, err = p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	// This pipe is not the command's own, since that would close before its last answer was read.
	pipe, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p.pipe = pipe
	p.output = bufio.NewReaderSize(pipe, 1<<16)
	p.command.Stdout = theirs
	if err := p.command.Start(); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	go func() {
		_ = p.command.Wait() // ProcessState tells how it ended.
		killGroup(p.command)
		close(p.ended)
	}()
	return p, nil
}

// stop gives the program some time to end by itself, and then kills it with all that it started.
func (p *process) stop(patience time.Duration) (endedItself bool) {
	defer p.pipe.Close()
	select {
	case <-p.ended:
		return true
	case <-time.After(patience):
	}
	killGroup(p.command)
	<-p.ended
	return false
}

// A crash is the end of a program that was asked something.
type crash struct{ state *os.ProcessState }

func (c crash) Error() string { return "it ended without an answer (" + c.state.String() + ")" }

// killed reports whether a signal ended it. A shell reports that as a status above 128.
func (c crash) killed() bool { return c.state.ExitCode() < 0 || c.state.ExitCode() > 128 }

// exchange sends one stream and reads one. After an error the process has been stopped.
func (p *process) exchange(ctx context.Context, stream []byte, timeout time.Duration) (table, error) {
	type result struct {
		answer table
		err    error
	}
	done := make(chan result, 1)
	go func() { _, _ = p.input.Write(stream) }() // A program that does not read it gives no answer either.
	go func() {
		answer, err := p.read()
		done <- result{answer, err}
	}()
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case r := <-done:
		if r.err == nil {
			return r.answer, nil
		}
		if p.stop(2 * time.Second) {
			return table{}, p.printed.quote(crash{p.command.ProcessState})
		}
		return table{}, p.printed.quote(fmt.Errorf("its answer is no Arrow stream: %w", r.err))
	case <-timer.C:
		p.stop(0)
		return table{}, p.printed.quote(fmt.Errorf("it gave no answer in %v, and was stopped", timeout))
	case <-ctx.Done():
		p.stop(0)
		return table{}, ctx.Err()
	}
}

// read takes the next answer. Whatever comes before it is text that the program printed: a stream begins with a byte
// that UTF-8 never has.
func (p *process) read() (table, error) {
	const streamStart = 0xFF
	for {
		if _, err := p.output.Peek(1); err != nil {
			return table{}, err
		}
		ahead, _ := p.output.Peek(p.output.Buffered())
		text := slices.Index(ahead, streamStart)
		if text == 0 {
			return decode(p.output)
		}
		if text < 0 {
			text = len(ahead)
		}
		if _, err := io.CopyN(p.printed, p.output, int64(text)); err != nil {
			return table{}, err
		}
	}
}
