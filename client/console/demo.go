package console

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
)

// Demo runs all the services, simulated markets and a console in this process, until the context ends. It has a NATS
// server and a store of its own, which it then deletes. It tells ready the console's URL.
func Demo(ctx context.Context, address string, compute settings.Compute, log *slog.Logger, ready func(string)) error {
	folder, err := os.MkdirTemp("", "barcast-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	system := settings.Defaults[services.Settings]()
	system.Compute = compute
	system.Store = filepath.Join(folder, "store")
	system.BusData = filepath.Join(folder, "bus")
	system.Listen, err = freeAddress()
	if err != nil {
		return err
	}
	options := Options{Address: address, Connection: system.Connection}
	options.NATS = "nats://" + system.Listen

	group, running := fault.WithContext(ctx)
	group.Go(func() error { return services.Serve(running, system, log, "all") })
	group.Go(func() error {
		c, err := openWhenServing(running, options, log)
		if err != nil {
			return err
		}
		defer c.Close()
		ready(c.URL())
		showing, running := fault.WithContext(running)
		showing.Go(func() error { return c.Serve(running) })
		showing.Go(func() error { return c.system.Demo(running, filepath.Join(folder, "sweep")) })
		return showing.Wait()
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// openWhenServing waits for services that are starting. A simulated market sends no alerts to a real webhook.
func openWhenServing(ctx context.Context, options Options, log *slog.Logger) (*Console, error) {
	c := &Console{options: options, log: log}
	if err := c.listen(); err != nil {
		return nil, err
	}
	patience := retry.Policy{
		First:       50 * time.Millisecond,
		Longest:     time.Second,
		GiveUpAfter: time.Minute,
		Retryable:   func(error) bool { return true },
	}
	if err := patience.Do(ctx, func() error { return c.connect(ctx) }); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}
