// Package predictors describes a bar to a network in numbers that mean the same in every market.
//
// Each is measured in "units". The unit of a horizon is the standard deviation that the calibrator's baseline, which
// reads ranges, expects of the log return over it. A network forecasts in the same units, so it has only to correct
// that baseline. Stored checkpoints depend on every number here: to change one, add a recipe.
package predictors

import "github.com/barcast/barcast/shared/market"

// The channels of one bar, which networks also read for earlier bars. Moves are in the unit that was expected before
// the bar opened. All are 0 where there is no bar.
const (
	// Return is the log return, and Sign is its sign.
	Return = iota
	Sign
	// Position is how far above the middle of its range the bar closed.
	Position
	// Gap is the move from the previous close to the open.
	Gap
	// Size is that of the return.
	Size
	// Range is the log of the true range.
	Range
	// Volume is the log of the volume, less its recent mean.
	Volume
	// Present is 1.
	Present
	// Channels counts them.
	Channels
	// SignedChannels counts those at the start, which tell up from down.
	SignedChannels = Size
)

const (
	// stateValues are the trends, the levels of volatility, and the two measures of how prices bounce.
	stateValues = len(trendMemories) + len(rangeMemories) + 2
	// Waves is how many of market.Inputs.Harmonics have each of its two periods.
	Waves = market.Harmonics / 2
	// dateValues are the waves of the longer period, New York's time of day, and two marks in the calendar.
	dateValues = Waves + 4
	// horizonValues is how many describe each horizon.
	horizonValues = 5
)

// The first columns of a row, whose places are the same in every Layout.
const (
	// StateColumn starts the summaries of the more distant past.
	StateColumn = Channels
	// ConditionColumn starts those of them that, unlike the trends, do not tell up from down.
	ConditionColumn = StateColumn + len(trendMemories)
	// ClockColumn starts the waves of the shorter period: the hour for bars under H1, and otherwise the day.
	ClockColumn = StateColumn + stateValues
	// ExtraColumn starts market.Features.Extra.
	ExtraColumn = ClockColumn + Waves
)

// Layout gives the places of the other columns.
type Layout struct{ Horizons, Extra int }

// SeasonColumn starts what bears only on the spread: the date, and then how each horizon's unit has turned out.
func (l Layout) SeasonColumn() int { return ExtraColumn + l.Extra }

// Width is the length of a row.
func (l Layout) Width() int { return l.SeasonColumn() + dateValues + horizonValues*l.Horizons }
