package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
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
type Queue[T any] struct {
	Name string
	// Serial allows only one job at a time among all workers.
	Serial bool
}

func (q Queue[T]) subject(job string) string { return jobsStream.Name + "." + q.Name + "." + job }

// Submit adds a job, unless one of that name is waiting or running.
func (q Queue[T]) Submit(ctx context.Context, b *Bus, name string, job T) error {
	data, err := marshal(job)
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

// Work takes jobs one at a time, and sends heartbeats while it does one. If do fails, the job goes back
// to the queue and Work returns the error.
func (q Queue[T]) Work(ctx context.Context, b *Bus, do func(context.Context, T) error) error {
	config := jetstream.ConsumerConfig{Durable: q.Name, FilterSubject: q.subject("*"), AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait}
	if q.Serial {
		config.MaxAckPending = 1
	}
	var consumer jetstream.Consumer
	err := persist(ctx, func(ctx context.Context) (err error) {
		consumer, err = b.js.CreateOrUpdateConsumer(ctx, jobsStream.Name, config)
		return err
	})
	for err == nil {
		wait, cancel := context.WithTimeout(ctx, 5*time.Second)
		var message jetstream.Msg
		message, err = consumer.Next(jetstream.FetchContext(wait))
		cancel()
		if err == nil {
			err = q.take(ctx, message, do)
		} else if unanswered(err) || errors.Is(err, jetstream.ErrNoMessages) {
			err = Sleep(ctx, 10*time.Millisecond)
		}
	}
	return err
}

func (q Queue[T]) take(ctx context.Context, message jetstream.Msg, do func(context.Context, T) error) error {
	job, err := unmarshal[T](message.Subject(), message.Data())
	if err != nil {
		return errors.Join(err, message.NakWithDelay(time.Minute)) // a later release may understand it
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
