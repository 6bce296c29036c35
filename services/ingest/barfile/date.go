package barfile

import (
	"math"
	"strings"
	"time"
)

const (
	// invalid stands for a date that does not exist.
	invalid      = math.MinInt64
	secondsInDay = 86400
)

// The two ways to read a date that ends in its year.
const (
	dayFirst = iota
	monthFirst
)

// readings holds a time for each order of day and month.
type readings [2]int64

var noReading = readings{invalid, invalid}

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

func (c *cursor) skipSpaces() {
	for *c != "" && (*c)[0] == ' ' {
		*c = (*c)[1:]
	}
}

// word passes the first of some words that comes next, in either case.
func (c *cursor) word(words ...string) bool {
	for _, word := range words {
		if len(*c) >= len(word) && strings.EqualFold(string((*c)[:len(word)]), word) {
			*c = (*c)[len(word):]
			return true
		}
	}
	return false
}

func (c *cursor) skipWeekday() {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if c.word(day.String(), day.String()[:3]) {
			c.skip(",")
			c.skipSpaces()
			return
		}
	}
}

// named is the count of digits of a month that is written as a word.
const named = -1

// datePart reads a number or the name of a month.
func (c *cursor) datePart() (value int64, count int) {
	value, count = c.digits()
	if count > 0 {
		return value, count
	}
	if c.word("September", "Sept") {
		return int64(time.September), named
	}
	for month := time.January; month <= time.December; month++ {
		if c.word(month.String(), month.String()[:3]) {
			return int64(month), named
		}
	}
	return 0, 0
}

var daysInMonth = [...]int64{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func midnight(year, month, day int64) int64 {
	if year < 1800 || year > 2200 || month < 1 || month > 12 || day < 1 || day > daysInMonth[month-1] {
		return invalid
	}
	if month == 2 && day == 29 && (year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return invalid
	}
	// Years are counted from March, which puts the leap day last.
	month -= 3
	if month < 0 {
		year--
		month += 12
	}
	return (365*year + year/4 - year/100 + year/400 + (153*month+2)/5 + day - 719469) * secondsInDay
}

func (c *cursor) date() readings {
	var value [3]int64
	var count [3]int
	if !startsWithDigit(string(*c)) {
		c.skipWeekday()
	}
	value[0], count[0] = c.datePart()
	if count[0] >= 8 {
		return packedDate(value[0], count[0])
	}
	separator := *c
	for i := 1; i < len(value); i++ {
		if i == 2 && *c == "" {
			return monthAlone(value, count, separator[0])
		}
		if !c.skip("-./ ,") && !c.word("年", "月", "st ", "nd ", "rd ", "th ", "st,", "nd,", "rd,", "th,") {
			return noReading
		}
		c.skipSpaces()
		value[i], count[i] = c.datePart()
	}
	if count[0] != 4 {
		return yearLast(value, count)
	}
	if *c != "" && (*c)[0] > '~' {
		c.word("日")
	}
	at := midnight(value[0], value[1], value[2])
	return readings{at, at}
}

// monthAlone reads 2024-06 or Jun 2024 as the first of the month. It leaves 2024.06, which may be a price.
func monthAlone(value [3]int64, count [3]int, separator byte) readings {
	at := int64(invalid)
	if count[0] == 4 && separator == '-' {
		at = midnight(value[0], value[1], 1)
	} else if count[0] == named && count[1] == 4 {
		at = midnight(value[1], value[0], 1)
	}
	return readings{at, at}
}

func yearLast(value [3]int64, count [3]int) readings {
	year := value[2]
	if count[2] == 2 {
		year = 1969 + (year+31)%100
	}
	both := readings{dayFirst: midnight(year, value[1], value[0]), monthFirst: midnight(year, value[0], value[1])}
	if count[0] == named {
		both[dayFirst] = both[monthFirst]
	} else if count[1] == named {
		both[monthFirst] = both[dayFirst]
	}
	return both
}

// packedDate is YYYYMMDD, perhaps with HHMM or HHMMSS straight after.
func packedDate(value int64, count int) readings {
	var seconds int64
	switch count {
	case 8:
	case 12:
		seconds = daySeconds(value/100%100, value%100, 0)
		value /= 1e4
	case 14:
		seconds = daySeconds(value/1e4%100, value/100%100, value%100)
		value /= 1e6
	default:
		return noReading
	}
	day := midnight(value/1e4, value/100%100, value%100)
	if day == invalid || seconds < 0 {
		return noReading
	}
	return readings{day + seconds, day + seconds}
}

// daySeconds is negative for a time of day that does not exist.
func daySeconds(hour, minute, second int64) int64 {
	if hour > 23 || minute > 59 || second > 59 {
		return -1
	}
	return hour*3600 + minute*60 + second
}
