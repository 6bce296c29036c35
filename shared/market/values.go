package market

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// A Point is a value with its time.
type Point struct {
	Time  int64
	Value float64
}

// IsUsable reports whether an outside value says anything. An infinity, as a ratio to zero gives, counts as missing,
// and so does a value whose square could not be summed.
func IsUsable(value float64) bool { return math.Abs(value) <= 1e100 }

// Points ascend in time, and no two have the same.
type Points []Point

// Before counts the points before a time.
func (p Points) Before(time int64) int {
	return sort.Search(len(p), func(i int) bool { return p[i].Time >= time })
}

// Last gives the last value from one time and before another, or NaN.
func (p Points) Last(from, until int64) float64 {
	last := p.Before(until) - 1
	if last < 0 || p[last].Time < from {
		return math.NaN()
	}
	return p[last].Value
}

// With adds points in any order. Of several with one time, the last stands. Whoever has p still sees what it had.
func (p Points) With(more []Point) Points {
	ascends := true
	for i := range more {
		if i > 0 {
			ascends = ascends && more[i-1].Time < more[i].Time
		} else if len(p) > 0 {
			ascends = p[len(p)-1].Time < more[0].Time
		}
	}
	if ascends {
		return append(p, more...)
	}
	all := slices.Concat(p, more)
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b Point) int { return cmp.Compare(a.Time, b.Time) })
	return slices.CompactFunc(all, func(a, b Point) bool { return a.Time == b.Time })
}

// Values are what is known of a market beside its bars, by the name of each column.
type Values map[string]Points

// Add adds the points of other values, which stand where both have one.
func (v Values) Add(other Values) {
	for column, points := range other {
		v[column] = v[column].With(points)
	}
}

// Within gives the points from one time and before another.
func (v Values) Within(from, until int64) Values {
	within := Values{}
	for column, points := range v {
		if found := points[points.Before(from):points.Before(until)]; len(found) > 0 {
			within[column] = slices.Clip(found)
		}
	}
	return within
}
