// Package prefetch lets a producer work while its consumer does.
package prefetch

import (
	"bufio"
	"io"
	"iter"
	"sync"

	"github.com/barcast/barcast/shared/fault"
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
// A panic in the sequence becomes its last error.
func Of[T any](values iter.Seq2[T, error]) iter.Seq2[T, error] {
	type result struct {
		value T
		err   error
	}
	return func(yield func(T, error) bool) {
		results := make(chan result)
		stop := make(chan struct{})
		var producer fault.Group
		producer.Go(func() error {
			defer close(results)
			for value, err := range values {
				select {
				case results <- result{value, err}:
				case <-stop:
					return nil
				}
			}
			return nil
		})
		defer func() {
			close(stop)
			_ = producer.Wait() // If the loop ended early, nobody wants what came after.
		}()
		for r := range results {
			if !yield(r.value, r.err) {
				return
			}
		}
		if err := producer.Wait(); err != nil {
			var none T
			yield(none, err)
		}
	}
}

const blockSize = 1 << 18

// Reader reads a stream in a goroutine of its own, until it ends or stop is called. A panic there becomes its error.
func Reader(from io.Reader) (_ io.Reader, stop func()) {
	r, w := io.Pipe()
	go func() {
		w.CloseWithError(fault.Guard(func() error { return copyBlocks(w, from) }))
	}()
	return bufio.NewReaderSize(r, blockSize), func() { r.CloseWithError(io.ErrClosedPipe) }
}

// copyBlocks writes only whole blocks but for the last, since each write to a pipe waits for its reader. It returns the
// source's own error, which io.ReadFull would not tell from a short last block.
func copyBlocks(to io.Writer, from io.Reader) error {
	block := make([]byte, blockSize)
	for {
		filled := 0
		var readErr error
		for filled < blockSize && readErr == nil {
			var count int
			count, readErr = from.Read(block[filled:])
			filled += count
		}
		if _, err := to.Write(block[:filled]); err != nil {
			return err
		}
		if readErr != nil {
			return readErr
		}
	}
}
