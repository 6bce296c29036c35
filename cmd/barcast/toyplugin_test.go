package main

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"gonum.org/v1/gonum/stat"

	. "github.com/barcast/barcast/internal/testkit"
)

// asPlugin makes this binary one of the toys, which are plug-ins that use nothing of barcast but its protocol. Its
// argument is a folder, in which it keeps its process id.
const asPlugin = "TEST_AS_PLUGIN"

func init() {
	if name := os.Getenv(asPlugin); name != "" {
		serveToy(toyPlugins[name], os.Args[1])
	}
}

func toyPlugin(t testing.TB, name string) (command, folder string) {
	folder = t.TempDir()
	return fmt.Sprintf("%s=%s '%s' '%s'", asPlugin, name, Must(os.Executable())(t), folder), folder
}

// A toy answers for one bar of a window. fitted is the slope of each return on the one before, in its training span.
type toy struct {
	role, column string
	fits         bool
	answer       func(closes []float64, at int, fitted float64) float64
}

func lastReturn(closes []float64, at int) float64 {
	if at < 1 || at >= len(closes) {
		return math.NaN()
	}
	return math.Log(closes[at] / closes[at-1])
}

func meanOver(closes []float64, from, to int) float64 {
	return stat.Mean(closes[max(from, 0):min(to+1, len(closes))], nil)
}

func crossover(closes []float64, at int, _ float64) float64 {
	return math.Copysign(1, meanOver(closes, at-4, at)-meanOver(closes, at-19, at))
}

// failing is a policy that does something else while its folder has a file called broken.
func failing(usual func([]float64, int, float64) float64, instead func() float64) toy {
	return toy{"policy", "position", false, func(closes []float64, at int, _ float64) float64 {
		if at == len(closes)-1 && toyFileExists(os.Args[1]+"/broken") {
			return instead()
		}
		return usual(closes, at, 0)
	}}
}

func crash() float64 {
	fmt.Fprintln(os.Stderr, "the toy has broken")
	os.Exit(3)
	return 0
}

func toyFileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var toyHasChanged = sync.OnceValue(func() bool { return toyFileExists(os.Args[1] + "/changed") })

var toyPlugins = map[string]toy{
	"nothing":   {"policy", "position", false, func([]float64, int, float64) float64 { return 0 }},
	"crossover": {"policy", "position", false, crossover},
	"momentum": {"forecaster", "mean", true, func(closes []float64, at int, fitted float64) float64 {
		return fitted * lastReturn(closes, at)
	}},
	"shifted": {"forecaster", "mean", false, func(closes []float64, at int, _ float64) float64 {
		return lastReturn(closes, at+1)
	}},
	"seldom": {"policy", "position", false, func(closes []float64, at int, _ float64) float64 {
		if at%200 == 0 && lastReturn(closes, at+1) > 0 {
			return 1
		}
		return 0
	}},
	"centred": {"policy", "position", false, func(closes []float64, at int, _ float64) float64 {
		return math.Copysign(1, meanOver(closes, at-10, at+10)-closes[at])
	}},
	"scaled": {"policy", "position", false, func(closes []float64, at int, _ float64) float64 {
		return math.Copysign(1, stat.Mean(closes, nil)-closes[at])
	}},
	"random":  {"policy", "position", false, func([]float64, int, float64) float64 { return rand.Float64() }},
	"flips":   failing(func(_ []float64, at int, _ float64) float64 { return float64(at%2) - 0.5 }, crash),
	"crashes": failing(crossover, crash),
	"stalls": failing(crossover, func() float64 {
		time.Sleep(time.Hour)
		return 0
	}),
	// This one goes the other way while its folder has a file called changed, as if one of its modules were edited.
	"changes": {"policy", "position", false, func(closes []float64, at int, _ float64) float64 {
		if toyHasChanged() {
			return -crossover(closes, at, 0)
		}
		return crossover(closes, at, 0)
	}},
	"nonsense": failing(crossover, func() float64 { return math.Inf(1) }),
}

func serveToy(toy toy, folder string) {
	if err := os.WriteFile(folder+"/id", []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		panic(err)
	}
	fmt.Println("a stray line on standard output")
	calls := bufio.NewReader(os.Stdin)
	fitted := map[string]float64{}
	for {
		reader, err := ipc.NewReader(calls)
		if err != nil {
			os.Exit(0)
		}
		asked := reader.Schema().Metadata().ToMap()
		var closes, answers []float64
		for reader.Next() {
			column := reader.RecordBatch().Column(reader.Schema().FieldIndices("close")[0])
			closes = append(closes, column.(*array.Float64).Float64Values()...)
		}
		if asked["call"] == "fit" {
			fitted[asked["instance"]] = momentumOf(closes)
		}
		rows, _ := strconv.Atoi(asked["rows"])
		for at := len(closes) - rows; at < len(closes); at++ {
			answers = append(answers, toy.answer(closes, at, fitted[asked["instance"]]))
		}
		toy.write(answers)
	}
}

func momentumOf(closes []float64) float64 {
	var returns []float64
	for at := 1; at < len(closes); at++ {
		returns = append(returns, lastReturn(closes, at))
	}
	_, slope := stat.LinearRegression(returns[:len(returns)-1], returns[1:], nil, true)
	return slope
}

func (toy toy) write(answers []float64) {
	said := arrow.MetadataFrom(map[string]string{"role": toy.role, "fits": strconv.FormatBool(toy.fits)})
	schema := arrow.NewSchema([]arrow.Field{{Name: toy.column, Type: arrow.PrimitiveTypes.Float64}}, &said)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	builder.Field(0).(*array.Float64Builder).AppendValues(answers, nil)
	out := bufio.NewWriter(os.Stdout)
	w := ipc.NewWriter(out, ipc.WithSchema(schema))
	if w.Write(builder.NewRecordBatch()) != nil || w.Close() != nil || out.Flush() != nil {
		os.Exit(1)
	}
}
