package wire

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

func horizonsUpTo(last int) (horizons []int) {
	for horizon := range last {
		horizons = append(horizons, horizon+1)
	}
	return horizons
}

// randomRows share a few shapes, and some have no forecast.
func randomRows(count, horizons int) []market.Calibrated {
	random := rand.New(rand.NewPCG(3, 4))
	shapes := []*market.Shape{nil, {1, 2}, {3}}
	levels := [][]float64{{0.1, 0.9}, {0.2, 0.8}}
	rows := make([]market.Calibrated, count)
	for i := range rows {
		row := &rows[i]
		row.Raw = make([]market.Moments, horizons)
		row.Horizons = make([]market.Distribution, horizons)
		if random.IntN(4) == 0 {
			continue
		}
		row.Levels = levels[random.IntN(len(levels))]
		for h := range horizons {
			row.Quantiles = append(row.Quantiles, -random.Float32(), random.Float32())
			row.Raw[h].Mean = random.Float64()
			moments := market.Moments{Mean: random.Float64(), Variance: 1}
			row.Horizons[h] = market.NewDistribution(moments, shapes[random.IntN(len(shapes))])
			row.Horizons[h].Extremes = shapes[random.IntN(len(shapes))]
			row.Horizons[h].Conformal = random.IntN(2) == 0
		}
	}
	return rows
}

func TestDistributionsComeBackWholeFromAnyStretchOfRows(t *testing.T) {
	s := Calibrated(market.Model{Horizons: horizonsUpTo(5), Levels: 2})
	rows := randomRows(2*blockRows+9, 5)
	for _, first := range []int{0, 1, 17, len(rows) - 1} {
		Equal(t, Must(s.Decode(Must(s.Encode(nil, rows[first:]))(t), nil))(t), rows[first:])
	}
}

func TestARowThatIsKeptOutlivesItsBuffer(t *testing.T) {
	s := Calibrated(market.Model{Horizons: horizonsUpTo(2), Levels: 2})
	rows := randomRows(20, 2)
	buffer := Must(s.Decode(Must(s.Encode(nil, rows[:10]))(t), nil))(t)
	kept := slices.Clone(buffer)
	Equal(t, Must(s.Decode(Must(s.Encode(nil, rows[10:]))(t), buffer[:0]))(t), rows[10:])
	Equal(t, kept, rows[:10])
}

func TestARowOfFormat1KeepsItsBands(t *testing.T) {
	s := Calibrated(market.Model{Horizons: []int{3}})
	old := slices.DeleteFunc(slices.Clone(s), func(c Column[market.Calibrated]) bool {
		return strings.HasPrefix(c.field.Name, "shape") || strings.HasPrefix(c.field.Name, "extremes")
	})
	d := market.Distribution{Moments: market.Moments{Mean: 1, Variance: 4}, Narrow: 1.5, Wide: 5}
	message := Must(old.Encode(nil, []market.Calibrated{{Horizons: []market.Distribution{d}}}))(t)
	lower, upper := Must(s.Decode(message, nil))(t)[0].Horizons[0].Band(2)
	Equal(t, []float64{lower, upper}, []float64{-4, 6})
}

// A NATS server takes a mebibyte by default, and the bus fills three quarters of a message.
func TestAFullMessageOfTheMostHorizonsFitsADefaultServer(t *testing.T) {
	const payload = 1 << 20
	for _, horizons := range []int{1, 24, market.MostHorizons} {
		s := Calibrated(market.Model{Horizons: horizonsUpTo(horizons)})
		rows := make([]market.Calibrated, max((payload*3/4-s.FixedBytes())/s.RowBytes(), 1))
		var shape *market.Shape
		for i := range rows {
			if i == 0 || i%market.ShapeRows == 1 {
				shape = new(market.Shape)
			}
			d := market.Distribution{Moments: market.Moments{Variance: 1}, Shape: shape, Extremes: shape}
			rows[i].Horizons = slices.Repeat([]market.Distribution{d}, horizons)
		}
		message := Must(s.Encode(nil, rows))(t)
		AtMost(t, "a message's bytes", len(message), payload-4096)
		Equal(t, len(Must(s.Decode(message, nil))(t)), len(rows))
	}
}
