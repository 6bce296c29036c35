package external

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// A file that is on another clock than its bars still matches most of them, each row the wrong one. What gives it away
// is the rows that fall into the market's breaks, and would not if all were moved by the same hours.

const (
	// leastStrays is the fewest rows in breaks that say anything of a clock.
	leastStrays = 5
	// clockSample bounds the rows that are tried on each other clock.
	clockSample = 5000
	clockStep   = 30 * int64(market.Minute)
)

// strays counts, in a sample of the rows, those that would lie in a break of their series if they were moved.
func strays(times []int64, shift int64, series []Bars, seriesOf []int) (count int) {
	for row := 0; row < len(times); row += 1 + len(times)/clockSample {
		if seriesOf[row] < 0 {
			continue
		}
		bars := &series[seriesOf[row]]
		moved := times[row] + shift
		isWithin := times[row] >= bars.history.First() && times[row] <= bars.history.Last()
		if isWithin && bars.find(moved, false) < 0 {
			count++
		}
	}
	return count
}

// clockShift is the seconds by which the rows must be moved to fit the bars far better, or zero.
func clockShift(times []int64, series []Bars, seriesOf []int) (shift int64) {
	unmoved := strays(times, 0, series, seriesOf)
	if unmoved < leastStrays {
		return 0
	}
	fewest := unmoved / 2 // Summer time leaves some.
	for size := clockStep; size <= market.MostAhead; size += clockStep {
		for _, tried := range [...]int64{size, -size} {
			if count := strays(times, tried, series, seriesOf); count < fewest {
				fewest = count
				shift = tried
			}
		}
	}
	return shift
}

// auditClock takes rows that are too early for look-ahead, and remarks on ones that are too late.
func (f *File) auditClock(audit *Audit, times []int64, series []Bars, seriesOf []int) {
	if f.DatesOnly || audit.Unmatched < leastStrays {
		return
	}
	const advice = "State the zone in both files, or name it with --timezone"
	shift := clockShift(times, series, seriesOf)
	hours := (time.Duration(shift) * time.Second).Hours()
	if shift > 0 {
		audit.LookAhead = fmt.Sprintf("its rows fall into the market's breaks, and fit the bars only %g h later. "+
			"The likely cause is another time zone than that of the bars, or an off-by-one. %s", hours, advice)
	}
	if shift < 0 {
		audit.Remarks = append(audit.Remarks, fmt.Sprintf("The rows of %s would fit the bars %g h earlier, so they "+
			"may be in another time zone, or bear their bars' closing times. %s.", f.Name, -hours, advice))
	}
}

// checkZones refuses times of day that only one of the file and the bars gives a zone for. They may be hours apart,
// and a market with no breaks cannot show that. A row that matches a bar of a day or more is on that bar's clock.
func (f *File) checkZones(series []Bars, seriesOf []int) error {
	for i := range series {
		history := &series[i].history
		if f.DatesOnly || history.Timeframe >= market.Day || !slices.Contains(seriesOf, i) {
			continue
		}
		if err := CheckZones(f.Name, f.Zone, history.Listing); err != nil {
			return err
		}
	}
	return nil
}

// CheckZones refuses a file whose times have a zone where those of its bars have none, or the reverse.
func CheckZones(file, zone string, bars market.Listing) error {
	if (zone == "") == (bars.Zone == "") {
		return nil
	}
	known := file
	unknown := bars.String()
	if zone == "" {
		known = unknown
		unknown = file
	}
	return fmt.Errorf("the times of %s have a zone and those of %s have none, so the file might see the future: "+
		"name the clock of %[2]s with --timezone, such as UTC or America/New_York", known, unknown)
}

// checkOwnClock checks a run's forecasts.csv, which calls its times UTC even where that run's bars had no zone. It has
// the moves that followed its rows, and those show its clock. This reports false if it has none that the bars do too.
func (f *File) checkOwnClock(matches [][]match, series []Bars) (checked bool, _ error) {
	// mostError leaves room for another broker's prices. It is a share of the moves' sum of squares.
	const mostError = 0.02
	moves, err := f.optional("realized_move")
	if err != nil {
		return false, err
	}
	horizons, err := f.Horizons()
	if err != nil || horizons == nil {
		return false, err
	}
	horizonOf, err := f.optional("horizon")
	if err != nil {
		return false, err
	}
	shortest := horizons[0]
	var squares, squaredErrors float64
	for i, rows := range matches {
		closes := series[i].closes
		for _, m := range rows {
			if int(horizonOf[m.row]) != shortest || math.IsNaN(moves[m.row]) || m.bar+shortest >= len(closes) {
				continue
			}
			move := math.Log(closes[m.bar+shortest] / closes[m.bar])
			squares += move * move
			squaredErrors += (moves[m.row] - move) * (moves[m.row] - move)
		}
	}
	if squaredErrors > mostError*squares {
		return false, fmt.Errorf("the column realized_move of %s does not have the moves of these bars, so it might "+
			"see their future: give the --timezone and the --adjust of the run that wrote it, or delete that column "+
			"if the run was on other bars", f.Name)
	}
	return squares > 0, nil
}

// checkClock refuses a file that is not known to be on the clock of its bars.
func (f *File) checkClock(matches [][]match, series []Bars, seriesOf []int) error {
	if f.IsOwn() {
		checked, err := f.checkOwnClock(matches, series)
		if err != nil || checked {
			return err
		}
	}
	return f.checkZones(series, seriesOf)
}
