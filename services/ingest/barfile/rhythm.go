package barfile

import (
	"maps"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// A run is some equal gaps between rows, of which the first begins at start.
type run struct {
	start, gap int64
	count      int
}

func (r run) end() int64 { return r.start + r.gap*int64(r.count) }

// maxRuns bounds the memory of a rhythm. Later rows of a very irregular file have no say in it.
const maxRuns = 1 << 17

// A rhythm is the gaps between a segment's different times.
type rhythm struct {
	times                   int
	first, beforeLast, last int64
	runs                    []run
}

// add takes the next time. It reports false for one that is earlier than the last.
func (r *rhythm) add(moment int64) bool {
	if r.times == 0 {
		*r = rhythm{times: 1, first: moment, last: moment}
		return true
	}
	gap := moment - r.last
	if gap <= 0 {
		return gap == 0
	}
	switch count := len(r.runs); {
	case count == maxRuns:
	case count > 0 && r.runs[count-1].gap == gap:
		r.runs[count-1].count++
	default:
		r.runs = append(r.runs, run{r.last, gap, 1})
	}
	r.times++
	r.beforeLast, r.last = r.last, moment
	return true
}

// nominal is the timeframe that a gap stands for. A change of the clocks adds an hour to a day, or takes one from
// it. Months differ in length, and so do the gaps between their first or last trading days.
func nominal(seconds int64) market.Timeframe {
	gap := market.Timeframe(seconds)
	for _, months := range []market.Timeframe{1, 3, 6, 12} {
		if gap > months*market.Month-5*market.Day && gap < months*market.Month+5*market.Day {
			return months * market.Month
		}
	}
	if days := (gap + market.Hour) / market.Day; days > 0 && gap-days*market.Day <= market.Hour {
		return days * market.Day
	}
	return gap
}

// gapCounts counts the gaps of each nominal length.
func gapCounts(runs []run) map[market.Timeframe]int {
	counts := map[market.Timeframe]int{}
	for _, r := range runs {
		counts[nominal(r.gap)] += r.count
	}
	return counts
}

// commonest is the gap with the greatest count, and among equals the shortest.
func commonest(counts map[market.Timeframe]int) (usual market.Timeframe) {
	for gap, count := range counts {
		if count > counts[usual] || count == counts[usual] && gap < usual {
			usual = gap
		}
	}
	return usual
}

// timeframe is the usual gap, or zero for a single row. A thin market skips so many bars that its usual gap is a
// multiple of its timeframe, which then shows as a shorter gap at all times of the day.
func (r *rhythm) timeframe() market.Timeframe {
	counts := gapCounts(r.runs)
	usual := commonest(counts)
	notFourWeeks := func(each run) bool { return (each.gap+secondsInDay/2)/secondsInDay != 28 }
	if usual == market.Month && r.times > 3 && !slices.ContainsFunc(r.runs, notFourWeeks) {
		return 4 * market.Week
	}
	for _, gap := range slices.Sorted(maps.Keys(counts)) {
		if gap < usual && usual%gap == 0 && r.comesAtAnyTime(gap, counts[gap], counts[usual]) {
			return gap
		}
	}
	return usual
}

// comesAtAnyTime tells a short gap that is the timeframe from one at the edge of a session, at a change of the
// clocks, or before a live last row.
func (r *rhythm) comesAtAnyTime(gap market.Timeframe, count, usualCount int) bool {
	const least, many = 3, 9
	if count < least {
		return false
	}
	frequent := 5*count >= usualCount
	if gap >= market.Day {
		return frequent || count >= many
	}
	timesOfDay := map[int64]bool{}
	for _, each := range r.runs {
		for i := 0; each.gap == int64(gap) && i < each.count && len(timesOfDay) < many; i++ {
			timesOfDay[market.Phase(each.start+int64(i)*each.gap, secondsInDay)] = true
		}
	}
	return len(timesOfDay) == many || frequent && len(timesOfDay) == count
}

// shortest is the least nominal gap, or zero for a single row.
func (r *rhythm) shortest() market.Timeframe {
	if len(r.runs) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Keys(gapCounts(r.runs))))
}

// A stretch is a time in which a file has bars of a longer timeframe than elsewhere.
type stretch struct {
	from, until int64
	timeframe   market.Timeframe
}

// coarseStretch finds many gaps in a row that are all much longer than the timeframe, and mostly alike.
func (r *rhythm) coarseStretch(timeframe market.Timeframe) (stretch, bool) {
	const leastGaps, leastRatio = 30, 4
	for start := 0; start < len(r.runs); start++ {
		end, gaps := start, 0
		for ; end < len(r.runs) && nominal(r.runs[end].gap) >= leastRatio*timeframe; end++ {
			gaps += r.runs[end].count
		}
		if gaps >= leastGaps {
			counts := gapCounts(r.runs[start:end])
			if usual := commonest(counts); 10*counts[usual] >= 7*gaps {
				return stretch{r.runs[start].start, r.runs[end-1].end(), usual}, true
			}
		}
		start = end
	}
	return stretch{}, false
}

// followsBrokersWeek reports whether most weeks run from Monday's first hours to Friday's last. In UTC, markets that
// trade around the clock open on Sunday evening and close by 22:00 on Friday.
func (r *rhythm) followsBrokersWeek(timeframe market.Timeframe) bool {
	const hour = int64(market.Hour)
	weekends, brokers := 0, 0
	for _, each := range r.runs {
		if each.gap < 36*hour || timeframe > 4*market.Hour {
			continue
		}
		weekends++
		closes := time.Unix(each.start+int64(timeframe)-1, 0).UTC()
		opens := time.Unix(each.start+each.gap, 0).UTC()
		lateOnFriday := closes.Weekday() == time.Friday && closes.Hour() >= 22
		if lateOnFriday && opens.Weekday() == time.Monday && opens.Hour() < 2 {
			brokers++
		}
	}
	return 2*brokers > weekends
}
