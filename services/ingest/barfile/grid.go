package barfile

import (
	"time"

	"github.com/barcast/barcast/shared/market"
)

// A grid is the times at which a segment's bars usually open. It tells a bar from a row that only quotes the moment
// of a download, as Yahoo's last row does.
type grid struct {
	timeframe market.Timeframe
	// phases are the usual offsets into a period. There are none if the bars keep to no grid.
	period int64
	phases map[int64]bool
	// liveRow is the time of a last row that is no bar, if hasLiveRow is set.
	liveRow    int64
	hasLiveRow bool
}

func (r *rhythm) grid(timeframe market.Timeframe) grid {
	g := grid{timeframe: timeframe, period: int64(min(timeframe, market.Day)), liveRow: r.last}
	if r.times < 3 || secondsInDay%g.period != 0 {
		return g
	}
	counts := map[int64]int{market.Phase(r.first, g.period): 1}
	rows := 1
	for _, each := range r.runs {
		rows += each.count
		if each.gap%g.period == 0 {
			counts[market.Phase(each.start, g.period)] += each.count
			continue
		}
		for i := range int64(each.count) {
			counts[market.Phase(each.start+(i+1)*each.gap, g.period)]++
		}
	}
	phases := map[int64]bool{}
	covered := 0
	for phase, count := range counts {
		if count > 1 && 50*count >= rows {
			phases[phase] = true
			covered += count
		}
	}
	if 3*covered >= 2*rows {
		g.phases = phases
	}
	g.hasLiveRow = !g.holds(r.last) || g.comesEarly(r.beforeLast, r.last)
	return g
}

// holds reports whether a time is on the grid, or would be but for a change of the clocks.
func (g *grid) holds(moment int64) bool {
	const hour = int64(market.Hour)
	usual := func(moment int64) bool { return g.phases[market.Phase(moment, g.period)] }
	return g.phases == nil || usual(moment) || g.period > hour && (usual(moment-hour) || usual(moment+hour))
}

// comesEarly reports whether a row lies within the week or the month of the bar before it, whatever the holidays.
func (g *grid) comesEarly(previous, moment int64) bool {
	if g.timeframe < market.Week {
		return false
	}
	slack := 2*secondsInDay + int64(market.Hour)
	if g.timeframe >= market.Month {
		slack = 4*secondsInDay + int64(market.Hour)
		if time.Unix(previous+market.MostAhead, 0).UTC().Day() == 1 {
			slack = 3 * int64(market.Hour)
		}
	}
	monthsEnd := g.timeframe >= market.Month && time.Unix(previous, 0).UTC().Hour() >= 10
	if monthsEnd && moment-previous > 25*secondsInDay {
		return false // In the afternoon, a month's last day cannot be told from the next one's first.
	}
	return moment < market.Series{Timeframe: g.timeframe}.Closes(previous)-slack
}

// isStray reports whether a row is no bar. After a pause any time may start a session, and a day may be cut short.
func (g *grid) isStray(previous, moment int64) bool {
	if g.hasLiveRow && moment == g.liveRow {
		return true
	}
	gap := market.Timeframe(moment - previous)
	if gap == g.timeframe || gap >= 2*g.timeframe || g.timeframe >= market.Day && gap >= 20*market.Hour {
		return false
	}
	return !g.holds(moment)
}
