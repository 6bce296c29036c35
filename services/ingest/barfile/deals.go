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

// ReadDeals reads a trader's history: a row for each trade, with its closing time, or a row for each deal,
// which are then paired first in, first out. Times and numbers are read as those of bars are.
func ReadDeals(text io.Reader, reading settings.Reading) ([]agent.Trade, error) {
	list, err := readDealList(text)
	if err != nil {
		return nil, err
	}
	decimal, err := findDecimal(list.rows, []int{list.lots, list.stop, list.target}, reading.Decimal, list.separator)
	if err != nil {
		return nil, err
	}
	trades, err := list.timedTrades(reading)
	if err != nil {
		return nil, err
	}
	for i, r := range list.rows {
		if err := list.fill(&trades[i], r, decimal, reading.Symbol); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(trades, func(a, b agent.Trade) int { return cmp.Compare(a.Open, b.Open) })
	if list.close == absent {
		return pairDeals(trades), nil
	}
	return trades, nil
}

// dealColumns are the places of what a list of deals has.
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
		return absent
	}
	c = dealColumns{
		symbol: find(absent, "symbol", "item", "instrument"),
		side:   find(absent, "side", "type"),
		lots:   find(absent, "lots", "volume", "size"),
		open:   find(absent, "opentime", "time"),
		close:  find(absent, "closetime"),
		stop:   find(absent, "stoploss", "sl"),
		target: find(absent, "takeprofit", "tp"),
	}
	if c.close == absent {
		c.close = find(c.open, "time") // MetaTrader heads both "Time".
	}
	return c, min(c.side, c.lots, c.open) != absent
}

// A dealList is the rows of a list that buy or sell. Others, such as deposits and totals, are left out.
type dealList struct {
	dealColumns
	separator byte // It is 0 until the header is found.
	rows      []row
}

func readDealList(text io.Reader) (list dealList, err error) {
	l := newLines(decoded(text))
	for {
		line, number, err := l.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return list, err
		}
		if list.separator == 0 {
			list.tryHeader(line)
		} else if err := list.add(row{splitCells(strings.Clone(line), list.separator, nil), number}); err != nil {
			return list, err
		}
	}
	if list.separator == 0 {
		return list, errors.New("no line names the columns of a list of deals: " +
			"it needs time (or open_time), side (or type) and lots (or volume)")
	}
	if list.rows == nil {
		return list, errors.New("it holds no deal that buys or sells")
	}
	return list, nil
}

func (l *dealList) tryHeader(line string) {
	for _, separator := range []byte{',', ';', '\t'} {
		if found, ok := findDealColumns(splitCells(line, separator, nil)); ok {
			l.dealColumns = found
			l.separator = separator
		}
	}
}

var sides = map[string]trading.Side{
	"buy": trading.Buy, "long": trading.Buy,
	"sell": trading.Sell, "short": trading.Sell,
}

func (l *dealList) add(r row) error {
	side := plain(r.at(l.side))
	if sides[side] != 0 {
		l.rows = append(l.rows, r)
		return nil
	}
	isTotal := side+plain(r.at(l.open)) == "total"
	isOther := slices.Contains([]string{"side", "type", "balance", "credit"}, side)
	if blank(r.at(l.lots)) || blank(r.at(l.open)) || isTotal || isOther {
		return nil
	}
	return fmt.Errorf("line %d: %q is neither buy nor sell", r.line, r.at(l.side))
}

// neverCloses is later than any bar.
const neverCloses = math.MaxUint32 * 2

// timedTrades gives a trade for each row, with its times. A trade with no closing time never closes.
func (l *dealList) timedTrades(reading settings.Reading) ([]agent.Trade, error) {
	var times timeReader
	opens := make([]stamp, len(l.rows))
	closes := make([]stamp, len(l.rows))
	for i, r := range l.rows {
		if err := times.read(&opens[i], r.line, r.at(l.open), ""); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		if blank(r.at(l.close)) {
			continue
		}
		if err := times.read(&closes[i], r.line, r.at(l.close), ""); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	clock, err := times.clock(reading)
	if err != nil {
		return nil, err
	}
	trades := make([]agent.Trade, len(l.rows))
	for i, r := range l.rows {
		trades[i] = agent.Trade{Open: clock.utc(opens[i]), Close: neverCloses}
		if !blank(r.at(l.close)) {
			trades[i].Close = clock.utc(closes[i])
		}
	}
	return trades, nil
}

// fill completes a trade that has its times.
func (l *dealList) fill(t *agent.Trade, r row, decimal byte, defaultSymbol string) error {
	t.Symbol = cmp.Or(r.at(l.symbol), defaultSymbol)
	t.Side = sides[plain(r.at(l.side))]
	for _, number := range []struct {
		column int
		into   *float64
	}{{l.lots, &t.Lots}, {l.stop, &t.Stop}, {l.target, &t.Target}} {
		cell := r.at(number.column)
		if number.column != l.lots && blank(cell) {
			continue
		}
		value, ok := parseNumber(cell, decimal)
		if !ok || !(value >= 0 && value <= 1e13) {
			return fmt.Errorf("line %d: %q is not a size or a price", r.line, cell)
		}
		*number.into = value
	}
	if t.Symbol == "" {
		return fmt.Errorf("line %d shows no symbol: set --symbol", r.line)
	}
	if t.Close < t.Open {
		return fmt.Errorf("line %d closes before it opens", r.line)
	}
	return nil
}

// pairDeals makes trades of deals, in order. Each closes the oldest opposite ones of its symbol, and opens with what is
// left.
func pairDeals(deals []agent.Trade) (trades []agent.Trade) {
	const dust = 1e-9
	openTrades := map[string][]agent.Trade{}
	for _, deal := range deals {
		held := openTrades[deal.Symbol]
		for len(held) > 0 && held[0].Side != deal.Side && deal.Lots > dust {
			trade := held[0]
			trade.Lots = min(trade.Lots, deal.Lots)
			trade.Close = deal.Open
			trades = append(trades, trade)
			deal.Lots -= trade.Lots
			held[0].Lots -= trade.Lots
			if held[0].Lots <= dust {
				held = held[1:]
			}
		}
		if deal.Lots > dust {
			held = append(held, deal)
		}
		openTrades[deal.Symbol] = held
	}
	for _, symbol := range slices.Sorted(maps.Keys(openTrades)) {
		trades = append(trades, openTrades[symbol]...)
	}
	return trades
}
