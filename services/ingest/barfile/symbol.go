package barfile

import (
	"path"
	"strings"
	"unicode"

	"github.com/barcast/barcast/shared/trading"
)

// Unnamed is the symbol of bars that show none, as on standard input.
const Unnamed = "UNNAMED"

// symbolIn finds a symbol in the names of a file and of what holds it: a pair of currencies, or else the
// first word that starts with a letter.
func symbolIn(hints []string) string {
	for _, hint := range hints {
		for holdsBars(hint) {
			hint = strings.TrimSuffix(hint, path.Ext(hint))
		}
		words := strings.FieldsFunc(hint, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		first := ""
		for i, word := range words {
			candidates := []string{word}
			if i+1 < len(words) && len(word) == 3 {
				candidates = append(candidates, word+words[i+1])
			}
			for _, candidate := range candidates {
				if base, quote := trading.Pair(candidate); quote != "" {
					return base + quote
				}
			}
			if first == "" && unicode.IsLetter([]rune(word)[0]) {
				first = word
			}
		}
		if first != "" {
			return first
		}
	}
	return ""
}
