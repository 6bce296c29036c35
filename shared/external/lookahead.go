package external

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
)

// A file cannot be asked again with the future cut off, so it is judged by how well it fits that future. Two things
// are measured: the signal against the return of the bars to come, and its changes against them too. The second
// finds a slow signal, such as a crossover, that turns a bar too early.

const (
	// mostLevelFit and mostChangeFit are the correlations above which a signal is not believed. Good signals of
	// real markets reach 0.05 to 0.1.
	mostLevelFit  = 0.25
	mostChangeFit = 0.2
	// leastZ is how many standard errors from zero such a correlation must lie.
	leastZ = 4.5
	// The signal is held against 1, 2, 4 and so on bars together, for this many spans. Its changes are held against
	// those too, and against each of the bars up to furthestBar.
	spans       = 10
	furthestBar = 12
)

// surprises gives each bar's return in units of the recent ones, less what the last few returns foretell of it. So
// a market with momentum, or one that bounces between bid and ask, does not make an honest signal look too good.
func surprises(closes []float64) []float64 {
	const (
		memory  = 100
		lags    = 3
		largest = 4
	)
	returns := make([]float64, len(closes))
	variance := 0.0
	for i := 1; i < len(closes); i++ {
		move := math.Log(closes[i] / closes[i-1])
		variance += (move*move - variance) / float64(min(i, memory))
		if variance > 0 {
			returns[i] = min(max(move/math.Sqrt(variance), -largest), largest)
		}
	}
	rest := append([]float64(nil), returns...)
	for lag := 1; lag <= lags && len(rest) > memory; lag++ {
		earlier := returns[:len(returns)-lag]
		mean, slope := stat.LinearRegression(earlier, rest[lag:], nil, false)
		if math.IsNaN(slope) {
			break
		}
		for i, x := range earlier {
			rest[i+lag] -= mean + slope*x
		}
	}
	return rest
}

// pairs adds up what a correlation needs.
type pairs struct{ n, x, y, xx, yy, xy float64 }

func (p *pairs) add(x, y float64) {
	p.n++
	p.x += x
	p.y += y
	p.xx += x * x
	p.yy += y * y
	p.xy += x * y
}

func (p *pairs) correlation() float64 {
	return (p.n*p.xy - p.x*p.y) / math.Sqrt((p.n*p.xx-p.x*p.x)*(p.n*p.yy-p.y*p.y))
}

// exceeds reports whether the correlation is surely not zero, and is above a bound. Each overlap pairs count as one.
func (p *pairs) exceeds(bound float64, overlap float64) bool {
	size := math.Abs(p.correlation())
	return size > bound && size*math.Sqrt(p.n/overlap) > leastZ
}

// A fit gathers how a signal lies against the bars to come, over any number of series.
type fit struct {
	// levels[i] and turns[i] are for the next 2^i bars together, and changes[i] for the one bar that is i+1 ahead.
	levels, turns [spans]pairs
	changes       [furthestBar]pairs
}

// add takes a series' signal at each of its bars, which is NaN where there is none.
func (f *fit) add(signal []float64, bars *Bars) {
	signal = standardise(signal)
	sums := make([]float64, len(signal))
	for i := 1; i < len(sums); i++ {
		sums[i] = sums[i-1] + bars.surprises[i]
	}
	for at, value := range signal {
		if math.IsNaN(value) {
			continue
		}
		for i := 0; i < spans && at+1<<i < len(sums); i++ {
			f.levels[i].add(value, sums[at+1<<i]-sums[at])
		}
		if at == 0 || math.IsNaN(signal[at-1]) || value == signal[at-1] {
			continue
		}
		for i := 1; i < spans && at+1<<i < len(sums); i++ {
			f.turns[i].add(value-signal[at-1], sums[at+1<<i]-sums[at])
		}
		for i := range min(furthestBar, len(sums)-at-1) {
			f.changes[i].add(value-signal[at-1], bars.surprises[at+i+1])
		}
	}
}

// standardise puts a signal in units of its mean size, and cuts off the values that would rule a correlation.
func standardise(signal []float64) []float64 {
	const largest = 8
	var count, total float64
	for _, value := range signal {
		if math.Abs(value) > 0 {
			count++
			total += math.Abs(value)
		}
	}
	scaled := make([]float64, len(signal))
	for i, value := range signal {
		scaled[i] = min(max(value*count/total, -largest), largest)
	}
	return scaled
}

// suspicion says why the signal seems to know the future, and what the likely mistake is. Otherwise it is empty.
func (f *fit) suspicion(what string) string {
	var finding string
	best := 0.0
	// ahead is the furthest bar that the signal's changes fit.
	ahead := 0
	for i := range f.changes {
		p := &f.changes[i]
		if !p.exceeds(mostChangeFit, 1) {
			continue
		}
		ahead = i + 1
		if math.Abs(p.correlation()) > best {
			best = math.Abs(p.correlation())
			finding = fmt.Sprintf("the changes of %s correlate %.2f with the return of the bar %d after their row",
				what, p.correlation(), i+1)
		}
	}
	for i := range f.levels {
		p := &f.levels[i]
		if p.exceeds(mostLevelFit, float64(int(1)<<i)) && math.Abs(p.correlation()) > best {
			best = math.Abs(p.correlation())
			finding = fmt.Sprintf("%s correlates %.2f with the return of %s", what, p.correlation(), nextBars(1<<i))
		}
	}
	for i := range f.turns {
		p := &f.turns[i]
		overlap := 1 + float64(int(1)<<i)*p.n/f.levels[i].n
		if finding == "" && p.exceeds(mostChangeFit, overlap) {
			finding = fmt.Sprintf("the changes of %s correlate %.2f with the return of %s",
				what, p.correlation(), nextBars(1<<i))
		}
	}
	if finding == "" {
		return ""
	}
	return finding + ", which is too good to be true. " + likelyMistake(ahead)
}

func nextBars(count int) string {
	if count == 1 {
		return "the next bar"
	}
	return fmt.Sprintf("the next %d bars", count)
}

func likelyMistake(ahead int) string {
	const rule = "A row's time must name the last closed bar that it saw"
	if ahead == 1 {
		return "The likely cause is an off-by-one: each row is one bar early, as after shift(-1), or has the time of " +
			"the bar before its own. " + rule + ", so shift the column one bar later"
	}
	return "If it is not an off-by-one, look for a centred window, a negative shift, a model that was fitted on " +
		"these bars, rows from longer bars, or another time zone than that of the bars. " + rule
}
