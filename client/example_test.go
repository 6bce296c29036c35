package client_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/simulate"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// simulatedFile writes a market with a planted edge into a new folder.
func simulatedFile() (folder, file string) {
	folder, err := os.MkdirTemp("", "barcast")
	check(err)
	file = filepath.Join(folder, "EURUSD_H1.csv")
	bars := simulate.Market{Bars: 1000, Seed: 1, Edge: 0.5}.Generate()
	check(os.WriteFile(file, simulate.CSV(bars), 0o600))
	return folder, file
}

// serveAll does what `barcast serve all` does, with its data in a folder, until stop is called.
func serveAll(folder string) (connection settings.Connection, stop func()) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	check(free.Close())

	s := settings.Defaults[services.Settings]()
	s.Listen = free.Addr().String()
	s.BusData = filepath.Join(folder, "bus")
	s.Store = filepath.Join(folder, "store")
	s.Device = "cpu"
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- services.Serve(ctx, s, slog.New(slog.DiscardHandler), "all") }()

	connection = s.Connection
	connection.NATS = s.Listen
	return connection, func() {
		cancel()
		check(<-ended)
	}
}

func ExampleRun() {
	folder, file := simulatedFile()
	defer os.RemoveAll(folder)

	options := settings.Defaults[client.RunOptions]()
	options.Name = "naive"
	options.Out = filepath.Join(folder, "out")
	results, err := client.Run(context.Background(), []string{file}, options)
	check(err)

	summary := results.Summaries[0]
	fmt.Println(summary.Bars, "bars, skill:", summary.Class)
	// Output: 1000 bars, skill: same
}

func ExampleClient_Replay() {
	folder, file := simulatedFile()
	defer os.RemoveAll(folder)
	connection, stop := serveAll(folder)
	defer stop()

	ctx := context.Background()
	system, err := client.Connect(ctx, connection)
	check(err)
	defer system.Close()

	request := client.NewRequest(file)
	request.Name = "study"
	request.Settings.Name = "ginar-tiny"
	request.Settings.Steps = 10
	output := settings.Defaults[settings.Output]()
	output.Out = filepath.Join(folder, "out")
	output.Seeds = 2
	results, err := system.Replay(ctx, request, output, func(name string) { fmt.Println("submitted", name) })
	check(err)

	for _, summary := range results.Summaries {
		fmt.Println("seed", summary.Seed, "replayed", summary.Bars, "bars")
	}
	// Output:
	// submitted study-1
	// submitted study-2
	// seed 1 replayed 1000 bars
	// seed 2 replayed 1000 bars
}

func ExampleOperator_CloseAll() {
	folder, file := simulatedFile()
	defer os.RemoveAll(folder)
	connection, stop := serveAll(folder)
	defer stop()

	ctx := context.Background()
	system, err := client.Connect(ctx, connection)
	check(err)
	defer system.Close()
	request := client.NewRequest(file)
	request.Reading.Timezone = "UTC"
	_, err = system.Trade(ctx, request, settings.Brokers{})
	check(err)

	operator, err := client.ConnectOperator(ctx, connection.Bus)
	check(err)
	defer operator.Close()
	outcomes, err := operator.CloseAll(ctx)
	check(err)
	account, err := operator.Account(ctx, outcomes[0].Run)
	check(err)
	fmt.Println(outcomes[0].Run, "has", len(account.Positions), "positions, and the halts", account.Halts)
	// Output: paper has 0 positions, and the halts [operator]
}
