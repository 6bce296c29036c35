package barfile

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// invalid stands for a date that does not exist.
const invalid = math.MinInt64

// The two ways to read a date that ends in its year.
const (
	dayFirst = iota
	monthFirst
)

// A stamp is a time as it was written.
type stamp struct {
	// wall is seconds since 1970 on the writer's clock, for each order of day and month.
	wall [2]int64
	// offset is that clock's seconds east of UTC, if it is stated.
	offset int32
	stated bool
}

// cursor walks over a cell.
type cursor string

// digits reads a run of digits.
func (c *cursor) digits() (value int64, count int) {
	s := *c
	for ; count < len(s) && s[count]-'0' <= 9; count++ {
		value = value*10 + int64(s[count]-'0')
	}
	*c = s[count:]
	return value, count
}

// skip passes one byte if it is in the set.
func (c *cursor) skip(set string) bool {
	for i := 0; i < len(set) && *c != ""; i++ {
		if (*c)[0] == set[i] {
			*c = (*c)[1:]
			return true
		}
	}
	return false
}

func (c *cursor) word(word string) bool {
	found := len(*c) >= len(word) && strings.EqualFold(string((*c)[:len(word)]), word)
	if found {
		*c = (*c)[len(word):]
	}
	return found
}

// datePart reads a number or the name of a month, which has a count of -1.
func (c *cursor) datePart() (value int64, count int) {
	if value, count = c.digits(); count > 0 {
		return value, count
	}
	for month := time.January; month <= time.December; month++ {
		if c.word(month.String()) || c.word(month.String()[:3]) {
			return int64(month), -1
		}
	}
	return 0, 0
}

func midnight(year, month, day int64) int64 {
	leap := year%4 == 0 && (year%100 != 0 || year%400 == 0)
	if year < 1800 || year > 2200 || month < 1 || month > 12 || day < 1 ||
		day > [...]int64{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1] || month == 2 && day == 29 && !leap {
		return invalid
	}
	// Years are counted from March, which puts the leap day last.
	if month -= 3; month < 0 {
		year, month = year-1, month+12
	}
	return (365*year + year/4 - year/100 + year/400 + (153*month+2)/5 + day - 719469) * 86400
}

func (c *cursor) date() [2]int64 {
	var value [3]int64
	var count [3]int
	for i := range value {
		if i > 0 && !c.skip("-./ ,") {
			return [2]int64{invalid, invalid}
		}
		c.skip(" ")
		if value[i], count[i] = c.datePart(); i == 0 && count[0] >= 8 {
			return c.packedDate(value[0], count[0])
		}
	}
	if count[0] == 4 {
		at := midnight(value[0], value[1], value[2])
		return [2]int64{at, at}
	}
	if count[2] == 2 {
		value[2] = 1969 + (value[2]+31)%100
	}
	both := [2]int64{midnight(value[2], value[1], value[0]), midnight(value[2], value[0], value[1])}
	if count[0] < 0 {
		both[dayFirst] = both[monthFirst]
	} else if count[1] < 0 {
		both[monthFirst] = both[dayFirst]
	}
	return both
}

// packedDate is YYYYMMDD, perhaps with HHMM or HHMMSS straight after.
func (c *cursor) packedDate(value int64, count int) [2]int64 {
	at, seconds := int64(invalid), int64(0)
	if count == 12 {
		value, count = value*100, 14
	}
	if count == 14 {
		value, seconds, count = value/1e6, daySeconds(value/1e4%100, value/100%100, value%100), 8
	}
	if day := midnight(value/1e4, value/100%100, value%100); count == 8 && day != invalid && seconds >= 0 {
		at = day + seconds
	}
	return [2]int64{at, at}
}

// daySeconds is negative for a time of day that does not exist.
func daySeconds(hour, minute, second int64) int64 {
	if hour > 23 || minute > 59 || second > 59 {
		return -1
	}
	return hour*3600 + minute*60 + second
}

func (c *cursor) timeOfDay() int64 {
	var minute, second int64
	hour, count := c.digits()
	switch {
	case count == 4:
		hour, minute = hour/100, hour%100
	case count == 6 || count == 9:
		hour /= int64(powersOfTen[count-6])
		hour, minute, second = hour/1e4, hour/100%100, hour%100
	case count < 1 || count > 2 || !c.skip(":."):
		return -1
	default:
		if minute, count = c.digits(); count == 2 && c.skip(":.") {
			second, count = c.digits()
		}
		if count != 2 {
			return -1
		}
	}
	if c.skip(".,") {
		c.digits()
	}
	if *c != "" {
		_ = c.skip(" ") || c.word("\u202f")
		if afternoon := c.word("pm"); afternoon || c.word("am") {
			if hour %= 12; afternoon {
				hour += 12
			}
		}
	}
	return daySeconds(hour, minute, second)
}

func (c *cursor) zone() (offset int32, stated bool) {
	c.skip(" ")
	stated = c.word("Z") || c.word("UTC") || c.word("GMT")
	sign := int64(1)
	if c.skip("-") {
		sign = -1
	} else if !c.skip("+") {
		return 0, stated
	}
	var minutes int64
	hours, count := c.digits()
	if count == 4 {
		hours, minutes = hours/100, hours%100
	} else if c.skip(":") {
		minutes, _ = c.digits()
	}
	if count == 0 || count > 4 || hours > 14 || hours < 0 || minutes > 59 || minutes < 0 {
		*c = "?"
	}
	c.word(" UTC")
	return int32(sign * (hours*3600 + minutes*60)), true
}

// parseStamp reads a time, whose time of day may stand in a cell of its own.
func parseStamp(cell, timeOfDay string) (s stamp, ok bool) {
	c := cursor(cell)
	if s.wall = c.date(); s.wall == [2]int64{invalid, invalid} {
		return parseCount(cell, timeOfDay)
	}
	if timeOfDay != "" {
		// A spreadsheet gives a date its own time of midnight.
		if rest := strings.Trim(string(c), "T 0:"); rest != "" {
			return s, false
		}
		c = cursor(timeOfDay)
	} else if c.skip(","); c != "" && !c.skip("T _") {
		return s, false
	}
	if c != "" {
		seconds := c.timeOfDay()
		if c != "" {
			s.offset, s.stated = c.zone()
		}
		if seconds < 0 || c != "" {
			return s, false
		}
		for i, day := range s.wall {
			if day != invalid {
				s.wall[i] += seconds
			}
		}
	}
	return s, true
}

// parseCount reads a time since 1970 in seconds to nanoseconds, which is UTC, or a spreadsheet's count of days.
func parseCount(cell, timeOfDay string) (stamp, bool) {
	c := cursor(cell)
	value, count := c.digits()
	if c.skip(".,") {
		c.digits()
	}
	if c != "" || timeOfDay != "" || count > 19 || value < 0 {
		return stamp{}, false
	}
	if count == 5 && value > 25569 && value < 73050 {
		days, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
		value = int64(math.Round((days - 25569) * 86400))
		return stamp{wall: [2]int64{value, value}}, err == nil
	}
	for value >= 1e11 {
		value /= 1000
	}
	return stamp{wall: [2]int64{value, value}, stated: true}, count >= 9 && value < 7e9
}
