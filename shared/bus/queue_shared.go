package bus

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/barcast/barcast/shared/fault"
)

// MostSideBySide is the most jobs that one worker has in hand.
const MostSideBySide = 64

// WorkSideBySide is Work for jobs that may share a worker. Of a job, sideBySide says how many like it the worker has
// room for. The worker asks for the next job only while it has room, so the rest stay in the queue for other workers.
// After an error it finishes the jobs that it has, and takes no more.
func (q Queue[T]) WorkSideBySide(
	ctx context.Context, b *Bus, sideBySide func(T) int, do func(context.Context, T) error,
) error {
	consumer, err := b.consumer(ctx, q.config())
	if err != nil {
		return err
	}
	room := semaphore.NewWeighted(MostSideBySide)
	group, healthy := fault.WithContext(ctx)
	group.Go(func() error {
		for {
			s := &share{room: room, settled: make(chan struct{})}
			if err := s.grow(healthy, 1); err != nil {
				return err
			}
			delivery, err := nextDelivery(healthy, consumer)
			if err != nil {
				return err
			}
			doInShare := func(job T) error {
				if err := s.grow(healthy, MostSideBySide/max(sideBySide(job), 1)); err != nil {
					return err
				}
				s.settle()
				return do(ctx, job)
			}
			group.Go(func() error {
				return s.releaseAfter(b.take(ctx, delivery, func(delivery jetstream.Msg) error {
					return q.handle(ctx, b, delivery, doInShare)
				}))
			})
			select {
			case <-s.settled:
			case <-healthy.Done():
				return healthy.Err()
			}
		}
	})
	return group.Wait()
}

// A share is the part of a worker's room that one job has.
type share struct {
	room *semaphore.Weighted
	size int
	// settled is closed once the job has all the room that it needs, or has left the queue.
	settled chan struct{}
	once    sync.Once
}

func (s *share) settle() { s.once.Do(func() { close(s.settled) }) }

// grow waits until the share has at least some size.
func (s *share) grow(ctx context.Context, size int) error {
	more := max(size-s.size, 0)
	if err := s.room.Acquire(ctx, int64(more)); err != nil {
		return err
	}
	s.size += more
	return nil
}

// releaseAfter passes a job's outcome on. A job that has failed keeps its share, so that no other starts in it.
func (s *share) releaseAfter(outcome error) error {
	if outcome == nil {
		s.room.Release(int64(s.size))
		s.settle()
	}
	return outcome
}
