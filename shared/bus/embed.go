package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/barcast/barcast/shared/settings"
)

// Embed runs a server in this process, syncing every message to a directory. It listens only if it is given an
// address, which must be on loopback.
func Embed(ctx context.Context, directory, address string) (*Bus, error) {
	return EmbedWith(ctx, directory, address, settings.Bus{})
}

// EmbedUnsynced runs a server that only this process can reach. Its messages outlive the process, but not a power cut,
// so the caller must be able to make them again.
func EmbedUnsynced(ctx context.Context, directory string) (*Bus, error) {
	options, err := serverOptions(directory, "", settings.Bus{})
	if err != nil {
		return nil, err
	}
	options.SyncAlways = false
	return embed(ctx, options, settings.Bus{})
}

// EmbedWith is Embed with the user and password that clients must give. With those it may listen on any address.
func EmbedWith(ctx context.Context, directory, address string, s settings.Bus) (*Bus, error) {
	options, err := serverOptions(directory, address, s)
	if err != nil {
		return nil, err
	}
	return embed(ctx, options, s)
}

func embed(ctx context.Context, options *server.Options, s settings.Bus) (*Bus, error) {
	embedded, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	broken, fail := context.WithCancelCause(context.Background())
	embedded.SetLogger(fatalLog(fail), false, false)
	embedded.Start()
	if broken.Err() != nil || !embedded.ReadyForConnections(time.Minute) {
		embedded.Shutdown()
		cause := cmp.Or(context.Cause(broken), context.DeadlineExceeded)
		return nil, fmt.Errorf("the built-in NATS server did not start: %w", cause)
	}
	access := []nats.Option{nats.InProcessServer(embedded), nats.UserInfo(options.Username, options.Password)}
	return connect(ctx, &Bus{embedded: embedded, Broken: broken}, s, access)
}

func serverOptions(directory, address string, s settings.Bus) (*server.Options, error) {
	options := &server.Options{
		JetStream:  true,
		StoreDir:   directory,
		SyncAlways: true,
		DontListen: address == "",
		NoSigs:     true,
		NoLog:      true,
		// A slow reader is held back by its own requests, and must not be cut off.
		MaxPending:    1 << 30,
		WriteDeadline: time.Minute,
	}
	if address == "" {
		return options, nil
	}
	password, err := serverPassword(s)
	if err != nil {
		return nil, err
	}
	options.Username = s.User
	options.Password = password
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen: %w", err)
	}
	if !resolved.IP.IsLoopback() && s.User == "" {
		const danger = "is not on loopback, so any machine that reaches it could trade"
		return nil, fmt.Errorf("%s %s: set --nats-user, and %s", address, danger, passwordSources)
	}
	// The server is given the address that was checked, since a name may resolve to another the next time.
	if resolved.IP != nil {
		options.Host = resolved.IP.String()
	}
	options.Port = resolved.Port
	return options, nil
}

// serverPassword refuses any settings that look like a protection and would give none.
func serverPassword(s settings.Bus) (string, error) {
	if s.Credentials != "" || s.CA != "" || s.Certificate != "" || s.Key != "" {
		return "", errors.New("the built-in NATS server takes only a user and a password: " +
			"for TLS or a credentials file, run your own server and set --nats")
	}
	password, err := readPassword(s)
	if err != nil {
		return "", err
	}
	hasUser := s.User != ""
	hasPassword := password != ""
	if hasUser != hasPassword {
		return "", errors.New("the built-in NATS server needs both --nats-user, and a password in " + passwordSources)
	}
	return password, nil
}

// fatalLog passes on the embedded server's first fatal error, which it reports in no other way. It drops the rest of
// the server's log.
type fatalLog context.CancelCauseFunc

func (l fatalLog) Fatalf(format string, args ...any) { l(fmt.Errorf(format, args...)) }

// Errorf takes a full disk as fatal, since the server would only go quiet.
func (l fatalLog) Errorf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if strings.Contains(text, "no space left") || strings.Contains(text, "out of space") {
		l.Fatalf("the built-in NATS server cannot write: no space left on device")
	}
}

func (l fatalLog) Warnf(format string, args ...any) { l.Errorf(format, args...) }

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
