// Package simulated is the broker of replays and of paper trading. It fills each order at the next bar's open, by the
// rules of package trading, which an agent's training uses too.
package simulated

import (
	"context"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/trading"
)

// Kind is the simulated broker's row in the table of brokers.
var Kind = broker.Kind{
	New: func(_ context.Context, setup broker.Setup) (broker.Broker, error) {
		return simulated{setup.Books}, nil
	},
}

type simulated struct{ books *trading.Broker }

func (s simulated) Advance(bars []trading.Arrival) { s.books.Advance(bars) }

// Liquidate drops the series' order, and closes its position at the last close.
func (s simulated) Liquidate(series int) { s.books.Clear(series, trading.ByOperator) }

// Send has nothing to do, since the orders already wait in the books.
func (simulated) Send([]trading.Entry, time.Time) {}

// Poll has nothing to report, since Advance writes its fills to the ledger itself.
func (simulated) Poll(time.Time) {}

func (simulated) Trouble() string { return "" }
