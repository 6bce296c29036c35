package terminaltest

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Broker is how the trade server behaves.
type Broker struct {
	Netting bool
	// MarketClosed refuses every request, and Requotes that many of the next ones.
	MarketClosed bool
	Requotes     int
	// TimeOuts is how many of the next requests are carried out, and reported as failures.
	TimeOuts int
	// Parts, if set, are the shares of the next order that are filled, each as a deal. The rest is cancelled.
	Parts []float64
	// Commission is for each lot of a deal.
	Commission float64
	// Comment, if set, takes the place of every order's own.
	Comment string
	// DealLag and PositionLag are how long the terminal's two lists take to show a change.
	DealLag, PositionLag time.Duration
	// Requests counts those that have reached the server, and Filled the orders that it has filled, by comment.
	Requests int
	Filled   map[string]int
}

// Symbol is an instrument that is quoted in the account's currency.
type Symbol struct {
	Bid, Ask                      float64
	Digits                        int
	Contract, LeastLots, MostLots float64
}

// Currencies is a pair with the usual terms.
func Currencies(bid, ask float64) *Symbol {
	return &Symbol{Bid: bid, Ask: ask, Digits: 5, Contract: 100000, LeastLots: 0.01, MostLots: 100}
}

func (s *Symbol) tickValue() float64 { return s.Contract * math.Pow10(-s.Digits) }

// price is what an order of a type pays.
func (s *Symbol) price(orderType string) float64 {
	if orderType == "buy" {
		return s.Ask
	}
	return s.Bid
}

// Position is an open position, or an order for one.
type Position struct {
	Ticket, Magic, Time             int64
	Symbol, Type, Comment           string
	Lots, Price, Stop, Target, Swap float64
}

func (p *Position) sign() float64 {
	if p.Type == "buy" {
		return 1
	}
	return -1
}

func opposite(orderType string) string {
	if orderType == "buy" {
		return "sell"
	}
	return "buy"
}

// Deal is a fill.
type Deal struct {
	Position
	Entry              string
	Profit, Commission float64
	shownFrom          time.Time
}

// Position finds an open one, or gives nil.
func (s *State) Position(ticket int64) *Position {
	if at := slices.IndexFunc(s.Positions, func(p *Position) bool { return p.Ticket == ticket }); at >= 0 {
		return s.Positions[at]
	}
	return nil
}

// listed gives the positions as the terminal knows them.
func (s *State) listed() (positions []Position) {
	if time.Now().Before(s.laggingUntil) {
		return s.lagging
	}
	for _, p := range s.Positions {
		positions = append(positions, *p)
	}
	return positions
}

// Quote moves a price, and fills the stops and targets that it passes at their own prices.
func (t *Terminal) Quote(symbol string, bid, ask float64) {
	t.Do(func(s *State) {
		quoted := s.Symbols[symbol]
		quoted.Bid = normalise(bid, quoted.Digits)
		quoted.Ask = normalise(ask, quoted.Digits)
		for _, p := range slices.Clone(s.Positions) {
			price := quoted.price(opposite(p.Type))
			switch {
			case p.Symbol != symbol:
			case p.Stop != 0 && p.sign()*(price-p.Stop) <= 0:
				s.reduce(p, p.Lots, p.Stop, p.Magic, fmt.Sprintf("[sl %.5f]", p.Stop))
			case p.Target != 0 && p.sign()*(price-p.Target) >= 0:
				s.reduce(p, p.Lots, p.Target, p.Magic, fmt.Sprintf("[tp %.5f]", p.Target))
			}
		}
	})
}

// OpenByHand fills an order that comes from elsewhere than the advisor, at the market.
func (s *State) OpenByHand(order Position) {
	order.Price = s.Symbols[order.Symbol].price(order.Type)
	s.open(order)
}

// CloseByHand closes some of a position, with no magic number.
func (s *State) CloseByHand(p *Position, lots float64) { s.close(p, lots, 0) }

// request reports whether the terminal hears that a request was carried out.
func (s *State) request(carryOut func() bool) bool {
	s.Requests++
	if s.Requotes > 0 {
		s.Requotes--
		return false
	}
	if s.MarketClosed || !carryOut() {
		return false
	}
	if s.TimeOuts > 0 {
		s.TimeOuts--
		return false
	}
	return true
}

