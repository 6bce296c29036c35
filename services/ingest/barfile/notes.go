package barfile

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/barcast/barcast/shared/market"
)

// Notes say what the user should know of how the files were read.
func (s *Set) Notes() (notes []string) {
	for _, series := range s.Series {
		for _, note := range series.Notes {
			if len(s.Series) > 1 {
				note = fmt.Sprintf("%s: %s", series.Series, note)
			}
			notes = append(notes, note)
		}
		if series.Counts != (Counts{}) {
			notes = append(notes, fmt.Sprintf("%s: %s.", series.Series, series.Describe()))
		}
	}
	return notes
}

// plainSpelling is the same for words that only look different in a file: by their Unicode forms, or a full stop.
func plainSpelling(word string) string { return strings.TrimRight(norm.NFKC.String(word), ".") }

// noteLookalikes points out symbols that are spelt almost alike. They stay apart, since on some exchanges a small
// letter marks another share.
func noteLookalikes(all []*Series) {
	spelt := map[string]string{}
	for _, series := range all {
		key := strings.ToUpper(plainSpelling(series.Symbol))
		if other, seen := spelt[key]; seen && other != series.Symbol {
			note := fmt.Sprintf("%q and %q were read as two symbols. If they are one, spell them alike.",
				other, series.Symbol)
			series.Notes = append(series.Notes, note)
		}
		spelt[key] = series.Symbol
	}
}

// Describe lists the counts that are not zero.
func (c Counts) Describe() string {
	var parts []string
	for _, each := range []struct {
		what  string
		count int
	}{
		{"rows without a bar skipped", c.Skipped},
		{"duplicate rows dropped", c.Duplicates},
		{"rows dropped for a later form of their bar", c.Conflicts},
		{"bars whose high or low was moved out to their open or close", c.Repaired},
		{"bad prints left out", c.BadPrints},
		{"bars left out that had not closed", c.Unclosed},
	} {
		if each.count > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", each.what, each.count))
		}
	}
	return strings.Join(parts, "; ")
}

// report fills in the counts and the notes from a whole pass.
func (s *Series) report(whole *pass) error {
	unusable, err := s.checkRejects(whole.rows)
	if err != nil {
		return err
	}
	s.Counts = whole.counts
	s.Skipped = unusable.count
	s.BadPrints = whole.badPrints.count
	s.Unclosed = whole.strays.count
	s.Layout = s.segments[0].description
	s.DatesOnly = s.Timeframe >= market.Day
	s.Ignored, s.Notes = []string{}, []string{}
	for _, p := range s.segments {
		s.Skipped += p.counts.Skipped
		s.Unclosed += p.counts.Unclosed
		s.DatesOnly = s.DatesOnly && !p.timed
		for _, column := range p.ignored {
			s.Ignored = appendNew(s.Ignored, column)
		}
		for _, note := range p.remarks() {
			s.Notes = appendNew(s.Notes, note)
		}
	}
	for _, left := range []struct {
		tally
		format string
	}{
		{unusable, "Skipped as unusable: %s."},
		{whole.badPrints, "Left out as a bad print, far off and straight back (--jumps real keeps it): %s."},
		{whole.strays, "Left out as a live quote between two bars, which is no closed bar: %s."},
	} {
		if left.count > 0 {
			s.Notes = append(s.Notes, fmt.Sprintf(left.format, left.tally))
		}
	}
	if whole.unclosed != "" {
		s.Unclosed++
		s.Notes = append(s.Notes, whole.unclosed)
	}
	s.Notes = append(s.Notes, s.adjustmentNotes(whole.adjusted)...)
	return nil
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// remarks says what was assumed of a part, or looks wrong in it.
func (p *part) remarks() []string {
	notes := slices.Clone(p.notes)
	if p.clock.note != "" {
		notes = append(notes, p.clock.note)
	}
	if p.clock.labelledUTC && p.rhythm.followsBrokersWeek(p.timeframe) {
		notes = append(notes, "The file is labelled UTC, but its weeks run from Monday 00:00 to Friday 24:00, "+
			"as on a broker's clock: if it comes from MetaTrader, set --timezone mt5.")
	}
	if p.counts.Unclosed > 0 {
		notes = append(notes, "Bars that the file marks as not closed were left out.")
	}
	if p.kind == closeRows {
		notes = append(notes, "The file has closes alone, so each bar has one price, and an order fills at the next.")
	}
	switch {
	case p.spreads.stated == inPrice:
	case p.spreadUnit == inPrice:
		notes = append(notes, "Its spreads were taken as differences of price, not as points.")
	case p.spreadUnit == inPips:
		notes = append(notes, "Its spreads were taken as pips, not as points.")
	}
	return notes
}

func (s *Series) adjustmentNotes(byClose bool) (notes []string) {
	if byClose {
		notes = append(notes, "Prices were adjusted for splits and dividends by the file's adjusted close "+
			"(--adjust none takes them as written).")
	}
	var applied []string
	for _, each := range s.splits {
		if !each.inPrices {
			applied = append(applied, each.String())
		}
	}
	if applied != nil {
		notes = append(notes, "Earlier prices were adjusted for splits: "+strings.Join(applied, ", ")+".")
	}
	listsDividends := slices.ContainsFunc(s.Ignored, func(column string) bool {
		return strings.HasPrefix(plain(column), "div")
	})
	if listsDividends && !byClose {
		notes = append(notes, "Its column of dividends was not applied, since such files often have adjusted prices. "+
			"If this one has not, dividends are left out: export it with an adjusted close.")
	}
	return notes
}
