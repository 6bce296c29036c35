// Package client does from Go what the barcast command does.
//
// [Run] takes files through all the services in this process. A [Client] uses a running system: it stores bars, trains,
// replays and trades. An [Operator] watches and halts live runs, whatever has become of the store.
//
// Start every group of settings from [settings.Defaults], since its zero value is not its default.
package client

import (
	"context"
	"io"
	"sync"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// A Client is a connection to a running system. Its methods may be called from several goroutines.
type Client struct {
	// Progress is told how long work is going, as a bar on a terminal and as lines elsewhere. By default nobody is.
	Progress io.Writer

	bus   *bus.Bus
	store store.Store
	s3    settings.S3Settings
	// hosted has a function that stops it for each plug-in that the client runs.
	hosted sync.Map
}

// Connect reaches the bus and the store. It refuses a store that is not the installation's.
func Connect(ctx context.Context, s settings.Connection) (*Client, error) {
	c, err := connectToAnyStore(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := c.bus.CheckStore(ctx, c.store); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func connectToAnyStore(ctx context.Context, s settings.Connection) (*Client, error) {
	opened, err := store.Open(ctx, s.Store, s.S3Settings)
	if err != nil {
		return nil, err
	}
	b, err := bus.Connect(ctx, s.Bus)
	if err != nil {
		return nil, err
	}
	b.Store = opened
	return &Client{Progress: io.Discard, bus: b, store: opened, s3: s.S3Settings}, nil
}

// Close ends the connection. What the client has started goes on, but for any plug-in that it runs.
func (c *Client) Close() {
	c.closePlugins()
	c.bus.Close()
}
