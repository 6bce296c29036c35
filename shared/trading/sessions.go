package trading

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Sessions are the hours of the week in which a market is open. The zero value is always open. Holidays are not known.
type Sessions struct {
	text string
	zone *time.Location
	// days are those on which sessions begin.
	days  [7]bool
	spans []span
}

// span is one session, in minutes after the midnight of the day on which it begins.
type span struct{ from, until int }

const (
	alwaysOpen  = "always"
	minutesADay = 24 * 60
)

var (
	dayNames  = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	spanTimes = regexp.MustCompile(`^([01]?\d|2[0-3]):([0-5]\d)-([01]?\d|2[0-4]):([0-5]\d)$`)
)

// ParseSessions reads "always", or days, hours and a zone, such as "Mon-Fri 09:00-11:30,12:30-15:30 Asia/Tokyo". A
// session that ends no later than it begins runs into the next day.
func ParseSessions(text string) (Sessions, error) {
	if text == alwaysOpen || text == "" {
		return Sessions{}, nil
	}
	s := Sessions{text: text}
	parts := strings.Fields(strings.ReplaceAll(text, ", ", ","))
	if len(parts) != 3 || !s.readDays(parts[0]) || !s.readSpans(parts[1]) {
		return s, fmt.Errorf("%q is neither always nor hours such as Mon-Fri 09:30-16:00 America/New_York", text)
	}
	zone, err := time.LoadLocation(parts[2])
	if err != nil || zone == time.Local {
		return s, fmt.Errorf("%q is not a time zone such as UTC or America/New_York", parts[2])
	}
	s.zone = zone
	return s, nil
}

func mustParseSessions(text string) Sessions {
	s, err := ParseSessions(text)
	if err != nil {
		panic(err)
	}
	return s
}

func (s *Sessions) readDays(text string) (ok bool) {
	for days := range strings.SplitSeq(strings.ToLower(text), ",") {
		firstName, lastName, isRange := strings.Cut(days, "-")
		if !isRange {
			lastName = firstName
		}
		first := slices.Index(dayNames, firstName)
		last := slices.Index(dayNames, lastName)
		if first < 0 || last < 0 {
			return false
		}
		for i := range (last-first+7)%7 + 1 {
			s.days[(first+i)%7] = true
		}
	}
	return true
}

func (s *Sessions) readSpans(text string) (ok bool) {
	previousEnd := 0
	for hours := range strings.SplitSeq(text, ",") {
		found := spanTimes.FindStringSubmatch(hours)
		if found == nil {
			return false
		}
		next := span{from: minutesOf(found[1], found[2]), until: minutesOf(found[3], found[4])}
		if next.until <= next.from {
			next.until += minutesADay
		}
		if next.from < previousEnd {
			return false
		}
		s.spans = append(s.spans, next)
		previousEnd = next.until
	}
	return previousEnd <= s.spans[0].from+minutesADay
}

// minutesOf takes digits that spanTimes has matched.
func minutesOf(hours, minutes string) int {
	h, _ := strconv.Atoi(hours)
	m, _ := strconv.Atoi(minutes)
	return 60*h + m
}

func (s Sessions) String() string {
	if s.text == "" {
		return alwaysOpen
	}
	return s.text
}

// MarshalText implements encoding.TextMarshaler.
func (s Sessions) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Sessions) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSessions(string(text))
	return err
}

// IsOpen reports whether the market is open at a time.
func (s Sessions) IsOpen(t int64) bool { return s.OpenSeconds(t, t+1) > 0 }

// OpenSeconds is for how long the market is open between two times.
func (s Sessions) OpenSeconds(from, until int64) int64 {
	if s.zone == nil {
		return max(until-from, 0)
	}
	var open int64
	year, month, today := time.Unix(from, 0).In(s.zone).Date()
	at := func(date, minutes int) time.Time { return time.Date(year, month, date, 0, minutes, 0, 0, s.zone) }
	for date := today - 1; at(date, 0).Unix() < until; date++ {
		if !s.days[at(date, minutesADay/2).Weekday()] {
			continue
		}
		for _, session := range s.spans {
			begins := max(at(date, session.from).Unix(), from)
			ends := min(at(date, session.until).Unix(), until)
			open += max(ends-begins, 0)
		}
	}
	return open
}
