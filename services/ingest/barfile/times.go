package barfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// A timeReader reads the stamps of one table, and gathers what they show of how all of them are meant.
type timeReader struct {
	// utc is set where the heading says so.
	utc bool

	// lastDate is the text of the last row's date, and lastMidnight what it stands for.
	lastDate     []byte
	lastMidnight readings

	seen bool
	// stated says that the times have a zone, and offsets that it is not always UTC.
	stated, offsets bool
	place           string
	// impossible holds, for each order of day and month, the first date that rules it out.
	// ambiguous is the first date that the two read differently.
	impossible [2]string
	ambiguous  string
	// dotted dates, as in 01.02.2024, have their day first wherever they are in use.
	dotted bool
}

func quoteTime(date, timeOfDay string) string {
	return fmt.Sprintf("%.60q", strings.TrimSpace(date+" "+timeOfDay))
}

// parse is parseStamp, but spares reading a date that the last row had too.
func (t *timeReader) parse(s *stamp, date, timeOfDay string) (ok bool) {
	length := len(t.lastDate)
	sameStart := length > 0 && len(date) >= length && date[:length] == string(t.lastDate)
	if sameStart && !startsWithDigit(date[length:]) {
		*s = stamp{wall: t.lastMidnight}
		if s.afterDate(cursor(date[length:]), timeOfDay) {
			return true
		}
	}
	rest := cursor(date)
	t.lastMidnight = rest.date()
	if t.lastMidnight == noReading {
		t.lastDate = t.lastDate[:0]
		*s, ok = parseCount(date, timeOfDay)
		return ok
	}
	t.lastDate = append(t.lastDate[:0], date[:len(date)-len(rest)]...)
	*s = stamp{wall: t.lastMidnight}
	return s.afterDate(rest, timeOfDay)
}

// read fills in a stamp.
func (t *timeReader) read(s *stamp, line int, date, timeOfDay string) error {
	if !t.parse(s, date, timeOfDay) {
		return fmt.Errorf("%s is not a time", quoteTime(date, timeOfDay))
	}
	s.stated = s.stated || t.utc
	if !t.seen {
		t.seen = true
		t.stated = s.stated
		t.place = strings.Clone(s.place)
	}
	if s.stated != t.stated || s.place != t.place {
		return fmt.Errorf("%s and the times before it differ in whether they state a zone, or in its name",
			quoteTime(date, timeOfDay))
	}
	t.offsets = t.offsets || s.offset != 0
	if s.wall[dayFirst] == s.wall[monthFirst] {
		return nil
	}
	example := &t.ambiguous
	if ruledOut := slices.Index(s.wall[:], invalid); ruledOut >= 0 {
		example = &t.impossible[ruledOut]
	}
	if *example == "" {
		*example = fmt.Sprintf("line %d: %s", line, quoteTime(date, timeOfDay))
		t.dotted = strings.IndexByte(date[:3], '.') > 0
	}
	return nil
}

// A clock says how a table's stamps become UTC.
type clock struct {
	order int
	// zone is applied to the wall times. Without one, each stamp's own offset is.
	zone *zone
	// zoneName is what a Listing says of it, and note is what the user is told.
	zoneName, note string
	// labelledUTC says that the table calls its times UTC, and that this is believed.
	labelledUTC bool
}

// checkZoneSettings refuses settings that no file could be read with.
func checkZoneSettings(reading settings.Reading) error {
	if reading.Relabel && reading.Timezone == "" {
		return errors.New("relabel needs --timezone")
	}
	_, err := parseZone(reading.Timezone)
	return err
}

// clock decides, once all the stamps have been read.
func (t *timeReader) clock(reading settings.Reading) (c clock, err error) {
	c.order, err = t.dateOrder(reading.DateOrder)
	if err != nil {
		return c, err
	}
	given := reading.Timezone
	applied := t.place
	saysUTC := t.stated && !t.offsets && t.place == ""
	switch {
	case !t.stated:
		applied, c.zoneName = given, given
	case given == "":
		c.zoneName = market.Labelled
		c.labelledUTC = saysUTC
	case reading.Relabel || given == "mt5" && saysUTC:
		applied, c.zoneName = given, given
		c.note = fmt.Sprintf("The zone that the file states was overridden by %s.", given)
	default:
		c.zoneName = market.Labelled
		c.note = "The bars state their own zone, so --timezone was not applied to them. Add --relabel if it is wrong."
	}
	c.zone, err = parseZone(applied)
	return c, err
}

func (t *timeReader) dateOrder(choice string) (int, error) {
	if order := slices.Index([]string{dayFirst: "dmy", monthFirst: "mdy"}, choice); order >= 0 {
		if date := t.impossible[order]; date != "" {
			return 0, fmt.Errorf("%s is not a date in the order %s", date, choice)
		}
		return order, nil
	}
	switch {
	case t.impossible[dayFirst] != "" && t.impossible[monthFirst] != "":
		return 0, fmt.Errorf("%s has its day first, and %s its month", t.impossible[monthFirst], t.impossible[dayFirst])
	case t.impossible[dayFirst] != "":
		return monthFirst, nil
	case t.impossible[monthFirst] == "" && t.ambiguous != "" && !t.dotted:
		return 0, fmt.Errorf("%s may have its day or its month first, and no other date shows which: "+
			"set --date-order to dmy or mdy", t.ambiguous)
	}
	return dayFirst, nil
}

// utc converts a stamp that stands alone. In an hour that the clock repeats, it takes the later reading.
func (c clock) utc(s stamp) int64 {
	if c.zone == nil {
		return s.wall[c.order] - int64(s.offset)
	}
	_, late, _ := c.zone.instants(s.wall[c.order])
	return late
}
