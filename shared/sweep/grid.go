// Package sweep describes a search through settings: which trials it has, and what became of each.
//
// A "trial" is one combination of settings. Trials that differ only in the account's settings share a "source", which
// is their calibrated forecasts. They are then played in "batches", each in one pass over those. Sources that differ
// only in calibration share a "forecaster", which is the run that makes the raw forecasts.
// Days up to a split are the "selection" span, on which the winner is chosen, and the rest are the "later" span.
//
// Package schedule carries a sweep out, and package findings judges it.
package sweep

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/settings"
)

// MostTrials bounds the size of a sweep.
const MostTrials = 100_000

// A Grid is the settings that are swept.
type Grid []Axis

// ParseGrid reads an axis from each text.
func ParseGrid(texts []string) (grid Grid, _ error) {
	for _, text := range texts {
		axis, err := ParseAxis(text)
		if err != nil {
			return nil, err
		}
		if grid.Find(axis.Key) != nil {
			return nil, fmt.Errorf("--grid names %s twice: give all its values in one list", axis.Key)
		}
		grid = append(grid, axis)
	}
	return grid, nil
}

// Find gives the axis with a key, or nil.
func (g Grid) Find(key string) *Axis {
	at := slices.IndexFunc(g, func(axis Axis) bool { return axis.Key == key })
	if at < 0 {
		return nil
	}
	return &g[at]
}

// size counts the combinations. It is a float since there may be any number, and means nothing with an interval.
func (g Grid) size() float64 {
	size := 1.0
	for _, axis := range g {
		size *= float64(len(axis.Values))
	}
	return size
}

func (g Grid) hasInterval() bool {
	return slices.ContainsFunc(g, func(axis Axis) bool { return axis.interval != nil })
}

// Combinations lists each trial's values, with the last axis changing fastest. Given a number of draws, it picks that
// many different ones at random.
func (g Grid) Combinations(draws int, seed uint32) ([][]string, error) {
	switch {
	case draws == 0 && g.hasInterval():
		return nil, errors.New("--grid has an interval FROM:TO: give it a step, as FROM:TO:STEP, or add --random N")
	case draws == 0 && g.size() > MostTrials:
		return nil, fmt.Errorf("the grid has %.0f combinations, and a sweep takes at most %d: "+
			"make it coarser, or draw from it with --random N", g.size(), MostTrials)
	case draws == 0 || !g.hasInterval() && g.size() <= float64(draws):
		return g.all(), nil
	default:
		return g.sample(draws, seed), nil
	}
}

func (g Grid) all() [][]string {
	combinations := [][]string{nil}
	for _, axis := range g {
		var longer [][]string
		for _, values := range combinations {
			for _, value := range axis.Values {
				longer = append(longer, append(slices.Clip(values), value))
			}
		}
		combinations = longer
	}
	return combinations
}

// sample gives fewer combinations than were asked for if intervals of whole numbers do not hold so many.
func (g Grid) sample(draws int, seed uint32) (combinations [][]string) {
	const triesForEach = 30
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	seen := map[string]bool{}
	for try := 0; len(combinations) < draws && try < triesForEach*draws; try++ {
		values := make([]string, len(g))
		for i := range g {
			values[i] = g[i].draw(random)
		}
		key := strings.Join(values, "\x00")
		if !seen[key] {
			combinations = append(combinations, values)
		}
		seen[key] = true
	}
	return combinations
}

// accountKeys are the settings outside the groups of the gate, the limits and the account that only an account reads.
var accountKeys = []string{"trade_from", "position_column", "vol_target"}

// OfAccount reports whether a setting leaves the forecasts as they are, so that its values can share a source.
func OfAccount(t settings.Target) bool {
	if t.Key == "terms" {
		return false // It decides what a run's listings hold.
	}
	return slices.Contains([]string{"Gate", "Limits", "Account"}, t.Group) || slices.Contains(accountKeys, t.Key)
}

// A Varier makes trials' settings from their values.
type Varier struct {
	Targets []settings.Target
	// parsed has each target's changes so far, by their text.
	parsed []map[string]settings.Change
}

// NewVarier takes the keys of the settings that are swept. It is for one goroutine.
func NewVarier(keys []string) (*Varier, error) {
	v := &Varier{}
	for _, key := range keys {
		target, err := settings.FindTarget(key)
		if err != nil {
			return nil, err
		}
		v.Targets = append(v.Targets, target)
		v.parsed = append(v.parsed, map[string]settings.Change{})
	}
	return v, nil
}

// Vary gives some settings those of a trial's values whose targets are wanted.
func (v *Varier) Vary(s settings.Trial, values []string, wanted func(settings.Target) bool) (settings.Trial, error) {
	var changes []settings.Change
	for i, target := range v.Targets {
		if !wanted(target) {
			continue
		}
		change, err := v.change(i, values[i])
		if err != nil {
			return s, fmt.Errorf("%s: %w", target.Key, err)
		}
		if target.Key == "preset" {
			change.Apply(&s) // The other values go over the preset's.
		} else {
			changes = append(changes, change)
		}
	}
	for _, change := range changes {
		change.Apply(&s)
	}
	return s, nil
}

func (v *Varier) change(target int, text string) (settings.Change, error) {
	if change, found := v.parsed[target][text]; found {
		return change, nil
	}
	change, err := v.Targets[target].To(text)
	if err != nil {
		return change, err
	}
	v.parsed[target][text] = change
	return change, nil
}

// Every wants all targets.
func Every(settings.Target) bool { return true }
