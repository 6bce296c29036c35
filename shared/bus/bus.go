// Package bus is barcast's use of NATS JetStream: logs with one fenced writer each, work queues, and
// the tables of runs and statuses.
package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// Bus is a connection to JetStream.
type Bus struct {
	// Store keeps the lists of series that are too long for a message. Without it such a run cannot be written, and
	// is read without the parts of its series, which is enough to halt it or to show its status.
	Store store.Store
	// Broken ends when an embedded server can no longer be used. Its cause, such as a full disk, says more than the
	// requests that then fail.
	Broken context.Context

	Runs       Table[Run]
	Statuses   Table[Status]
	Promotions Table[Promotions]
	// Commands are by run, and Holders names the run that has each broker account.
	Commands Table[Command]
	Holders  Table[string]

	conn *nats.Conn
	js   jetstream.JetStream
	// reading is a second connection, for reads. The server makes a read wait while its stream is synced to disk,
	// and everything behind it on its connection waits too.
	reading  *nats.Conn
	embedded *server.Server

	limits    limits
	notices   *notices
	heartbeat heartbeat
	// streams holds a *streamAccess for each stream that has been used, by name.
	streams sync.Map
}

// Connect reaches the servers, and creates what all runs share if it is missing.
func Connect(ctx context.Context, s settings.Bus) (*Bus, error) {
	options, err := accessOptions(s)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("NATS: %w", err))
	}
	return connect(ctx, &Bus{Broken: context.Background()}, s, options)
}

// accessOptions gives the credentials and TLS. A user has inboxes of its own, so that it cannot read another's replies.
func accessOptions(s settings.Bus) ([]nats.Option, error) {
	if strings.Contains(s.NATS, "@") {
		return nil, errors.New("its URL must hold no credentials: set --nats-user, and " + passwordSources)
	}
	var options []nats.Option
	if s.User != "" {
		password, err := readPassword(s)
		if err != nil {
			return nil, err
		}
		options = append(options, nats.UserInfo(s.User, password), nats.CustomInboxPrefix("_INBOX_"+s.User))
	}
	if s.Credentials != "" {
		options = append(options, nats.UserCredentials(s.Credentials))
	}
	if s.CA != "" {
		options = append(options, nats.RootCAs(s.CA))
	}
	if s.Certificate != "" || s.Key != "" {
		options = append(options, nats.ClientCert(s.Certificate, s.Key))
	}
	return options, nil
}

const passwordSources = "BARCAST_NATS_PASSWORD or --nats-password-file"

func readPassword(s settings.Bus) (string, error) {
	password := os.Getenv("BARCAST_NATS_PASSWORD")
	if s.PasswordFile != "" {
		data, err := os.ReadFile(s.PasswordFile)
		if err != nil {
			return "", err
		}
		password = string(data)
	}
	return strings.TrimRight(password, "\r\n"), nil
}

// connect completes a Bus, or closes it.
func connect(ctx context.Context, b *Bus, s settings.Bus, options []nats.Option) (*Bus, error) {
	b.notices = newNotices()
	err := b.dial(ctx, cmp.Or(s.NATS, nats.DefaultURL), options)
	if err == nil {
		err = b.install(ctx, s)
	}
	if err == nil {
		return b, nil
	}
	b.Close()
	if b.Broken.Err() != nil {
		err = context.Cause(b.Broken)
	}
	return nil, fmt.Errorf("NATS: %w", err)
}

// serverStart waits for a server that was started only a moment ago.
var serverStart = retry.Policy{
	First:       25 * time.Millisecond,
	Longest:     200 * time.Millisecond,
	GiveUpAfter: 3 * time.Second,
	Retryable:   func(err error) bool { return errors.Is(err, nats.ErrNoServers) },
}

func (b *Bus) dial(ctx context.Context, urls string, access []nats.Option) error {
	options := slices.Concat(access, []nats.Option{
		nats.Name("barcast"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(200 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(5 * time.Second),
		nats.MaxPingsOutstanding(3),
		nats.ErrorHandler(b.handleError),
		nats.ReconnectHandler(func(*nats.Conn) { b.notices.reconnected() }),
	})
	err := serverStart.Do(ctx, func() (err error) {
		b.conn, err = nats.Connect(urls, options...)
		return err
	})
	if errors.Is(err, nats.ErrNoServers) {
		return fmt.Errorf("%w; start one with `barcast serve all`, or set --nats", err)
	}
	if errors.Is(err, nats.ErrAuthorization) {
		return fmt.Errorf("%w; check --nats-user, and %s", err, passwordSources)
	}
	if err != nil {
		return err
	}
	b.reading, err = nats.Connect(urls, options...)
	if err != nil {
		return err
	}
	b.js, err = jetstream.New(b.conn)
	return err
}

// handleError takes the errors that no request returns.
func (b *Bus) handleError(_ *nats.Conn, subscription *nats.Subscription, err error) {
	switch {
	case errors.Is(err, nats.ErrPermissionViolation):
		slog.Warn("NATS refused a request", "error", err)
	case errors.Is(err, nats.ErrSlowConsumer):
		b.notices.dropped(subscription)
	}
}

// MaxRows is how many rows of a size fit in a message. It leaves a quarter for the schema, headers and rare long lists.
func (b *Bus) MaxRows(rowBytes int) int { return max(int(b.conn.MaxPayload())*3/4/rowBytes, 1) }

// Ping fails unless JetStream answers.
func (b *Bus) Ping(ctx context.Context) error {
	_, err := b.js.AccountInfo(ctx)
	return err
}

// isPrivate reports whether only this process can reach the server.
func (b *Bus) isPrivate() bool { return b.embedded != nil && b.embedded.Addr() == nil }

// Close ends the connection, and the server if it is embedded.
func (b *Bus) Close() {
	b.stopHeartbeat()
	b.conn.Close()
	b.reading.Close()
	b.notices.close()
	if b.embedded == nil {
		return
	}
	if b.isPrivate() {
		// Otherwise the server would wait for word of its end to reach other clients, of which it has none.
		_ = b.embedded.ShutdownJetStream()
	}
	b.embedded.Shutdown()
	b.embedded.WaitForShutdown()
}
