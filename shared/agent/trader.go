package agent

import (
	"math"
	"sort"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/trading"
)

// netPosition is what a trader held over a bar, with the levels of the latest trade in it. Short lots are negative.
type netPosition struct{ lots, stop, target float64 }

// decisionBefore is the last bar that opens before a time, or -1. A deal counts from the first open at or after it, so
// that no decision knows more than the trader did.
func (m *Market) decisionBefore(time int64) int {
	return sort.Search(len(m.Bars), func(i int) bool { return m.Bars[i].Time >= time }) - 1
}

// positions gives what was held after the decision at each bar's close, and the range of bars in which the trader was
// active. Each trade lasts at least a bar.
func (m *Market) positions(trades []Trade) (held []netPosition, first, end int) {
	held = make([]netPosition, len(m.Bars))
	first = len(m.Bars)
	for _, trade := range trades {
		from := m.decisionBefore(trade.Open)
		if !trading.SamePair(trade.Symbol, m.terms.Instruments[0].Symbol) || from < 0 || from == len(m.Bars)-1 {
			continue
		}
		until := max(m.decisionBefore(trade.Close), from+1)
		for i := from; i < until; i++ {
			held[i].lots += float64(trade.Side) * trade.Lots
			held[i].stop = trade.Stop
			held[i].target = trade.Target
		}
		first = min(first, from)
		end = max(end, until+1)
	}
	return held, first, min(end, len(m.Bars)-1)
}

// Follow turns a trader's trades into a step at each bar from the first to the last of them. Under a scale
// by risk, the trader's largest position counts as size 1.
func (m *Market) Follow(trades []Trade) []Step {
	held, first, end := m.positions(trades)
	if first >= end {
		return nil
	}
	fullSize := 1.0
	if !m.Fixed {
		fullSize = 1e-9
		for _, position := range held {
			fullSize = max(fullSize, math.Abs(position.lots))
		}
	}

	in := &m.terms.Instruments[0]
	var steps []Step
	for e := m.Flat(first); e.At < end; {
		action := m.imitate(held[e.At], fullSize, &m.Bars[e.At])
		steps = append(steps, Step{
			Symbol: in.Symbol, Timeframe: in.Timeframe.String(), Time: m.Bars[e.At].Time,
			Account: e.Observe(), Action: action, Reward: e.Reward(action), Fixed: m.Fixed, Shown: true,
		})
		if e.Ruined() {
			e = m.Flat(e.At)
		}
		e.Step(action)
	}
	return steps
}

// imitate is the action that asks for a trader's position. A level that was not given is 2 ATR away.
func (m *Market) imitate(position netPosition, fullSize float64, bar *market.Context) network.Action {
	share := math.Abs(position.lots) / fullSize
	if share <= 1e-6 || !(bar.ATR > 0) {
		return network.Action{}
	}
	in := &m.terms.Instruments[0]
	side := trading.Side(math.Copysign(1, position.lots))
	distance := func(level float64, towards trading.Side) trading.Price {
		away := float64(towards) * (level - bar.Close)
		if level > 0 && away > 0 {
			return in.Price(away)
		}
		return in.Price(2 * bar.ATR)
	}
	return m.action(in, bar.ATR, side, min(share, 1), distance(position.target, side), distance(position.stop, -side))
}
