package columnar

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
)

var (
	copies = flag.Int("copies", 100, "damaged copies to make of each sample")
	more   = flag.String("samples", "", "a folder of further files to damage")
)

const sampleRows = 300

func pyarrow(t *testing.T, args ...string) *exec.Cmd {
	if exec.Command("python", "-c", "import pyarrow").Run() != nil {
		Lacks(t, "Python with pyarrow")
	}
	command := exec.CommandContext(t.Context(), "python", append([]string{"testdata/write.py"}, args...)...)
	command.Stderr = os.Stderr
	return command
}

func samples(t *testing.T) []string {
	folder := t.TempDir()
	Check(t, pyarrow(t, "samples", folder).Run())
	return Must(filepath.Glob(filepath.Join(folder, "*")))(t)
}

func readAll(data []byte) (rows [][]string, err error) {
	limits := Limits{Columns: 100, Bytes: 16<<20 + 200*int64(len(data))}
	table, err := Open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), limits)
	if err != nil {
		return nil, err
	}
	for {
		cells, err := table.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, slices.Clone(cells))
	}
}

// row gives the cells that testdata/write.py puts in a row.
func row(i int, zone *time.Location) []string {
	opened := time.Date(2024, 3, 10, i, 0, 0, 0, time.UTC)
	cents := 100_00 + i*37%101
	price := strconv.FormatFloat(float64(cents)/100, 'f', -1, 64)
	volume := ""
	if i%7 != 0 {
		volume = fmt.Sprint(4_000_000_000 + i)
	}
	return []string{
		opened.In(zone).Format("2006-01-02 15:04:05-07:00"), opened.Format(time.DateOnly), price, price,
		fmt.Sprintf("-0.%06d", cents), fmt.Sprintf("%d.%02d", cents/100, cents%100),
		volume, []string{"AAA", "BBB"}[i%2], fmt.Sprint("note ", i%11), "", "",
	}
}

func TestEveryEncodingGivesTheSameCells(t *testing.T) {
	zone := Must(time.LoadLocation("America/New_York"))(t)
	for _, name := range samples(t) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			rows := Must(readAll(Must(os.ReadFile(name))(t)))(t)
			Equal(t, len(rows), sampleRows)
			for i, cells := range rows {
				Equal(t, cells, row(i, zone))
			}
		})
	}
}

// These two are written by polars 1.44, which CI does not have. Its LZ4 frames have checksums, and its text is in
// views.
func TestFilesFromPolars(t *testing.T) {
	for _, name := range []string{"polars.feather", "polars.parquet"} {
		rows := Must(readAll(Must(os.ReadFile(filepath.Join("testdata", name)))(t)))(t)
		Equal(t, len(rows), 64)
		Equal(t, rows[63], []string{"2024-01-01 01:03:00", "EURUSD", "1.10063", "63"})
	}
}

// This is written by fastparquet, which pads its pages and gives its empty lists no type.
func TestAFileFromFastparquet(t *testing.T) {
	rows := Must(readAll(Must(os.ReadFile("testdata/fastparquet.parquet"))(t)))(t)
	Equal(t, rows, [][]string{
		{"2024-01-01 00:00:00", "EURUSD", "1.5", "", "true"},
		{"2024-01-01 01:00:00", "EURUSD", "2.5", "7", "false"},
	})
}

// damage changes a copy of a file as a bad disk or a broken download would. Half of the changes fall near the end,
// where the file describes itself.
func damage(random *rand.Rand, file []byte) []byte {
	damaged := slices.Clone(file)
	at := random.IntN(len(file))
	if random.IntN(2) == 0 {
		at = len(file) - 1 - random.IntN(min(len(file), 4000))
	}
	end := min(at+1+random.IntN(64), len(file))
	switch random.IntN(10) {
	case 0:
		return damaged[:at]
	case 1:
		return slices.Delete(damaged, at, end)
	case 2:
		clear(damaged[at:end])
	case 3:
		for i := at; i < end; i++ {
			damaged[i] = byte(random.Uint32())
		}
	case 4, 5, 6:
		damaged[at] = byte(random.Uint32())
	default:
		damaged[at] ^= 1 << random.IntN(8)
	}
	return damaged
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestNoDamagedCopyThatPyarrowRefusesIsTaken(t *testing.T) {
	judge := pyarrow(t, "judge")
	paths := Must(judge.StdinPipe())(t)
	verdicts := bufio.NewReader(Must(judge.StdoutPipe())(t))
	Check(t, judge.Start())
	names := samples(t)
	if *more != "" {
		names = append(names, Must(filepath.Glob(filepath.Join(*more, "*")))(t)...)
	}
	for _, name := range names {
		file := Must(os.ReadFile(name))(t)
		whole := Must(readAll(file))(t)
		copyName := filepath.Join(t.TempDir(), filepath.Base(name))
		taken := 0
		for seed := range uint64(*copies) {
			damaged := damage(rand.New(rand.NewPCG(seed, uint64(len(file)))), file)
			before := allocated()
			rows, err := readAll(damaged)
			what := fmt.Sprintf("copy %d of %s", seed, filepath.Base(name))
			AtMost(t, "memory for "+what, allocated()-before, 128<<20+400*uint64(len(file)))
			if err != nil {
				continue
			}
			taken++
			// A stream that is cut between two batches is a valid one.
			if len(rows) != len(whole) && filepath.Ext(name) == ".parquet" {
				t.Errorf("%s gave %d rows of %d", what, len(rows), len(whole))
			}
			Check(t, os.WriteFile(copyName, damaged, 0o600))
			fmt.Fprintln(paths, copyName)
			if verdict := Must(verdicts.ReadString('\n'))(t); strings.HasPrefix(verdict, "refused") {
				t.Errorf("%s was taken, and pyarrow has %.200s", what, strings.TrimSpace(verdict))
			}
		}
		t.Logf("%s: %d of %d copies were taken", filepath.Base(name), taken, *copies)
	}
	Check(t, paths.Close())
	Check(t, judge.Wait())
}
