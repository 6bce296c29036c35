package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/kernels"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/services/calibrator"
	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/services/features"
	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/services/ingest"
	"github.com/barcast/barcast/services/trainer"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// openDevice opens the device for networks, given how many samples can be worked on side by side.
type openDevice = func(samples int) (backend.Device, error)

// environment is all that a process gives its services. Each takes what it needs.
type environment struct {
	host       *runner.Host
	openDevice openDevice
	oanda      *oanda.Client
	feed       settings.Feed
	brokers    settings.Brokers
}

var services = map[string]func(context.Context, environment) error{
	"ingest": func(ctx context.Context, e environment) error {
		service := &ingest.Service{Host: e.host, OANDA: e.oanda, Feed: e.feed}
		return service.Serve(ctx)
	},
	"features": func(ctx context.Context, e environment) error {
		return features.Serve(ctx, e.host)
	},
	"trainer": func(ctx context.Context, e environment) error {
		service := &trainer.Service{Host: e.host, Device: e.openDevice}
		return service.Serve(ctx)
	},
	"inferencer": func(ctx context.Context, e environment) error {
		service := &inferencer.Service{Host: e.host, Device: e.openDevice}
		return service.Serve(ctx)
	},
	"calibrator": func(ctx context.Context, e environment) error {
		return calibrator.Serve(ctx, e.host)
	},
	"executor": func(ctx context.Context, e environment) error {
		service := &executor.Service{Host: e.host, Device: e.openDevice, Brokers: e.brokers}
		return service.Serve(ctx)
	},
}

var serviceNames = slices.Sorted(maps.Keys(services))

// serve runs services until the context ends or one of them fails.
func serve(ctx context.Context, e environment, names []string) error {
	group, ctx := fault.WithContext(ctx)
	group.Go(func() error {
		select {
		case <-e.host.Bus.Broken.Done():
			return context.Cause(e.host.Bus.Broken)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	for _, name := range names {
		group.Go(func() error { return services[name](ctx, e) })
	}
	return group.Wait()
}

// deviceOpener looks for a device that was asked for by name at once. For auto it waits for the first
// use, and takes the CPU while that has a core for each sample: one sample keeps only a sliver of a GPU busy.
func deviceOpener(choice string) (openDevice, error) {
	if choice != "auto" {
		device, err := kernels.Open(choice)
		return func(int) (backend.Device, error) { return device, nil }, err
	}
	return func(samples int) (backend.Device, error) {
		if samples <= runtime.GOMAXPROCS(0) {
			return kernels.Open("cpu")
		}
		return kernels.Open(choice)
	}, nil
}

type serveSettings struct {
	settings.Connection
	settings.Server
	settings.Compute
	settings.OANDA
	settings.Feed
}

func serveCommand() *cobra.Command {
	var s serveSettings
	choices := strings.Join(serviceNames, ", ") + " or all"
	return bind(&cobra.Command{
		Use:   "serve SERVICE|all",
		Short: "Run services until they are stopped",
		Long: "Run " + choices + ". Without --nats, `serve all` also runs a NATS server.\n" +
			"Given --nats-user and a password, that server requires them. Off loopback it does not start without them.",
		Example: "  barcast serve all\n" +
			"  barcast serve trainer --nats nats://127.0.0.1:4222 --store s3://barcast --device gpu",
		Args:      needs(choices),
		ValidArgs: append([]string{"all"}, serviceNames...),
		RunE: func(c *cobra.Command, args []string) error {
			all := slices.Equal(args, []string{"all"})
			names := slices.Compact(slices.Sorted(slices.Values(args)))
			if all {
				names = serviceNames
			}
			for _, name := range names {
				if services[name] == nil {
					return fmt.Errorf("unknown service %q: use %s", name, choices)
				}
			}
			log := slog.New(slog.NewJSONHandler(c.ErrOrStderr(), nil))
			slog.SetDefault(log)
			err := s.serve(c.Context(), &runner.Host{Log: log}, names, all && s.NATS == "")
			if c.Context().Err() == nil {
				return err
			}
			log.Info("stopped")
			return nil
		},
	}, &s)
}

func (s serveSettings) serve(ctx context.Context, host *runner.Host, names []string, embed bool) error {
	var p probes
	stopProbes, err := p.listen(s.HTTP)
	if err != nil {
		return err
	}
	defer stopProbes()
	e := environment{host: host, feed: s.Feed, brokers: settings.Brokers{OANDA: s.OANDA}}
	e.openDevice, err = deviceOpener(s.Device)
	if err != nil {
		return err
	}
	e.oanda, err = oanda.NewClient(s.OANDA)
	if err != nil {
		return err
	}
	if embed {
		unlock, err := lock(s.BusData)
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
	host.Log.Info("serving", "services", names)
	p.serving.Store(host)
	context.AfterFunc(ctx, func() { p.serving.Store(nil) })
	return serve(ctx, e, names)
}

// awaitConnections waits for the store and for NATS, which may start later than a service does. Settings that can
// never work end the wait.
func (s serveSettings) awaitConnections(ctx context.Context, host *runner.Host) error {
	policy := host.RetryPolicy("connecting")
	policy.Retryable = func(err error) bool { return !fault.IsPermanent(err) }
	return policy.Do(ctx, func() error { return s.connect(ctx, host) })
}

func (s serveSettings) connect(ctx context.Context, host *runner.Host) error {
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
