package agent

import (
	"math"
	"sort"

	"github.com/barcast/barcast/shared/trading"
)

// held is a trader's net position over a bar, with the levels of the latest trade in it.
type held struct{ lots, stop, target float64 }

// holdings gives what was held after the decision at each bar's close. A deal counts from the first open at
// or after it, so that no decision knows more than the trader did, and each trade lasts at least a bar.
func (m *Market) holdings(trades []Trade) (all []held, first, end int) {
	decision := func(time int64) int {
		return sort.Search(len(m.Bars), func(i int) bool { return m.Bars[i].Time >= time }) - 1
	}
	all, first = make([]held, len(m.Bars)), len(m.Bars)
	for _, trade := range trades {
		from := decision(trade.Open)
		if !trading.SamePair(trade.Symbol, m.terms.Instruments[0].Symbol) || from < 0 || from == len(m.Bars)-1 {
			continue
		}
		until := max(decision(trade.Close), from+1)
		for i := from; i < until; i++ {
			all[i] = held{all[i].lots + float64(trade.Side)*trade.Lots, trade.Stop, trade.Target}
		}
		first, end = min(first, from), max(end, until+1)
	}
	return all, first, min(end, len(m.Bars)-1)
}

// Follow turns a trader's trades into a step at each bar from the first to the last of them. Under a scale
// by risk, the trader's largest position counts as size 1. A level that was not given is 2 ATR away.
func (m *Market) Follow(trades []Trade) (steps []Step) {
	all, first, end := m.holdings(trades)
	if first >= end {
		return nil
	}
	in, largest := &m.terms.Instruments[0], 1e-9
	for _, h := range all {
		largest = max(largest, math.Abs(h.lots))
	}
	if m.Fixed {
		largest = 1
	}
	for e := m.Flat(first); e.At < end; {
		h, bar := all[e.At], &m.Bars[e.At]
		side := trading.Side(math.Copysign(1, h.lots))
		distance := func(level float64, towards trading.Side) trading.Price {
			if away := float64(towards) * (level - bar.Close); level > 0 && away > 0 {
				return trading.PriceOf(away)
			}
			return trading.PriceOf(2 * bar.ATR)
		}
		step := Step{Symbol: in.Symbol, Timeframe: in.Timeframe.String(), Time: bar.Time, Account: e.Observe(), Fixed: m.Fixed, Shown: true}
		if share := math.Abs(h.lots) / largest; share > 1e-6 && bar.ATR > 0 {
			step.Action = m.action(in, bar.ATR, side, min(share, 1), distance(h.target, side), distance(h.stop, -side))
		}
		step.Reward = e.Reward(step.Action)
		if steps = append(steps, step); e.Ruined() {
			e = m.Flat(e.At)
		}
		e.Step(step.Action)
	}
	return steps
}
