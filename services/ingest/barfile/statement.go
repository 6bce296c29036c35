package barfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/statement"
	"github.com/barcast/barcast/shared/trading"
)

// ReadStatement reads a MetaTrader statement or tester's report, or any list with a row for each trade or each deal.
// Times and numbers are read as those of bars are. Rows that name no symbol get the one that the file's heading
// names, or else the one that is given.
func ReadStatement(ctx context.Context, location, symbol string, options Options) (*statement.Statement, error) {
	if err := checkZoneSettings(options.Reading); err != nil {
		return nil, err
	}
	raw, err := readRawRows(ctx, location, options)
	if err != nil {
		return nil, err
	}
	read := &statement.Statement{Name: location, Currency: findCurrency(raw.rows)}
	r := statementReader{Statement: read, symbol: symbol}
	deals, err := r.read(raw, options.Reading)
	if err != nil {
		return nil, locate(location, err)
	}
	return read, locate(location, r.collect(deals))
}

type statementReader struct {
	*statement.Statement
	tradeColumns
	symbol  string
	decimal byte
	// paidIn is the sum of the transfers so far.
	paidIn float64
}

func (s *statementReader) read(raw *rawRows, reading settings.Reading) (_ []statement.Deal, err error) {
	columns, rows, found := findTrades(raw.rows)
	if !found {
		return nil, errors.New("no line names the columns of a list of trades: it needs time (or open_time and " +
			"close_time), side (or type) and lots (or volume, or quantity). " +
			"Save a MetaTrader report in English")
	}
	s.tradeColumns = columns
	s.InUnits = s.lots == absent
	if named := strings.Fields(labelled(raw.rows, "symbol")); s.tradeColumns.symbol == absent && len(named) > 0 {
		s.symbol = named[0]
	}
	numeric := []int{s.size(), s.openPrice, s.closePrice, s.profit, s.net}
	s.decimal, err = findDecimal(rows, numeric, reading.Decimal, raw.separator)
	if err != nil {
		return nil, err
	}
	rows, err = s.keepTrades(rows)
	if err != nil {
		return nil, err
	}
	isShort := func(r row) bool { return strings.HasPrefix(r.at(s.size()), "-") }
	if s.side == absent && !s.signedSizes && !slices.ContainsFunc(rows, isShort) {
		return nil, errors.New("it does not say which trades are long and which short: add a column side")
	}
	if deposit, ok := parseNumber(labelled(raw.rows, "initialdeposit"), s.decimal); ok && s.Deposit == 0 {
		s.Deposit = deposit
	}
	if s.net == s.profit && s.net != absent && reading.Timezone != "" { // barcast's own times are in UTC.
		reading = settings.Defaults[settings.Reading]()
	}
	return s.readDeals(rows, reading)
}

// The kinds of row, by what the column of sides says.
var (
	transferKinds = []string{"balance", "deposit", "withdrawal"}
	// closingKinds are those of MetaTrader 4's tester.
	closingKinds = []string{"close", "sl", "tp", "closeatstop", "closeby"}
	otherKinds   = []string{
		"credit", "bonus", "modify", "delete", "expiration", "total",
		"buylimit", "selllimit", "buystop", "sellstop", "buystoplimit", "sellstoplimit",
	}
)

// keepTrades books the transfers and the charges, and drops them with the totals and the orders that were never filled.
func (s *statementReader) keepTrades(rows []row) (kept []row, _ error) {
	for _, r := range rows {
		kind := plain(r.at(s.side))
		switch {
		case slices.Contains(transferKinds, kind):
			if err := s.transfer(r); err != nil {
				return nil, err
			}
		case sides[kind] != 0 || slices.Contains(closingKinds, kind):
			kept = append(kept, r)
		case !hasDigit(r.at(s.open)) || slices.Contains(otherKinds, kind):
		case !strings.ContainsAny(r.at(s.size()), "123456789"):
			if err := s.charge(r); err != nil {
				return nil, err
			}
		case s.side == absent:
			kept = append(kept, r)
		default:
			return nil, fmt.Errorf("line %d: %.40q is neither buy nor sell", r.line, r.at(s.side))
		}
	}
	return kept, nil
}

func (s *statementReader) transfer(r row) error {
	amount, err := s.number(r, max(s.profit, s.net), 0)
	s.paidIn += amount
	s.Transfers++
	s.Deposit = max(s.Deposit, math.Round(s.paidIn*100)/100)
	return err
}

