package market

import (
	"fmt"
	"time"
)

const (
	// clockSlack is how many seconds a publisher's clock may be ahead of ours.
	clockSlack = 2
	// mostBehind is the furthest that any clock is behind UTC, in seconds.
	mostBehind = 12 * int64(Hour)
)

// HasClosed reports whether a bar had surely closed at a moment. For a series with no zone, that means on every clock.
func (l Listing) HasClosed(opened int64, moment time.Time) bool {
	closes := l.Closes(opened)
	if l.Zone == "" {
		closes += mostBehind
	}
	return closes <= moment.Unix()+clockSlack
}

// CheckClosed refuses a bar that surely has not closed. For a series with no zone, that means on no clock.
func (l Listing) CheckClosed(opened int64, now time.Time) error {
	latest := now.Unix() + clockSlack
	if l.Zone == "" {
		latest += MostAhead
	}
	if opened > latest {
		return fmt.Errorf("the bar at %s has not closed, and is in the future: is its time zone right?", Stamp(opened))
	}
	if closes := l.Closes(opened); closes > latest {
		return fmt.Errorf("the bar at %s has not closed: send it after %s", Stamp(opened), Stamp(closes))
	}
	return nil
}
