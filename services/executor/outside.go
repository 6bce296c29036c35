package executor

import (
	"context"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/trading"
)

// preview shows a series' coming rows to a policy that takes them in bulk, and gives those that it is ready for.
func (e *engine) preview(ctx context.Context, series int, rows []market.Calibrated) ([]market.Calibrated, error) {
	previewer, previews := e.policy.(policy.Previewer)
	if !previews {
		return rows, nil
	}
	ready, err := previewer.Preview(ctx, series, rows)
	return rows[:ready], err
}

func (e *engine) savePolicy() (err error) {
	if previewer, previews := e.policy.(policy.Previewer); previews {
		e.Previewed, err = previewer.Save()
	}
	return err
}

func (e *engine) restorePolicy() error {
	previewer, previews := e.policy.(policy.Previewer)
	if !previews || e.Previewed == nil {
		return nil
	}
	return previewer.Restore(e.Previewed)
}

// policyTrouble says why a plug-in gives the account no answers, if it does not.
func (e *engine) policyTrouble() string {
	if previewer, previews := e.policy.(policy.Previewer); previews {
		return previewer.Trouble()
	}
	return ""
}

// noteStop remembers when a series last lost a position, or an order, to its stop or its target.
func (e *engine) noteStop(entry *trading.Entry) {
	switch entry.Reason {
	case trading.ByStop, trading.ByTarget, trading.ByStopOut, trading.ByBroker, "stops_in_spread":
		e.series[e.SeriesOf(entry)].Record.Stopped = entry.Time
	}
}
