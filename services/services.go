// Package services runs any of the six services in a process.
package services

import (
	"context"
	"log/slog"
	"maps"
	"runtime"
	"slices"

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

// table has each service by its name.
var table = map[string]func(context.Context, environment) error{
	"ingest": func(ctx context.Context, e environment) error {
		service := &ingest.Service{Host: e.host, OANDA: e.oanda, MetaTrader: e.brokers.MetaTrader, Feed: e.feed}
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

// Names lists the services.
func Names() []string { return slices.Sorted(maps.Keys(table)) }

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
		group.Go(func() error { return table[name](ctx, e) })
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

// Local is all the services of a single run in this process.
type Local struct {
	// KeepsGoing is for a sweep, which goes on when one of its runs fails.
	KeepsGoing bool
	// ForecastsOnly leaves out the calibrator and the executor, and archives nothing. The caller must read the
	// forecasts.
	ForecastsOnly bool
	openDevice    openDevice
}

// NewLocal takes the value of --device.
func NewLocal(device string) (Local, error) {
	open, err := deviceOpener(device)
	return Local{openDevice: open}, err
}

// Serve runs them until the context ends, or until the first error of any.
func (l Local) Serve(ctx context.Context, b *bus.Bus, s store.Store) error {
	host := &runner.Host{Bus: b, Store: s, Log: slog.New(slog.DiscardHandler), Strict: true, KeepsGoing: l.KeepsGoing}
	names := Names()
	if l.ForecastsOnly {
		host.NoArchives = true
		names = slices.DeleteFunc(names, func(name string) bool { return name == "calibrator" || name == "executor" })
	}
	return serve(ctx, environment{host: host, openDevice: l.openDevice}, names)
}
