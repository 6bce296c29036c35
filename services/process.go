package services

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// Settings are those of a process that serves.
type Settings struct {
	settings.Connection
	settings.Server
	settings.Compute
	settings.Brokers
	settings.TerminalClock
	settings.Feed
}

// Serve runs the named services until the context ends. With the one name "all" it runs all of them, and a NATS server
// too unless the settings name one.
func Serve(ctx context.Context, s Settings, log *slog.Logger, names ...string) error {
	all := slices.Equal(names, []string{"all"})
	if all {
		names = Names()
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		if table[name] == nil {
			return fmt.Errorf("unknown service %q: use %s or all", name, strings.Join(Names(), ", "))
		}
	}
	err := s.serve(ctx, &runner.Host{Log: log}, names, all && s.NATS == "")
	if ctx.Err() == nil {
		return err
	}
	log.Info("stopped")
	return nil
}

func (s Settings) serve(ctx context.Context, host *runner.Host, names []string, embed bool) error {
	var p probes
	stopProbes, err := p.listen(s.HTTP)
	if err != nil {
		return err
	}
	defer stopProbes()
	e := environment{host: host, feed: s.Feed}
	e.openDevice, err = deviceOpener(s.Device)
	if err != nil {
		return err
	}
	e.oanda, err = oanda.NewClient(s.OANDA)
	if err != nil {
		return err
	}
	if embed {
		unlock, err := store.Directory(s.BusData).Lock()
		if err != nil {
			return err
		}
		defer unlock()
		host.Bus, err = bus.EmbedWith(ctx, s.BusData, onLoopback(s.Listen), s.Bus)
		if err != nil {
			return err
		}
	}
	err = s.awaitConnections(ctx, host)
	if host.Bus != nil {
		defer host.Bus.Close()
	}
	if err != nil {
		return err
	}
	e.brokers, err = reachBrokers(ctx, s.Brokers, s.TerminalClock, host.Bus, names)
	if err != nil {
		return err
	}
	host.Log.Info("serving", "services", names)
	p.serving.Store(host)
	context.AfterFunc(ctx, func() { p.serving.Store(nil) })
	return serve(ctx, e, names)
}

// awaitConnections waits for the store and for NATS, which may start later than a service does. Settings that can
// never work end the wait.
func (s Settings) awaitConnections(ctx context.Context, host *runner.Host) error {
	policy := host.RetryPolicy("connecting")
	policy.Retryable = func(err error) bool { return !fault.IsPermanent(err) }
	return policy.Do(ctx, func() error { return s.connect(ctx, host) })
}

func (s Settings) connect(ctx context.Context, host *runner.Host) error {
	var err error
	host.Store, err = store.Open(ctx, s.Store, s.S3Settings)
	if err != nil {
		return err
	}
	if host.Bus == nil {
		host.Bus, err = bus.Connect(ctx, s.Bus)
		if err != nil {
			return err
		}
	}
	host.Bus.Store = host.Store
	return host.Bus.AdoptStore(ctx, host.Store)
}
