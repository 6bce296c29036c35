package remote

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/trading"
)

// Gateway is the broker.Broker of a Venue. It has three goroutines of its own: one sends orders, one reads the
// venue's trades and history, and one watches for changes. They never touch the account. They queue a function in
// news, and Poll runs it on the account's goroutine.
type Gateway struct {
	broker.Setup
	venue Venue
	ids   clientIDs
	// startWorkers is called by the first Poll, and is nil after that.
	startWorkers func()

	news  chan func(now time.Time)
	tasks chan task
	// readSoon asks for the venue to be read without the usual pause.
	readSoon chan struct{}

	// These belong to the account's goroutine.
	timers []timers
	// dispatched is the books' count of placed orders at the last commit. One placed since then cannot have lapsed.
	dispatched int
	// retrying says that an entry of kind Retried is not yet committed, so its order cannot have lapsed either.
	retrying bool

	// The account's goroutine sets these for the workers.
	pending atomic.Pointer[pending]
	// The workers set these. unreported counts the doubts that wait in news.
	reachable  atomic.Bool
	unreported atomic.Int32
	trouble    atomic.Pointer[string]
}

// timers are one series' times.
type timers struct {
	// lapses is the time after which a reading of the venue shows any order that was going to be carried out.
	lapses time.Time
	// retries is the earliest time at which a held order is sent again, and pauses grow while it keeps failing.
	retries time.Time
	pauses  *retry.Pauses
	// declined says that the latest order to open met ErrDeclined.
	declined bool
}

// pending is what the workers know of the account's orders.
type pending struct {
	// awaited says that an order waits for an answer, and inDoubt that one may or may not have been carried out.
	awaited, inDoubt bool
	// held lists the series that have an order to send again.
	held []int
}

var (
	// heldPauses lie between the tries of a held order while its market is open.
	heldPauses = retry.Policy{First: 500 * time.Millisecond, Longest: time.Minute}
	// watchPauses lie between the tries to watch the venue.
	watchPauses = retry.Policy{First: 100 * time.Millisecond, Longest: 5 * time.Second}
)

func newGateway(ctx context.Context, setup broker.Setup, venue Venue) *Gateway {
	setup.Books.Remote = true
	count := len(setup.Run.Series)
	g := &Gateway{
		Setup:    setup,
		venue:    venue,
		ids:      clientIDsOf(setup.Run),
		news:     make(chan func(time.Time), 1024),
		tasks:    make(chan task, 4*count+64),
		readSoon: make(chan struct{}, 1),
		timers:   make([]timers, count),
	}
	for series := range g.timers {
		g.timers[series].pauses = heldPauses.Pauses()
	}
	g.startWorkers = func() {
		after := max(g.Account.LastTransaction(), g.Run.FirstTransaction)
		if pool, pooled := venue.(Pool); pooled {
			trades := make([][]broker.Trade, count)
			for series := range trades {
				trades[series] = slices.Clone(g.Account.Standing(series).Trades)
			}
			pool.Resume(trades, after)
		}
		fault.Go(ctx, func() { g.sendAll(ctx) })
		fault.Go(ctx, func() { g.readAll(ctx, after) })
		fault.Go(ctx, func() { g.watch(ctx) })
	}
	return g
}

// Advance only marks the prices. The fills come by Poll.
func (g *Gateway) Advance(bars []trading.Arrival) { g.Books.Advance(bars) }

// Liquidate orders the series' position closed, unless a closing is already under way.
func (g *Gateway) Liquidate(series int) {
	book := &g.Books.Books[series]
	if book.Position != nil && book.Closing == 0 {
		g.Books.PlaceClose(series, book.Position.Lots, trading.ByOperator)
	}
}

// Trouble is the error of the last reading of the venue, if that failed.
func (g *Gateway) Trouble() string {
	if trouble := g.trouble.Load(); trouble != nil {
		return *trouble
	}
	return ""
}

// Poll applies what the workers have learnt.
func (g *Gateway) Poll(now time.Time) {
	if g.startWorkers != nil {
		g.takeOver(now)
	}
	for len(g.news) > 0 {
		apply := <-g.news
		apply(now)
		g.publishPending()
	}
}

// takeOver begins the work once the account has recovered. Any order that was under way is an earlier executor's,
// which may have sent it, or may yet.
func (g *Gateway) takeOver(now time.Time) {
	for _, series := range g.exposed() {
		g.timers[series].lapses = g.lapseTime(now)
		g.doubt(series, "inherited", now)
	}
	g.dispatched = g.Books.Placed
	g.publishPending()
	g.startWorkers()
	g.startWorkers = nil
}

// exposed is a copy of the account's list, since a report may change that.
func (g *Gateway) exposed() []int { return append([]int(nil), g.Account.Exposed()...) }

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

// lapseTime is when an order that was decided at some time counts as not carried out, if it has left no trace.
func (g *Gateway) lapseTime(decided time.Time) time.Time {
	return decided.Add(seconds(g.Run.Settings.OrderExpiry + g.Run.Settings.OrderSettle))
}

func (g *Gateway) underWay(series int) (opening, closing bool) {
	return g.Account.Standing(series).Hold.UnderWay(&g.Books.Books[series])
}

func (g *Gateway) publishPending() {
	var p pending
	for _, series := range g.Account.Exposed() {
		standing := g.Account.Standing(series)
		opening, closing := g.underWay(series)
		p.awaited = p.awaited || opening || closing
		p.inDoubt = p.inDoubt || standing.InDoubt
		if standing.Hold.Opening != "" || standing.Hold.Closing != "" {
			p.held = append(p.held, series)
		}
	}
	g.pending.Store(&p)
}

// queue has Poll run a function.
func (g *Gateway) queue(ctx context.Context, apply func(now time.Time)) {
	select {
	case g.news <- apply:
		g.Wake()
	case <-ctx.Done():
	}
}

func (g *Gateway) requestReading() {
	select {
	case g.readSoon <- struct{}{}:
	default:
	}
}

func (g *Gateway) watch(ctx context.Context) {
	pauses := watchPauses.Pauses()
	for {
		err := g.venue.Watch(ctx, g.requestReading)
		if pauses.Wait(ctx) != nil {
			return
		}
		g.Log.Warn("will watch the broker again", "run", g.Run.Name, "error", err)
	}
}
