package calibration

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/normal"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

var modelLevels = []float64{0.005, 0.02275, 0.15865, 0.5, 0.84135, 0.97725, 0.995}

// skewedMove is the log return at a normal score. Its mean is zero, and its long tail lies on one side.
func skewedMove(score, side float64) float64 {
	return side * 0.001 * (math.Exp(0.6*side*score) - math.Exp(0.18))
}

// skewedMarket has a skew whose side is known a bar ahead, but only to a model. claim gives that model's quantile.
func skewedMarket(count int, claim func(score, side float64) float64) []market.Forecast {
	random := rand.New(rand.NewPCG(8, 9))
	rows := make([]market.Forecast, count)
	open, price := 1.0, 1.0
	for i := range rows {
		row := &rows[i]
		row.Bar = market.Bar{Time: int64(i+1) * 3600, Open: open, Close: price}
		row.High = max(open, price)
		row.Low = min(open, price)
		row.Made = true
		row.Raw = make([]market.Moments, 1)
		side := float64(2*random.IntN(2) - 1)
		var quantiles []float32
		for _, level := range modelLevels {
			quantiles = append(quantiles, float32(claim(normal.Quantile(level), side)))
		}
		row.SetQuantiles(modelLevels, quantiles)
		row.Raw[0].Mean = 0
		open = price
		price *= math.Exp(skewedMove(random.NormFloat64(), side))
	}
	return rows
}

// scoreTails gives the interval score of the wide band, and the percentage beyond the 1% and 99% quantiles.
func scoreTails(t *testing.T, rows []market.Calibrated) (score, breached float64) {
	rows = rows[2000:]
	for i := range len(rows) - 1 {
		d := &rows[i].Horizons[0]
		if !slices.IsSorted(d.Shape[:]) {
			t.Fatalf("the quantiles cross: %v", d.Shape)
		}
		outcome := math.Log(rows[i+1].Close / rows[i].Close)
		lower, upper := d.Band(2)
		score += upper - lower + 2/0.0455*max(lower-outcome, outcome-upper, 0)
		if pit := d.CDF(outcome); pit < 0.01 || pit > 0.99 {
			breached += 100 / float64(len(rows))
		}
	}
	return score, breached
}

func TestAModelsQuantilesCountAsFarAsTheyAreRight(t *testing.T) {
	const bars = 15000
	plain := skewedMarket(bars, skewedMove)
	for i := range plain {
		plain[i].Quantiles = nil
		plain[i].Raw[0] = market.Moments{Variance: 1e-6}
	}
	without, _ := scoreTails(t, newCalibrator(1).all(plain))
	for name, model := range map[string]struct {
		claim func(score, side float64) float64
		most  float64
	}{
		"right":         {skewedMove, 0.85},
		"too sure":      {func(score, side float64) float64 { return 0.8 * skewedMove(score, side) }, 0.88},
		"skewed wrong":  {func(score, side float64) float64 { return skewedMove(score, -side) }, 1.01},
		"in percentage": {func(score, side float64) float64 { return 100 * skewedMove(score, side) }, 1.01},
	} {
		score, breached := scoreTails(t, newCalibrator(1).all(skewedMarket(bars, model.claim)))
		t.Logf("%s: %.3f of the score without quantiles, %.2f%% breached", name, score/without, breached)
		AtMost(t, name+": the score over that without quantiles", score/without, model.most)
		Near(t, name+": the percentage breached", breached, 2, 0.5)
	}
}

func TestACalibratorThatIsStoredGoesOnTheSame(t *testing.T) {
	rows := skewedMarket(1500, skewedMove)
	want := newCalibrator(1).all(rows)
	c := newCalibrator(1)
	for first := 0; first < len(rows); first += 125 {
		Equal(t, c.all(rows[first:first+125]), want[first:first+125])
		sealed := Must(store.Seal(&c.State))(t)
		c = New(hourly, []int{1}, settings.Defaults[settings.Calibration]())
		c.State = Must(store.Unseal[State]("state", sealed))(t)
	}
}