// charge books a row that has a time and no size, such as a monthly commission, if it is a cost. Income such as a bonus
// is no trade's doing.
func (s *statementReader) charge(r row) error {
	var t statement.Trade
	if err := s.readNumbers(r, &t); err != nil {
		return err
	}
	if math.IsNaN(t.Gross) {
		t.Gross = 0
	}
	s.Charges += min(t.Gross+t.Commission+t.Swap, 0)
	return nil
}

// number gives a cell's value, or a default for a blank.
func (s *statementReader) number(r row, column int, otherwise float64) (float64, error) {
	const largest = 1e12
	cell := r.at(column)
	if blank(cell) {
		return otherwise, nil
	}
	value, ok := parseNumber(plainMinus(cell), s.decimal)
	if !ok || !(math.Abs(value) <= largest) {
		return 0, fmt.Errorf("line %d: %.40q is not a size, a price or an amount", r.line, cell)
	}
	return value, nil
}

// collect sorts some rows into the trades that have closed and those that have not.
func (s *statementReader) collect(deals []statement.Deal) error {
	if s.close == absent {
		paired := statement.Pair(deals)
		s.Trades = paired.Trades
		s.StillOpen = paired.StillOpen
		deals = nil
	}
	for _, deal := range deals {
		if deal.Closed == neverCloses {
			s.StillOpen = append(s.StillOpen, deal.Trade)
		} else {
			s.Trades = append(s.Trades, deal.Trade)
		}
	}
	if s.Trades == nil {
		return errors.New("it holds no trade that has closed")
	}
	return nil
}

var sides = map[string]trading.Side{
	"buy": trading.Buy, "long": trading.Buy,
	"sell": trading.Sell, "short": trading.Sell,
}

var directions = map[string]statement.Direction{"in": statement.In, "out": statement.Out, "outby": statement.Out}

func (s *statementReader) readDeal(r row) (d statement.Deal, err error) {
	if err := s.readNumbers(r, &d.Trade); err != nil {
		return d, err
	}
	kind := plain(r.at(s.side))
	d.Side = sides[kind]
	if s.side == absent {
		d.Side = trading.Side(math.Copysign(1, d.Lots))
	}
	d.Lots = math.Abs(d.Lots)
	d.Symbol = cmp.Or(strings.TrimPrefix(r.at(s.tradeColumns.symbol), "'"), s.symbol)
	d.Direction = directions[plain(r.at(s.direction))]
	if s.position != absent {
		d.Position = r.at(s.position)
		d.Direction = statement.In
	}
	if slices.Contains(closingKinds, kind) {
		d.Direction = statement.Out
	}
	switch {
	case d.Symbol == "":
		return d, fmt.Errorf("line %d shows no symbol: set --symbol", r.line)
	case d.Lots == 0 || d.OpenPrice <= 0 || d.ClosePrice <= 0 || d.Stop < 0 || d.Target < 0:
		return d, fmt.Errorf("line %d lacks a size, or has a price that is not above zero", r.line)
	case d.Side == 0 && d.Position == "":
		return d, fmt.Errorf("line %d: %.40q is neither buy nor sell", r.line, r.at(s.side))
	}
	return d, nil
}

func (s *statementReader) readNumbers(r row, t *statement.Trade) (err error) {
	var net float64
	for _, wanted := range []struct {
		into      *float64
		column    int
		otherwise float64
	}{
		{&t.Lots, s.size(), 0},
		{&t.OpenPrice, s.openPrice, math.NaN()},
		{&t.ClosePrice, s.closePrice, math.NaN()},
		{&t.Stop, s.stop, 0},
		{&t.Target, s.target, 0},
		{&t.Gross, s.profit, math.NaN()},
		{&t.Swap, s.swap, 0},
		{&net, s.net, math.NaN()},
	} {
		*wanted.into, err = s.number(r, wanted.column, wanted.otherwise)
		if err != nil {
			return err
		}
	}
	for _, column := range s.fees {
		fee, err := s.number(r, column, 0)
		if err != nil {
			return err
		}
		t.Commission -= math.Abs(fee) // Some programs write a cost with a minus, and some without.
	}
	if !math.IsNaN(net) {
		t.Gross = net - t.Commission - t.Swap
	}
	return nil
}
