package barfile

import (
	"regexp"
	"slices"
	"strings"
)

// tradeColumns are the places of what a list of trades, or of deals, has.
type tradeColumns struct {
	symbol, side, direction, position int
	lots, units                       int
	open, close                       int
	openPrice, closePrice             int
	stop, target                      int
	// profit is before the costs, and net after them.
	profit, net, swap, balance int
	fees                       []int
	// signedSizes says that the program which wrote the list gives a short trade a negative size.
	signedSizes bool
}

// findTradeColumns knows the headings of MetaTrader 4 and 5, barcast, backtesting.py and vectorbt.
func findTradeColumns(header []string) (c tradeColumns, ok bool) {
	names := make([]string, len(header))
	for i, heading := range header {
		names[i] = plain(heading)
	}
	findAfter := func(after int, wanted string) int {
		for name := range strings.FieldsSeq(wanted) {
			if at := slices.Index(names[after+1:], name); at >= 0 {
				return after + 1 + at
			}
		}
		return absent
	}
	find := func(wanted string) int { return findAfter(absent, wanted) }
	c = tradeColumns{
		symbol:     find("symbol item instrument ticker pair"),
		side:       find("side type action direction"),
		direction:  find("direction entry"),
		lots:       find("lots volume size"),
		units:      find("units quantity qty shares amount"),
		open:       find("opentime entrytime entrytimestamp opendate entrydate time timestamp datetime date"),
		close:      find("closetime exittime exittimestamp closedate exitdate"),
		openPrice:  find("openprice entryprice avgentryprice price"),
		closePrice: find("closeprice exitprice avgexitprice"),
		stop:       find("stoploss sl stop"),
		target:     find("takeprofit tp target"),
		profit:     find("profit"),
		net:        find("netprofit pnl pl"),
		swap:       find("swap"),
		balance:    find("balance"),
		position:   absent,
	}
	if c.close == absent && c.open != absent && names[c.open] == "time" {
		c.close = findAfter(c.open, "time") // MetaTrader heads both "Time", and both "Price".
	}
	if c.closePrice == absent && c.close != absent {
		c.closePrice = findAfter(c.openPrice, "price")
	}
	c.signedSizes = find("entrybar") != absent // So it is in backtesting.py.
	if c.direction == c.side {
		c.direction = absent
	}
	if c.close == absent && c.direction == absent && c.balance != absent {
		c.position = find("order") // So it is in MetaTrader 4's tester.
	}
	if find("reason") != absent && find("stoploss") != absent && c.net == absent {
		c.net = c.profit // So it is in barcast's trades.csv.
	}
	for i, name := range names {
		if slices.Contains([]string{"commission", "fee", "fees", "taxes", "entryfees", "exitfees"}, name) {
			c.fees = append(c.fees, i)
		}
	}
	return c, c.open != absent && max(c.lots, c.units) != absent && max(c.side, c.close) != absent
}

func (c *tradeColumns) size() int {
	if c.lots != absent {
		return c.lots
	}
	return c.units
}

// rank puts the table that says most first. MetaTrader's deals have the transfers, and its orders have no profit.
func (c *tradeColumns) rank() int {
	rank := 0
	if max(c.profit, c.net) != absent {
		rank += 4
	}
	if c.direction != absent {
		rank += 2
	}
	if c.close != absent {
		rank++
	}
	return rank
}

// findTrades gives the best table among some rows. A table ends at the next header or title, unless that header
// continues it.
func findTrades(rows []row) (best tradeColumns, listed []row, found bool) {
	var bestHeader []string
	reading := false
	for _, r := range rows {
		columns, isHeader := findTradeColumns(r.cells)
		switch {
		case isHeader && (!found || columns.rank() > best.rank()):
			best = columns
			bestHeader = r.cells
			listed = nil
			found = true
			reading = true
		case isHeader:
			reading = continues(r, bestHeader)
		case isTitle(r):
			reading = false
		case reading:
			listed = append(listed, r)
		}
	}
	return best, listed, found
}

// continues reports whether a header is an earlier one again. That of MetaTrader 4's open trades has a blank in place
// of the closing time.
func continues(header row, earlier []string) bool {
	return slices.EqualFunc(header.cells, earlier, func(cell, was string) bool { return cell == was || cell == "" })
}

// isTitle reports whether a row has only a first cell, which is in words.
func isTitle(r row) bool {
	filled := func(cell string) bool { return cell != "" }
	return r.at(0) != "" && !hasDigit(r.at(0)) && !slices.ContainsFunc(r.cells[1:], filled)
}

// labelled gives the first cell with anything in it after a label such as "Initial Deposit:".
func labelled(rows []row, label string) string {
	for _, r := range rows {
		at := slices.IndexFunc(r.cells, func(cell string) bool { return !hasDigit(cell) && plain(cell) == label })
		if at < 0 {
			continue
		}
		if _, isHeader := findTradeColumns(r.cells); isHeader {
			continue
		}
		if value := slices.IndexFunc(r.cells[at+1:], func(cell string) bool { return cell != "" }); value >= 0 {
			return r.cells[at+1+value]
		}
	}
	return ""
}

// accountCurrency finds it as MetaTrader's tester, its statement of version 4, and that of version 5 write it.
var accountCurrency = regexp.MustCompile(`Currency: ?([A-Z]{3})\b|Account: ?\d+ \(([A-Z]{3}),`)

func findCurrency(rows []row) string {
	for _, r := range rows[:min(len(rows), sampleRows)] {
		words := strings.Fields(strings.Join(r.cells, " "))
		if found := accountCurrency.FindStringSubmatch(strings.Join(words, " ")); found != nil {
			return found[1] + found[2]
		}
	}
	return ""
}
