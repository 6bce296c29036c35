package barfile

import (
	"path"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/trading"
)

// Unnamed is the symbol of bars that show none, as on standard input.
const Unnamed = "UNNAMED"

// A symbolName is a symbol, and what is known of it if it was read from a file's name.
type symbolName struct {
	symbol string
	// fullName has all the words that may tell it from another instrument with the same symbol.
	fullName string
	// isPair says that it names two currencies, and vague that no word looked like a symbol at all.
	isPair, vague bool
}

// keepApart gives segments their full names where those differ though their symbols are the same.
func keepApart(segments []*segment) {
	firstName := map[string]string{}
	shared := map[string]bool{}
	for _, s := range segments {
		if s.fullName == "" {
			continue
		}
		if first, seen := firstName[s.symbol]; !seen {
			firstName[s.symbol] = s.fullName
		} else if !strings.EqualFold(first, s.fullName) {
			shared[s.symbol] = true
		}
	}
	for _, s := range segments {
		if shared[s.symbol] && s.fullName != "" {
			s.symbol = s.fullName
		}
	}
}

// stem is a file's name without what is known to be no part of a symbol.
func stem(name string) string {
	for hasExtension(name, dataExtensions) || hasExtension(name, mixedExtensions) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if match := chartName.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	if key, value, found := strings.Cut(name, "="); found && means(key, symbol) {
		return value
	}
	return name
}

// symbolIn finds a symbol in the names of a file and of what holds it.
func symbolIn(hints []string) symbolName {
	var vague string
	for i, hint := range hints {
		name, found := symbolInName(stem(hint))
		if found && (vague == "" || name.isPair || isTicker(name.symbol)) {
			// In folders that are named as symbols are, a file's name in small letters says something else.
			if i+1 < len(hints) && !name.isPair && !isTicker(name.symbol) && isSymbolFolder(hints[i+1]) {
				name.fullName = hints[i+1] + "_" + name.fullName
			}
			return name
		}
		if found {
			return symbolName{symbol: vague, fullName: name.fullName, vague: true}
		}
		all := words(stem(hint))
		if at := slices.IndexFunc(all, func(word string) bool { return plain(word) != "" }); at >= 0 && vague == "" {
			vague = all[at]
		}
	}
	if vague == "" {
		vague = Unnamed
	}
	return symbolName{symbol: vague, vague: true}
}

func isSymbolFolder(name string) bool {
	return isTicker(name) && !slices.ContainsFunc(words(name), isNoise)
}

// symbolInName takes a pair of currencies, or else the first word in capitals, or else the first that says anything.
func symbolInName(name string) (symbolName, bool) {
	if pair, found := pairIn(name); found {
		return pair, true
	}
	if contract := contractName.FindString(name); contract != "" {
		return symbolName{symbol: contract, fullName: contract}, true
	}
	all := words(name)
	telling := slices.DeleteFunc(slices.Clone(all), isNoise)
	if last := len(telling) - 1; last > 0 && (telling[last] == "D" || telling[last] == "W") {
		telling = telling[:last]
	}
	canLead := func(word string) bool { return !allDigits(word) || len(word) >= 4 }
	if !slices.ContainsFunc(telling, canLead) {
		// Many a plain word is a ticker too, when it stands in capitals.
		telling = slices.DeleteFunc(all, func(word string) bool {
			return !isTicker(word) || hasDigit(word) || len(word) > 4 && word != name
		})
		telling = telling[max(len(telling)-1, 0):]
	}
	at := slices.IndexFunc(telling, func(word string) bool { return isTicker(word) && !allDigits(word) })
	if at < 0 {
		at = slices.IndexFunc(telling, canLead)
	}
	if at < 0 {
		return symbolName{}, false
	}
	return symbolName{symbol: telling[at], fullName: strings.Join(telling, "_")}, true
}

// contractWords tell a coin's futures from the coin.
var contractWords = strings.Fields("p perp perpetual swap futures mark")

// quoteAfter gives the word after another if the two are a pair.
func quoteAfter(words []string, at int) string {
	if at+1 >= len(words) {
		return ""
	}
	base, quote := trading.Pair(words[at] + "_" + words[at+1])
	if !strings.EqualFold(base, words[at]) {
		return ""
	}
	return quote
}

// pairIn finds a word, or two, that name a pair. A name that only stands for one, such as GOLD, is left as it is.
func pairIn(name string) (symbolName, bool) {
	all := wordPattern.FindAllString(name, -1)
	for i, word := range all {
		base, quote := trading.Pair(word)
		// In old_BTC_USDT, the first two words would make a pair too.
		if quote == "" && !isNoise(word) && quoteAfter(all, i) != "" && (quoteAfter(all, i+1) == "" || isTicker(word)) {
			base = strings.ToUpper(word)
			quote = quoteAfter(all, i)
		}
		if quote == "" || !strings.HasPrefix(strings.ToUpper(word), base) {
			continue
		}
		pair := symbolName{symbol: base + quote, fullName: base + quote, isPair: true}
		for _, other := range all[i+1:] {
			expiry := len(other) == 6 && allDigits(other) && !isNoise(other)
			if expiry || slices.Contains(contractWords, strings.ToLower(other)) {
				pair.fullName += "." + other
			}
		}
		return pair, true
	}
	return symbolName{}, false
}
