package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/plugin"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/settings"
)

// A runPlugin is the plug-in of a run that is being started. The zero runPlugin is that of a run with none.
type runPlugin struct {
	fits bool
	// hostID is that of its Description.
	hostID string
	// host is nil unless this process runs the program.
	host *plugin.Host
}

// findPlugin gives the plug-in that some settings name, and leaves only its name in them. It starts the program,
// unless an operator serves it on the bus. That is nil for a run in this process.
func findPlugin(ctx context.Context, b *bus.Bus, s *settings.Run, log io.Writer) (p runPlugin, err error) {
	if s.Plugin == "" {
		return p, nil
	}
	command, _ := settings.SplitHash(s.Plugin)
	description, err := findServed(ctx, b, command)
	if err != nil {
		return p, err
	}
	if !description.Lasting {
		p.host = &plugin.Host{Command: command, Name: plugin.Name(command), Log: log, Timeout: s.StartTimeout()}
		description, err = p.host.Start(ctx)
		if err != nil && b != nil && command == p.host.Name {
			return runPlugin{}, fmt.Errorf("no `barcast serve plugin` serves %s, and %w", command, err)
		}
		if err != nil {
			return runPlugin{}, err
		}
	}
	p.fits = description.Fits
	p.hostID = description.HostID
	s.Plugin = settings.WithHash(plugin.Name(command), description.Hash)
	if err := usePlugin(s, description); err != nil {
		p.close()
		return runPlugin{}, err
	}
	return p, nil
}

// pinPlugin ties a replay or a sweep on a running system to the present host of any plug-in. The same request then
// finds no results of an earlier host, whose program may have loaded other code.
func (r *spec) pinPlugin() {
	if r.Plugin != "" {
		name, _ := settings.SplitHash(r.Plugin)
		r.Plugin = settings.WithHash(name, r.plugin.hostID)
	}
}

// refuseEarlierPlugin says why a pinned run cannot go on from one of its name, if the plug-in is the cause.
func (c *Client) refuseEarlierPlugin(ctx context.Context, name string, r spec) error {
	if name == "" || r.Plugin == "" {
		return nil
	}
	earlier, _, err := c.bus.Runs.Get(ctx, name)
	if err != nil || earlier.Settings.Plugin == "" || earlier.Settings.Plugin == r.Plugin {
		return err
	}
	return fmt.Errorf("run %s asked an earlier start of its plug-in, whose code may have changed since: choose "+
		"another --name, or first do `barcast runs delete %[1]s`", name)
}

// findServed describes whatever is served under a command's name, if anything is. It refuses other code of that name.
func findServed(ctx context.Context, b *bus.Bus, command string) (plugin.Description, error) {
	if b == nil {
		return plugin.Description{}, nil
	}
	name := plugin.Name(command)
	served, err := plugin.Describe(ctx, b, name)
	if errors.Is(err, bus.ErrNotServed) {
		return plugin.Description{}, nil
	}
	if err != nil {
		return served, fmt.Errorf("the plug-in %s: %w", name, err)
	}
	hash, namesFiles, err := plugin.Hash(command)
	if namesFiles && hash != served.Hash {
		return served, fmt.Errorf("other code is already served as %s: give --plugin %[1]s to use that, "+
			"or restart its server, or rename yours", name)
	}
	return served, err
}

func usePlugin(s *settings.Run, description plugin.Description) error {
	if description.Role == plugin.Policy {
		if s.Positions != "" {
			return errors.New("--positions and a --plugin that is a policy both decide the trades: give one of them")
		}
		return usePolicy(s, policies.FromPlugin, "a --plugin that is a policy")
	}
	written := slices.Compact(slices.Sorted(slices.Values(description.Horizons)))
	if len(s.Horizons) == 0 {
		s.Horizons = written
	}
	if len(written) > 0 && !slices.Equal(s.Horizons, written) {
		return fmt.Errorf("the plug-in forecasts the horizons %v, not %v", written, s.Horizons)
	}
	return useModel(s, forecast.FromPlugin, "a --plugin that forecasts")
}

// serve lets the services on a bus call the program until the context ends.
func (p runPlugin) serve(ctx context.Context, b *bus.Bus) error {
	if p.host == nil {
		return nil
	}
	return p.host.Serve(ctx, b)
}

func (p runPlugin) close() {
	if p.host != nil {
		p.host.Close()
	}
}

// resolveWithPlugin is resolveSpec for a running system. A program that it starts is served until the client closes.
func (c *Client) resolveWithPlugin(ctx context.Context, request Request) (spec, error) {
	p, err := findPlugin(ctx, c.bus, &request.Settings, c.Progress)
	if err != nil {
		return spec{}, err
	}
	if p.host != nil {
		serving, stop := context.WithCancel(context.WithoutCancel(ctx))
		c.hosted.Store(p.host, func() {
			stop()
			p.close()
		})
		if err := p.serve(serving, c.bus); err != nil {
			return spec{}, err
		}
	}
	r, err := resolveSpec(ctx, c.store, request.Settings, c.reading(request.Reading))
	r.plugin = p
	return r, err
}

// closePlugins ends the programs that the client has started.
func (c *Client) closePlugins() {
	for host, stop := range c.hosted.Range {
		stop.(func())()
		c.hosted.Delete(host)
	}
}

// HostPlugin waits until a run has failed or ended, or the context has, if this client runs its plug-in. Otherwise it
// returns at once.
func (c *Client) HostPlugin(ctx context.Context, run bus.Run) error {
	name, _ := settings.SplitHash(run.Settings.Plugin)
	for host := range c.hosted.Range {
		if host.(*plugin.Host).Name != name {
			continue
		}
		fmt.Fprintf(c.Progress, "The plug-in runs in this process. If that ends, run %s opens nothing until "+
			"`barcast serve plugin` is given the same command.\n", run.Name)
		_, err := c.bus.Await(ctx, run.Name, bus.Keys(run.Topics()), func(bus.Status) {})
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	return nil
}

// ServePlugin runs a host's program, and serves it to any run that names it, until the context ends. It needs no
// store. It calls ready once runs can use it.
func ServePlugin(ctx context.Context, s settings.Bus, host *plugin.Host, ready func(plugin.Description)) error {
	if err := bus.CheckName(host.Name); err != nil {
		return fmt.Errorf("the name %q must be at most 64 letters, digits, - and _", host.Name)
	}
	b, err := bus.Connect(ctx, s)
	if err != nil {
		return err
	}
	defer b.Close()
	host.Lasting = true
	defer host.Close()
	description, err := host.Start(ctx)
	if err != nil {
		return err
	}
	if err := host.Serve(ctx, b); err != nil {
		return err
	}
	ready(description)
	<-ctx.Done()
	return nil
}
