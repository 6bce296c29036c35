package metatrader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

// A bridge carries a Link over NATS. Each kind of request has its own subject, so that a user of NATS can be allowed
// to read the terminal, or to close positions, without being allowed to open any.
const (
	readSubject  = "read"
	closeSubject = "close"
	tradeSubject = "trade"
	drawSubject  = "draw"
)

// A request with neither a command nor a file asks for the profile.
type request struct {
	// Expires is by the asker's clock. A request that NATS has held up for longer is not carried out.
	Expires time.Time `json:"expires"`
	Command *Command  `json:"command,omitempty"`
	File    string    `json:"file,omitempty"`
	Text    []byte    `json:"text,omitempty"`
}

// A reply is compressed, so that a long list of deals fits in one message.
type reply struct {
	Answer
	Profile Profile `json:"profile"`
	Error   string  `json:"error,omitempty"`
	NotSent bool    `json:"not_sent,omitempty"`
}

// RunBridge serves a terminal's folder over a connection of its own, until the context ends. It calls ready once it
// does. It refuses to be the second bridge, since each request would then go to either terminal.
func RunBridge(ctx context.Context, terminal settings.MetaTrader, servers settings.Bus, ready func()) error {
	if err := CheckFolder(terminal); err != nil {
		return err
	}
	b, err := bus.Dial(ctx, servers)
	if err != nil {
		return err
	}
	defer b.Close()
	asking, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := (bridged{b}).Profile(asking); err == nil {
		return errors.New("a terminal can already be reached over this NATS, and a system has only one")
	}
	if err := Reach(terminal).Serve(ctx, b); err != nil {
		return err
	}
	ready()
	<-ctx.Done()
	return nil
}

// Serve lets other processes reach the terminal over a bus, from now until the context ends.
func (t Terminal) Serve(ctx context.Context, b *bus.Bus) error {
	for _, subject := range []string{readSubject, closeSubject, tradeSubject, drawSubject} {
		err := b.AnswerForTerminal(ctx, subject, func(text []byte) []byte {
			var r reply
			err := fault.Guard(func() error { return t.carryOut(ctx, subject, text, &r) })
			if err != nil {
				r = reply{Error: err.Error(), NotSent: errors.Is(err, ErrNotSent)}
			}
			encoded, _ := json.Marshal(r) // It holds only text.
			return zstd.EncodeTo(nil, encoded)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t Terminal) carryOut(ctx context.Context, subject string, text []byte, into *reply) (err error) {
	var r request
	if err := json.Unmarshal(text, &r); err != nil {
		return notSent(err)
	}
	if time.Now().After(r.Expires) {
		return notSent(errors.New("the request reached the bridge too late, or the clock of its machine is fast"))
	}
	if subject != r.subject() {
		return notSent(fmt.Errorf("the bridge takes no such request on the subject %s", subject))
	}
	ctx, cancel := context.WithDeadline(ctx, r.Expires)
	defer cancel()
	switch {
	case r.Command != nil:
		into.Answer, err = t.Exchange(ctx, *r.Command)
	case subject == drawSubject:
		err = t.Draw(ctx, r.File, r.Text)
	case r.File != "":
		into.File, err = t.Read(ctx, r.File)
	default:
		into.Profile, err = t.Profile(ctx)
	}
	return err
}

// subject is the one subject on which a request is taken. It is empty for one that barcast never makes.
func (r request) subject() string {
	switch {
	case r.Command != nil:
		return r.Command.subject()
	case r.Text != nil:
		return drawSubject
	case r.File == "" || r.File == accountFile || r.File == quotesFile:
		return readSubject
	}
	return ""
}

// sizeQuestion matches the order by which LotRange asks, which the advisor always refuses.
var sizeQuestion = regexp.MustCompile(`^[^,|]+,buylimit,[\d.]+,0\.0+,0\.0+,0\.0+,0,,0$`)

func (c Command) subject() string {
	switch {
	case c.Name == subscribe || c.Name == getBars || c.Name == getDeals:
		return readSubject
	case c.Account == 0:
		return ""
	case c.Name == openOrder && sizeQuestion.MatchString(c.Content):
		return readSubject
	case c.Name == closeOrder:
		return closeSubject
	case c.Name == openOrder || c.Name == modifyOrder:
		return tradeSubject
	}
	return ""
}

// bridged is the Link to a terminal that another process serves.
type bridged struct{ bridge settings.Bridge }

// replyMargin is how long after a request has expired its reply may still come, to say why.
const replyMargin = time.Second

func (b bridged) ask(ctx context.Context, r request) (reply, error) {
	if b.bridge == nil {
		return reply{}, notSent(bus.ErrNoTerminal)
	}
	r.Expires = time.Now().Add(longestExchange)
	if deadline, bounded := ctx.Deadline(); bounded && deadline.Before(r.Expires) {
		r.Expires = deadline
	}
	text, err := json.Marshal(r)
	if err != nil {
		return reply{}, notSent(err)
	}
	ctx, cancel := context.WithDeadline(ctx, r.Expires.Add(replyMargin))
	defer cancel()
	text, err = b.bridge.AskTerminal(ctx, r.subject(), text)
	if errors.Is(err, bus.ErrNoTerminal) {
		return reply{}, &bridgeError{err.Error(), true}
	}
	if err != nil {
		return reply{}, fmt.Errorf("the bridge to the terminal does not answer: %w", err)
	}
	return decodeReply(text)
}

func decodeReply(compressed []byte) (r reply, _ error) {
	text, err := zstd.DecodeTo(nil, compressed)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return r, err
	}
	if r.Error != "" {
		return r, &bridgeError{r.Error, r.NotSent}
	}
	return r, nil
}

// A bridgeError has come from the other side, as text.
type bridgeError struct {
	text    string
	notSent bool
}

func (e *bridgeError) Error() string { return e.text }

func (e *bridgeError) Is(target error) bool { return e.notSent && target == ErrNotSent }

func (b bridged) Profile(ctx context.Context) (Profile, error) {
	r, err := b.ask(ctx, request{})
	return r.Profile, err
}

func (b bridged) Read(ctx context.Context, file string) ([]byte, error) {
	r, err := b.ask(ctx, request{File: file})
	return r.File, err
}

func (b bridged) Exchange(ctx context.Context, command Command) (Answer, error) {
	r, err := b.ask(ctx, request{Command: &command})
	return r.Answer, err
}

func (b bridged) Draw(ctx context.Context, file string, text []byte) error {
	_, err := b.ask(ctx, request{File: file, Text: text})
	return err
}
