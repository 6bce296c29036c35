package statement

import (
	"maps"
	"math"
	"slices"
)

// Deal is one fill. It is a Trade that has only its opening, and the profit of whatever it closed.
type Deal struct {
	Trade
	Direction Direction
	// Position is the id of the position that it belongs to, if the file says.
	Position string
}

// Direction is what a deal does to a position.
type Direction int

// A deal that is Netted closes what it can of the opposite positions, and opens with the rest.
const (
	Netted Direction = iota
	In
	Out
)

// dust is a share of a size that is only rounding.
const dust = 1e-9

// Paired is what some deals add up to.
type Paired struct {
	// Trades has one for each deal that closes something, as MetaTrader counts them.
	Trades []Trade
	// Parts has the same apart for each opening. Only their sizes, times and levels count.
	Parts     []Trade
	StillOpen []Trade
}

// Pair matches the deals that close with those that opened. They are in order of time.
func Pair(deals []Deal) Paired {
	// Where positions overlap, a deal's profit shows which it closed. A first pairing finds what a move is worth.
	first := pairer{open: map[string][]*Deal{}}
	for _, deal := range deals {
		first.take(deal)
	}
	second := pairer{open: map[string][]*Deal{}, pointValues: pointValues(first.Trades)}
	for _, deal := range deals {
		second.take(deal)
	}
	for _, symbol := range slices.Sorted(maps.Keys(second.open)) {
		for _, deal := range second.open[symbol] {
			second.StillOpen = append(second.StillOpen, deal.Trade)
		}
	}
	return second.Paired
}

type pairer struct {
	// open has each symbol's deals that have not been closed, oldest first.
	open        map[string][]*Deal
	pointValues map[string]float64
	Paired
}

func (p *pairer) take(deal Deal) {
	closed := 0.0
	if deal.Direction != In {
		closed = p.close(&deal)
	}
	if rest := deal.Lots - closed; deal.Direction != Out && rest > dust*deal.Lots {
		deal.Commission *= rest / deal.Lots
		deal.Lots = rest
		if closed > 0 {
			deal.Swap = 0
		}
		p.open[deal.Symbol] = append(p.open[deal.Symbol], &deal)
	}
}

// close makes the trade that a deal ends, if any, and gives its size.
func (p *pairer) close(deal *Deal) (lots float64) {
	trade := Trade{Symbol: deal.Symbol, Side: -deal.Side, Opened: deal.Opened, Closed: deal.Opened}
	for deal.Lots-trade.Lots > dust*deal.Lots {
		at := p.find(deal)
		if at < 0 {
			break
		}
		p.consume(&trade, at, deal.Lots-trade.Lots)
	}
	switch {
	case trade.Lots == 0 && deal.Direction != Out:
		return 0
	case trade.Lots == 0: // It opened before the statement begins.
		trade.Lots = deal.Lots
		trade.OpenPrice = deal.OpenPrice
	}
	trade.ClosePrice = deal.OpenPrice
	trade.Gross = deal.Gross
	trade.Swap += deal.Swap
	if deal.Direction == Out {
		trade.Commission += deal.Commission
	} else {
		trade.Commission += deal.Commission * trade.Lots / deal.Lots
	}
	p.Trades = append(p.Trades, trade)
	return trade.Lots
}

// find gives the place of the open deal that a deal closes, or -1: the one with its id, or else the one that explains
// its profit, or else the oldest.
func (p *pairer) find(deal *Deal) int {
	// mostError allows for a rate of exchange that has moved.
	const mostError = 0.2
	const cent = 0.01
	held := p.open[deal.Symbol]
	if deal.Position != "" {
		return slices.IndexFunc(held, func(d *Deal) bool { return d.Position == deal.Position })
	}
	found := slices.IndexFunc(held, func(d *Deal) bool { return d.Side != deal.Side })
	perPoint := deal.Lots * p.pointValues[deal.Symbol]
	least := mostError*math.Abs(deal.Gross) + cent
	// A profit is rounded to a cent, so none can be explained better than to half of one.
	for i := 0; i < len(held) && perPoint > 0 && least > cent/2; i++ {
		open := held[i]
		miss := math.Abs(deal.Gross - float64(open.Side)*(deal.OpenPrice-open.OpenPrice)*perPoint)
		if miss < least && open.Side != deal.Side && open.Lots >= deal.Lots*(1-dust) {
			found = i
			least = miss
		}
	}
	return found
}

// consume moves up to some lots from an open deal into a trade.
func (p *pairer) consume(trade *Trade, at int, most float64) {
	held := p.open[trade.Symbol][at]
	lots := min(held.Lots, most)
	share := lots / held.Lots
	part := held.Trade
	part.Lots = lots
	part.Closed = trade.Closed
	p.Parts = append(p.Parts, part)
	if trade.Lots == 0 {
		trade.Side = held.Side
		trade.Opened = held.Opened
		trade.OpenPrice = held.OpenPrice
		trade.Stop = held.Stop
		trade.Target = held.Target
	}
	trade.Lots += lots
	trade.OpenPrice += (held.OpenPrice - trade.OpenPrice) * lots / trade.Lots
	trade.Commission += held.Commission * share
	trade.Swap += held.Swap * share
	held.Commission *= 1 - share
	held.Swap *= 1 - share
	held.Lots -= lots
	if share >= 1-dust {
		p.open[trade.Symbol] = slices.Delete(p.open[trade.Symbol], at, at+1)
	}
}
