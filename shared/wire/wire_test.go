package wire

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

var (
	schema    = Forecasts(market.Model{Name: "ginar", Trained: true, Horizons: []int{1, 2, 3}})
	forecasts = []market.Forecast{
		{Context: market.Context{Bar: market.Bar{Time: -3600, Close: 1.1}, ATR: 0.2}, Raw: make([]market.Moments, 3)},
		{
			Made:       true,
			Raw:        []market.Moments{{Mean: -1}, {}, {Variance: 2}},
			Checkpoint: "ginar-1",
			Bars:       []float32{1, 2},
			Earlier:    []float64{3},
		},
		{RunIn: true, Raw: make([]market.Moments, 3), Checkpoint: "ginar-2", Bars: []float32{4}},
	}
)

func TestRowsComeBackAsTheyWent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var rows []market.Forecast
	var messages [][]byte
	for len(rows) <= 3*blockRows {
		rows = append(rows, forecasts[random.IntN(len(forecasts))])
		rows[len(rows)-1].ATR = random.Float64()
		messages = append(messages, Must(schema.Encode(nil, rows))(t))
		Equal(t, Must(schema.Decode(messages[len(rows)-1], slices.Clone(forecasts)))(t), slices.Concat(forecasts, rows))
	}
	for i, message := range messages { // Nothing that is left in an arena gets into a message.
		Equal(t, Must(schema.Encode(nil, rows[:i+1]))(t), message)
	}
}

func TestColumnsAreFoundByName(t *testing.T) {
	Equal(t, Must(Bars.Decode(Must(schema.Encode(nil, forecasts))(t), nil))(t)[0], forecasts[0].Bar)
	_, err := schema.Decode(Must(Bars.Encode(nil, []market.Bar{{}}))(t), nil)
	Fails(t, err, "column atr is missing")
	_, err = Bars.Decode(Must(Schema[int64]{Number("time", itself)}.Encode(nil, []int64{1}))(t), nil)
	Fails(t, err, "column time is int64")
}

func itself(n *int64) *int64 { return n }

func TestAnOptionalColumnThatIsMissingIsZero(t *testing.T) {
	message := Must(Schema[int64]{Number("other", itself)}.Encode(nil, []int64{1, 2}))(t)
	reused := []int64{7, 7}
	Equal(t, Must(Schema[int64]{Optional(Number("later", itself))}.Decode(message, reused[:0]))(t), []int64{0, 0})
}

func decodeInBoundedMemory(t *testing.T, message []byte) error {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := schema.Decode(message, nil)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20+100*uint64(len(message)) {
		t.Fatalf("%d bytes took %d", len(message), used)
	}
	return err
}

func TestDamagedMessagesAreRefusedCheaply(t *testing.T) {
	message := Must(schema.Encode(nil, forecasts))(t)
	random := rand.New(rand.NewPCG(1, 1))
	for length := 0; length < len(message)-8; length += 7 {
		Fails(t, decodeInBoundedMemory(t, message[:length]), "malformed")
	}
	for at := range message {
		damaged := slices.Clone(message)
		damaged[at] = byte(1 + random.IntN(255))
		_ = decodeInBoundedMemory(t, damaged) // A changed value is still a valid message.
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Must(schema.Encode(nil, forecasts))(f))
	f.Fuzz(func(t *testing.T, message []byte) { _ = decodeInBoundedMemory(t, message) })
}
