package external

import (
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// A file that is on another clock than its bars still matches most of them, each row the wrong one. What gives it away
// is the rows that fall into the market's breaks, and would not if all were moved by the same hours.

const (
	// leastStrays is the fewest rows in breaks that say anything of a clock.
	leastStrays = 5
	// clockSample bounds the rows that are tried on each other clock.
	clockSample = 5000
	clockStep   = 30 * int64(market.Minute)
)

// strays counts, in a sample of the rows, those that would lie in a break of their series if they were moved.
func strays(times []int64, shift int64, series []Bars, seriesOf []int) (count int) {
	for row := 0; row < len(times); row += 1 + len(times)/clockSample {
		if seriesOf[row] < 0 {
			continue
		}
		bars := &series[seriesOf[row]]
		moved := times[row] + shift
		isWithin := times[row] >= bars.history.First() && times[row] <= bars.history.Last()
		if isWithin && bars.find(moved, false) < 0 {
			count++
		}
	}
	return count
}

// clockShift is the seconds by which the rows must be moved to fit the bars far better, or zero.
func clockShift(times []int64, series []Bars, seriesOf []int) (shift int64) {
	unmoved := strays(times, 0, series, seriesOf)
	if unmoved < leastStrays {
		return 0
	}
	fewest := unmoved / 2 // Summer time leaves some.
	for size := clockStep; size <= market.MostAhead; size += clockStep {
		for _, tried := range [...]int64{size, -size} {
			if count := strays(times, tried, series, seriesOf); count < fewest {
				fewest = count
				shift = tried
			}
		}
	}
	return shift
}

// auditClock takes rows that are too early for look-ahead, and remarks on ones that are too late.
func (f *File) auditClock(audit *Audit, times []int64, series []Bars, seriesOf []int) {
	if f.DatesOnly || audit.Unmatched < leastStrays {
		return
	}
	const advice = "State the zone in both files, or name it with --timezone"
	shift := clockShift(times, series, seriesOf)
	hours := (time.Duration(shift) * time.Second).Hours()
	if shift > 0 {
		audit.LookAhead = fmt.Sprintf("its rows fall into the market's breaks, and fit the bars only %g h later. "+
			"The likely cause is another time zone than that of the bars, or an off-by-one. %s", hours, advice)
	}
	if shift < 0 {
		audit.Remarks = append(audit.Remarks, fmt.Sprintf("The rows of %s would fit the bars %g h earlier, so they "+
			"may be in another time zone, or bear their bars' closing times. %s.", f.Name, -hours, advice))
	}
}

// remarkOnZones says so if only the bars state a zone. A market with no breaks cannot show that to be wrong.
func (f *File) remarkOnZones(audit *Audit, series []Bars) {
	if f.Zone == "" && !f.DatesOnly && series[0].history.Zone != "" {
		audit.Remarks = append(audit.Remarks, f.Name+" states no time zone, and the bars have one, so its times "+
			"are taken as UTC. If they are not, name theirs with --timezone.")
	}
}
