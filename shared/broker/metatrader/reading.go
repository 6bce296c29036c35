package metatrader

import (
	"context"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/broker/remote"
	"github.com/barcast/barcast/shared/bus"
	dwx "github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/trading"
)

// The terminal lists its deals and its positions apart, and either list may be a moment behind the other. So a
// reading is reported only once the deals explain the positions. If they still do not after order_settle, it is
// reported all the same, and the gateway halts the series.

// A trade is what is left of one of the run's opening deals, whose ticket is its id.
type trade struct {
	id    int64
	side  trading.Side
	lots  trading.Lots
	price trading.Price
}

// reader is what the venue has reported so far.
type reader struct {
	trades [][]trade
	// The deals up to resumedAfter have been dealt with, and so have those in booked. last is the latest of them.
	resumedAfter, last int64
	booked             map[int64]bool
	// readSince is a time before any deal that has not been reported.
	readSince time.Time
	// differsSince has the time from which a series' deals have not explained its positions, or zero.
	differsSince []time.Time
	patience     time.Duration
	// unreported is what Trades has found for History.
	unreported []remote.Report
}

func newReader(run bus.Run) reader {
	return reader{
		trades:       make([][]trade, len(run.Series)),
		booked:       map[int64]bool{},
		readSince:    time.Unix(int64(run.Settings.TradeFrom), 0),
		differsSince: make([]time.Time, len(run.Series)),
		patience:     time.Duration(run.Settings.OrderSettle * float64(time.Second)),
	}
}

// Resume implements remote.Pool.
func (v *venue) Resume(trades [][]broker.Trade, after int64) {
	for series := range trades {
		for _, t := range trades[series] {
			v.trades[series] = append(v.trades[series], trade{id: t.ID, side: t.Side, lots: t.Lots, price: t.OpenPrice})
		}
	}
	v.resumedAfter = after
	v.last = after
}

// unsettled is the transaction as of which Trades stands while its lists differ. No history ends there.
const unsettled = -1

func (v *venue) Trades(ctx context.Context) (trades []remote.Trade, asOf int64, _ error) {
	began := time.Now()
	deals, err := v.newDeals(ctx)
	if err != nil {
		return nil, 0, err
	}
	s, err := v.look(ctx)
	if err != nil {
		return nil, 0, err
	}
	zone, err := s.profile.Clock()
	if err != nil {
		return nil, 0, err
	}
	explanations, err := v.explainAll(ctx, s, deals)
	if err != nil {
		return nil, 0, err
	}
	if v.awaitsAgreement(explanations, began) {
		return nil, unsettled, nil
	}
	for series, e := range explanations {
		v.trades[series] = e.trades
		for _, report := range e.reports {
			report.Time = zone.Moment(report.Time)
			v.unreported = append(v.unreported, report)
			v.booked[report.Transaction] = true
			v.last = max(v.last, report.Transaction)
		}
		matched := v.match(series, e.trades, s.own[series])
		trades = append(trades, matched.trades...)
		v.unreported = append(v.unreported, matched.levels...)
	}
	v.readSince = began
	return trades, v.last, nil
}

func (v *venue) History(context.Context, int64) ([]remote.Report, int64, error) {
	reports := v.unreported
	v.unreported = nil
	return reports, v.last, nil
}

// newDeals gives the account's purchases and sales that have not been reported, whoever made them.
func (v *venue) newDeals(ctx context.Context) ([]dwx.Deal, error) {
	// The advisor counts whole days back from its last tick. It counts them in seconds, which must fit in 32 bits.
	const margin, mostDays = 2, 10000
	days := min(int(time.Since(v.readSince).Hours()/24)+margin, mostDays)
	deals, err := v.terminal.Deals(ctx, v.account, max(days, margin))
	known := func(d dwx.Deal) bool { return d.Side() == 0 || d.Ticket <= v.resumedAfter || v.booked[d.Ticket] }
	return slices.DeleteFunc(deals, known), err
}

// awaitsAgreement reports whether some series' two lists differ, and have not yet done so for long.
func (v *venue) awaitsAgreement(explanations []explanation, now time.Time) (waits bool) {
	for series, e := range explanations {
		since := &v.differsSince[series]
		switch {
		case e.agrees:
			*since = time.Time{}
		case since.IsZero():
			*since = now
			waits = true
		case now.Sub(*since) < v.patience:
			waits = true
		}
	}
	return waits
}

// matching is how the trades of a series stand at the terminal.
type matching struct {
	// trades has only the lots that positions cover. Any position that is left over follows, under its own ticket.
	trades []remote.Trade
	// levels reports each trade's stop and target. The gateway ignores those that have not changed.
	levels []remote.Report
}

// match shares the lots of a series' positions among its trades, oldest first.
func (v *venue) match(series int, trades []trade, positions []dwx.Position) (m matching) {
	free := make([]trading.Lots, len(positions))
	for i, p := range positions {
		free[i] = v.instruments[series].Lots(p.Lots)
	}
	for _, t := range trades {
		covered := remote.Trade{ID: t.id, Own: true, Series: series, HasStop: true}
		var holder dwx.Position
		for i, p := range positions {
			lots := min(free[i], t.lots-covered.Lots)
			if p.Side() == t.side && lots > 0 {
				free[i] -= lots
				covered.Lots += lots
				covered.HasStop = covered.HasStop && p.Stop != 0
				holder = p
			}
		}
		if covered.Lots == 0 {
			continue
		}
		m.trades = append(m.trades, covered)
		m.levels = append(m.levels, remote.Report{
			Kind:     trading.Moved,
			Time:     time.Now().Unix(),
			Trade:    t.id,
			Stop:     holder.Stop,
			Target:   holder.Target,
			NoTarget: holder.Target == 0,
		})
	}
	for i, p := range positions {
		if free[i] > 0 {
			m.trades = append(m.trades, remote.Trade{ID: p.Ticket, Own: true, Series: series, Lots: free[i]})
		}
	}
	return m
}
