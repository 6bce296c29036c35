package calibrator

import "github.com/barcast/barcast/shared/market"

// weekend is the shortest pause that is taken for one.
const weekend = 36 * int64(market.Hour)

// calendar learns from a series' own bars when the next will open.
type calendar struct {
	Last int64
	// Steps holds, for each time of day, the last two times from a bar then to the next.
	Steps [][2]int64
	// Ends holds the time of the week of the last two bars before a weekend, and Weekend is the last one's step.
	Ends    [2]int64
	Weekend int64
}

func (c *calendar) steps(time int64, timeframe market.Timeframe) *[2]int64 {
	slot := max(timeframe, market.Minute)
	if c.Steps == nil {
		c.Steps = make([][2]int64, (market.Day+slot-1)/slot)
	}
	return &c.Steps[market.Phase(time, int64(market.Day))/int64(slot)]
}

// observe reports whether a bar comes after a weekend or a holiday.
func (c *calendar) observe(time int64, timeframe market.Timeframe) (rested bool) {
	if step := time - c.Last; c.Last != 0 {
		if rested = step-int64(timeframe) >= weekend; rested {
			c.Ends, c.Weekend = [2]int64{market.Phase(c.Last, int64(market.Week)), c.Ends[0]}, step
		} else {
			steps := c.steps(c.Last, timeframe)
			*steps = [2]int64{step, steps[0]}
		}
	}
	c.Last = time
	return rested
}

// next is when the bar after one will open, and whether a weekend lies between. A pause must have come twice running.
func (c *calendar) next(time int64, timeframe market.Timeframe) (_ int64, rests bool) {
	if c.Weekend > 0 && c.Ends[0] == c.Ends[1] && market.Phase(time, int64(market.Week)) == c.Ends[0] {
		return time + c.Weekend, true
	}
	steps := c.steps(time, timeframe)
	return time + max(min(steps[0], steps[1]), int64(timeframe)), false
}
