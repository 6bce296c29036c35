package agent

import (
	"math"
	"math/rand/v2"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Rules decide what an action earns.
type Rules struct {
	Scale
	Limits settings.Limits
	// Reach is the bars that a reward covers, each counting Discount times the one before.
	Reach    int
	Discount float64
}

// Market is one series' bars, on which an agent practises.
type Market struct {
	Rules
	Bars  []market.Context
	terms *trading.Terms
	// books are the broker's at each bar's close, with no position.
	books []trading.Book
}

// NewMarket takes the terms of an account with one series.
func NewMarket(terms *trading.Terms, rules Rules, bars []market.Context) *Market {
	m, b := &Market{Rules: rules, Bars: bars, terms: terms}, trading.Broker{Terms: terms, Account: new(terms.Open()), Quiet: true}
	for i := range bars {
		b.Advance([]trading.Arrival{{Bar: bars[i].Bar}})
		m.books = append(m.books, b.Books[0])
	}
	return m
}

// Episode is an account on a Market, at the close of the bar At.
type Episode struct {
	*Market
	At     int
	broker trading.Broker
	past   Past
}

// Flat is a new account.
func (m *Market) Flat(at int) *Episode {
	return m.episode(at, trading.MoneyOf(m.terms.Deposit), m.books[at])
}

func (m *Market) episode(at int, balance trading.Money, book trading.Book) *Episode {
	account := &trading.Account{Balance: balance, Books: []trading.Book{book.Clone()}}
	return &Episode{Market: m, At: at, broker: trading.Broker{Terms: m.terms, Account: account, Quiet: true}}
}

// Sampled is an account that has some balance, and has traded at random over the last few bars.
func (m *Market) Sampled(at int, random *rand.Rand) *Episode {
	from := max(at-random.IntN(4), 0)
	e := m.episode(from, trading.MoneyOf(m.terms.Deposit*math.Exp(0.2+0.6*random.NormFloat64())), m.books[from])
	for e.At < at {
		var action network.Action
		for i := range action {
			action[i] = random.Float32() * random.Float32()
		}
		sideOf(&action, trading.Side(2*random.IntN(2)-1))[size] = random.Float32()
		e.Step(action)
	}
	return e
}

// Observe is what the actor sees of the account.
func (e *Episode) Observe() network.Account {
	return Observe(&e.broker, 0, e.past, e.Bars[e.At].ATR, e.Reach)
}

// Undate replaces the phases of the year and the month by random ones. A training span holds few of
// either, so all that they could teach is which way the price went that month.
func Undate(account *network.Account, random *rand.Rand) {
	for _, place := range []int{yearPhase, monthPhase} {
		account[place] = float32(math.Sin(2 * math.Pi * random.Float64()))
	}
}

// Ruined reports whether the account has lost so much that it no longer resembles one that trades.
func (e *Episode) Ruined() bool { return e.broker.Equity().Float() < 0.2*e.terms.Deposit }

// order places what an action asks for, as the executor does, and returns the equity.
func (e *Episode) order(action network.Action) trading.Money {
	b, equity := &e.broker, e.broker.Equity()
	aim, _ := e.Aim(b, 0, action, e.Bars[e.At].ATR, equity)
	b.Trim(0, aim)
	if order := b.Shortfall(0, aim); order.Lots > 0 {
		if order.Lots = b.Allowed(0, order, &e.Limits, equity); order.Lots > 0 {
			b.Place(0, order)
		}
	}
	return equity
}

func (e *Episode) advance() trading.Money {
	e.At++
	e.broker.Advance([]trading.Arrival{{Bar: e.Bars[e.At].Bar}})
	return e.broker.Equity()
}

// Step acts, plays the next bar, and returns the change of equity in budgets.
func (e *Episode) Step(action network.Action) float64 {
	equity := e.order(action)
	e.past = Past{e.broker.Balance, equity}
	return (e.advance() - equity).Float() / (budget * max(equity, 1).Float())
}

// Reward is what an action would earn if it were left alone: the discounted changes of equity, in budgets,
// from the very next bar on. The account stays as it is.
func (e *Episode) Reward(action network.Action) float64 {
	trial := e.episode(e.At, e.broker.Balance, e.broker.Books[0])
	book, start := &trial.broker.Books[0], trial.order(action)
	reward, weight, last := 0.0, 1.0, start
	for trial.At < min(e.At+e.Reach, len(e.Bars)-1) && (book.Position != nil || book.Opening != nil) {
		equity := trial.advance()
		reward, weight, last = reward+weight*(equity-last).Float(), weight*e.Discount, equity
	}
	return reward / (budget * max(start, 1).Float())
}

// Explore adds noise to the logit of each of an action's values.
func Explore(action network.Action, noise float64, random *rand.Rand) network.Action {
	for i, value := range action {
		odds := math.Exp(noise*random.NormFloat64()) * (float64(value) + 1e-3) / (1 - float64(value) + 1e-3)
		action[i] = float32(odds / (1 + odds))
	}
	return action
}
