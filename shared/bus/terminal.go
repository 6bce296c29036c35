package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/barcast/barcast/shared/settings"
)

// terminalSubjects begins the subjects on which a MetaTrader terminal is reached. Their messages are never stored.
const terminalSubjects = "barcast-metatrader."

// ErrNoTerminal says that a request reached nobody.
var ErrNoTerminal = errors.New("no MetaTrader terminal is within reach: " +
	"give the services --metatrader FOLDER, or run `barcast bridge` beside the terminal")

// AskTerminal implements settings.Bridge. It makes one request, and never repeats it.
func (b *Bus) AskTerminal(ctx context.Context, subject string, request []byte) ([]byte, error) {
	reply, err := b.conn.RequestWithContext(ctx, terminalSubjects+subject, request)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, ErrNoTerminal
	}
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

// AnswerForTerminal answers the requests of AskTerminal on a subject, until the context ends. If several processes
// do so, each request goes to only one of them.
func (b *Bus) AnswerForTerminal(ctx context.Context, subject string, answer func(request []byte) []byte) error {
	respond := func(request *nats.Msg) {
		// To the asker, an answer that cannot be sent is one that was lost.
		go func() { _ = request.Respond(answer(request.Data)) }()
	}
	subscription, err := b.conn.QueueSubscribe(terminalSubjects+subject, "bridge", respond)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() }) // It ends with the connection too.
	return b.conn.Flush()
}

// Dial reaches the servers for requests and answers alone. It needs no right to any stream, and creates none.
func Dial(ctx context.Context, s settings.Bus) (*Bus, error) {
	options, err := accessOptions(s)
	if err != nil {
		return nil, fmt.Errorf("NATS: %w", err)
	}
	b := &Bus{Broken: context.Background(), notices: newNotices()}
	if err := b.dial(ctx, cmp.Or(s.NATS, nats.DefaultURL), options); err != nil {
		b.Close()
		return nil, fmt.Errorf("NATS: %w", err)
	}
	return b, nil
}