// levelsFit is the server's check of a stop and a target.
func (s *State) levelsFit(p *Position, stop, target float64) bool {
	price := s.Symbols[p.Symbol].price(opposite(p.Type))
	return (stop == 0 || p.sign()*(price-stop) > 0) && (target == 0 || p.sign()*(target-price) > 0)
}

func (s *State) modify(p *Position, stop, target float64) bool {
	if !s.levelsFit(p, stop, target) || stop == p.Stop && target == p.Target {
		return false
	}
	p.Stop = stop
	p.Target = target
	return true
}

// parts gives the size of each deal of the next order.
func (s *State) parts(lots float64) (parts []float64) {
	if s.Parts == nil {
		return []float64{lots}
	}
	for _, share := range s.Parts {
		parts = append(parts, normalise(share*lots, 2))
	}
	s.Parts = nil
	return parts
}

// open fills an order. It requotes one whose price is more than the advisor's three points away.
func (s *State) open(order Position) bool {
	symbol := s.Symbols[order.Symbol]
	price := symbol.price(order.Type)
	if math.Abs(price-order.Price) > 3.5*math.Pow10(-symbol.Digits) || !s.levelsFit(&order, order.Stop, order.Target) {
		return false
	}
	order.Price = price
	order.Time = time.Now().Unix()
	if s.Filled == nil {
		s.Filled = map[string]int{}
	}
	s.Filled[order.Comment]++
	if s.Comment != "" {
		order.Comment = s.Comment
	}
	s.lastTicket++
	order.Ticket = s.lastTicket
	for _, lots := range s.parts(order.Lots) {
		order.Lots = lots
		s.fill(order)
	}
	return true
}

// fill makes one deal of an order. On a netting account, the symbol's position takes the order's stop, target, magic
// number and comment, unless the deal only reduces it.
func (s *State) fill(order Position) {
	s.delayPositions()
	at := slices.IndexFunc(s.Positions, func(p *Position) bool {
		return p.Ticket == order.Ticket || s.Netting && p.Symbol == order.Symbol
	})
	if at < 0 {
		s.Positions = append(s.Positions, &order)
		s.record(Deal{Position: order, Entry: "entry_in"})
		return
	}
	p := s.Positions[at]
	switch {
	case p.Type == order.Type:
		s.record(Deal{Position: order, Entry: "entry_in"})
		order.Price = (order.Price*order.Lots + p.Price*p.Lots) / (order.Lots + p.Lots)
		order.Lots = normalise(order.Lots+p.Lots, 2)
		order.Ticket = p.Ticket
		*p = order
	case order.Lots <= p.Lots:
		s.reduce(p, order.Lots, order.Price, order.Magic, order.Comment)
	default:
		s.record(Deal{Position: order, Entry: "in_out", Profit: s.profit(p, p.Lots, order.Price)})
		order.Lots = normalise(order.Lots-p.Lots, 2)
		*p = order
	}
}

func (s *State) close(p *Position, lots float64, magic int64) bool {
	for _, part := range s.parts(lots) {
		s.reduce(p, part, s.Symbols[p.Symbol].price(opposite(p.Type)), magic, "")
	}
	return true
}

func (s *State) profit(p *Position, lots, price float64) float64 {
	return normalise(p.sign()*(price-p.Price)*lots*s.Symbols[p.Symbol].Contract, 2)
}

func (s *State) reduce(p *Position, lots, price float64, magic int64, comment string) {
	s.delayPositions()
	swap := normalise(p.Swap*lots/p.Lots, 2)
	fill := Position{Magic: magic, Symbol: p.Symbol, Type: opposite(p.Type), Lots: lots, Price: price, Swap: swap}
	fill.Comment = comment
	s.record(Deal{Position: fill, Entry: "entry_out", Profit: s.profit(p, lots, price)})
	p.Swap -= swap
	p.Lots = normalise(p.Lots-lots, 2)
	s.Positions = slices.DeleteFunc(s.Positions, func(p *Position) bool { return p.Lots == 0 })
}

// delayPositions is called before a change of the positions.
func (s *State) delayPositions() {
	s.lagging = s.listed()
	s.laggingUntil = time.Now().Add(s.PositionLag)
}

func (s *State) record(d Deal) {
	s.lastTicket++
	d.Ticket = s.lastTicket
	d.Time = time.Now().Unix()
	d.Commission = -normalise(s.Commission*d.Lots, 2)
	d.shownFrom = time.Now().Add(s.DealLag)
	s.Balance += d.Profit + d.Commission + d.Swap
	s.Deals = append(s.Deals, d)
}
