package barfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/statement"
)

// ReadDeals reads the text of a statement as the positions that a trader held, for an agent to imitate.
func ReadDeals(text io.Reader, reading settings.Reading) ([]agent.Trade, error) {
	raw := &rawRows{separator: ','}
	if err := raw.readText(bufio.NewReader(decoded(text))); err != nil {
		return nil, err
	}
	r := statementReader{Statement: &statement.Statement{}, symbol: reading.Symbol}
	deals, err := r.read(raw, reading)
	if err != nil {
		return nil, err
	}
	if deals == nil {
		return nil, errors.New("it holds no deal that buys or sells")
	}
	var held []statement.Trade
	if r.close == absent {
		paired := statement.Pair(deals)
		held = slices.Concat(paired.Parts, paired.StillOpen)
	} else {
		sortByOpening(deals)
		for _, deal := range deals {
			held = append(held, deal.Trade)
		}
	}
	trades := make([]agent.Trade, len(held))
	for i, t := range held {
		trades[i] = agent.Trade{
			Symbol: t.Symbol, Side: t.Side, Lots: t.Lots,
			Open: t.Opened, Close: t.Closed, Stop: t.Stop, Target: t.Target,
		}
	}
	return trades, nil
}

// neverCloses is later than any bar.
const neverCloses = math.MaxUint32 * 2

// readDeals gives a deal for each row. One with no closing time never closes. If no column has those, the deals are put
// in order of time.
func (s *statementReader) readDeals(rows []row, reading settings.Reading) (deals []statement.Deal, _ error) {
	var times timeReader
	opens := make([]stamp, len(rows))
	closes := make([]stamp, len(rows))
	for i, r := range rows {
		if err := times.read(&opens[i], r.line, r.at(s.open), ""); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		if blank(r.at(s.close)) {
			continue
		}
		if err := times.read(&closes[i], r.line, r.at(s.close), ""); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	clock, err := times.clock(reading)
	if err != nil {
		return nil, err
	}
	s.Zone = clock.zoneName
	hasTimeOfDay := func(at stamp) bool { return at.stated || at.wall[clock.order]%secondsInDay != 0 }
	s.DatesOnly = !slices.ContainsFunc(slices.Concat(opens, closes), hasTimeOfDay)
	for i, r := range rows {
		deal, err := s.readDeal(r)
		if err != nil {
			return nil, err
		}
		deal.Opened = clock.utc(opens[i])
		deal.Closed = neverCloses
		if !blank(r.at(s.close)) {
			deal.Closed = clock.utc(closes[i])
		}
		if deal.Closed < deal.Opened {
			return nil, fmt.Errorf("line %d closes before it opens", r.line)
		}
		deals = append(deals, deal)
	}
	if s.close != absent || deals == nil {
		return deals, nil
	}
	if deals[0].Opened > deals[len(deals)-1].Opened {
		slices.Reverse(deals) // Deals of the same second must keep their order.
	}
	sortByOpening(deals)
	return deals, nil
}

func sortByOpening(deals []statement.Deal) {
	slices.SortStableFunc(deals, func(a, b statement.Deal) int { return cmp.Compare(a.Opened, b.Opened) })
}
