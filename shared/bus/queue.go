package bus

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/store"
)

// ackWait is how long a silent worker keeps its job.
const ackWait = 6 * time.Second

var (
	jobsStream = jetstream.StreamConfig{
		Name: "barcast-jobs", Subjects: []string{"barcast-jobs.*.*"}, Retention: jetstream.WorkQueuePolicy,
		MaxMsgsPerSubject: 1, DiscardNewPerSubject: true,
	}
	// An upload is only a step on the way to the store, and one that was abandoned must not stay.
	uploadsStream = jetstream.StreamConfig{Name: "barcast-uploads", Subjects: []string{"barcast-uploads.*"}, MaxAge: 7 * 24 * time.Hour}
)

// Upload is the log in which a client hands bars to the ingest service.
func Upload(name string) Topic { return Topic{uploadsStream.Name, uploadsStream.Name + "." + name} }

// Drop deletes a topic's messages.
func (b *Bus) Drop(ctx context.Context, t Topic) error {
	stream, err := b.stream(ctx, t)
	if err != nil {
		return err
	}
	return persist(ctx, func(ctx context.Context) error { return stream.Purge(ctx, jetstream.WithPurgeSubject(t.Subject)) })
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

// Submit adds a job, unless one of that name is waiting or running.
func (q Queue[T]) Submit(ctx context.Context, b *Bus, name string, job T) error {
	data, err := marshal(job)
	if err == nil {
		// An autoscaler reads the queue's depth from its consumer, which must be there even while no worker is.
		_, err = b.consumer(ctx, jobsStream.Name, q.config())
	}
	if err != nil {
		return err
	}
	err = persist(ctx, func(ctx context.Context) error {
		_, err := b.js.Publish(ctx, q.subject(name), data)
		return err
	})
	if subjectFull(err) {
		return nil
	}
	return err
}

// config is that of the consumer that all workers share.
func (q Queue[T]) config() jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{Durable: q.Name, FilterSubject: q.subject("*"), MaxAckPending: map[bool]int{true: 1}[q.Serial]}
}

func (b *Bus) consumer(ctx context.Context, stream string, config jetstream.ConsumerConfig) (consumer jetstream.Consumer, err error) {
	config.AckPolicy, config.AckWait = jetstream.AckExplicitPolicy, ackWait
	err = persist(ctx, func(ctx context.Context) (err error) {
		if consumer, err = b.js.Consumer(ctx, stream, config.Durable); errors.Is(err, jetstream.ErrConsumerNotFound) {
			consumer, err = b.js.CreateConsumer(ctx, stream, config)
		}
		return err
	})
	return consumer, err
}

// Work takes jobs one at a time. If do fails, the job goes back to the queue and Work returns the error.
func (q Queue[T]) Work(ctx context.Context, b *Bus, do func(context.Context, T) error) error {
	return b.work(ctx, jobsStream.Name, q.config(), func(message jetstream.Msg) error {
		job, err := unmarshal[T](message.Subject(), message.Data())
		if errors.Is(err, store.ErrNewer) {
			return err
		} else if err = cmp.Or(err, job.Check()); err != nil {
			return malformed{err}
		}
		if err := do(ctx, job); err != nil || q.Tidy == nil {
			return err
		}
		if err := persist(ctx, message.DoubleAck); err != nil {
			return err
		}
		return q.Tidy(ctx, b, job)
	})
}

// work takes a work queue's messages until one fails, and sends heartbeats while it does one.
func (b *Bus) work(ctx context.Context, stream string, config jetstream.ConsumerConfig, do func(jetstream.Msg) error) error {
	consumer, err := b.consumer(ctx, stream, config)
	for err == nil {
		wait, cancel := context.WithTimeout(ctx, 5*time.Second)
		var message jetstream.Msg
		message, err = consumer.Next(jetstream.FetchContext(wait))
		cancel()
		if err == nil {
			err = b.take(ctx, stream, message, do)
		} else if unanswered(err) || errors.Is(err, jetstream.ErrNoMessages) {
			err = Sleep(ctx, 10*time.Millisecond)
		}
	}
	return err
}

func (b *Bus) take(ctx context.Context, stream string, message jetstream.Msg, do func(jetstream.Msg) error) error {
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for Sleep(beating, ackWait/4) == nil {
			_ = message.InProgress() // if these are lost, the job goes to another worker as well, with the same result
		}
	}()
	err := do(message)
	if stop(); isMalformed(err) {
		err = b.keepAside(ctx, stream, message.Subject(), message.Data(), err)
	}
	if errors.Is(err, store.ErrNewer) {
		return errors.Join(err, message.NakWithDelay(time.Minute)) // a later release will understand it
	} else if err != nil {
		return errors.Join(err, message.Nak())
	}
	if err := persist(ctx, message.DoubleAck); !errors.Is(err, jetstream.ErrMsgAlreadyAckd) {
		return err
	}
	return nil
}
