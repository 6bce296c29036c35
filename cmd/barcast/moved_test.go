package main

import (
	"context"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/bus"
)

// These are the former names of what has moved to the client and the services.
const (
	checkpointFolder = client.CheckpointFolder
	rolloutsName     = client.RolloutsName
	stateFolder      = client.StateFolder
)

var (
	serviceNames = services.Names()
	stateOfRun   = client.StateOfRun
)

type listed = client.ListedRun

type system struct{ bus *bus.Bus }

func (s system) account(ctx context.Context, run bus.Run) (executor.Detail, error) {
	return executor.ReadAccount(ctx, s.bus, run)
}
