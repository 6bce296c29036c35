package external

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// The names of the columns of a position's levels.
var (
	stopNames   = []string{"stop", "stop_loss", "sl"}
	targetNames = []string{"target", "take_profit", "tp"}
)

// storedPositions is one column of a file, for all of a run's series.
type storedPositions struct {
	Tracks []Track
	Audit  Audit
}

// Columns lists those that could hold a position.
func (f *File) Columns() (names []string) {
	levels := []int{f.Find(stopNames...), f.Find(targetNames...)}
	for column, name := range f.Header {
		if _, err := f.finite(column); err == nil && name != "" && !slices.Contains(levels, column) {
			names = append(names, name)
		}
	}
	return names
}

// positionColumn finds the column of a name, or by default that of the position.
func (f *File) positionColumn(name string) (int, error) {
	column := slices.Index(f.Header, name)
	switch {
	case name == "":
		column = f.Find("position", "positions")
	case column < 0:
		column = f.Find(name)
	}
	// pandas heads the values of a series that has no name with 0.
	if name == "" && slices.Equal(f.Header, []string{"0"}) {
		column = 0
	}
	if column < 0 {
		return 0, fmt.Errorf("%s has no column %s, only %s: rename one, or name it with --position-column",
			f.Name, cmp.Or(name, "position"), strings.Join(f.Header[:min(len(f.Header), 12)], ", "))
	}
	return column, nil
}

// StorePositions matches a column to a run's bars, audits it, and stores it for the policy. The empty name is that of
// the default column.
func (f *File) StorePositions(ctx context.Context, s store.Store, series []Bars, column string) (Audit, error) {
	stored, err := f.positions(series, column)
	if err != nil {
		return Audit{}, err
	}
	return stored.Audit, store.PutSealed(ctx, s, positionsKey(f.Hash, column, histories(series)), &stored)
}

func (f *File) positions(series []Bars, name string) (stored storedPositions, err error) {
	columns, err := f.positionColumns(name)
	if err != nil {
		return stored, err
	}
	matches, audit, err := f.match(series)
	if err != nil {
		return stored, err
	}
	var fitted fit
	for i := range series {
		track, err := f.track(columns, matches[i], &series[i])
		if err != nil {
			return stored, err
		}
		if err := f.checkSides(track, &series[i]); err != nil {
			return stored, err
		}
		stored.Tracks = append(stored.Tracks, track)
		fitted.add(sharesByBar(track, series[i].times), &series[i])
	}
	audit.begin(matches, series)
	audit.LookAhead = cmp.Or(fitted.suspicion("the position"), audit.LookAhead)
	stored.Audit = audit
	return stored, nil
}

type positionColumns struct{ shares, stops, targets []float64 }

func (f *File) positionColumns(name string) (c positionColumns, err error) {
	column, err := f.positionColumn(name)
	if err != nil {
		return c, err
	}
	c.shares, err = f.finite(column)
	if err != nil {
		return c, err
	}
	c.stops, err = f.optional(stopNames...)
	if err != nil {
		return c, err
	}
	c.targets, err = f.optional(targetNames...)
	return c, err
}

func (f *File) track(c positionColumns, rows []match, bars *Bars) (track Track, _ error) {
	for i, m := range rows {
		if i > 0 && rows[i-1].bar == m.bar && !sameCells(rows[i-1].row, m.row, c.shares, c.stops, c.targets) {
			return nil, f.contradiction(rows[i-1].row, m.row)
		}
		if err := CheckPosition(c.shares[m.row], c.stops[m.row], c.targets[m.row], bars.closes[m.bar]); err != nil {
			return nil, f.errorAt(m.row, "%v", err)
		}
		track.Add(bars.times[m.bar], c.shares[m.row], c.stops[m.row], c.targets[m.row])
	}
	return track, nil
}

// checkSides refuses a track whose new positions often have a stop or a target on the wrong side of the close. The
// broker would refuse those orders, and the rest would trade at levels that were not meant.
func (f *File) checkSides(track Track, bars *Bars) error {
	const leastWrong = 5
	var wrong []Aim
	opened := 0
	for _, aim := range track {
		if aim.Time != aim.Since || aim.Stop+aim.Target == 0 {
			continue
		}
		opened++
		closed := bars.closes[bars.find(aim.Time, false)]
		if aim.Stop > 0 && (aim.Stop-closed)*aim.Share > 0 || aim.Target > 0 && (aim.Target-closed)*aim.Share < 0 {
			wrong = append(wrong, aim)
		}
	}
	if len(wrong) < leastWrong || 3*len(wrong) < opened {
		return nil
	}
	return fmt.Errorf("%s: %d of %d new positions in %s have a stop or a target on the wrong side of the close, first "+
		"at %s: see that the two columns are not swapped, and if the bars have an adjusted close, "+
		"take the levels from adjusted prices or give --adjust none",
		f.Name, len(wrong), opened, bars.history.Series, market.Stamp(wrong[0].Time))
}

// CheckPosition refuses a position that is no share of equity, and a stop or a target that is too far from the close
// to be a price. NaN is none of each, and so is a level of zero.
func CheckPosition(share, stop, target, closed float64) error {
	const (
		mostShare = 100
		mostRatio = 8
	)
	if math.Abs(share) > mostShare {
		return fmt.Errorf("a position of %v is no share of equity: 1 is long with all of it, and -0.5 short with half",
			share)
	}
	for _, level := range [...]float64{stop, target} {
		if level != 0 && (level < closed/mostRatio || level > closed*mostRatio) {
			return fmt.Errorf("a stop or a target of %v is no price near the close of %v: "+
				"give the price itself, not a distance", level, closed)
		}
	}
	return nil
}

// sharesByBar is the position at each bar, and NaN before the first.
func sharesByBar(track Track, times []int64) []float64 {
	shares := make([]float64, len(times))
	share := math.NaN()
	for i, time := range times {
		if len(track) > 0 && track[0].Time == time {
			share = track[0].Share
			track = track[1:]
		}
		shares[i] = share
	}
	return shares
}

func histories(series []Bars) (all []archive.History) {
	for i := range series {
		all = append(all, series[i].history)
	}
	return all
}

func positionsKey(hash, column string, series []archive.History) string {
	return key(hash, "positions "+column, series...)
}

func loadPositions(ctx context.Context, s store.Store, run bus.Run) (storedPositions, error) {
	_, hash := settings.SplitHash(run.Settings.Positions)
	return store.GetSealed[storedPositions](ctx, s, positionsKey(hash, run.Settings.PositionColumn, run.Series))
}

// LoadTracks gives the positions of each of a run's series.
func LoadTracks(ctx context.Context, s store.Store, run bus.Run) ([]Track, error) {
	stored, err := loadPositions(ctx, s, run)
	return stored.Tracks, err
}
