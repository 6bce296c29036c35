package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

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

var services = map[string]func(context.Context, *runner.Host) error{
	"ingest": ingest.Serve, "features": features.Serve, "trainer": trainer.Serve,
	"inferencer": inferencer.Serve, "calibrator": calibrator.Serve, "executor": executor.Serve,
}

var serviceNames = slices.Sorted(maps.Keys(services))

// serve runs services until the context ends or one of them fails.
func serve(ctx context.Context, host *runner.Host, names []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		select {
		case <-host.Bus.Broken.Done():
			return context.Cause(host.Bus.Broken)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	for _, name := range names {
		group.Go(func() error { return services[name](ctx, host) })
	}
	return group.Wait()
}

// deviceOpener looks for a device that was asked for by name at once. For auto it waits for the first
// use, and takes the CPU while that has a core for each sample: one sample keeps only a sliver of a GPU busy.
func deviceOpener(choice string) (func(samples int) (backend.Device, error), error) {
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
		Use: "serve SERVICE|all", Short: "Run services until they are stopped",
		Long:    "Run " + choices + ". Without --nats, `serve all` also runs a NATS server.",
		Example: "  barcast serve all\n  barcast serve trainer --nats nats://127.0.0.1:4222 --store s3://barcast --device gpu",
		Args:    needs(choices), ValidArgs: append([]string{"all"}, serviceNames...),
		RunE: func(c *cobra.Command, names []string) error {
			all := slices.Equal(names, []string{"all"})
			if all {
				names = serviceNames
			}
			for _, name := range names {
				if services[name] == nil {
					return fmt.Errorf("unknown service %q: use %s", name, choices)
				}
			}
			host := &runner.Host{Log: slog.New(slog.NewJSONHandler(c.ErrOrStderr(), nil))}
			slog.SetDefault(host.Log)
			return s.serve(c.Context(), host, slices.Compact(slices.Sorted(slices.Values(names))), all && s.NATS == "")
		},
	}, &s)
}

func (s serveSettings) serve(ctx context.Context, host *runner.Host, names []string, embed bool) (err error) {
	var p probes
	stop, err := p.listen(s.HTTP)
	if err != nil {
		return err
	}
	defer stop()
	if host.Device, err = deviceOpener(s.Device); err != nil {
		return err
	}
	host.Feed = s.Feed
	if host.OANDA, err = oanda.NewClient(s.OANDA); err != nil {
		return err
	}
	if embed {
		unlock, err := lock(s.BusData)
		if err != nil {
			return err
		}
		defer unlock()
		if host.Bus, err = bus.EmbedWith(ctx, s.BusData, onLoopback(s.Listen), s.Bus); err != nil {
			return err
		}
	}
	if err = s.reach(ctx, host); host.Bus != nil {
		defer host.Bus.Close()
	}
	if err == nil {
		host.Log.Info("serving", "services", names)
		p.serving.Store(host)
		context.AfterFunc(ctx, func() { p.serving.Store(nil) })
		err = serve(ctx, host, names)
	}
	if ctx.Err() == nil {
		return err
	}
	host.Log.Info("stopped")
	return nil
}

// reach waits for the store and for NATS, which may start later than a service does. Settings that can never work end it.
func (s serveSettings) reach(ctx context.Context, host *runner.Host) (failure error) {
	err := host.Persevere(ctx, "connecting", func() (err error) {
		if host.Store, err = store.Open(ctx, s.Store, s.S3Settings); err == nil && host.Bus == nil {
			host.Bus, err = bus.Connect(ctx, s.Bus)
		}
		if err == nil {
			host.Bus.Store = host.Store
			err = host.Bus.AdoptStore(ctx, host.Store)
		}
		if fault.IsPermanent(err) {
			failure, err = err, nil
		}
		return err
	})
	return cmp.Or(failure, err)
}
