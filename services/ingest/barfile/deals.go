package barfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// dealColumns are the places of what a list of deals has, or -1.
type dealColumns struct{ symbol, side, lots, open, close, stop, target int }

func findDealColumns(header []string) (c dealColumns, ok bool) {
	find := func(after int, names ...string) int {
		for _, name := range names {
			for i := after + 1; i < len(header); i++ {
				if plain(header[i]) == name {
					return i
				}
			}
		}
		return -1
	}
	c = dealColumns{
		symbol: find(-1, "symbol", "item", "instrument"), side: find(-1, "side", "type"), lots: find(-1, "lots", "volume", "size"),
		open: find(-1, "opentime", "time"), stop: find(-1, "stoploss", "sl"), target: find(-1, "takeprofit", "tp"),
	}
	c.close = cmp.Or(find(-1, "closetime")+1, find(c.open, "time")+1) - 1 // MetaTrader heads both "Time"
	return c, min(c.side, c.lots, c.open) >= 0
}

// dealRows gives the rows of a list that buy or sell. Others, such as deposits and totals, are left out.
func dealRows(text io.Reader) (c dealColumns, separator byte, rows []row, err error) {
	for l := newLines(text); ; {
		line, number, err := l.next()
		switch {
		case errors.Is(err, io.EOF) && separator == 0:
			return c, 0, nil, errors.New("no line names the columns of a list of deals: it needs time (or open_time), side (or type) and lots (or volume)")
		case errors.Is(err, io.EOF) && rows == nil:
			return c, 0, nil, errors.New("it holds no deal that buys or sells")
		case errors.Is(err, io.EOF):
			return c, separator, rows, nil
		case err != nil:
			return c, 0, nil, err
		case separator != 0:
			r := row{split(strings.Clone(line), separator, nil), number}
			if side := plain(r.at(c.side)); sides[side] != 0 {
				rows = append(rows, r)
			} else if !blank(r.at(c.lots)) && !blank(r.at(c.open)) && side+plain(r.at(c.open)) != "total" && !slices.Contains([]string{"side", "type", "balance", "credit"}, side) {
				return c, 0, nil, fmt.Errorf("line %d: %q is neither buy nor sell", number, r.at(c.side))
			}
		default:
			for _, each := range []byte{',', ';', '\t'} {
				if found, ok := findDealColumns(split(line, each, nil)); ok {
					c, separator = found, each
				}
			}
		}
	}
}

var sides = map[string]trading.Side{"buy": trading.Buy, "long": trading.Buy, "sell": trading.Sell, "short": trading.Sell}

// ReadDeals reads a trader's history: a row for each trade, with its closing time, or a row for each deal,
// which are then paired first in, first out. Times and numbers are read as those of bars are.
func ReadDeals(text io.Reader, reading settings.Reading) (trades []agent.Trade, err error) {
	c, separator, rows, err := dealRows(text)
	if err != nil {
		return nil, err
	}
	decimal, err := findDecimal(rows, []int{c.lots, c.stop, c.target}, reading.Decimal, separator)
	if err != nil {
		return nil, err
	}
	times, err := dealTimes(rows, c, reading)
	if err != nil {
		return nil, err
	}
	for i, r := range rows {
		t := agent.Trade{Symbol: cmp.Or(r.at(c.symbol), reading.Symbol), Side: sides[plain(r.at(c.side))], Open: times[i][0], Close: times[i][1]}
		for place, into := range []*float64{&t.Lots, &t.Stop, &t.Target} {
			cell, ok := r.at([]int{c.lots, c.stop, c.target}[place]), false
			if *into, ok = parseNumber(cell, decimal); place > 0 && blank(cell) {
				*into = 0
			} else if !ok || !(*into >= 0 && *into <= 1e9) {
				return nil, fmt.Errorf("line %d: %q is not a size or a price", r.line, cell)
			}
		}
		if t.Symbol == "" {
			return nil, fmt.Errorf("line %d shows no symbol: set --symbol", r.line)
		} else if t.Close < t.Open {
			return nil, fmt.Errorf("line %d closes before it opens", r.line)
		}
		trades = append(trades, t)
	}
	slices.SortStableFunc(trades, func(a, b agent.Trade) int { return cmp.Compare(a.Open, b.Open) })
	if c.close < 0 {
		return pair(trades), nil
	}
	return trades, nil
}

// dealTimes gives each row's opening and closing time. A trade with no closing time never closes.
func dealTimes(rows []row, c dealColumns, reading settings.Reading) ([][2]int64, error) {
	zone, err := parseZone(reading.Timezone)
	if err != nil {
		return nil, err
	}
	p, stamps := parser{layout: &layout{}, segment: &segment{}}, make([][2]*stamp, len(rows))
	p.columns[clock] = -1
	for i, r := range rows {
		for end, column := range []int{c.open, c.close} {
			if p.columns[when] = column; end == 0 || !blank(r.at(column)) {
				if err := p.time(r); err != nil {
					return nil, fmt.Errorf("line %d: %w", r.line, err)
				}
				stamps[i][end], p.count = new(p.record.stamp), p.count+1
			}
		}
	}
	if err := p.chooseOrder(reading.DateOrder); err != nil {
		return nil, err
	}
	p.chooseZone(&reader{Reading: reading, zone: zone})
	times := make([][2]int64, len(rows))
	for i := range stamps {
		for end, s := range stamps[i] {
			switch {
			case s == nil:
				times[i][end] = neverCloses
			case p.zone != nil:
				_, times[i][end], _ = p.zone.instants(s.wall[p.order])
			default:
				times[i][end] = s.wall[p.order] - int64(s.offset)
			}
		}
	}
	return times, nil
}

// neverCloses is later than any bar.
const neverCloses = math.MaxUint32 * 2

// pair makes trades of deals, in order: each closes the oldest opposite ones of its symbol, and opens with what is left.
func pair(deals []agent.Trade) (trades []agent.Trade) {
	const dust = 1e-9
	open := map[string][]agent.Trade{}
	for _, deal := range deals {
		held := open[deal.Symbol]
		for len(held) > 0 && held[0].Side != deal.Side && deal.Lots > dust {
			trade := held[0]
			trade.Lots, trade.Close = min(trade.Lots, deal.Lots), deal.Open
			if held[0].Lots, deal.Lots, trades = held[0].Lots-trade.Lots, deal.Lots-trade.Lots, append(trades, trade); held[0].Lots <= dust {
				held = held[1:]
			}
		}
		if open[deal.Symbol] = held; deal.Lots > dust {
			open[deal.Symbol] = append(held, deal)
		}
	}
	for _, symbol := range slices.Sorted(maps.Keys(open)) {
		trades = append(trades, open[symbol]...)
	}
	return trades
}
