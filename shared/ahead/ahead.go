// Package ahead lets a producer work while its consumer does.
package ahead

import (
	"bufio"
	"io"
	"iter"
	"sync"
)

// Buffers is how many values are alive at once, for a producer that reuses its storage in turn.
const Buffers = 2

// Start does some work in a goroutine of its own. Each call of wait gives its result, or repeats its panic.
func Start(work func() error) (wait func() error) {
	wait = sync.OnceValue(work)
	go func() {
		defer func() { _ = recover() }()
		_ = wait()
	}()
	return wait
}

// Of runs a sequence in a goroutine of its own, one value ahead. That has ended when the loop over the result has.
func Of[T any](values iter.Seq2[T, error]) iter.Seq2[T, error] {
	type result struct {
		value T
		err   error
	}
	return func(yield func(T, error) bool) {
		results, stop := make(chan result), make(chan struct{})
		go func() {
			defer close(results)
			for value, err := range values {
				select {
				case results <- result{value, err}:
				case <-stop:
					return
				}
			}
		}()
		defer func() {
			close(stop)
			for range results {
				continue
			}
		}()
		for r := range results {
			if !yield(r.value, r.err) {
				return
			}
		}
	}
}

// Reader reads a stream in a goroutine of its own, until it ends or stop is called.
func Reader(from io.Reader) (_ io.Reader, stop func()) {
	const size = 1 << 18
	r, w := io.Pipe()
	go func() {
		block, err := make([]byte, size), error(nil)
		for err == nil {
			n := 0
			for read := 0; n < size && err == nil; n += read {
				read, err = from.Read(block[n:])
			}
			if _, stopped := w.Write(block[:n]); stopped != nil {
				return
			}
		}
		w.CloseWithError(err)
	}()
	return bufio.NewReaderSize(r, size), func() { r.CloseWithError(io.ErrClosedPipe) }
}
