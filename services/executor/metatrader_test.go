package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/terminaltest"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/trading"
)

// Each kind of MetaTrader account passes the brokers' suite.
func init() {
	markets["metatrader"] = func(r *rig) { connectTerminal(r, "hedging") }
	markets["metatrader-netting"] = func(r *rig) { connectTerminal(r, "netting") }
}

type terminalState = terminaltest.State

// connectTerminal gives a rig a terminal that tears every file that it writes, on an account that hedges or nets.
func connectTerminal(r *rig, mode string) *terminaltest.Terminal {
	terminal := terminaltest.Start(r)
	terminal.RaiseCaps()
	terminal.Do(func(s *terminalState) {
		s.Torn = true
		s.Netting = mode != "hedging"
	})
	r.kind = brokers.Table["metatrader"]
	r.access.TerminalFolder = terminal.Folder
	r.access.TerminalZone = "mt5"
	r.run.Demo = true
	r.run.Settings.MetaTraderAccount = terminaltest.Account
	r.run.Settings.MetaTraderMode = mode
	r.run.Settings.OrderExpiry = 3
	r.quote = func(bid float64) {
		terminal.Quote("EURUSD", bid, bid+0.0001)
		// A real bar reaches the account long after its last tick has reached the file. A terminal may also be down.
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		for ctx.Err() == nil {
			quote, err := metatrader.Reach(r.access.MetaTrader).Quote(ctx, "EURUSD")
			if err != nil || trading.PriceOf(quote.Bid) == trading.PriceOf(bid) {
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	return terminal
}

// terminalRig is a rig with its terminal.
type terminalRig struct {
	*rig
	*terminaltest.Terminal
}

func newTerminalRig(t *testing.T, mode string) terminalRig {
	r := terminalRig{rig: newRig(t, "paper")}
	r.run.Settings.Broker = "metatrader"
	r.Terminal = connectTerminal(r.rig, mode)
	r.restart()
	return r
}

// ticking waits for a condition while the ask moves a little, as it does in an open market.
func (r terminalRig) ticking(what string, condition func() bool) {
	r.Helper()
	ticks := 0.0
	r.until(what, func() bool {
		ticks++
		r.Do(func(s *terminalState) { s.Symbols["EURUSD"].Ask += 1e-5 * float64(1-2*(int(ticks+1)%2)) })
		return condition() && int(ticks)%2 == 0
	})
}

// agrees wants the run's money and lots at the broker to be the ledger's, and no order to have been filled twice.
func (r terminalRig) agrees(othersProfit float64) {
	r.Helper()
	r.settled()
	checkMirror(r.rig, r.engine, r.ledger)
	Equal(r, r.series[0].Halt, "")
	var lots trading.Lots
	var paid trading.Money
	for _, trade := range r.series[0].Trades {
		lots += trade.Lots
		paid += trade.Commission
	}
	var state terminalState
	var held trading.Lots
	fills := map[string]int{}
	r.Do(func(s *terminalState) {
		state = *s
		for _, p := range s.Positions {
			if strings.HasPrefix(p.Comment, "barcast") || p.Comment == s.Comment && s.Comment != "" {
				held += trading.LotsOf(p.Lots)
			}
		}
		for comment, count := range s.Filled {
			if words := strings.Split(comment, "-"); len(words) > 2 {
				fills[words[2]] += count
			}
		}
	})
	Equal(r, held, lots)
	Equal(r, trading.MoneyOf(state.Balance-40000-othersProfit), r.Account.Balance+paid)
	for ticket, count := range fills {
		AtMost(r, "the fills of order "+ticket, count, 1)
	}
}

func (r terminalRig) requests() (count int) {
	r.Do(func(s *terminalState) { count = s.Requests })
	return count
}

const (
	boughtLine = "open buy 0.1 1.1001"
	soldLine   = "close buy 0.1 1.1 agent"
	doubtLine  = "unknown no_answer"
)

func TestWhatBecomesOfAnOrderInMetaTrader(t *testing.T) {
	for name, c := range map[string]struct {
		arrange  func(*terminalState)
		want     []string
		requests int
	}{
		"filled, and reported as failed": {
			func(s *terminalState) { s.TimeOuts, s.DealLag = 1, 500*time.Millisecond },
			[]string{doubtLine, boughtLine}, 1,
		},
		"the deal shows before the position": {
			func(s *terminalState) { s.PositionLag = 300 * time.Millisecond }, []string{boughtLine}, 1,
		},
		"the broker writes its own comment": {
			func(s *terminalState) { s.Comment = `"}, C:\` }, []string{boughtLine}, 1,
		},
		"filled in two deals": {
			func(s *terminalState) { s.Parts, s.Commission = []float64{0.7, 0.3}, 3.5 },
			[]string{"open buy 0.07 1.1001", "open buy 0.03 1.1001"}, 1,
		},
		"filled in part": {
			func(s *terminalState) { s.Parts = []float64{0.6} },
			[]string{"open buy 0.06 1.1001", "rejection lapsed"}, 1,
		},
		"over the advisor's default size": {
			func(s *terminalState) { s.MaximumLots = 0.01 }, []string{"rejection maximum_lot_size"}, 0,
		},
		"over the advisor's count": {
			func(s *terminalState) { s.MaximumOrders = 0 }, []string{"rejection maximum_orders"}, 0,
		},
		"another account is logged in": {
			func(s *terminalState) { s.Number++ }, []string{"rejection unreachable"}, 0,
		},
		"someone else has a position": {
			func(s *terminalState) { s.OpenByHand(terminaltest.Position{Symbol: "EURUSD", Type: "sell", Lots: 1}) },
			[]string{"rejection foreign_position"}, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTerminalRig(t, "unknown")
			r.Do(c.arrange)
			r.bar(1.1, flatten)
			r.Restart() // Its files now show what was arranged.
			r.bar(1.1, long)
			Equal(t, r.outcome(), c.want)
			Equal(t, r.requests(), c.requests)
			r.agrees(0)
			r.bar(1.101, flatten)
			r.agrees(0)
			Equal(t, len(r.series[0].Trades), 0)
		})
	}
}

func TestMetaTraderIsNotAskedToFillBeyondTheBound(t *testing.T) {
	r := newTerminalRig(t, "hedging")
	r.quote(1.103)
	r.takeBar(1.1, long)
	r.commit(time.Now())
	r.agrees(0)
	Equal(t, r.outcome(), []string{"rejection bounds_violation"})
	Equal(t, r.requests(), 0)
}

func TestADeclinedOrderWaitsForATick(t *testing.T) {
	for name, decline := range map[string]func(*terminalState){
		"a requote":       func(s *terminalState) { s.Requotes = 1 },
		"a closed market": func(s *terminalState) { s.MarketClosed = true },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTerminalRig(t, "netting")
			for _, action := range []step{at(1.1, long), at(1.1, flatten)} {
				r.Do(decline)
				before := r.requests()
				held := len(only(r.ledger, trading.Held))
				r.order(action.price, action.action)
				r.awaitEntries(trading.Held, held+1)
				r.Do(func(s *terminalState) { s.MarketClosed = false })
				quiet := time.Now().Add(2500 * time.Millisecond)
				r.until("a quiet while", func() bool { return time.Now().After(quiet) })
				Equal(t, r.requests(), before+1)
				r.ticking("the order", func() bool { return !r.unsettled(0) })
				Equal(t, r.requests(), before+2)
				r.agrees(0)
			}
			outcome := r.outcome()
			Contains(t, outcome[3], "open buy 0.1 1.1001")
			Equal(t, slices.Delete(outcome, 3, 4), []string{
				doubtLine, "held open declined", "retry open declined",
				"held close declined", "retry close declined", soldLine,
			})
		})
	}
}

func TestTheRestOfAClosingIsSentAgain(t *testing.T) {
	t.Parallel()
	r := newTerminalRig(t, "unknown")
	r.bar(1.1, long)
	r.Do(func(s *terminalState) { s.Parts = []float64{0.4} })
	r.order(1.1, short)
	r.ticking("the orders", func() bool { return !r.unsettled(0) })
	Equal(t, r.outcome()[1:2], []string{"close buy 0.04 1.1 agent"})
	Equal(t, r.outcome()[2:], []string{
		"rejection unsettled", "held close lapsed", "retry close lapsed", "close buy 0.06 1.1 agent",
	})
	r.agrees(0)
}

// TestNoKillDoublesOrLosesAnOrder kills the terminal or the executor at each step of each command that trades.
func TestNoKillDoublesOrLosesAnOrder(t *testing.T) {
	var cases []func(*testing.T)
	for _, victim := range []string{"terminal", "executor"} {
		for _, moment := range terminaltest.Steps {
			for _, command := range []string{"OPEN_ORDER", "CLOSE_ORDER"} {
				name := fmt.Sprint(victim, "/", command, "/", moment)
				cases = append(cases, func(t *testing.T) {
					t.Run(name, func(t *testing.T) { checkKill(t, victim, command, moment) })
				})
			}
		}
	}
	sideBySide(t, cases)
}

// sideBySide runs tests that mostly wait, more of them at once than the machine has cores.
func sideBySide(t *testing.T, cases []func(*testing.T)) {
	const atOnce = 5
	for some := range slices.Chunk(cases, atOnce) {
		var running sync.WaitGroup
		for _, run := range some {
			running.Go(func() { run(t) })
		}
		running.Wait()
	}
}

func checkKill(t *testing.T, victim, command string, moment terminaltest.Step) {
	r := newTerminalRig(t, "hedging")
	action := long
	if command == "CLOSE_ORDER" {
		r.bar(1.1, long)
		action = aim(0.31, 800, 500) // To close a part twice would show.
	}
	reached := make(chan bool)
	thaw := make(chan bool)
	var struck atomic.Bool
	r.Do(func(s *terminalState) {
		s.At = func(step terminaltest.Step, text string) bool {
			if step != moment || !strings.Contains(text, command) || struck.Swap(true) {
				return false
			}
			close(reached)
			<-thaw
			return false
		}
	})
	r.order(1.1, action)
	<-reached
	if victim == "terminal" {
		r.Restart()
	} else {
		r.restart()
		r.until("the doubt", func() bool { return r.series[0].Doubt })
		time.Sleep(200 * time.Millisecond) // The new executor finds whatever the old one has left.
	}
	close(thaw)
	r.ticking("the order", func() bool { return !r.unsettled(0) })
	r.agrees(0)

	carriedOut := moment == terminaltest.Sent || moment == terminaltest.Answered ||
		victim == "executor" && moment != terminaltest.Found
	var deals []float64
	r.Do(func(s *terminalState) {
		for _, deal := range s.Deals {
			deals = append(deals, deal.Lots)
		}
	})
	switch {
	case command == "CLOSE_ORDER":
		Equal(t, deals, []float64{0.1, 0.04})
	case carriedOut:
		Equal(t, deals, []float64{0.1})
	default:
		Equal(t, deals, nil)
		Equal(t, only(r.ledger, trading.Rejected)[0].Reason, "lapsed")
	}
	r.restart()
}

func TestOnlyItsOwnPositionsInMetaTraderAreTouched(t *testing.T) {
	t.Parallel()
	r := newTerminalRig(t, "hedging")
	other := terminaltest.Position{Symbol: "EURUSD", Type: "buy", Lots: 0.1, Comment: `say "hi" \ ` + "\xe9"}
	r.quote(1.09)
	r.Do(func(s *terminalState) {
		s.Name = `"Quoted" Ltd`
		s.OpenByHand(other)
		other.Magic = 7
		s.OpenByHand(other)
	})
	r.bar(1.1, long)
	r.bar(1.102, aim(0.81, 700, 500))
	trades := len(r.series[0].Trades)
	Equal(t, trades, 2)

	// With no executor, the owner closes a position of theirs and the later of ours. Neither deal has a magic number.
	r.stop()
	r.Do(func(s *terminalState) {
		s.Positions[3].Swap = -0.37
		s.CloseByHand(s.Positions[0], 0.1)
		s.CloseByHand(s.Positions[2], s.Positions[2].Lots)
	})
	r.restart()
	r.awaitEntries(trading.Closed, 1)
	closed := only(r.ledger, trading.Closed)[0]
	got := []string{closed.Reason, closed.OpenPrice.String(), closed.Swap.String()}
	Equal(t, got, []string{trading.ByBroker, "1.1021", "-0.37"})
	r.agrees(119)

	// Nor has the advisor's own closing, after a restart.
	r.Restart()
	r.command(bus.CloseAll)
	r.ticking("the closing", func() bool { return !r.unsettled(0) })
	r.agrees(119)
	Equal(t, Must(r.kind.CloseAll(t.Context(), r.access, r.run))(t), 0)
	var left []string
	r.Do(func(s *terminalState) {
		for _, p := range s.Positions {
			left = append(left, fmt.Sprint(p.Magic, p.Lots, p.Stop))
		}
	})
	Equal(t, left, []string{"7 0.1 0"})
}

func TestADifferenceInMetaTraderHaltsTheSeries(t *testing.T) {
	for cause, meddle := range map[string]func(*terminalState){
		"trade 1002 has no stop at the broker":                  func(s *terminalState) { s.Positions[0].Stop = 0 },
		"trade 1002 is 0.1 lots in the ledger, and 0.07 at the": func(s *terminalState) { s.Positions[0].Lots = 0.07 },
		// On a netting account, an order by hand takes the position over.
		"the ledger has trade 1002 of 0.1 lots, and the broker does not": func(s *terminalState) {
			s.OpenByHand(terminaltest.Position{Symbol: "EURUSD", Type: "buy", Lots: 1})
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			r := newTerminalRig(t, "netting")
			r.bar(1.1, long)
			r.Do(meddle)
			r.awaitEntries(trading.Halted, 1)
			Contains(t, r.series[0].Halt, cause)
			Equal(t, r.requests(), 1)
		})
	}
}
