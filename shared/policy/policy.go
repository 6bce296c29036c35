// Package policy is the seam between forecasts and orders. A Policy looks at one series, and says what it would like
// to do: an Intent. The Allocator takes all the intents of one closing time, and shares the risk limits among them.
// Package policies has the table of implementations, and the suite that each must pass.
package policy

import (
	"context"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// Policy decides what an account would like to trade.
type Policy interface {
	// Decide is called at the close of each bar that may cause an order. It changes nothing in the account, and does
	// not keep the view. It remembers nothing from one call to the next, since a restart would lose that, and it
	// gives the same intent whatever the symbol is called. An error fails the step, which is then never committed.
	Decide(view *View) (Intent, error)
	// Close frees what the policy holds.
	Close()
}

// A Previewer is a Policy that works on a series' rows in bulk, before it is asked about each. Unlike any other, it
// remembers them. What it decides at a bar must still owe nothing to a later one.
type Previewer interface {
	Policy
	// Preview is shown a series' next rows, and says how many of them it is ready to decide on: at least one. It may be
	// shown a row again. The account has played all the rows before the first.
	Preview(ctx context.Context, series int, rows []market.Calibrated) (ready int, _ error)
	// Save gives all that it remembers, for Restore.
	Save() ([]byte, error)
	Restore(saved []byte) error
	// Trouble says why it could not decide on the latest rows. Otherwise it is empty.
	Trouble() string
}

// NoAnswer is the Refusal at a bar on which a Previewer could not decide.
const NoAnswer = "plugin_failed"

// Intent is what a policy would like to do in one series at the next open. The zero Intent does nothing.
type Intent struct {
	// Exit closes or reduces the position, or moves its stop. No limit and no halt stands in its way.
	Exit trading.Exit
	// Open is an order to open or to add, after the exit. It is none while its Side is zero. The allocator may cut
	// it down, or refuse it.
	Open trading.Order
	// Strength says how good the order is beside the same policy's others, on any scale from zero up. Where a limit
	// has too little room for all, each order keeps a part of its size that is in proportion to its strength.
	Strength float64
	// Exclusive allows only the strongest order of a closing time among the timeframes of one symbol.
	Exclusive bool
	// Refusal says why there is no order to open, such as "weak_signal". The ledger counts each reason.
	Refusal string
	// Action, if set, is what an agent chose. It is only recorded.
	Action *trading.Action
}

// Setup is what a policy is made from.
type Setup struct {
	Run   bus.Run
	Store store.Store
	// Bus is nil where the account is played in memory.
	Bus *bus.Bus
	// Device opens the device for networks, given how many samples can be worked on side by side.
	Device func(samples int) (backend.Device, error)
}

// Kind is a row of the table of policies.
type Kind struct {
	// New makes the policy for one run. The context ends when the run's executor stops.
	New func(ctx context.Context, setup Setup) (Policy, error)
	// NeedsAgent says that the run's checkpoint must have an agent, and that each forecast must carry its latent.
	NeedsAgent bool
	// Adds says that the policy may add to a position, which some accounts at a real broker do not allow.
	Adds bool
	// OwnSignals says that the policy needs no forecast, so that it trades from the first bar. Its orders need no stop.
	OwnSignals bool
	// TargetsVolatility says that the policy heeds the setting vol_target.
	TargetsVolatility bool
}
