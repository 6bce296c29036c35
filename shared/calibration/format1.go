package calibration

import (
	"math"

	"github.com/barcast/barcast/shared/scores"
)

// format1Horizons is the length of the arrays in a snapshot of format 1. Gob cannot read an array into a slice.
const format1Horizons = 3

type format1Observation struct {
	Time     int64
	LogClose float64
	Stalled  bool
	Spread   [format1Horizons]float64
}

type format1Learner struct {
	Waiting      delay[issued]
	UU, UY, YY   average
	X, XX, XA, A average
	Hours        season
	Size         average
	Squares      average
	// Errors holds the sizes of the last errors, over the final spread.
	Errors struct{ Arrived, Sorted []float64 }
}

type format1Monitor struct {
	Waiting    delay[published]
	Calibrated scores.Tally
	Drift      float64
	Drifting   bool
	Alarms     int
}

// upgrade moves the fields of format 1 to those of today.
func (c *Calibrator) upgrade() {
	for h := range c.Horizons {
		state := &c.Horizons[h]
		state.Learner = c.Learners[h].upgrade()
		old := &c.Scorers[h]
		state.Published = old.Waiting
		state.Monitor = monitor{old.Calibrated, old.Drift, old.Drifting, old.Alarms}
		// The highs and lows of the forecasts that now wait were not kept.
		state.Unwatched = c.horizons[h]
	}
	if c.Relearns {
		c.Past = make([]observation, len(c.Recent))
		for i, then := range c.Recent {
			c.Past[i] = observation{Time: then.Time, LogClose: then.LogClose, Stalled: then.Stalled}
			c.Past[i].Spreads = then.Spread[:len(c.horizons)]
		}
	}
	c.Recent = nil
	c.Learners = nil
	c.Scorers = nil
}

func (old *format1Learner) upgrade() learner {
	l := learner{
		Waiting:  old.Waiting,
		Outcomes: min(len(old.Errors.Arrived), minOutcomes),
		Trust:    trust{old.UU, old.UY, old.YY},
		Blend:    sizeRegression{old.X, old.XX, old.XA, old.A},
		Hours:    old.Hours,
		Size:     old.Size,
		Squares:  old.Squares,
	}
	scale := math.Sqrt(old.Squares.towardsOne(20))
	for i := range l.Waiting.Ring {
		f := &l.Waiting.Ring[i]
		f.Reverted = f.Spread
		f.Std = f.Final * scale
	}
	for _, size := range old.Errors.Arrived {
		l.Errors.add(size/scale, 0.5)
		l.Errors.add(-size/scale, 0.5)
	}
	return l
}
