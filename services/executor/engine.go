package executor

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/join"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// engine runs one account. All of its methods are called on one goroutine. Whatever it does, it appends to
// books.Ledger, which the runner commits.
type engine struct {
	state
	series []seriesState
	risk   *riskState

	settings settings.Run
	// tradedIndex is the place of the traded horizon in a forecast.
	tradedIndex int
	// live says that the account goes by the clock, so that old bars cause no order. Every live run follows its
	// bars as they come, but a replay may do that too. Only a live run may have a remote broker, which is a real one.
	live bool
	wall func() time.Time

	// books does the bookkeeping of the state's Account, whatever the broker: it prices it, and keeps its orders. The
	// broker fills those orders, and a simulated one has books do that too.
	books  *trading.Broker
	broker broker.Broker
	// policy is nil in a run that only forecasts.
	policy policy.Policy
	// ownSignals says that the policy trades whether or not a bar has a forecast.
	ownSignals bool
	allocator  *policy.Allocator
	signals    signals
	// recorded is set during a recovery.
	recorded *recorded
	// err is the policy's first failure. The step that met it is never committed.
	err error

	// These only make things quick to find. restore builds them from the state.
	order join.Order
	// ended counts the series that have no more rows.
	ended int
	index index

	// These are used afresh at each closing time.
	view     *policy.View
	arrivals []trading.Arrival
	claims   []policy.Claim
	// barred says, for each of the arrivals, why its bar must cause no order, if it must not.
	barred []string
}

// newEngine makes the engine of a new account. Its owner gives it a broker and a policy.
func newEngine(run bus.Run) (*engine, error) {
	terms, err := trading.NewTerms(run.Listings(), run.Settings.Account)
	if err != nil {
		return nil, err
	}
	e := &engine{settings: run.Settings.Run, tradedIndex: run.Settings.TradedIndex(), live: run.Live, wall: time.Now}
	e.Account = terms.Open()
	e.Heads = make([]seriesState, len(run.Series))
	deposit := e.Account.Balance
	e.Guard = riskState{Highest: deposit, Peak: deposit, DayStart: deposit}
	e.books = &trading.Broker{Terms: terms, Account: &e.Account}
	e.books.MayHold = func() []int { return e.index.exposed }
	e.allocator = policy.NewAllocator(e.books, run.Settings.Limits)
	e.view = policy.NewView(e.books)
	e.signals = newSignals(run.Follows, terms.Instruments)
	e.restore()
	return e, nil
}

// restore rebuilds what is derived from the state, after a snapshot has replaced that.
func (e *engine) restore() {
	e.series = e.Heads
	e.risk = &e.Guard
	if e.Refusals == nil {
		e.Refusals = map[string]int64{}
	}
	if e.Cuts == nil {
		e.Cuts = map[string]int64{}
	}
	e.order = join.NewOrder(len(e.series))
	e.ended = 0
	e.index = newIndex(e.books.Instruments)
	for series := range e.series {
		if s := &e.series[series]; s.Row != nil {
			s.Latest = s.Row.Upgrade(len(e.settings.Horizons))
			s.Row = nil
		}
		e.enqueue(series)
		e.track(series)
	}
}

// play moves the account through the waiting bars that close at one time. The broker fills what was ordered at their
// last close, the loss limits are checked, and then the policy decides.
func (e *engine) play(closes int64) {
	e.gather(closes)
	e.rollOver(closes - 1) // A day that began in a gap began before this bar's losses.
	e.Now = max(e.Now, closes)

	e.tidyExposed()
	first := len(e.books.Ledger)
	e.broker.Advance(e.inOrderOfFilling())
	e.announce(first)

	equity := e.books.Equity()
	e.checkLosses(equity)
	e.rollOver(closes)
	e.liquidate()
	e.decide(closes, equity)
}

// inOrderOfFilling is the arrivals, with those that have an order to open changing places so that the first placed is
// the first filled. That is the strongest, so names do not decide who gets the last of the margin. A run on the
// terms of version 0.1.0 keeps the order of the series.
func (e *engine) inOrderOfFilling() []trading.Arrival {
	if len(e.arrivals) == 1 || e.books.HasOldTerms() {
		return e.arrivals
	}
	var places []int
	var opening []trading.Arrival
	for i, arrival := range e.arrivals {
		if e.Account.Books[arrival.Series].Opening != nil {
			places = append(places, i)
			opening = append(opening, arrival)
		}
	}
	if len(opening) < 2 {
		return e.arrivals
	}
	ticket := func(arrival trading.Arrival) int64 { return e.Account.Books[arrival.Series].Opening.Ticket }
	slices.SortFunc(opening, func(a, b trading.Arrival) int { return cmp.Compare(ticket(a), ticket(b)) })
	sorted := slices.Clone(e.arrivals)
	for i, place := range places {
		sorted[place] = opening[i]
	}
	return sorted
}

// note writes an entry about the whole account.
func (e *engine) note(entry trading.Entry) {
	entry.Time = e.Now
	entry.Balance = e.Account.Balance
	entry.Equity = e.books.Equity()
	e.books.Ledger = append(e.books.Ledger, entry)
}

// writeStatement writes the counts since the last statement, and then the account as it stands.
func (e *engine) writeStatement() {
	e.Stated = e.Now
	if e.recorded != nil {
		e.books.Ledger = append(e.books.Ledger, e.recorded.nextCounts()...)
	} else {
		e.writeCounts(trading.Refused, e.Refusals)
		e.writeCounts(trading.Cut, e.Cuts)
	}
	clear(e.Refusals)
	clear(e.Cuts)
	e.note(trading.Entry{Kind: trading.Statement, Drawdowns: e.risk.Drawdowns})
}

func (e *engine) writeCounts(kind trading.EntryKind, counts map[string]int64) {
	if len(counts) == 0 {
		return
	}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		e.note(trading.Entry{Kind: kind, Reason: reason, Count: counts[reason]})
	}
}
