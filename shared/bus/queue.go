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
	return stream.Purge(ctx, jetstream.WithPurgeSubject(t.Subject))
}

// Queue is a work queue of jobs of type T. A job stays in it until a worker has finished it.
type Queue[T interface{ Check() error }] struct {
	Name string
	// Serial allows only one job at a time among all workers.
	Serial bool
}

func (q Queue[T]) subject(job string) string { return jobsStream.Name + "." + q.Name + "." + job }

// Submit adds a job, unless one of that name is waiting or running.
func (q Queue[T]) Submit(ctx context.Context, b *Bus, name string, job T) error {
	data, err := marshal(job)
	if err == nil {
		_, err = q.consumer(ctx, b)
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

// consumer is the one that all workers share. An autoscaler reads the queue's depth from it, so it must be
// there even while no worker is.
func (q Queue[T]) consumer(ctx context.Context, b *Bus) (consumer jetstream.Consumer, err error) {
	config := jetstream.ConsumerConfig{Durable: q.Name, FilterSubject: q.subject("*"), AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait}
	if q.Serial {
		config.MaxAckPending = 1
	}
	err = persist(ctx, func(ctx context.Context) (err error) {
		if consumer, err = b.js.Consumer(ctx, jobsStream.Name, q.Name); errors.Is(err, jetstream.ErrConsumerNotFound) {
			consumer, err = b.js.CreateConsumer(ctx, jobsStream.Name, config)
		}
		return err
	})
	return consumer, err
}

// Work takes jobs one at a time, and sends heartbeats while it does one. If do fails, the job goes back
// to the queue and Work returns the error.
func (q Queue[T]) Work(ctx context.Context, b *Bus, do func(context.Context, T) error) error {
	consumer, err := q.consumer(ctx, b)
	for err == nil {
		wait, cancel := context.WithTimeout(ctx, 5*time.Second)
		var message jetstream.Msg
		message, err = consumer.Next(jetstream.FetchContext(wait))
		cancel()
		if err == nil {
			err = q.take(ctx, b, message, do)
		} else if unanswered(err) || errors.Is(err, jetstream.ErrNoMessages) {
			err = Sleep(ctx, 10*time.Millisecond)
		}
	}
	return err
}

func (q Queue[T]) take(ctx context.Context, b *Bus, message jetstream.Msg, do func(context.Context, T) error) error {
	job, err := unmarshal[T](message.Subject(), message.Data())
	if errors.Is(err, store.ErrNewer) {
		return errors.Join(err, message.NakWithDelay(time.Minute)) // a later release will understand it
	} else if err = cmp.Or(err, job.Check()); err != nil {
		return errors.Join(b.keepAside(ctx, jobsStream.Name, message.Subject(), message.Data(), err), persist(ctx, message.DoubleAck))
	}
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for Sleep(beating, ackWait/4) == nil {
			_ = message.InProgress() // if these are lost, the job goes to another worker as well, with the same result
		}
	}()
	err = do(ctx, job)
	stop()
	if err != nil {
		return errors.Join(err, message.Nak())
	}
	return persist(ctx, message.DoubleAck)
}
