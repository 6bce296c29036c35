// Package bus is barcast's use of NATS JetStream: logs with one fenced writer each, work queues, and
// the tables of runs and statuses.
package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

// requestTimeout is how long to wait for one answer before looking into what became of the request.
const requestTimeout = 3 * time.Second

// Bus is a connection to JetStream.
type Bus struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	replicas int
	embedded *server.Server
	// Broken ends when an embedded server can no longer be used. Its cause, such as a full disk, says more than the requests that then fail.
	Broken context.Context

	Runs       Table[Run]
	Statuses   Table[Status]
	Promotions Table[Promotions]
	// Commands are by run, and Holders names the run that has each broker account.
	Commands Table[Command]
	Holders  Table[string]
}

// Connect reaches the servers, and creates what all runs share if it is missing.
func Connect(ctx context.Context, s settings.Bus) (*Bus, error) {
	options, err := access(s)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("NATS: %w", err))
	}
	return connect(ctx, cmp.Or(s.NATS, nats.DefaultURL), &Bus{replicas: max(s.Replicas, 1), Broken: context.Background()}, options...)
}

// access is the credentials and TLS. A user has inboxes of its own, so that it cannot read another's replies.
func access(s settings.Bus) (options []nats.Option, err error) {
	if strings.Contains(s.NATS, "@") {
		return nil, errors.New("its URL must hold no credentials: set --nats-user, and BARCAST_NATS_PASSWORD or --nats-password-file")
	}
	if s.User != "" {
		password := []byte(os.Getenv("BARCAST_NATS_PASSWORD"))
		if s.PasswordFile != "" {
			password, err = os.ReadFile(s.PasswordFile)
		}
		options = append(options, nats.UserInfo(s.User, strings.TrimRight(string(password), "\r\n")), nats.CustomInboxPrefix("_INBOX_"+s.User))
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
	return options, err
}

// Embed runs a server in this process, syncing every message to a directory. It listens only if given an address.
func Embed(ctx context.Context, directory, listen string) (*Bus, error) {
	options := &server.Options{
		JetStream: true, StoreDir: directory, SyncAlways: true, DontListen: listen == "", NoSigs: true, NoLog: true,
		// A slow reader is held back by its own requests, and must not be cut off.
		MaxPending: 1 << 30, WriteDeadline: time.Minute,
	}
	if listen != "" {
		address, err := net.ResolveTCPAddr("tcp", listen)
		if err != nil {
			return nil, fmt.Errorf("listen: %w", err)
		}
		options.Host, _, _ = net.SplitHostPort(listen)
		options.Port = address.Port
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	broken, fail := context.WithCancelCause(context.Background())
	s.SetLogger(fatalLog(fail), false, false)
	s.Start()
	if err := context.Cause(broken); err != nil || !s.ReadyForConnections(time.Minute) {
		s.Shutdown()
		return nil, fmt.Errorf("the built-in NATS server did not start: %w", cmp.Or(err, context.DeadlineExceeded))
	}
	return connect(ctx, "", &Bus{replicas: 1, embedded: s, Broken: broken}, nats.InProcessServer(s))
}

func connect(ctx context.Context, urls string, b *Bus, options ...nats.Option) (_ *Bus, err error) {
	defer func() {
		if err != nil {
			b.Close()
			err = fmt.Errorf("NATS: %w", cmp.Or(context.Cause(b.Broken), err))
		}
	}()
	options = append(options, nats.Name("barcast"), nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond), nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(5*time.Second), nats.MaxPingsOutstanding(3),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) { // any other that matters also fails a request, by its own name
				slog.Warn("NATS refused a request", "error", err)
			}
		}))
	// A server may have been started only a moment ago.
	for began := time.Now(); ; {
		if b.conn, err = nats.Connect(urls, options...); !errors.Is(err, nats.ErrNoServers) || time.Since(began) > 3*time.Second || Sleep(ctx, 50*time.Millisecond) != nil {
			break
		}
	}
	if errors.Is(err, nats.ErrNoServers) {
		return nil, fmt.Errorf("%w; start one with `barcast serve all`, or set --nats", err)
	} else if err != nil {
		return nil, err
	}
	if b.js, err = jetstream.New(b.conn); err != nil {
		return nil, err
	}
	if b.Runs, err = openTable[Run](ctx, b, "barcast_runs"); err != nil {
		return nil, err
	}
	if b.Statuses, err = openTable[Status](ctx, b, "barcast_status"); err != nil {
		return nil, err
	}
	if b.Promotions, err = openTable[Promotions](ctx, b, "barcast_promotions"); err != nil {
		return nil, err
	}
	if b.Commands, err = openTable[Command](ctx, b, "barcast_commands"); err != nil {
		return nil, err
	}
	if b.Holders, err = openTable[string](ctx, b, "barcast_holders"); err != nil {
		return nil, err
	}
	for _, config := range []jetstream.StreamConfig{jobsStream, uploadsStream, inboxStream, asideStream} {
		if err := b.ensureStream(ctx, config); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// ensureStream creates a stream unless there is one of that name.
func (b *Bus) ensureStream(ctx context.Context, config jetstream.StreamConfig) error {
	if config.Replicas, config.Storage = b.replicas, jetstream.FileStorage; config.Name != asideStream.Name {
		config.Discard = jetstream.DiscardNew
	}
	return persist(ctx, func(ctx context.Context) error {
		_, err := b.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = b.js.CreateStream(ctx, config)
		}
		return err
	})
}

// persist repeats a request that is safe to repeat, for as long as a change of leader can take.
func persist(ctx context.Context, request func(context.Context) error) (err error) {
	for deadline := time.Now().Add(30 * time.Second); ; {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err = request(attempt)
		cancel()
		if !unanswered(err) || time.Now().After(deadline) || Sleep(ctx, 100*time.Millisecond) != nil {
			return plain(err)
		}
	}
}

// plain names a full disk, which the server calls insufficient resources.
func plain(err error) error {
	const insufficientResources, insufficientStorage = 10023, 10047
	if code := errorCode(err); code == insufficientResources || code == insufficientStorage {
		return fmt.Errorf("NATS has no space left on device, or within its limits: %w", err)
	}
	return err
}

// unanswered reports whether an error leaves it open whether the request was carried out.
func unanswered(err error) bool {
	const temporarilyUnavailable = 10008
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) || errors.Is(err, nats.ErrNoResponders) ||
		errors.Is(err, jetstream.ErrNoStreamResponse) || errorCode(err) == temporarilyUnavailable
}

// subjectFull reports whether a message was refused for want of room. The server has no code for that alone.
func subjectFull(err error) bool {
	return err != nil && strings.Contains(err.Error(), "maximum messages per subject")
}

func errorCode(err error) jetstream.ErrorCode {
	if api := (&jetstream.APIError{}); errors.As(err, &api) {
		return api.ErrorCode
	}
	return 0
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// MaxRows is how many rows of a size fit in a message. It leaves a quarter for the schema, headers and rare long lists.
func (b *Bus) MaxRows(rowBytes int) int { return max(int(b.conn.MaxPayload())*3/4/rowBytes, 1) }

// Ping fails unless JetStream answers.
func (b *Bus) Ping(ctx context.Context) error {
	_, err := b.js.AccountInfo(ctx)
	return err
}

// Close ends the connection, and the server if it is embedded.
func (b *Bus) Close() {
	b.conn.Close()
	if b.embedded != nil {
		if b.embedded.Addr() == nil {
			_ = b.embedded.ShutdownJetStream() // or the server would wait for word of its end to reach other clients
		}
		b.embedded.Shutdown()
		b.embedded.WaitForShutdown()
	}
}

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }
