package forecast

import (
	"errors"
	"fmt"
	"math/rand/v2"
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
	// failure, if set, is the result of every launch.
	failure error
}

func (c *countedProgram) Run(first, steps int) ([]float32, error) {
	c.launches.Add(1)
	if c.failure != nil {
		return nil, c.failure
	}
	return c.Program.Run(first, steps)
}

func (c *countedProgram) Close() {
	c.closings.Add(1)
	c.Program.Close()
}

// windowSum adds up two rows. With a memory, it also adds its last sum.
func windowSum(remembers bool) plan.Source {
	g := graph.New(1)
	sum := g.Window(-1, 2, 0, 1).Sum().Reshape(1)
	if remembers {
		memory := g.Memory("sum", 1)
		sum = sum.Add(memory)
		memory.Remember(sum)
	}
	return plan.Source{Graph: g, Outputs: []plan.Output{{Name: "sum", Value: sum}}}
}

// shareAmong gives some series one program, and checks that it is compiled once.
func shareAmong(t *testing.T, series, streams int, source plan.Source) (*countedProgram, []*sharedProgram) {
	counted := &countedProgram{}
	compilations := 0
	compile := func(stop <-chan struct{}) (_ backend.Program, err error) {
		compilations++
		counted.Program, err = cpu.Best().Compile(source, backend.Config{Batch: streams, Stop: stop})
		return counted, err
	}
	var programs []*sharedProgram
	for range series {
		program := Must(shareProgram(t.Context(), programKey{checkpoint: t.Name(), streams: streams}, compile))(t)
		t.Cleanup(program.close)
		programs = append(programs, program)
	}
	Equal(t, compilations, 1)
	return counted, programs
}

func TestSeriesShareOneProgramAndItsLaunches(t *testing.T) {
	const series, streams = 6, 4
	for _, remembers := range []bool{false, true} {
		counted, programs := shareAmong(t, series, streams, windowSum(remembers))

		// All the series ask while a launch is under way.
		l := programs[0].launcher
		l.takeTurn()
		var asking fault.Group
		sums := make([][]float32, series)
		for i, program := range programs {
			asking.Go(func() (err error) {
				sums[i], err = program.run([]float32{100, float32(i)}, 1)
				return err
			})
		}
		servers.Eventually(t, "every request", func() bool {
			l.queueMutex.Lock()
			defer l.queueMutex.Unlock()
			return len(l.queue) == series
		})
		l.endTurn()
		Check(t, asking.Wait())

		for i, program := range programs {
			Equal(t, sums[i][0], float32(100+i))
			Equal(t, counted.closings.Load(), 0)
			program.close()
		}
		Equal(t, counted.launches.Load(), 2)
		Equal(t, counted.closings.Load(), 1)
	}
}

func TestEachSeriesKeepsItsMemoryWhateverItsCompany(t *testing.T) {
	const series, streams = 7, 3
	_, programs := shareAmong(t, series, streams, windowSum(true))
	var asking fault.Group
	for i, program := range programs {
		asking.Go(func() error { return checkRunningSums(program, rand.New(rand.NewPCG(uint64(i), 0))) })
	}
	Check(t, asking.Wait())
}

// checkRunningSums asks about random rows, in requests of random lengths.
func checkRunningSums(program *sharedProgram, random *rand.Rand) error {
	want := float32(0)
	for range 40 {
		rows := make([]float32, 2+random.IntN(3*sharedSteps))
		for i := range rows {
			rows[i] = float32(random.IntN(10))
		}
		outputs, err := program.run(rows, len(rows)-1)
		if err != nil {
			return err
		}
		for bar := range len(rows) - 1 {
			want += rows[bar] + rows[bar+1]
			if got := outputs[bar*program.plan().Outputs.Size]; got != want {
				return fmt.Errorf("the sum is %v, want %v", got, want)
			}
		}
		memory, err := program.readMemory()
		if err != nil {
			return err
		}
		if memory[0] != want {
			return fmt.Errorf("the memory is %v, want %v", memory[0], want)
		}
	}
	return nil
}

func TestAfterAFailedLaunchSeriesGetANewProgram(t *testing.T) {
	counted, programs := shareAmong(t, 2, 2, windowSum(true))
	Must(programs[0].run([]float32{1, 2}, 1))(t)
	counted.failure = errors.New("the device was lost")
	_, err := programs[0].run([]float32{1, 2}, 1)
	Fails(t, err, "the device was lost")
	_, err = programs[0].readMemory()
	Fails(t, err, "the device was lost")

	_, again := shareAmong(t, 1, 2, windowSum(true))
	Equal(t, Must(again[0].run([]float32{1, 2}, 1))(t)[0], 3)
}
