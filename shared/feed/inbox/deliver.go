package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/feed"
	"github.com/barcast/barcast/shared/wire"
)

// Receipt tells a client what became of its bars.
type Receipt struct {
	archive.Outcome
	// Refusal is the cause, if they were refused.
	Refusal string `json:"refusal,omitempty"`
}

// ParseReceipt gives the outcome in a receipt, or its refusal as a permanent error.
func ParseReceipt(data []byte) (archive.Outcome, error) {
	var receipt Receipt
	if err := json.Unmarshal(data, &receipt); err != nil {
		return archive.Outcome{}, err
	}
	if receipt.Refusal != "" {
		return archive.Outcome{}, fault.Permanent(errors.New(receipt.Refusal))
	}
	return receipt.Outcome, nil
}

// Post sends a batch that fits in one message, and waits until it is stored or refused.
func Post(ctx context.Context, b *bus.Bus, batch feed.Batch) (archive.Outcome, error) {
	description, err := json.Marshal(batch.Addition())
	if err != nil {
		return archive.Outcome{}, err
	}
	data, err := wire.Bars.Encode(nil, batch.Bars)
	if err != nil {
		return archive.Outcome{}, err
	}
	receipt, err := b.Post(ctx, batch.Listing.Key(), string(description), data)
	if err != nil {
		return archive.Outcome{}, err
	}
	return ParseReceipt(receipt)
}

// letter is a message with its bars, or with the reason why it cannot be read.
type letter struct {
	bus.InboxMessage
	batch     feed.Batch
	malformed error
}

// deliver stores messages of one series in order, and counts those that it has answered before any error.
func deliver(ctx context.Context, sink feed.Sink, messages []bus.InboxMessage) (answered int, err error) {
	letters := make([]letter, len(messages))
	for i, message := range messages {
		letters[i].InboxMessage = message
		letters[i].batch, letters[i].malformed = decode(message)
	}
	for answered < len(letters) {
		count, err := deliverTogether(ctx, sink, joinable(letters[answered:]))
		answered += count
		if err != nil {
			return answered, err
		}
	}
	return answered, nil
}

// joinable gives the first letters that can go in one write. One whose publisher waits for a receipt goes alone.
func joinable(letters []letter) []letter {
	for i, l := range letters {
		if l.malformed != nil || l.Description != "" {
			return letters[:max(i, 1)]
		}
	}
	return letters
}

// deliverTogether tries letters in one write. If that is refused it tries each half, so only the faulty ones are lost.
func deliverTogether(ctx context.Context, sink feed.Sink, letters []letter) (answered int, err error) {
	outcome, err := add(ctx, sink, letters)
	refused := fault.IsPermanent(err)
	if refused && len(letters) > 1 {
		half := len(letters) / 2
		answered, err = deliverTogether(ctx, sink, letters[:half])
		if err != nil {
			return answered, err
		}
		more, err := deliverTogether(ctx, sink, letters[half:])
		return answered + more, err
	}
	receipt := Receipt{Outcome: outcome}
	if refused {
		receipt.Refusal = err.Error()
		err = letters[0].setAside(ctx, err)
	}
	if err != nil {
		return 0, err
	}
	data, err := json.Marshal(receipt)
	if err != nil {
		return 0, err
	}
	for i, l := range letters {
		if err := l.Answer(data); err != nil {
			return i, err
		}
	}
	return len(letters), nil
}

// setAside keeps a refused message for someone to look at, unless its publisher is told the cause.
func (l letter) setAside(ctx context.Context, cause error) error {
	if l.Description != "" && l.malformed == nil {
		return nil
	}
	return l.SetAside(ctx, cause)
}

// add gives the bars of some letters to a sink as one batch.
func add(ctx context.Context, sink feed.Sink, letters []letter) (outcome archive.Outcome, err error) {
	if err := letters[0].malformed; err != nil {
		return outcome, fault.Permanent(err)
	}
	batch := letters[0].batch
	batch.Bars = slices.Clip(batch.Bars)
	for _, l := range letters[1:] {
		batch.Bars = append(batch.Bars, l.batch.Bars...)
		batch.Values.Add(l.batch.Values)
	}
	// A message that causes a panic would cause one again, so it counts as refused.
	err = fault.Guard(func() error {
		outcome, err = sink.Add(ctx, batch)
		return err
	})
	return outcome, err
}
