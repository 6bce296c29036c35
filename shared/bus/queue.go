package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

const (
	// ackWait is how long a silent worker keeps its job.
	ackWait = 6 * time.Second
	// fetchWait is how long a worker waits for a job before it asks again.
	fetchWait = 5 * time.Second
)

var jobsStream = jetstream.StreamConfig{
	Name:                 "barcast-jobs",
	Subjects:             []string{"barcast-jobs.*.*"},
	Retention:            jetstream.WorkQueuePolicy,
	MaxMsgsPerSubject:    1,
	DiscardNewPerSubject: true,
}

// uploadsStream has an age limit, since an upload is only a step on the way to the store, and may be abandoned.
var uploadsStream = jetstream.StreamConfig{
	Name:     "barcast-uploads",
	Subjects: []string{"barcast-uploads.*"},
	MaxAge:   7 * 24 * time.Hour,
}

// Upload is the log in which a client hands bars to the ingest service.
func Upload(name string) Topic {
	return Topic{Stream: uploadsStream.Name, Subject: uploadsStream.Name + "." + name}
}

// Queue is a work queue of jobs of type T. A job stays in it until a worker has finished it.
type Queue[T interface{ Check() error }] struct {
	Name string
	// Serial allows only one job at a time among all workers.
	Serial bool
	// Tidy, if set, drops what a job needed, once the job can no longer come again.
	Tidy func(context.Context, *Bus, T) error
}

func (q Queue[T]) subject(job string) string { return jobsStream.Name + "." + q.Name + "." + job }

// config is that of the consumer that all workers share.
func (q Queue[T]) config() jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{Durable: q.Name, FilterSubject: q.subject("*")}
	if q.Serial {
		config.MaxAckPending = 1
	}
	return config
}

// Submit adds a job, unless one of that name is waiting or running.
func (q Queue[T]) Submit(ctx context.Context, b *Bus, name string, job T) error {
	data, err := encodeRecord(ctx, b, job)
	if err != nil {
		return err
	}
	// An autoscaler reads the queue's depth from its consumer, which must be there even while no worker is.
	if _, err := b.consumer(ctx, q.config()); err != nil {
		return err
	}
	err = request(ctx, func(ctx context.Context) error {
		_, err := b.js.Publish(ctx, q.subject(name), data)
		return err
	})
	if subjectFull(err) {
		return nil
	}
	return err
}

// Work takes jobs one at a time. If do fails, the job goes back to the queue and Work returns the error.
func (q Queue[T]) Work(ctx context.Context, b *Bus, do func(context.Context, T) error) error {
	return q.WorkSideBySide(ctx, b, func(T) int { return 1 }, do)
}

// handle decodes a job and does it.
func (q Queue[T]) handle(ctx context.Context, b *Bus, delivery jetstream.Msg, do func(T) error) error {
	job, err := decodeRecord[T](ctx, b, delivery.Subject(), delivery.Data())
	if errors.Is(err, store.ErrNewer) || errors.As(err, &bulkError{}) {
		return err
	}
	if err != nil {
		return malformed{err}
	}
	if err := job.Check(); err != nil {
		return malformed{err}
	}
	if err := do(job); err != nil {
		return err
	}
	if q.Tidy == nil {
		return nil
	}
	if err := request(ctx, delivery.DoubleAck); err != nil {
		return err
	}
	return q.Tidy(ctx, b, job)
}

// consumer gives a work queue's durable consumer, and creates it if it is missing.
func (b *Bus) consumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	config.AckPolicy = jetstream.AckExplicitPolicy
	config.AckWait = ackWait
	var consumer jetstream.Consumer
	err := request(ctx, func(ctx context.Context) (err error) {
		consumer, err = b.js.Consumer(ctx, jobsStream.Name, config.Durable)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			consumer, err = b.js.CreateConsumer(ctx, jobsStream.Name, config)
		}
		return err
	})
	return consumer, err
}

// nextDelivery waits for a work queue's next message.
func nextDelivery(ctx context.Context, consumer jetstream.Consumer) (jetstream.Msg, error) {
	for {
		waiting, cancel := context.WithTimeout(ctx, fetchWait)
		delivery, err := consumer.Next(jetstream.FetchContext(waiting))
		cancel()
		switch {
		case errors.Is(err, nats.ErrNoResponders):
			return nil, err // The consumer may be gone, so the caller must start again.
		case !unanswered(err) && !errors.Is(err, jetstream.ErrNoMessages):
			return delivery, err
		}
		if err := retry.Sleep(ctx, doubtPause); err != nil {
			return nil, err
		}
	}
}

// take does a message, and then acknowledges it or hands it back.
func (b *Bus) take(ctx context.Context, delivery jetstream.Msg, do func(jetstream.Msg) error) error {
	err := whileHolding(delivery, do)
	if isMalformed(err) {
		err = b.deadLetter(ctx, jobsStream.Name, delivery.Subject(), delivery.Data(), err)
	}
	if errors.Is(err, store.ErrNewer) || errors.As(err, &bulkError{}) {
		// A later release will understand it, or the store will be back. The jobs behind it go first.
		return errors.Join(err, delivery.NakWithDelay(time.Minute))
	}
	if err != nil {
		return errors.Join(err, delivery.Nak())
	}
	err = request(ctx, delivery.DoubleAck)
	if errors.Is(err, jetstream.ErrMsgAlreadyAckd) {
		return nil
	}
	return err
}

// whileHolding calls do, and meanwhile tells the server that the message is in hand. A message that causes a panic
// counts as malformed, since it would cause one again.
func whileHolding(delivery jetstream.Msg, do func(jetstream.Msg) error) error {
	holding, stop := context.WithCancel(context.Background())
	defer stop()
	fault.Go(holding, func() {
		for retry.Sleep(holding, ackWait/4) == nil {
			// If these are lost, the job goes to another worker as well, with the same result.
			_ = delivery.InProgress()
		}
	})
	var err error
	panicked := fault.Guard(func() error {
		err = do(delivery)
		return nil
	})
	if panicked != nil {
		return malformed{panicked}
	}
	return err
}
