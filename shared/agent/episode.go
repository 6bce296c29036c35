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
	m := &Market{Rules: rules, Bars: bars, terms: terms, books: make([]trading.Book, len(bars))}
	b := trading.Broker{Terms: terms, Account: new(terms.Open()), Quiet: true}
	for i := range bars {
		b.Advance([]trading.Arrival{{Bar: bars[i].Bar}})
		m.books[i] = b.Books[0]
	}
	return m
}

// Episode is an account on a Market, at the close of the bar At. Only one goroutine may use it at a time.
type Episode struct {
	*Market
	At     int
	broker trading.Broker
	past   Past
	trial  *Episode
}

// Flat is a new account.
func (m *Market) Flat(at int) *Episode {
	return m.episode(at, trading.MoneyOf(m.terms.Deposit), m.books[at])
}

func (m *Market) episode(at int, balance trading.Money, book trading.Book) *Episode {
	account := &trading.Account{Balance: balance, Books: []trading.Book{book.Clone()}}
	return &Episode{Market: m, At: at, broker: trading.Broker{Terms: m.terms, Account: account, Quiet: true}}
}

// copyForTrial gives a copy of the episode that is good until the next call. The oracle tries many actions on one.
func (e *Episode) copyForTrial() *Episode {
	if e.trial == nil {
		e.trial = e.Flat(e.At)
	}
	e.trial.At = e.At
	e.trial.broker.Balance = e.broker.Balance
	e.trial.broker.Books[0] = e.broker.Books[0].Clone()
	return e.trial
}

// Sampled is an account that has a balance around the deposit, and has traded at random over the last few bars.
func (m *Market) Sampled(at int, random *rand.Rand) *Episode {
	from := max(at-random.IntN(4), 0)
	e := m.episode(from, trading.MoneyOf(m.terms.Deposit*math.Exp(0.4*random.NormFloat64())), m.books[from])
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
	return ObserveAccount(&e.broker, 0, e.broker.Equity(), e.past, e.Bars[e.At].ATR, e.Reach)
}

// Ruined reports whether the account has lost so much that it no longer resembles one that trades.
func (e *Episode) Ruined() bool { return e.broker.Equity().Float() < 0.2*e.terms.Deposit }

// CanTrade reports whether an episode, which may be nil, has come to a bar of a market and is not ruined.
func (e *Episode) CanTrade(m *Market, at int) bool {
	return e != nil && e.Market == m && e.At == at && !e.Ruined()
}

// order places what an action asks for, as the executor does, and returns the equity.
func (e *Episode) order(action network.Action) trading.Money {
	b := &e.broker
	equity := b.Equity()
	aim, _ := e.Aim(b, 0, action, e.Bars[e.At].ATR, equity) // A refused aim has no lots, which means flat.
	exit, order := b.Towards(0, aim)
	b.PlaceExit(0, exit)
	if order.Lots == 0 {
		return equity
	}
	order.Lots = b.Allowed(0, order, &e.Limits, equity)
	if order.Lots > 0 {
		b.Place(0, order)
	}
	return equity
}

// advance plays the next bar, and returns the equity at its close.
func (e *Episode) advance() trading.Money {
	e.At++
	e.broker.Advance([]trading.Arrival{{Bar: e.Bars[e.At].Bar}})
	return e.broker.Equity()
}

// Step acts, plays the next bar, and returns the change of equity in budgets.
func (e *Episode) Step(action network.Action) float64 {
	equity := e.order(action)
	e.past = Past{Balance: e.broker.Balance, Equity: equity}
	return inBudgets((e.advance() - equity).Float(), equity)
}

// Reward is what an action would earn if it were left alone: the discounted changes of equity, in budgets,
// from the very next bar on. The account stays as it is.
func (e *Episode) Reward(action network.Action) float64 {
	trial := e.copyForTrial()
	book := &trial.broker.Books[0]
	start := trial.order(action)
	reward := 0.0
	weight := 1.0
	last := start
	for trial.At < min(e.At+e.Reach, len(e.Bars)-1) && (book.Position != nil || book.Opening != nil) {
		equity := trial.advance()
		reward += weight * (equity - last).Float()
		weight *= e.Discount
		last = equity
	}
	return inBudgets(reward, start)
}

// Explore adds noise to the logit of each of an action's values.
func Explore(action network.Action, noise float64, random *rand.Rand) network.Action {
	for i, value := range action {
		odds := math.Exp(noise*random.NormFloat64()) * (float64(value) + 1e-3) / (1 - float64(value) + 1e-3)
		action[i] = float32(odds / (1 + odds))
	}
	return action
}
