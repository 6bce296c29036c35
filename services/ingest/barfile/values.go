package barfile

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

// errNoQuote says that a tick comes before both sides have been quoted.
var errNoQuote = errors.New("no quote yet")

// add reads a group's values in a row into a segment, or else records why they cannot be used.
func (p *parser) add(r row, g *group, s *segment, fault error) error {
	if p.shared[complete] != absent && saysNo(r.at(p.shared[complete])) {
		s.counts.Unclosed++
		return nil
	}
	p.record = record{monthFirst: p.stamp.wall[monthFirst], offset: p.stamp.offset, line: uint32(r.line)}
	p.record.bar.Time = p.stamp.wall[dayFirst]
	if fault == nil {
		fault = p.values(r, g, s)
	}
	if fault == nil {
		p.record.factor = s.factor
		p.remember(r, g, s)
		if p.inputColumns != nil {
			if err := p.keepInputs(r, s); err != nil {
				return err
			}
		}
		// The more series a table has, the less each may hold in memory.
		return s.records.add(&p.record, max(768/len(p.segments), 32))
	}
	if errors.Is(fault, errNoQuote) {
		s.counts.Skipped++
		return nil
	}
	return p.reject(s, r.line, fault)
}

func saysNo(cell string) bool { return cell == "0" || strings.EqualFold(cell, "false") }

func (p *parser) values(r row, g *group, s *segment) error {
	var err error
	switch g.kind {
	case barRows:
		err = p.fourPrices(r, g)
	case quoteRows:
		return p.quote(r, g, s)
	default:
		err = p.onePrice(r, g)
	}
	if err != nil {
		return err
	}
	if err := p.volumeAndSpread(r, g); err != nil {
		return err
	}
	if err := checkRepairable(p.record.bar); err != nil {
		return err
	}
	if s.adjustable {
		return p.adjustments(r, g, s)
	}
	return nil
}

func notANumber(r row, column int) error {
	return fmt.Errorf("%.40q in column %d is not a number", r.at(column), column+1)
}

func (p *parser) price(r row, column int) (float64, error) {
	value, ok := parseNumber(r.at(column), p.decimal)
	if !ok {
		return 0, notANumber(r, column)
	}
	if p.billionths {
		value /= 1e9
	}
	return value, nil
}

func (p *parser) fourPrices(r row, g *group) (err error) {
	b := &p.record.bar
	for of, into := range [...]*float64{open: &b.Open, high: &b.High, low: &b.Low, closing: &b.Close} {
		*into, err = p.price(r, g.columns[of])
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) onePrice(r row, g *group) error {
	price, err := p.price(r, g.columns[closing])
	setPrices(&p.record.bar, price)
	return err
}

func setPrices(b *market.Bar, price float64) {
	b.Open, b.Close = price, price
	b.High, b.Low = price, price
}

func (p *parser) volumeAndSpread(r row, g *group) error {
	b := &p.record.bar
	var ok bool
	column := max(g.columns[volume], g.columns[tradeSize])
	b.Volume, ok = parseVolume(r.at(column), p.decimal)
	if !ok {
		return notANumber(r, column)
	}
	if g.kind == tradeRows && column == absent {
		b.Volume = 1
	} else if g.kind == tradeRows {
		b.Volume = math.Abs(b.Volume) // Some exchanges give a sale a negative size.
	}
	if cell := r.at(g.columns[spread]); !blank(cell) {
		b.Spread, ok = parseNumber(cell, p.decimal)
		if !ok {
			return notANumber(r, g.columns[spread])
		}
	}
	if g.columns[ask] == absent || blank(r.at(g.columns[ask])) {
		return nil
	}
	askPrice, err := p.price(r, g.columns[ask])
	if err != nil {
		return err
	}
	bidPrice, err := p.price(r, g.columns[bid])
	if err != nil {
		bidPrice = b.Close
	}
	b.Spread = max(askPrice-bidPrice, 0)
	return nil
}

// checkRepairable refuses a bar that would be unusable even with its high and low moved out to its open and close.
func checkRepairable(b market.Bar) error {
	if b.Check() == nil {
		return nil
	}
	if b.High < b.Low && b.High > 0 {
		return fmt.Errorf("the high %v is under the low %v", b.High, b.Low)
	}
	if b.High > 0 {
		enclose(&b)
	}
	return b.Check()
}

func enclose(b *market.Bar) {
	b.High = max(b.High, b.Open, b.Close)
	b.Low = min(b.Low, b.Open, b.Close)
}

// adjustments reads the columns for splits and dividends. A row without an adjusted close keeps the last factor.
func (p *parser) adjustments(r row, g *group, s *segment) error {
	ratio, ok := parseRatio(r.at(g.columns[splitRatio]), p.decimal)
	if !ok {
		return notANumber(r, g.columns[splitRatio])
	}
	p.record.split = float32(ratio)
	if blank(r.at(g.columns[adjustedClose])) {
		return nil
	}
	adjusted, err := p.price(r, g.columns[adjustedClose])
	if err != nil {
		return err
	}
	if !(adjusted > 0) || math.IsInf(adjusted, 0) {
		return fmt.Errorf("the adjusted close %v is not over zero (--adjust none ignores that column)", adjusted)
	}
	s.factor = adjusted / p.record.bar.Close
	return nil
}

// quote carries a side that is left empty over from the tick before.
func (p *parser) quote(r row, g *group, s *segment) error {
	sides := s.lastQuote
	for i, column := range g.prices() {
		if blank(r.at(column)) {
			continue
		}
		price, err := p.price(r, column)
		if err != nil {
			return err
		}
		setPrices(&p.record.bar, price)
		if err := p.record.bar.Check(); err != nil {
			return err
		}
		sides[i] = price
	}
	s.lastQuote = sides
	bidPrice, askPrice := sides[0], sides[1]
	if bidPrice == 0 || askPrice == 0 {
		return errNoQuote
	}
	setPrices(&p.record.bar, bidPrice)
	p.record.bar.Volume = 1
	p.record.bar.Spread = max(askPrice-bidPrice, 0)
	return nil
}

// remember keeps what the rows show of their times, and the first of them of how prices and spreads are written.
func (p *parser) remember(r row, g *group, s *segment) {
	wall := &p.stamp.wall
	if s.records.count == 0 {
		s.firstWall = *wall
	}
	s.lastWall = *wall
	s.timed = s.timed || p.stamp.stated || max(wall[dayFirst], wall[monthFirst])%secondsInDay != 0
	plainly := wall[dayFirst] == wall[monthFirst]
	s.ascending = s.ascending && plainly && s.rhythm.add(wall[dayFirst]-int64(p.stamp.offset))
	if s.records.count < market.WarmUp {
		for _, column := range g.prices() {
			s.writtenDigits = max(s.writtenDigits, writtenDecimals(r.at(column), p.decimal))
		}
	}
	if p.record.bar.Spread > 0 && s.spreads.wanted > 0 {
		s.spreads.add(p.record.bar, writtenDecimals(r.at(g.columns[spread]), p.decimal))
	}
}
