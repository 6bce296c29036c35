package client_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
)

func connect(t *testing.T, connection settings.Connection) *client.Client {
	system := Must(client.Connect(t.Context(), connection))(t)
	t.Cleanup(system.Close)
	return system
}

func walkForward(file string) client.Request {
	request := client.NewRequest(file)
	request.Name = "walk"
	request.Settings.Name = "ginar-tiny"
	request.Settings.Steps = 20
	request.Settings.Batch = 8
	request.Settings.RetrainEvery = settings.Period(market.Week)
	return request
}

func TestSeedsAndWalkForwardOutliveTheirClientAndTheServices(t *testing.T) {
	folder, file := simulatedFile()
	defer os.RemoveAll(folder)
	connection, stop := serveAll(folder)
	request := walkForward(file)
	output := settings.Output{Out: t.TempDir(), Seeds: 2, Trials: 1}

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	_, err := connect(t, connection).Replay(ctx, request, output, func(name string) {
		if name == "walk-2" {
			leave()
		}
	})
	Fails(t, err, "context canceled")
	stop()

	connection, stop = serveAll(folder)
	defer stop()
	system := connect(t, connection)
	servers.Eventually(t, "both seeds to finish with no client", func() bool {
		runs := Must(system.Runs(t.Context()))(t)
		return !slices.ContainsFunc(runs, func(run client.ListedRun) bool { return run.State != "done" })
	})
	served := Must(system.Replay(t.Context(), request, output, func(string) {}))(t)
	AtLeast(t, "the count of later checkpoints", len(served.Summaries[1].Schedule), 2)

	options := settings.Defaults[client.RunOptions]()
	options.Run = request.Settings
	options.Seed = 2
	options.Device = "cpu"
	options.Out = t.TempDir()
	Must(client.Run(t.Context(), []string{file}, options))(t)
	got := Must(os.ReadFile(filepath.Join(output.Out, "seed-2", report.ForecastsName)))(t)
	Equal(t, string(got), string(Must(os.ReadFile(filepath.Join(options.Out, report.ForecastsName)))(t)))
}

func TestOnlyAFailedPlanGivesUpItsName(t *testing.T) {
	folder, file := simulatedFile()
	defer os.RemoveAll(folder)
	connection, stop := serveAll(folder)
	defer stop()
	system := connect(t, connection)
	request := walkForward(file)
	request.Settings.RetrainEvery = 0

	diverging := request
	diverging.Settings.LearningRate = 1e12
	_, err := system.Start(t.Context(), diverging, false)
	Fails(t, err, "diverged")

	run := Must(system.Start(t.Context(), request, false))(t)
	Contains(t, run.Settings.Checkpoint, "ginar-tiny-")
	_, err = system.Start(t.Context(), diverging, false)
	Fails(t, err, "exists with other bars or settings")
}
