package forecast

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/fault"
)

// countedProgram counts its launches and its closings.
type countedProgram struct {
	backend.Program
	launches, closings atomic.Int64
}

func (c *countedProgram) Run(first, steps int) ([]float32, error) {
	c.launches.Add(1)
	return c.Program.Run(first, steps)
}

func (c *countedProgram) Close() {
	c.closings.Add(1)
	c.Program.Close()
}

func TestSeriesShareOneProgramAndItsLaunches(t *testing.T) {
	const series, streams = 6, 4
	g := graph.New(1)
	source := plan.Source{Graph: g, Outputs: []plan.Output{{Name: "sum", Value: g.Window(-1, 2, 0, 1).Sum()}}}
	counted := &countedProgram{}
	compilations := 0
	compile := func(stop <-chan struct{}) (_ backend.Program, err error) {
		compilations++
		counted.Program, err = cpu.Best().Compile(source, backend.Config{Batch: streams, Stop: stop})
		return counted, err
	}
	var programs []backend.Program
	key := programKey{checkpoint: t.Name()}
	for range series {
		programs = append(programs, Must(shareProgram(t.Context(), key, streams, compile))(t))
	}

	// All the series ask while a launch is under way.
	l := programs[0].(*sharedProgram).launcher
	l.turn.Lock()
	var asking fault.Group
	sums := make([][]float32, series)
	for i, program := range programs {
		data := backend.Data{Rows: []float32{100, float32(i)}, Positions: []int32{1}, Stride: 1, Streams: 1}
		Check(t, program.Load(data))
		asking.Go(func() (err error) {
			sums[i], err = program.Run(0, 1)
			return err
		})
	}
	servers.Eventually(t, "every request", func() bool {
		l.queueMutex.Lock()
		defer l.queueMutex.Unlock()
		return len(l.queue) == series
	})
	l.turn.Unlock()
	Check(t, asking.Wait())

	for i, program := range programs {
		Equal(t, sums[i][0], float32(100+i))
		Equal(t, counted.closings.Load(), 0)
		program.Close()
	}
	Equal(t, fmt.Sprint(compilations, counted.launches.Load(), counted.closings.Load()), "1 2 1")
}
