package executor

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// rig is a live account of EURUSD whose actor does as it is told, with the simulated broker or with the fake OANDA.
// It stands in for the runner: what it adds to the ledger is committed.
type rig struct {
	*testing.T
	*listener
	run    bus.Run
	fake   *servers.OANDA
	stop   context.CancelFunc
	action network.Action
	rows   []market.Calibrated
	ledger []trading.Entry
}

func newRig(t *testing.T, broker string) *rig {
	r := &rig{T: t, run: newRun("EURUSD")}
	s := &r.run.Settings
	r.run.Live, s.Broker, s.OrderExpiry, s.OrderSettle, s.PriceBound = true, broker, 1.5, 1, 1
	if s.Remote() {
		r.fake = servers.StartOANDA(t)
	}
	r.boot()
	return r
}

// boot starts an executor, which recovers from the ledger so far.
func (r *rig) boot() {
	d, ctx := deskOf(r.T, r.run), r.Context()
	ctx, r.stop = context.WithCancel(ctx)
	d.actors = newActors(ctx, nil, r.run)
	d.actors.load = func(id string) (*loaded, error) {
		act := func(network.Account, []float32) (network.Action, error) { return r.action, nil }
		return &loaded{act, func() {}, agent.NewScale(r.run.Settings.Agent, r.run.Settings.Limits), id, 2}, nil
	}
	r.listener = &listener{desk: d, wake: make(chan struct{}, 1)}
	if r.command.Store(&bus.Command{}); r.fake != nil {
		host := &runner.Host{OANDA: Must(oanda.NewClient(settings.OANDA{URL: r.fake.URL}))(r), Log: slog.New(slog.DiscardHandler)}
		r.run.Settings.OANDAAccount = servers.OANDAAccount
		r.gateway = newGateway(ctx, host, r.run, d, r.rouse)
	}
	d.recall(r.ledger)
	again := Must(r.hear(true, nil, nil))(r)
	for i := range r.rows {
		again = Must(r.hear(true, nil, d.take(0, &r.rows[i], again)))(r)
	}
	Equal(r, again, r.ledger)
	d.recorded = nil
	r.poll()
}

func (r *rig) commit(do func() []trading.Entry) {
	decided := time.Now()
	added := do()
	if r.ledger = append(r.ledger, added...); r.gateway != nil {
		r.gateway.decided = decided
		r.gateway.dispatch(added)
	}
}

func (r *rig) poll() {
	r.wall = time.Now
	r.commit(func() []trading.Entry { return Must(r.hear(false, func(int) bool { return false }, nil))(r) })
}

func (r *rig) until(what string, condition func() bool) {
	r.Helper()
	servers.Eventually(r, what, func() bool {
		r.poll()
		return condition()
	})
}

// settled waits until the broker has answered for every order, and the ledger has its trades with their stops.
func (r *rig) settled() {
	r.Helper()
	r.until("the ledger to agree with the broker", func() bool {
		if r.fake == nil {
			return true
		}
		var ours, theirs []string
		for _, t := range r.Heads[0].Trades {
			ours = append(ours, fmt.Sprint(t.ID, " ", float64(t.Side)*math.Round(1e5*t.Lots.Float()), " ", t.Stop, " ", t.Target))
		}
		for _, t := range r.fake.Trades() {
			if t.ClientID != "" {
				theirs = append(theirs, fmt.Sprint(t.ID, " ", t.Units, " ", t.Stop, " ", t.Target))
			}
		}
		return !r.unsettled(0) && len(r.gateway.tasks) == 0 && slices.Equal(ours, theirs)
	})
}

// take gives the account a bar that goes from the last close to a price, just as it closes.
func (r *rig) take(price float64, action network.Action) []trading.Entry {
	open := price
	if len(r.rows) > 0 {
		open = r.rows[len(r.rows)-1].Close
	}
	bar := market.Bar{Time: tuesdayMorning + 3600*int64(len(r.rows)), Open: open, High: max(open, price), Low: min(open, price), Close: price}
	r.action, r.rows, r.wall = action, append(r.rows, forecast(bar, 0)), func() time.Time { return time.Unix(bar.Time+3600, 0) }
	return r.desk.take(0, &r.rows[len(r.rows)-1], nil)
}

func (r *rig) quote(price float64) {
	if r.fake != nil {
		r.fake.Quote("EUR_USD", price, price+0.0001)
	}
}

// order is a bar whose orders go out.
func (r *rig) order(price float64, action network.Action) {
	r.quote(price)
	r.commit(func() []trading.Entry { return r.take(price, action) })
}

