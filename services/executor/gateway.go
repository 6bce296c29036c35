package executor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/trading"
)

const (
	// The broker is surveyed every restingSurvey, every busySurvey while an order is unsettled, and when its stream shows news.
	restingSurvey = 5 * time.Second
	busySurvey    = 250 * time.Millisecond
	// silence is four of the stream's heartbeats.
	silence = 20 * time.Second
)

// gateway joins a desk to OANDA. An order is sent once, after it is on the log. What became of it is taken from
// the broker's history alone, and from a refusal. Its goroutines reach the desk only through news.
type gateway struct {
	*desk
	account oanda.Account
	// names are OANDA's for the series, and prefix starts this run's client ids.
	names  []string
	prefix string

	// news are things to do on the desk's goroutine.
	news  chan func(now time.Time)
	rouse func()
	// hurry asks for a survey.
	hurry chan struct{}
	tasks chan task

	// These belong to the desk's goroutine. An order that is still unsettled in a survey begun after its series'
	// lapse was not filled.
	decided time.Time
	lapses  []time.Time
	// dispatched is the broker's count of placed orders at the last commit. One placed since then cannot have lapsed.
	dispatched int

	busy, doubtful, reachable atomic.Bool
	// unheard counts the doubts that the desk has not yet been told of.
	unheard atomic.Int32
	trouble atomic.Pointer[string]
	started bool
	start   func(cursor int64)
}

func openGateway(ctx context.Context, h *runner.Host, run bus.Run, d *desk, rouse func()) (*gateway, error) {
	if err := h.OANDA.MayTrade(); err != nil {
		return nil, err
	}
	if err := h.Bus.Hold(ctx, run); err != nil {
		return nil, err
	}
	return newGateway(ctx, h, run, d, rouse), nil
}

func newGateway(ctx context.Context, h *runner.Host, run bus.Run, d *desk, rouse func()) *gateway {
	g := &gateway{
		desk: d, account: oanda.Account{Client: h.OANDA, ID: run.Settings.OANDAAccount}, rouse: rouse,
		prefix: fmt.Sprintf("barcast-%.4x-", sha256.Sum256(fmt.Append(nil, run.Name, run.FirstTransaction, run.Settings.TradeFrom))),
		news:   make(chan func(time.Time), 1024), hurry: make(chan struct{}, 1), tasks: make(chan task, 4*len(run.Series)+64), lapses: make([]time.Time, len(run.Series)),
	}
	for _, history := range run.Series {
		g.names = append(g.names, oanda.Name(history.Symbol))
	}
	g.start = func(cursor int64) {
		go g.sendAll(ctx)
		go g.surveyAll(ctx, max(cursor, run.FirstTransaction))
		go func() {
			_ = h.Persevere(ctx, "OANDA's stream", func() error { return g.account.Watch(ctx, silence, g.urge) }) // it ends with the context
		}()
	}
	return g
}

func (g *gateway) urge() {
	select {
	case g.hurry <- struct{}{}:
	default:
	}
}

func (g *gateway) tell(ctx context.Context, news func(now time.Time)) {
	select {
	case g.news <- news:
		g.rouse()
	case <-ctx.Done():
	}
}

func seconds(count float64) time.Duration { return time.Duration(count * float64(time.Second)) }

func (g *gateway) lapse(from time.Time) time.Time {
	return from.Add(seconds(g.terms.OrderExpiry + g.terms.OrderSettle))
}

// hear lets the desk have the news. It is first called once the desk has recovered: any order that waits then
// is an earlier owner's, which may have sent it, or may yet.
func (g *gateway) hear(now time.Time) {
	if !g.started {
		for series := range g.lapses {
			g.lapses[series] = g.lapse(now)
			g.doubt(series, "inherited", now)
		}
		g.started, g.dispatched = true, g.broker.Placed
		g.start(g.Cursor)
	}
	for len(g.news) > 0 {
		(<-g.news)(now)
	}
	busy := false
	for series := range g.Heads {
		busy = busy || g.unsettled(series)
	}
	g.busy.Store(busy)
	g.doubtful.Store(g.inDoubt())
}

func (g *gateway) doubt(series int, reason string, now time.Time) {
	if g.unsettled(series) && !g.Heads[series].Doubt {
		g.apply(g.about(series, trading.Entry{Time: now.Unix(), Kind: trading.Unknown, Reason: reason}))
		g.doubtful.Store(true)
	}
}

func (g *gateway) surveyAll(ctx context.Context, cursor int64) {
	for backOff := time.Duration(0); bus.Sleep(ctx, backOff) == nil; {
		began := time.Now()
		holdings, err := g.account.Holdings(ctx)
		var history []oanda.Transaction
		if err == nil {
			history, err = g.account.Since(ctx, cursor)
		}
		if g.reachable.Store(err == nil); err != nil {
			g.trouble.Store(new(err.Error()))
			backOff = min(max(2*backOff, busySurvey), restingSurvey)
			continue
		}
		if len(history) > 0 {
			cursor = history[len(history)-1].ID
		}
		if holdings.LastTransactionID > cursor {
			g.urge() // the history lags
		}
		upTo := cursor
		g.trouble.Store(nil)
		g.tell(ctx, func(now time.Time) { g.review(began, history, holdings, upTo, now) })
		backOff = busySurvey / 5
		select {
		case <-g.hurry:
		case <-time.After(map[bool]time.Duration{false: restingSurvey, true: busySurvey}[g.busy.Load()]):
		case <-ctx.Done():
		}
	}
}

// review applies a survey. Only where its trades and its history end at the same transaction does it show what is not there.
func (g *gateway) review(began time.Time, history []oanda.Transaction, holdings oanda.Holdings, upTo int64, now time.Time) {
	for i := range history {
		g.read(&history[i])
	}
	if holdings.LastTransactionID != upTo {
		return
	}
	for series := range g.Heads {
		if began.After(g.lapses[series]) && g.dispatched == g.broker.Placed {
			g.refuse(series, closing, 0, "lapsed", now)
			g.refuse(series, opening, 0, "lapsed", now)
		}
		if difference := g.difference(series, holdings.Trades); difference != "" && g.Heads[series].Halt == "" {
			g.apply(g.about(series, trading.Entry{Time: now.Unix(), Kind: trading.Halted, Reason: "mismatch", Detail: difference}))
		}
	}
}

// refuse records that an order was not carried out, if it still waits. A ticket of 0 stands for any.
func (g *gateway) refuse(series int, what string, ticket int64, reason string, now time.Time) {
	book := &g.Account.Books[series]
	if what == opening && (book.Opening == nil || ticket != 0 && ticket != book.Opening.Ticket) || what == closing && book.Closing == 0 {
		return
	}
	e := g.rejection(series, what, reason)
	e.Time = now.Unix()
	g.apply(g.about(series, e))
}
