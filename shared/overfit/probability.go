package overfit

import (
	"math"
	"math/bits"
	"slices"
)

// Parts is how many equal parts Probability cuts the days into. It gives 924 ways to take half of them.
const Parts = 12

// sums are of a trial's gains on some days.
type sums struct{ days, gains, squares float64 }

func (s sums) plus(o sums) sums {
	return sums{s.days + o.days, s.gains + o.gains, s.squares + o.squares}
}

// A Merit rates a trial from the mean of its gains and the mean of their squares. Higher is better.
type Merit func(mean, meanSquare float64) float64

// ByMean rates a trial by its mean gain.
func ByMean(mean, _ float64) float64 { return mean }

// BySharpe puts trials in the order of their Sharpe ratios.
func BySharpe(mean, meanSquare float64) float64 {
	if meanSquare == 0 {
		return 0
	}
	return mean / math.Sqrt(meanSquare)
}

// Probability is that of overfitting, by combinatorially symmetric cross-validation (Bailey, Borwein, López de Prado
// and Zhu, 2017): how often the best trial on half of the days does worse than the median on the other half.
// Where it does just as well as the median, that counts half.
func Probability(gains [][]float32, merit Merit) float64 {
	const half = Parts / 2
	// early and late have, for each choice among the first and among the last six parts, each trial's sums.
	early := sumChoices(gains, 0)
	late := sumChoices(gains, half)
	rate := func(choice uint, merits []float64) {
		for trial := range merits {
			s := early[choice%(1<<half)][trial].plus(late[choice>>half][trial])
			merits[trial] = merit(s.gains/s.days, s.squares/s.days)
		}
	}
	one := make([]float64, len(gains))
	other := make([]float64, len(gains))
	var overfitted, ways float64
	for choice := range uint(1 << (Parts - 1)) { // The other half has the last part.
		if bits.OnesCount(choice) != half {
			continue
		}
		rate(choice, one)
		rate(choice^(1<<Parts-1), other)
		overfitted += belowMedian(one, other) + belowMedian(other, one)
		ways += 2
	}
	return overfitted / ways
}

// sumChoices adds up every choice among six parts, from a first one on. A choice has a bit for each part.
func sumChoices(gains [][]float32, first int) [][]sums {
	choices := [][]sums{make([]sums, len(gains))}
	for part := first; part < first+Parts/2; part++ {
		own := make([]sums, len(gains))
		for trial, all := range gains {
			for _, gain := range all[part*len(all)/Parts : (part+1)*len(all)/Parts] {
				own[trial] = own[trial].plus(sums{1, float64(gain), float64(gain) * float64(gain)})
			}
		}
		for _, without := range choices {
			with := make([]sums, len(gains))
			for trial := range with {
				with[trial] = without[trial].plus(own[trial])
			}
			choices = append(choices, with)
		}
	}
	return choices
}

// belowMedian is 1 if the best by some merits is below the median by others, a half if it is on it, and otherwise 0.
func belowMedian(chosenBy, judgedBy []float64) float64 {
	own := judgedBy[slices.Index(chosenBy, slices.Max(chosenBy))]
	lead := 0
	for _, merit := range judgedBy {
		if merit < own {
			lead++
		} else if merit > own {
			lead--
		}
	}
	switch {
	case lead < 0:
		return 1
	case lead == 0:
		return 0.5
	default:
		return 0
	}
}
