package executor

import (
	"context"
	"encoding/json"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// ReadAccount gives a run's account as its executor has reported it, or says why that is not known.
func ReadAccount(ctx context.Context, b *bus.Bus, run bus.Run) (Detail, error) {
	status, err := b.Status(ctx, run.Account(bus.Ledger).Key())
	if err != nil {
		return Detail{}, err
	}
	return AccountOf(status), nil
}

// AccountOf reads a ledger's status. It trusts the detail only if a working executor stands behind it.
func AccountOf(status bus.Status) Detail {
	var detail Detail
	err := json.Unmarshal(status.Detail, &detail)
	switch {
	case status.Failed:
		detail.Unknown = "the ledger has failed"
	case status.Error != "":
		detail.Unknown = "the ledger is trying again after an error"
	case err != nil:
		detail.Unknown = "no executor has reported on the account"
	case status.Stale:
		detail.Unknown = "its executor has stopped"
	}
	return detail
}

// reporter publishes the account's status and metrics.
type reporter struct {
	*engine
	// follows says that the run goes on with new bars, so that people act on its status.
	follows bool
	// feed is the age of the bars, which is worked out at most once in a second.
	feed        feedAge
	feedChecked int64
}

func (r *reporter) report(progress *runner.Progress, count int64) error {
	if r.follows && r.recorded != nil {
		return runner.Report(progress, count, 0, Detail{Unknown: "its executor is recovering"})
	}
	detail := r.detail()
	if r.follows {
		detail.Signals = r.signals.known()
		detail.Risk = r.riskInUse(detail.Equity)
	}
	metrics.Equity.Set(progress.Key, detail.Equity.Float())
	metrics.Halted.Set(progress.Key, metrics.Flag(detail.Halts != nil))
	if r.live {
		if now := r.wall().Unix(); now != r.feedChecked {
			r.feed = r.feedAge(now)
			r.feedChecked = now
		}
		detail.Stale = listed(r.feed.stale)
		metrics.BarAge.Set(progress.Key, float64(r.feed.oldest))
		metrics.StaleSeries.Set(progress.Key, float64(len(r.feed.stale)))
	}
	return runner.Report(progress, count, 0, detail)
}

func listed[T any](all []T) []T { return all[:min(len(all), mostListed)] }

// feedAge is how long a live account has gone without bars, in seconds of open market.
type feedAge struct {
	oldest int64
	stale  []StaleSeries
}

// feedAge takes a series for stale once it has missed a whole bar, and at least a minute.
func (e *engine) feedAge(now int64) (age feedAge) {
	for series := range e.series {
		in := &e.books.Instruments[series]
		row := &e.series[series].Latest
		if row.Close == 0 {
			continue
		}
		closed := in.Closes(row.Time)
		open := in.OpenSeconds(closed, now)
		age.oldest = max(age.oldest, open)
		if length := int64(in.Timeframe); open > length+max(length, 60) {
			age.stale = append(age.stale, StaleSeries{in.String(), settings.Time(closed), open / 60})
		}
	}
	return age
}

func (e *engine) detail() Detail {
	d := Detail{Balance: e.Account.Balance, Equity: e.books.Equity(), Positions: []Holding{}, Serial: e.Serial}
	if e.live {
		d.LastBar = settings.Time(e.Now)
	}
	for _, halt := range []string{e.risk.Halt, e.lossHaltIfResumed()} {
		if halt != "" {
			d.Halts = append(d.Halts, halt)
		}
	}
	for _, trouble := range []string{e.broker.Trouble(), e.policyTrouble()} {
		if trouble != "" {
			d.Warnings = append(d.Warnings, trouble)
		}
	}
	for _, series := range e.Exposed() {
		e.describeBook(series, &d)
	}
	for series := range e.series {
		e.describeTrouble(series, &d)
	}
	d.Unlisted = max(len(d.Positions)-mostListed, 0)
	d.Positions = listed(d.Positions)
	d.Orders = listed(d.Orders)
	d.Halts = listed(d.Halts)
	d.Warnings = listed(d.Warnings)
	return d
}

func (e *engine) describeBook(series int, d *Detail) {
	in := &e.books.Instruments[series]
	book := &e.Account.Books[series]
	hold := e.series[series].Hold
	name := in.String()
	if p := book.Position; p != nil {
		d.Positions = append(d.Positions, Holding{
			Series: name,
			Side:   p.Side.String(),
			Lots:   in.LotsFloat(p.Lots),
			Price:  in.PriceFloat(p.OpenPrice),
			Stop:   in.PriceFloat(p.Stop),
			Target: in.PriceFloat(p.Target),
			Profit: e.books.Floating(series),
		})
	}
	if book.Closing > 0 {
		side := (-book.Position.Side).String()
		d.Orders = append(d.Orders, PendingOrder{name, trading.Closing, side, in.LotsFloat(book.Closing), hold.Closing})
	}
	if o := book.Opening; o != nil {
		side := o.Side.String()
		d.Orders = append(d.Orders, PendingOrder{name, trading.Opening, side, in.LotsFloat(o.Lots), hold.Opening})
	}
	if e.unsettled(series) {
		d.Unsettled++
	}
}

func (e *engine) describeTrouble(series int, d *Detail) {
	s := &e.series[series]
	name := &e.books.Instruments[series].Series
	if s.Halt != "" {
		d.Halts = append(d.Halts, name.String()+": "+s.Halt)
	}
	if s.Doubt {
		d.Warnings = append(d.Warnings, name.String()+" has an order whose fate is unknown")
	}
	if s.Skipped {
		d.Warnings = append(d.Warnings, name.String()+" is late")
	}
}
