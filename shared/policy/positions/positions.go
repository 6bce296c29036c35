// Package positions is the policy that holds the positions that an outside strategy names, as shares of equity.
package positions

import (
	"context"
	"math"

	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/trading"
)

// FromFile is the row, in the table of policies, of the one that follows --positions.
var FromFile = policy.Kind{New: fromFile, Adds: true, OwnSignals: true, TargetsVolatility: true}

// BySignal is the reason of a closing that the strategy asked for.
const BySignal = "signal"

// mostDrift is how far a position may stray from the size that its volatility target asks for, as a share of it.
const mostDrift = 0.25

// holder follows a track for each series.
type holder struct {
	tracks    []external.Track
	volTarget float64
}

// New makes the policy that follows a track for each of a run's series.
func New(tracks []external.Track, volTarget float64) policy.Policy {
	return &holder{tracks: tracks, volTarget: volTarget}
}

func fromFile(ctx context.Context, setup policy.Setup) (policy.Policy, error) {
	tracks, err := external.LoadTracks(ctx, setup.Store, setup.Run)
	return New(tracks, setup.Run.Settings.VolTarget), err
}

func (h *holder) Decide(view *policy.View) (intent policy.Intent, _ error) {
	aim := h.tracks[view.Series].At(view.Row.Time)
	side := trading.Side(math.Copysign(1, aim.Share))
	position, holds := view.Position()
	if holds && (aim.Share == 0 || position.Side != side) {
		intent.Exit = trading.Exit{Lots: position.Lots, Reason: BySignal}
		holds = false
	}
	switch {
	case aim.Share == 0:
	case holds:
		intent = h.adjust(view, aim, &position)
	case view.Record.Stopped != 0 && view.Record.Stopped >= view.Closes(aim.Since):
		// What a stop or a target has closed stays closed until the position changes.
	default:
		lots, refusal := h.size(view, aim.Share)
		intent.Refusal = refusal
		if refusal == "" {
			intent.Open = order(side, lots, view.Level(aim.Stop, -side), view.Level(aim.Target, side))
			intent.Strength = 1
		}
	}
	return intent, nil
}

func order(side trading.Side, lots trading.Lots, stop, target trading.Price) trading.Order {
	return trading.Order{Side: side, Lots: lots, Stop: stop, Target: target, Fixed: true}
}

// size is that of a share of the equity, or says why there is none.
func (h *holder) size(view *policy.View, share float64) (_ trading.Lots, refusal string) {
	if refusal := view.RateRefusal(); refusal != "" {
		return 0, refusal
	}
	if h.volTarget > 0 {
		volatility := &view.Record.Volatility
		if volatility.Recent == 0 {
			return 0, "calibrating"
		}
		share *= h.volTarget / volatility.Annual(volatility.Recent)
	}
	return view.SizeByValue(math.Abs(share)), ""
}

// adjust moves the levels of a position that stays on its side, and resizes it if its share has changed.
func (h *holder) adjust(view *policy.View, aim external.Aim, position *trading.Position) (intent policy.Intent) {
	stop := trading.Tighter(position.Side, position.Stop, view.Level(aim.Stop, -position.Side))
	target := position.Target
	if aim.Target != 0 {
		target = view.Level(aim.Target, position.Side)
	}
	if stop != position.Stop || target != position.Target {
		intent.Exit = trading.Exit{Move: true, Stop: stop, Target: target}
	}
	changed := aim.Since > view.Record.Decided
	if !changed && h.volTarget == 0 {
		return intent
	}
	lots, refusal := h.size(view, aim.Share)
	drift := math.Abs(float64(position.Lots-lots)) / float64(lots)
	switch {
	case refusal != "":
		intent.Refusal = refusal
	case !changed && drift <= mostDrift:
	case lots < position.Lots:
		intent.Exit.Lots = view.Tradable(position.Lots - lots)
		intent.Exit.Reason = BySignal
	case view.Tradable(lots-position.Lots) > 0:
		intent.Open = order(position.Side, lots-position.Lots, stop, target)
		intent.Strength = 1
	}
	return intent
}

func (*holder) Close() {}
