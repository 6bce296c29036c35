package barfile

import (
	"math"
	"strconv"
	"strings"
)

// A stamp is a time as it was written.
type stamp struct {
	// wall is seconds since 1970 on the writer's clock.
	wall readings
	// stated says that the time has a zone: an offset in seconds east of UTC, or else the IANA name of a place.
	stated bool
	offset int32
	place  string
}

func isTime(cell string) bool {
	_, ok := parseStamp(cell, "")
	return ok
}

// parseStamp reads a time, whose time of day may stand in a cell of its own.
func parseStamp(cell, timeOfDay string) (s stamp, ok bool) {
	c := cursor(cell)
	s.wall = c.date()
	if s.wall == noReading {
		return parseCount(cell, timeOfDay)
	}
	ok = s.afterDate(c, timeOfDay)
	return s, ok
}

// afterDate completes a stamp that has its date, from the rest of that cell or from a cell with the time of day.
func (s *stamp) afterDate(c cursor, timeOfDay string) bool {
	if timeOfDay != "" {
		// A spreadsheet gives a date its own time of midnight.
		if c != "" && strings.Trim(string(c), "T 0:") != "" {
			return false
		}
		c = cursor(timeOfDay)
	} else if c != "" {
		c.skip(",")
		if c != "" && !c.skip(" T_-") {
			return false
		}
		c.skipSpaces()
	}
	return c == "" || s.addTimeOfDay(c)
}

// addTimeOfDay reads the rest of a stamp, after its date.
func (s *stamp) addTimeOfDay(c cursor) bool {
	seconds := c.timeOfDay()
	if seconds < 0 || c != "" && !s.readZone(c) {
		return false
	}
	for i, day := range s.wall {
		if day != invalid {
			s.wall[i] += seconds
		}
	}
	return true
}

// timeOfDay is negative where none can be read.
func (c *cursor) timeOfDay() int64 {
	var minute, second int64
	value, count := c.digits()
	hour := value
	switch {
	case count == 4:
		hour, minute = value/100, value%100
	case count == 6 || count == 9:
		value /= int64(powersOfTen[count-6])
		hour = value / 1e4
		minute, second = value/100%100, value%100
	case count < 1 || count > 2:
		return -1
	case c.skip(":."):
		minute, count = c.digits()
		if count == 2 && c.skip(":.") {
			second, count = c.digits()
		}
		if count != 2 {
			return -1
		}
	case !strings.HasSuffix(strings.ToUpper(string(*c)), "M"): // Only AM or PM makes a bare number an hour.
		return -1
	}
	if *c != "" {
		c.skipFraction()
		hour = c.twelveHours(hour)
	}
	return daySeconds(hour, minute, second)
}

func (c *cursor) skipFraction() {
	rest := *c
	if rest.skip(".,: ") && startsWithDigit(string(rest)) {
		rest.digits()
		*c = rest
	}
}

// twelveHours applies an AM or a PM that comes next.
func (c *cursor) twelveHours(hour int64) int64 {
	rest := *c
	if !rest.skip(" -") {
		rest.word("\u202f", "\u00a0")
	}
	if len(rest) < 2 || rest[1] != 'M' && rest[1] != 'm' || len(rest) > 2 && rest[2] != ' ' {
		return hour
	}
	switch {
	case rest.word("am"):
		hour %= 12
	case rest.word("pm"):
		hour = hour%12 + 12
	default:
		return hour
	}
	*c = rest
	return hour
}

// hoursEast holds the abbreviations of zones that have only one meaning among markets.
var hoursEast = map[string]int32{
	"EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
}

// readZone reads all that follows a time of day.
func (s *stamp) readZone(c cursor) bool {
	c.skipSpaces()
	s.stated = c.word("Z", "UTC", "GMT")
	if c == "" {
		return true
	}
	if c[0] == '+' || c[0] == '-' {
		return s.readOffset(c)
	}
	if s.stated {
		return c[0] == '['
	}
	switch name := string(c); name {
	case "CST", "CDT", "IST": // These could be Chicago or China, India or Israel, so they state nothing.
	case "ET":
		s.stated = true
		s.place = "America/New_York"
	default:
		hours, known := hoursEast[name]
		s.offset = 3600 * hours
		s.stated = true
		if !known {
			s.place = name
		}
		return known || strings.Contains(name, "/") || name == "Japan" || name == "Hongkong" || name == "MET"
	}
	return true
}

// readOffset reads +02:00, +0200 or +2, which the zone's name may follow.
func (s *stamp) readOffset(c cursor) bool {
	west := c[0] == '-'
	c = c[1:]
	var minutes int64
	hours, count := c.digits()
	if count == 4 {
		hours, minutes = hours/100, hours%100
	} else if c.skip(":") {
		minutes, _ = c.digits()
	}
	s.stated = true
	s.offset = int32(hours*3600 + minutes*60)
	if west {
		s.offset = -s.offset
	}
	inRange := count > 0 && count <= 4 && hours <= 14 && minutes >= 0 && minutes <= 59
	return inRange && (c == "" || c.skip(" [") && !hasDigit(string(c)))
}

// parseCount reads a time since 1970 in seconds to nanoseconds, which is UTC, or a spreadsheet's count of days.
func parseCount(cell, timeOfDay string) (stamp, bool) {
	c := cursor(cell)
	value, count := c.digits()
	if c.skip(".,") {
		c.digits()
	}
	if c != "" || count > 19 || value < 0 {
		return stamp{}, false
	}
	if count == 5 {
		return parseDayCount(cell, timeOfDay)
	}
	for value >= 1e11 {
		value /= 1000
	}
	return stamp{wall: readings{value, value}, stated: true}, timeOfDay == "" && count >= 9 && value < 7e9
}

// parseDayCount reads a spreadsheet's date, from 1941 to 2099. Its time of day is a fraction of a day, or text.
func parseDayCount(cell, timeOfDay string) (s stamp, ok bool) {
	const earliest, year1970, latest = 15000, 25569, 73050
	days, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if err != nil || days < earliest || days >= latest {
		return s, false
	}
	if fraction, isFraction := parseNumber(timeOfDay, '.'); isFraction && fraction >= 0 && fraction < 1 {
		days += fraction
		timeOfDay = ""
	}
	seconds := int64(math.Round((days - year1970) * secondsInDay))
	s.wall = readings{seconds, seconds}
	ok = timeOfDay == "" || seconds%secondsInDay == 0 && s.addTimeOfDay(cursor(timeOfDay))
	return s, ok
}
