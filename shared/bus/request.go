package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/retry"
)

// requestTimeout is how long to wait for one answer before looking into what became of the request.
const requestTimeout = 3 * time.Second

// These are JetStream's error codes, as its server/errors.json has them.
const (
	codeUnavailable      = 10008
	codeNoResources      = 10023
	codeTooManyStreams   = 10027
	codeNoStorage        = 10047
	codeWrongSequence    = 10071
	codeNotClustered     = 10074
	codeNoPeers          = 10005
	codeMaxBytesRequired = 10113
	codeSequenceInFlight = 10164
)

// leaderChange goes on for as long as a change of leader can take.
var leaderChange = retry.Policy{
	First:       50 * time.Millisecond,
	Longest:     400 * time.Millisecond,
	GiveUpAfter: 30 * time.Second,
	Retryable:   unanswered,
}

// request repeats a request that is safe to repeat, until it is answered.
func request(ctx context.Context, send func(context.Context) error) error {
	return explain(leaderChange.Do(ctx, func() error { return once(ctx, send) }))
}

// once gives a request a single try.
func once(ctx context.Context, send func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return send(ctx)
}

// explain adds the way out to an error that comes from the server's or the account's limits.
func explain(err error) error {
	switch errorCode(err) {
	case codeNoResources, codeNoStorage:
		return fmt.Errorf("NATS has no space left on device, or within its limits: %w", err)
	case codeMaxBytesRequired:
		return fmt.Errorf("this account needs a size for each stream, so set --stream-megabytes: %w", err)
	case codeTooManyStreams:
		return fmt.Errorf("barcast needs 9 streams, and 7 more for each run; "+
			"raise the account's limit, or free some with `barcast runs delete`: %w", err)
	case codeNotClustered, codeNoPeers:
		return fmt.Errorf("too few servers can hold a copy of the stream; start more, or set --replicas: %w", err)
	}
	if err != nil && strings.Contains(err.Error(), "maximum bytes exceeded") {
		return fmt.Errorf("a stream is full; raise its max_bytes, and --stream-megabytes for later ones: %w", err)
	}
	return err
}

// unanswered reports whether an error leaves it open whether the request was carried out.
func unanswered(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, nats.ErrTimeout) ||
		errors.Is(err, nats.ErrNoResponders) ||
		errors.Is(err, jetstream.ErrNoStreamResponse) ||
		errorCode(err) == codeUnavailable
}

// wrongSequence reports whether a message was refused because its subject's last is not the one that it expected.
func wrongSequence(err error) bool {
	code := errorCode(err)
	return code == codeWrongSequence || code == codeSequenceInFlight
}

// subjectFull reports whether a message was refused for want of room. The server has no code for that alone.
func subjectFull(err error) bool {
	return err != nil && strings.Contains(err.Error(), "maximum messages per subject")
}

func errorCode(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}
