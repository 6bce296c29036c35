package barfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// blank reports whether a cell is one of the usual ways to write no value.
func blank(cell string) bool {
	if cell != "" && cell[0] >= '0' && cell[0] <= '9' {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "null", "nan", "na", "n/a", "#n/a", "none", "-", "--":
		return true
	}
	return false
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseNumber reads a number with the given decimal mark, and any usual separator between groups of three digits.
func parseNumber(cell string, decimal byte) (float64, bool) {
	// Up to 15 digits are an exact integer, and one division of exact numbers rounds correctly.
	digits, mark := uint64(0), len(cell)
	for i := range len(cell) {
		if c := cell[i]; c-'0' <= 9 && i < 15 {
			digits = digits*10 + uint64(c-'0')
		} else if c == decimal && mark == len(cell) && i > 0 {
			mark = i
		} else {
			return parseDressed(cell, decimal)
		}
	}
	return float64(digits) / powersOfTen[max(len(cell)-1-mark, 0)], cell != ""
}

var grouping = strings.NewReplacer(",", " ", ".", " ", "'", " ", "’", " ", "\u00a0", " ", "\u202f", " ")

func parseDressed(cell string, decimal byte) (float64, bool) {
	whole, fraction, found := strings.Cut(strings.Trim(cell, "$€£¥ \u00a0"), string(decimal))
	groups := strings.Split(grouping.Replace(whole), " ")
	for _, group := range groups[1:] {
		if len(group) != 3 || len(groups[0]) > 4 || strings.Trim(groups[0], "+-0") == "" {
			return 0, false
		}
	}
	if cell = strings.Join(groups, ""); found {
		cell += "." + fraction
	}
	value, err := strconv.ParseFloat(cell, 64)
	return value, err == nil && !strings.ContainsAny(cell, "xX_")
}

// parseVolume also takes a suffix for thousands, millions or billions. A blank is a missing volume.
func parseVolume(cell string, decimal byte) (float64, bool) {
	if blank(cell) {
		return math.NaN(), true
	}
	if power := strings.IndexByte("KMB", cell[len(cell)-1]) + 1; power > 0 {
		value, ok := parseNumber(cell[:len(cell)-1], decimal)
		return math.Round(value * powersOfTen[3*power]), ok
	}
	return parseNumber(cell, decimal)
}

// findDecimal takes the mark under which more of the sample's prices can be read. Where both do, as
// for 110.006, it is a point. For 110,006 it is a comma only between semicolons, where that is the custom.
func findDecimal(rows []row, columns []int, choice string, separator byte) (byte, error) {
	if choice != "auto" {
		return map[string]byte{"point": '.', "comma": ','}[choice], nil
	}
	lead, example := 0, ""
	for _, r := range rows {
		for _, column := range columns {
			cell := r.at(column)
			_, point := parseNumber(cell, '.')
			_, comma := parseNumber(cell, ',')
			switch {
			case point && !comma:
				lead++
			case comma && !point:
				lead--
			case point && strings.Contains(cell, ",") && example == "":
				example = fmt.Sprintf("line %d: %q", r.line, cell)
			}
		}
	}
	switch {
	case lead < 0 || lead == 0 && example != "" && separator == ';':
		return ',', nil
	case lead == 0 && example != "":
		return 0, fmt.Errorf("%s may have a decimal comma or a thousands separator: set --decimal to comma or point", example)
	}
	return '.', nil
}
