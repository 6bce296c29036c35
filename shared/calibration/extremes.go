package calibration

import (
	"math"

	"github.com/barcast/barcast/shared/market"
)

// extent is the highest high and the lowest low of some bars, as logs.
type extent struct{ High, Low float64 }

// path holds the latest bars, as far back as the longest horizon.
type path struct{ Bars delay[extent] }

// next takes a bar, and sets the extent of the last bars for each horizon.
func (p *path) next(bar *market.Bar, horizons []int, extents []extent) {
	latest := p.Bars.slot(horizons[len(horizons)-1])
	*latest = extent{math.Log(bar.High), math.Log(bar.Low)}
	all := *latest
	at := p.Bars.At
	bars := 1
	for h, horizon := range horizons {
		for ; bars < horizon; bars++ {
			if at == 0 {
				at = len(p.Bars.Ring)
			}
			at--
			earlier := &p.Bars.Ring[at]
			if earlier.High > all.High {
				all.High = earlier.High
			}
			if earlier.Low < all.Low {
				all.Low = earlier.Low
			}
		}
		extents[h] = all
	}
}

// addExtremes counts how far the price rose and fell after a forecast. A side that it never got to counts as a tiny
// move, so that both sides have the same weight and the median stays at zero.
func (l *shapeLearner) addExtremes(then *published, reached extent) {
	d := &then.Calibrated
	rise := d.Excursion(1, max(reached.High-then.LogClose, 0))
	fall := d.Excursion(-1, max(then.LogClose-reached.Low, 0))
	l.add(max(rise, tiny), 0.5)
	l.add(-max(fall, tiny), 0.5)
}
