package metatraderfeed

import (
	"context"
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/retry"
)

const (
	// clockTolerance is under the least difference between two time zones.
	clockTolerance = 10 * 60
	// tickWait is how long a market is watched to see whether it is open. The first check watches for longer, since the
	// whole history is stored on its word, and a fresh terminal has yet to fetch its bars of a minute.
	tickWait      = 3 * time.Second
	firstTickWait = 20 * time.Second
	tickPoll      = 500 * time.Millisecond
	// checkLasts is for how long a check of the clock is trusted.
	checkLasts = 10 * time.Minute
)

// checkClock refuses a --timezone that is not the terminal's, before any bar is stored under a wrong time. The advisor
// does not tell its clock, but while ticks come, the latest bar of a minute shows it. In a closed market, only a
// clock that would put that bar in the future is found out.
func (f *follower) checkClock(ctx context.Context, forming market.Bar) error {
	now := time.Now().Unix()
	beganJustNow := max(now-forming.Time, forming.Time-now) < clockTolerance
	if beganJustNow && !f.clockChecked.IsZero() || time.Since(f.clockChecked) < checkLasts {
		return nil
	}
	wait := tickWait
	if f.clockChecked.IsZero() {
		wait = firstTickWait
	}
	if err := f.watchMinutes(ctx, time.Now().Add(wait)); err != nil {
		return err
	}
	f.clockChecked = time.Now()
	return nil
}

// watchMinutes returns once the latest bar of a minute has shown the terminal's clock, or at a deadline.
func (f *follower) watchMinutes(ctx context.Context, deadline time.Time) error {
	var previous market.Bar
	for {
		latest, err := f.latestMinute(ctx)
		if err != nil {
			return err
		}
		age := time.Now().Unix() - latest.Time
		hasTicked := previous.Time != 0 && latest.Time != 0 && latest != previous
		switch {
		case age < -clockTolerance, age > clockTolerance && hasTicked:
			return f.wrongClock(latest)
		case age <= clockTolerance, time.Now().After(deadline):
			return nil
		}
		previous = latest
		if err := retry.Sleep(ctx, tickPoll); err != nil {
			return err
		}
	}
}

// latestMinute is the zero bar if the market has been closed for longer than any clock can be wrong.
func (f *follower) latestMinute(ctx context.Context) (market.Bar, error) {
	now := time.Now().Unix()
	bars, err := f.bars(ctx, market.Minute, now-market.MostAhead, now+2*market.MostAhead)
	if len(bars) == 0 {
		return market.Bar{}, err
	}
	return bars[len(bars)-1], nil
}

func (f *follower) wrongClock(latest market.Bar) error {
	return fmt.Errorf("the terminal's latest bar is at %s, and by --timezone %s its clock should show %s: "+
		"give the zone of the time that its Market Watch shows",
		metatrader.Time(f.zone.Wall(latest.Time)), f.zoneName, metatrader.Time(f.zone.Wall(time.Now().Unix())))
}
