package barfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A header names the columns of one series, or of several. A wide header names each column's owner in a second row,
// or within its heading: Open_AAA, AAA.Open, ('Open', 'AAA').

// fullGroups finds the series for which a row names all four prices, or a bid and an ask. It gives none for a row that
// is no such header.
func (s sample) fullGroups(at int) ([]group, error) {
	return s.findGroups(at, fullGroup)
}

// closeGroups finds the series for which a row names a close.
func (s sample) closeGroups(at int) ([]group, error) {
	return s.findGroups(at, closeGroup)
}

// errNoGroup says that some fields are not those of a series.
var errNoGroup = errors.New("no series")

func (s sample) findGroups(at int, build func([]field) (group, error)) ([]group, error) {
	header := s.rows[at].cells
	if owners := s.ownerRow(at, true); owners != nil {
		return byOwner(ownedInRow(header, owners), build)
	}
	only, fault := build(fieldsOf(header))
	if fault == nil {
		return []group{only}, nil
	}
	groups, err := byOwner(ownedInHeadings(header), build)
	if errors.Is(fault, errNoGroup) {
		return groups, err
	}
	if groups == nil {
		groups, err = byOwner(ownedInRow(header, s.ownerRow(at, false)), build)
	}
	if groups == nil || err != nil {
		return nil, fault
	}
	return groups, nil
}

// ownerRow gives the row of names below or above a header. If it must be labelled, its first cell says Ticker.
func (s sample) ownerRow(at int, labelled bool) []string {
	for _, i := range []int{at + 1, at - 1} {
		if i < 0 || i >= len(s.rows) {
			continue
		}
		r := s.rows[i]
		wideEnough := len(r.cells) > max(len(s.rows[at].cells)/2, 1)
		repeatsHeader := r.at(0) == s.rows[at].at(0) && r.at(1) == s.rows[at].at(1)
		if wideEnough && !repeatsHeader && !s.startsData(i) && (!labelled || means(r.at(0), symbol)) {
			return r.cells
		}
	}
	return nil
}

// An ownedField is a field of one series in a wide table.
type ownedField struct {
	owner string
	field
}

// ownedInRow pairs two rows of a header. A spreadsheet merges equal cells, which leaves all but the first empty.
func ownedInRow(header, owners []string) (fields []ownedField) {
	var owner, heading string
	for column := 1; owners != nil && column < max(len(header), len(owners)); column++ {
		ownerHere := row{cells: owners}.at(column)
		headingHere := row{cells: header}.at(column)
		if ownerHere != "" {
			owner = ownerHere
		}
		if headingHere != "" {
			heading = headingHere
		}
		if ownerHere != "" || headingHere != "" {
			fields = append(fields, ownedField{owner, field{column, heading}})
		}
	}
	return fields
}

func ownedInHeadings(header []string) (fields []ownedField) {
	for column, whole := range header {
		owner, heading := cutOwner(whole)
		if owner != "" {
			fields = append(fields, ownedField{owner, field{column, heading}})
		}
	}
	return fields
}

// cutOwner cuts a heading into the longest name of a role, at either end, and the rest. A name in capitals counts for
// less, since OPEN and LOW are symbols too.
func cutOwner(whole string) (owner, heading string) {
	const separators, longest = `_ .-:,|/()[]'"`, 100
	if len(whole) > longest {
		return "", ""
	}
	best := 0
	for i := range len(whole) {
		if strings.IndexByte(separators, whole[i]) < 0 {
			continue
		}
		left := strings.Trim(whole[:i], separators)
		right := strings.Trim(whole[i:], separators)
		for _, sides := range [][2]string{{left, right}, {right, left}} {
			name := plain(sides[0])
			known := meanings[name] != nil && meanings[name][0].role < symbol
			score := len(name)
			if !isTicker(sides[0]) && score > 1 {
				score += longest
			}
			if known && sides[1] != "" && score > best && !hasDigit(sides[0]) {
				heading, owner = sides[0], sides[1]
				best = score
			}
		}
	}
	return owner, heading
}

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

// byOwner builds a group for each owner whose fields make one.
func byOwner(fields []ownedField, build func([]field) (group, error)) (groups []group, err error) {
	var owners []string
	owned := map[string][]field{}
	for _, f := range fields {
		if owned[f.owner] == nil {
			owners = append(owners, f.owner)
		}
		owned[f.owner] = append(owned[f.owner], f.field)
	}
	for _, owner := range owners {
		g, err := build(owned[owner])
		if errors.Is(err, errNoGroup) || err != nil && g.columns[closing] == absent {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", owner, err)
		}
		g.owner = owner
		groups = append(groups, g)
	}
	return groups, nil
}

// assign gives each role of a series its best column.
func assign(fields []field) (group, error) {
	g := group{columns: noColumns()}
	var fault error
	all := candidates(fields)
	for r, found := range all[:symbol] {
		if len(found) == 0 {
			continue
		}
		g.columns[r] = found[0].column
		if len(found) == 1 || role(r) > ask || fault != nil {
			continue
		}
		// Headings of one letter may differ in their case alone.
		first, second := found[0], found[1]
		alike := plain(first.heading) == plain(second.heading) && len(first.heading) > 1
		if first.column != second.column && (alike || first.heading == second.heading) {
			fault = fmt.Errorf("columns %d and %d are both called %s: add each one's symbol, as in Close_AAA",
				first.column+1, second.column+1, role(r))
		}
	}
	if g.columns[closing] == absent {
		g.columns[closing] = g.columns[adjustedClose]
		g.columns[adjustedClose] = absent
	}
	return g, fault
}

func (g *group) drop(unwanted ...role) {
	for _, r := range unwanted {
		g.columns[r] = absent
	}
}

func fullGroup(fields []field) (group, error) {
	g, err := assign(fields)
	var missing []string
	for r := range closing + 1 {
		if g.columns[r] == absent {
			missing = append(missing, r.String())
		}
	}
	switch {
	case len(missing) == 0:
		g.drop(tradeSize)
		if g.columns[ask] == absent {
			g.drop(bid)
		} else {
			g.drop(spread)
		}
		return g, err
	case g.columns[bid] != absent && g.columns[ask] != absent:
		g.kind = quoteRows
		g.drop(open, high, low, closing, adjustedClose, volume, tradeSize, spread, splitRatio)
		return g, err
	case len(missing) <= 2:
		return g, fmt.Errorf("the header has no column for %s", strings.Join(missing, ", "))
	default:
		return g, errNoGroup
	}
}

func closeGroup(fields []field) (group, error) {
	g, err := assign(fields)
	if g.columns[closing] == absent {
		return g, errNoGroup
	}
	g.kind = closeRows
	g.drop(open, high, low, bid, ask)
	at := slices.IndexFunc(fields, func(f field) bool { return f.column == g.columns[closing] })
	if !slices.Contains(strings.Fields(vagueCloses), plain(fields[at].heading)) {
		g.drop(tradeSize)
		return g, err
	}
	// Whether these are trades is settled once their times are known.
	g.kind = tradeRows
	return g, err
}
