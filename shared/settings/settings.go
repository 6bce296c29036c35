// Package settings declares every setting once, with its default and its help. Each is a flag, a key
// in the YAML file and a BARCAST_* variable.
package settings

import (
	"errors"
	"fmt"
	"slices"
)

// Run is all that decides what a run computes.
type Run struct {
	Preset string `json:"preset" default:"default" oneof:"default published" help:"set of defaults to start from"`
	Policy string `json:"policy" default:"gate" help:"what trades: gate, agent or none"`
	Span
	Model
	Extra
	External
	Training
	Agent
	Retraining
	GP
	Calibration
	Gate
	Limits
	Account
	Live
	Flow
}

// Span is which of the bars are used.
type Span struct {
	From  Time `json:"from" help:"UTC time before which bars are left out (default: none are)"`
	Until Time `json:"until" help:"UTC time from which bars are left out (default: none are)"`
}

// Check refuses settings that contradict each other.
func (r Run) Check() error {
	switch {
	case len(r.Lengths)*len(r.Signals)*len(r.Noises) == 0:
		return errors.New("gp-lengths, gp-signals and gp-noises each need a value")
	case r.Inputs() > 1 && r.Window > 2000:
		return errors.New("a GP with several inputs takes time cubic in gp-window, which must be at most 2000")
	case r.Retention < 4*r.Backlog:
		return errors.New("retention must be at least four times the backlog")
	case len(r.Horizons) > 0 && r.TradeHorizon != 0 && !slices.Contains(r.Horizons, r.TradeHorizon):
		return fmt.Errorf("trade-horizon %d is not one of the model's horizons %v", r.TradeHorizon, r.Horizons)
	}
	if err := r.checkAccount(); err != nil {
		return err
	}
	if err := r.checkStages(); err != nil {
		return err
	}
	return r.checkBroker()
}
