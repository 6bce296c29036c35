package barfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func startsWithDigit(cell string) bool { return cell != "" && cell[0]-'0' <= 9 }

func allDigits(cell string) bool { return cell != "" && strings.Trim(cell, "0123456789") == "" }

// blank reports whether a cell is one of the usual ways to write no value.
func blank(cell string) bool {
	if cell == "" || startsWithDigit(cell) {
		return cell == ""
	}
	switch strings.ToLower(cell) {
	case "null", "nan", "na", "n/a", "#n/a", "<na>", "none", "-", "--", ".":
		return true
	}
	return false
}

// isNumber reports whether a cell is a number with either decimal mark.
func isNumber(cell string) bool {
	if !hasDigit(cell) {
		return false
	}
	if _, ok := parseNumber(cell, '.'); ok {
		return true
	}
	_, ok := parseNumber(cell, ',')
	return ok
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseNumber reads a number with the given decimal mark, and any usual separator between groups of three digits.
func parseNumber(cell string, decimal byte) (float64, bool) {
	// Up to 15 digits are an exact integer, and one division of exact numbers rounds correctly.
	rest := cursor(cell)
	digits, count := rest.digits()
	if count == 0 || len(cell) > 15 || rest != "" && rest[0] != decimal {
		return parseFormatted(cell, decimal)
	}
	if rest == "" {
		return float64(digits), true
	}
	rest = rest[1:]
	for i := range len(rest) {
		if rest[i]-'0' > 9 {
			return parseFormatted(cell, decimal)
		}
		digits = digits*10 + int64(rest[i]-'0')
	}
	return float64(digits) / powersOfTen[len(rest)], true
}

var grouping = strings.NewReplacer(",", " ", ".", " ", "'", " ", "’", " ", "\u00a0", " ", "\u202f", " ")

// parseFormatted reads a number that is long, or has a sign, an exponent, a currency or groups of digits.
func parseFormatted(cell string, decimal byte) (float64, bool) {
	if decimal == '.' && strings.Trim(cell, "0123456789-eE") == "." {
		if value, err := strconv.ParseFloat(cell, 64); err == nil {
			return value, true
		}
	}
	whole, fraction, hasFraction := strings.Cut(strings.Trim(cell, "$€£¥₹ \u00a0"), string(decimal))
	groups := strings.Split(grouping.Replace(whole), " ")
	for i := 1; i < len(groups); i++ {
		// In India all groups but the last have two digits.
		indian := len(groups[i]) == 2 && i < len(groups)-1 && decimal == '.' && !strings.Contains(whole, " ")
		if len(groups[i]) != 3 && !indian || len(groups[0]) > 4 || strings.Trim(groups[0], "+-0") == "" {
			return 0, false
		}
	}
	bare := strings.Join(groups, "")
	if hasFraction {
		bare += "." + fraction
	}
	value, err := strconv.ParseFloat(bare, 64)
	if err != nil || strings.ContainsAny(bare, "xX_") {
		return 0, false
	}
	return value, true
}

// parseVolume also takes a suffix for thousands, millions or billions. A blank, or -1, is a missing volume.
func parseVolume(cell string, decimal byte) (float64, bool) {
	if blank(cell) {
		return math.NaN(), true
	}
	if last := cell[len(cell)-1]; last > '9' {
		if at := strings.IndexByte("kKMB", last); at >= 0 {
			value, ok := parseNumber(cell[:len(cell)-1], decimal)
			return math.Round(value * powersOfTen[3*max(at, 1)]), ok
		}
	}
	value, ok := parseNumber(cell, decimal)
	if value == -1 {
		return math.NaN(), true
	}
	return value, ok
}

// parseRatio reads a split as 4, 4:1 or 4/1. It gives 0 for none.
func parseRatio(cell string, decimal byte) (float64, bool) {
	if blank(cell) {
		return 0, true
	}
	at := strings.IndexAny(cell, ":/")
	if at < 0 {
		return parseNumber(cell, decimal)
	}
	after, afterOK := parseNumber(cell[:at], decimal)
	before, beforeOK := parseNumber(cell[at+1:], decimal)
	return after / before, afterOK && beforeOK && before > 0
}

// writtenDecimals counts the digits after a number's decimal mark.
func writtenDecimals(cell string, decimal byte) int {
	_, fraction, _ := strings.Cut(cell, string(decimal))
	if !allDigits(fraction) {
		return 0
	}
	return len(fraction)
}

// findDecimal takes the mark under which more of the sample's prices can be read. Where both do, as
// for 110.006, it is a point. For 110,006 it is a comma only between semicolons, where that is the custom.
func findDecimal(rows []row, columns []int, choice string, separator byte) (byte, error) {
	switch choice {
	case "point":
		return '.', nil
	case "comma":
		return ',', nil
	}
	if hasOnlyPoints(rows, columns) {
		return '.', nil
	}
	pointsLead := 0
	example := ""
	for _, r := range rows {
		for _, column := range columns {
			cell := r.at(column)
			_, point := parseNumber(cell, '.')
			_, comma := parseNumber(cell, ',')
			switch {
			case point && !comma:
				pointsLead++
			case comma && !point:
				pointsLead--
			case point && strings.Contains(cell, ",") && example == "":
				example = fmt.Sprintf("line %d: %q", r.line, cell)
			}
		}
	}
	switch {
	case pointsLead < 0 || pointsLead == 0 && example != "" && separator == ';':
		return ',', nil
	case pointsLead == 0 && example != "":
		return 0, fmt.Errorf("%s may have a decimal comma or a thousands separator: set --decimal to comma or point",
			example)
	}
	return '.', nil
}

// hasOnlyPoints reports whether all of some cells are blank, or are numbers with no comma. Most files are such, and
// this is far quicker to tell than which mark reads more.
func hasOnlyPoints(rows []row, columns []int) bool {
	for _, r := range rows {
		for _, column := range columns {
			cell := r.at(column)
			_, point := parseNumber(cell, '.')
			if strings.Contains(cell, ",") || !point && !blank(cell) {
				return false
			}
		}
	}
	return true
}

// parseValue reads a number of any sign, a percentage as it is written, or true or false. A blank is NaN.
func parseValue(cell string, decimal byte) (float64, bool) {
	switch {
	case blank(cell):
		return math.NaN(), true
	case strings.EqualFold(cell, "true"):
		return 1, true
	case strings.EqualFold(cell, "false"):
		return 0, true
	}
	return parseNumber(plainMinus(strings.TrimSuffix(cell, "%")), decimal)
}

// plainMinus writes a typographer's minus, an accountant's brackets or a minus at the end as a leading hyphen.
func plainMinus(cell string) string {
	for _, marks := range [...][2]string{{"\u2212", ""}, {"(", ")"}, {"", "-"}} {
		rest, starts := strings.CutPrefix(cell, marks[0])
		digits, ends := strings.CutSuffix(rest, marks[1])
		if starts && ends {
			return "-" + digits
		}
	}
	return cell
}

func isValue(cell string) bool {
	_, point := parseValue(cell, '.')
	_, comma := parseValue(cell, ',')
	return point || comma
}
