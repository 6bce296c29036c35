package executor

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/trading"
)

// A step is a bar that closes at a price and the actor's action there, or else an operator's command.
type step struct {
	price   float64
	action  network.Action
	command string
}

func at(price float64, action network.Action) step { return step{price: price, action: action} }

var conformance = map[string]struct {
	steps []step
	// fills is nil where brokers may cut the same lots into trades differently.
	fills   []string
	balance string
}{
	"a long pays the ask and leaves on the bid": {
		[]step{at(1.1, long), at(1.101, flatten)},
		[]string{"open buy 0.1 1.1001", "close buy 0.1 1.101 agent"}, "10009.00",
	},
	"a short leaves on the ask": {
		[]step{at(1.1, short), at(1.101, flatten)},
		[]string{"open sell 0.1 1.1", "close sell 0.1 1.1011 agent"}, "9989.00",
	},
	"the stop is attached": {
		[]step{at(1.1, long), at(1.09, flatten)},
		[]string{"open buy 0.1 1.1001", "close buy 0.1 1.0951 stop"}, "9950.00",
	},
	"the target is attached": {
		[]step{at(1.1, short), at(1.09, flatten)},
		[]string{"open sell 0.1 1.1", "close sell 0.1 1.092 target"}, "10080.00",
	},
	"a part closes": {
		[]step{at(1.1, long), at(1.102, aim(0.31, 800, 500)), at(1.103, flatten)},
		[]string{"open buy 0.1 1.1001", "close buy 0.04 1.102 agent", "close buy 0.06 1.103 agent"}, "10025.00",
	},
	"a stop tightens and never loosens": {
		[]step{at(1.1, long), at(1.102, aim(0.205, 800, 200)), at(1.102, aim(0.81, 900, 800)), at(1.1, flatten)},
		[]string{"open buy 0.1 1.1001", "close buy 0.1 1.1001 stop"}, "10000.00",
	},
	"a reversal closes first": {
		[]step{at(1.1, long), at(1.102, aim(-0.51, 800, 500)), at(1.101, flatten)},
		[]string{
			"open buy 0.1 1.1001", "close buy 0.1 1.102 agent", "open sell 0.1 1.102", "close sell 0.1 1.1011 agent",
		},
		"10028.00",
	},
	"an addition is closed with the rest": {
		[]step{at(1.1, long), at(1.1, aim(0.81, 700, 500)), at(1.102, flatten)},
		nil, "10030.40",
	},
	"a halt lets nothing open until the resume": {
		[]step{{command: bus.Halt}, at(1.1, long), {command: bus.Resume}, at(1.101, long), at(1.102, flatten)},
		[]string{"open buy 0.1 1.1011", "close buy 0.1 1.102 agent"}, "10009.00",
	},
	"closing everything does not wait for a bar": {
		[]step{at(1.1, long), at(1.1, aim(0.505, 800, 500)), {command: bus.CloseAll}, at(1.11, long)},
		[]string{"open buy 0.1 1.1001", "close buy 0.1 1.1 operator"}, "9999.00",
	},
}

// TestBrokersConform holds every broker to the same fills and the same money, and to a ledger that recovers.
func TestBrokersConform(t *testing.T) {
	for name := range brokers.Table {
		if markets[name] == nil {
			t.Errorf("the broker %s has no row in markets, so it is not tested", name)
		}
	}
	for what, c := range conformance {
		for name := range markets {
			t.Run(what+"/"+name, func(t *testing.T) {
				r := newRig(t, name)
				for _, s := range c.steps {
					if s.command == "" {
						r.bar(s.price, s.action)
					} else {
						r.command(s.command)
						r.settled()
					}
					checkMirror(t, r.engine, r.ledger)
				}
				r.bar(r.rows[len(r.rows)-1].Close, flatten)
				if c.fills != nil {
					Equal(t, r.outcome(), c.fills)
				}
				Equal(t, r.Account.Balance.String(), c.balance)
				r.restart()
			})
		}
	}
}

func TestBrokersCloseWithNoExecutor(t *testing.T) {
	for name := range markets {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, name)
			if r.kind.CloseAll == nil {
				return // Its positions are only in the ledger.
			}
			r.bar(1.1, long)
			r.bar(1.1, aim(0.81, 700, 500))
			r.stop()
			positions := 2
			if r.run.Settings.MetaTraderMode == "netting" {
				positions = 1
			}
			Equal(t, Must(r.kind.CloseAll(t.Context(), r.access, r.run))(t), positions)
			Equal(t, Must(r.kind.CloseAll(t.Context(), r.access, r.run))(t), 0)
			r.restart()
			r.command(bus.CloseAll)
			r.awaitEntries(trading.Closed, 2)
			Equal(t, r.Account.Balance.String(), "9998.40")
			checkMirror(t, r.engine, r.ledger)
		})
	}
}