// bar is one whose orders are seen through.
func (r *rig) bar(price float64, action network.Action) {
	r.Helper()
	r.quote(price)
	r.settled()
	before := len(r.ledger)
	r.order(price, action)
	if move := slices.IndexFunc(r.ledger[before:], func(e trading.Entry) bool { return e.Reason == trading.Move }); move >= 0 && r.fake != nil {
		target := r.ledger[before+move].TakeProfit
		r.until("the move", func() bool { return r.Heads[0].Trades[len(r.Heads[0].Trades)-1].Target == target })
	}
	r.settled()
}

func (r *rig) tell(action string) {
	r.command.Store(&bus.Command{Serial: r.Serial + 1, Action: action})
	r.poll()
}

// outcome is the fills and the refusals so far.
func (r *rig) outcome() (lines []string) {
	for _, e := range r.ledger {
		switch e.Kind {
		case trading.Opened, trading.Closed:
			lines = append(lines, strings.TrimSpace(fmt.Sprint(e.Kind, " ", e.Side, " ", e.Lots, " ", e.Price, " ", e.Reason)))
		case trading.Rejected, trading.Unknown:
			lines = append(lines, fmt.Sprint(e.Kind, " ", e.Reason))
		default:
		}
	}
	return lines
}

var (
	flatten     = network.Action{}
	long, short = want(0.5, 800, 500), want(-0.5, 800, 500)
)

// TestBrokersConform holds the simulated broker and the OANDA adapter to the same fills and the same money.
func TestBrokersConform(t *testing.T) {
	for name, c := range map[string]struct {
		play    func(r *rig)
		fills   []string
		balance string
	}{
		"a long pays the ask and leaves on the bid": {
			func(r *rig) { r.bar(1.1, long); r.bar(1.101, flatten) }, []string{"open buy 0.1 1.1001", "close buy 0.1 1.101 agent"}, "10009.00",
		},
		"a short leaves on the ask": {
			func(r *rig) { r.bar(1.1, short); r.bar(1.101, flatten) }, []string{"open sell 0.1 1.1", "close sell 0.1 1.1011 agent"}, "9989.00",
		},
		"the stop is attached": {
			func(r *rig) { r.bar(1.1, long); r.bar(1.09, flatten) }, []string{"open buy 0.1 1.1001", "close buy 0.1 1.0951 stop"}, "9950.00",
		},
		"the target is attached": {
			func(r *rig) { r.bar(1.1, short); r.bar(1.09, flatten) }, []string{"open sell 0.1 1.1", "close sell 0.1 1.092 target"}, "10080.00",
		},
		"a part closes": {
			func(r *rig) { r.bar(1.1, long); r.bar(1.102, want(0.31, 800, 500)); r.bar(1.103, flatten) },
			[]string{"open buy 0.1 1.1001", "close buy 0.04 1.102 agent", "close buy 0.06 1.103 agent"}, "10025.00",
		},
		"a stop tightens and never loosens": {
			func(r *rig) {
				r.bar(1.1, long)
				r.bar(1.102, want(0.205, 800, 200))
				r.bar(1.102, want(0.81, 900, 800))
				r.bar(1.1, flatten)
			},
			[]string{"open buy 0.1 1.1001", "close buy 0.1 1.1001 stop"}, "10000.00",
		},
		"a reversal closes first": {
			func(r *rig) { r.bar(1.1, long); r.bar(1.102, want(-0.51, 800, 500)); r.bar(1.101, flatten) },
			[]string{"open buy 0.1 1.1001", "close buy 0.1 1.102 agent", "open sell 0.1 1.102", "close sell 0.1 1.1011 agent"}, "10028.00",
		},
		"an addition is closed with the rest": {
			func(r *rig) { r.bar(1.1, long); r.bar(1.1, want(0.81, 700, 500)); r.bar(1.102, flatten) }, nil, "10030.40",
		},
		"a halt lets nothing open until the resume": {
			func(r *rig) {
				r.tell(bus.Halt)
				r.bar(1.1, long)
				r.tell(bus.Resume)
				r.bar(1.101, long)
				r.bar(1.102, flatten)
			},
			[]string{"open buy 0.1 1.1011", "close buy 0.1 1.102 agent"}, "10009.00",
		},
		"close all does not wait for a bar": {
			func(r *rig) {
				r.bar(1.1, long)
				r.bar(1.1, want(0.505, 800, 500))
				r.tell(bus.CloseAll)
				r.until("the closing", func() bool { return r.Account.Books[0].Position == nil })
				r.bar(1.11, long)
			},
			[]string{"open buy 0.1 1.1001", "close buy 0.1 1.1 operator"}, "9999.00",
		},
	} {
		for _, broker := range []string{"paper", "oanda"} {
			t.Run(name+"/"+broker, func(t *testing.T) {
				r := newRig(t, broker)
				c.play(r)
				if r.bar(r.rows[len(r.rows)-1].Close, flatten); c.fills != nil {
					Equal(t, r.outcome(), c.fills)
				}
				Equal(t, r.Account.Balance.String(), c.balance)
				r.stop()
				r.boot()
			})
		}
	}
}
