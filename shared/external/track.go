package external

import (
	"math"
	"sort"
)

// Aim is the position that a strategy wants, from the close of one bar on.
type Aim struct {
	// Time is when that bar opened. Since is that of the bar at which the Share last changed.
	Time, Since int64
	// Share is signed, and of the equity.
	Share float64
	// Stop and Target are prices, or zero for none.
	Stop, Target float64
}

// Track is one series' aims in order of time. It has one only where something changes.
type Track []Aim

// Add takes the row of a later bar. NaN leaves a value as it was, but a new share starts with no stop and no target.
func (t *Track) Add(time int64, share, stop, target float64) {
	last := t.At(time)
	aim := last
	if !math.IsNaN(share) && share != last.Share {
		aim = Aim{Since: time, Share: share}
	}
	if stop > 0 && aim.Share != 0 {
		aim.Stop = stop
	}
	if target > 0 && aim.Share != 0 {
		aim.Target = target
	}
	if aim != last {
		aim.Time = time
		*t = append(*t, aim)
	}
}

// At is the aim at the close of the bar that opened at a time. Before the first, it is to be flat.
func (t Track) At(time int64) Aim {
	if from := t.From(time); len(from) > 0 && from[0].Time <= time {
		return from[0]
	}
	return Aim{}
}

// From drops the aims that no bar from a time on has.
func (t Track) From(time int64) Track {
	later := sort.Search(len(t), func(i int) bool { return t[i].Time > time })
	return t[max(later-1, 0):]
}
