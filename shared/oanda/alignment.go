package oanda

import (
	"fmt"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// Alignment says when candles of more than an hour open: on the grid through an hour of a zone's clock, and weekly
// ones on a weekday.
type Alignment struct {
	Zone    string
	Hour    int
	Weekday time.Weekday
}

// usualAlignment is OANDA's default.
var usualAlignment = Alignment{Zone: "America/New_York", Hour: 17, Weekday: time.Friday}

// BarsToAlign is how many of a series' last bars Align should be given. Only a change of the clocks tells zones apart.
func BarsToAlign(series market.Series) int {
	const halfYear = 183 * market.Day
	if series.Timeframe <= market.Hour {
		return 1
	}
	return int(halfYear / series.Timeframe)
}

// Align finds the alignment with which OANDA's candles go on from a series' last bars. Of the likely zones it takes
// the one on whose clock the most of them open at the same hours.
func Align(listing market.Listing, last []market.Bar) (Alignment, error) {
	if len(last) == 0 || listing.Timeframe <= market.Hour {
		return usualAlignment, nil
	}
	var best Alignment
	bestFit := 0
	for _, zoneName := range []string{"UTC", usualAlignment.Zone, "Europe/London", listing.Zone} {
		zone, err := time.LoadLocation(zoneName)
		if err != nil || zoneName == "" {
			continue // A listing's zone may be one that only barcast has a name for.
		}
		alignment, fit := alignIn(zone, listing.Timeframe, last)
		// Where two fit equally, the series' own zone goes before OANDA's default, and that before any other.
		isOwn := zoneName == listing.Zone && zoneName != "UTC"
		isUsual := zoneName == usualAlignment.Zone && alignment.Hour == usualAlignment.Hour
		if fit > bestFit || fit == bestFit && (isOwn || isUsual) {
			best = alignment
			bestFit = fit
		}
	}
	if bestFit == 0 {
		return best, fmt.Errorf("OANDA's candles open on the hour, so they cannot go on from the bar of %s at %s",
			listing.Series, market.Stamp(last[len(last)-1].Time))
	}
	return best, nil
}

// alignIn gives the alignment of the last bar on a zone's clock, and counts the bars in a row before it that share it.
func alignIn(zone *time.Location, timeframe market.Timeframe, last []market.Bar) (Alignment, int) {
	hours := int(min(timeframe, market.Day) / market.Hour)
	latest := time.Unix(last[len(last)-1].Time, 0).In(zone)
	alignment := Alignment{Zone: zone.String(), Hour: latest.Hour() % hours, Weekday: usualAlignment.Weekday}
	if alignment.Hour == usualAlignment.Hour%hours {
		alignment.Hour = usualAlignment.Hour
	}
	if timeframe == market.Week {
		alignment.Weekday = latest.Weekday()
	}
	fit := 0
	for _, bar := range slices.Backward(last) {
		opened := time.Unix(bar.Time, 0).In(zone)
		if opened.Hour()%hours != alignment.Hour%hours || opened.Minute() != 0 {
			break
		}
		fit++
	}
	return alignment, fit
}
