package trading

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

func (t *Terms) note(format string, values ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, values...))
}

// noteTerms states the terms once for each group of symbols that share them, and then the guesses.
func (t *Terms) noteTerms() {
	groups := map[string][]string{}
	var metalGuesses, assumed []string
	for i := range t.Instruments {
		in := &t.Instruments[i]
		description := in.Describe()
		groups[description] = append(groups[description], in.Symbol)
		if in.Class == market.Metal && isMetalName(in.Symbol) && t.Account.Instruments[in.Symbol].Class == nil {
			metalGuesses = append(metalGuesses, in.Symbol)
		}
		if in.quoteAssumed {
			assumed = append(assumed, in.Symbol)
		}
	}
	for _, description := range slices.Sorted(maps.Keys(groups)) {
		t.note("Terms of %s: %s.", someNames(groups[description]), description)
	}
	for _, symbol := range distinct(metalGuesses) {
		base, quote := Pair(symbol)
		t.note("%s was taken as the metal, %s%s. If it is a share, set --instruments '{%s: {class: share}}'.",
			symbol, base, quote, strconv.Quote(symbol))
	}
	if len(assumed) > 0 {
		t.note("Prices of %s are taken to be in %s. Set --instruments to change that, the class or any of the terms.",
			someNames(assumed), t.Currency)
	}
}

// noteStablecoins says which of some currencies were counted as dollars.
func (t *Terms) noteStablecoins(currencies []string) {
	coins := slices.DeleteFunc(distinct(currencies), func(code string) bool { return !stablecoins[code] })
	for _, coin := range coins {
		t.note("The stablecoin %s is counted as one US dollar.", coin)
	}
}

var classPhrases = map[market.Class]string{
	market.CurrencyPair: "a currency pair", market.Metal: "a metal", market.Coin: "a coin",
	market.Share: "a share", market.Index: "an index", market.Future: "a future",
}

// Describe gives the class and the costs in a phrase.
func (in *Instrument) Describe() string {
	parts := []string{classPhrases[in.Class] + ", with " + in.describeSpread()}
	var free []string
	cost := func(name string, isFree bool, amount string) {
		if isFree {
			free = append(free, name)
		} else {
			parts = append(parts, name+" "+amount)
		}
	}
	cost("commission", in.Commission == 0, plainNumber(in.Commission)+" a lot a side")
	cost("fee", in.FeeBPS == 0, plainNumber(in.FeeBPS)+" bp a side")
	cost("slippage", in.Slippage == 0, plainNumber(in.Slippage)+" points")
	cost("swap", in.SwapLong == 0 && in.SwapShort == 0,
		plainNumber(in.SwapLong)+" points a night long and "+plainNumber(in.SwapShort)+" short")
	if len(free) > 0 {
		parts = append(parts, "no "+joinWords(free, "or"))
	}
	parts = append(parts, plainNumber(roundSignificant(100*in.Margin, 3))+"% margin")
	if in.ContractSize == 1 {
		parts = append(parts, "one unit a lot")
	} else {
		parts = append(parts, plainNumber(in.ContractSize)+" units a lot")
	}
	return strings.Join(parts, "; ")
}

func (in *Instrument) describeSpread() string {
	var floors []string
	if in.SpreadFloor > 0 {
		floors = append(floors, plainNumber(roundSignificant(in.SpreadFloor, 9))+" points")
	}
	if in.SpreadBPS > 0 {
		floors = append(floors, plainNumber(in.SpreadBPS)+" bp")
	}
	widens := in.Rollover && len(floors) > 0
	if !in.original && !in.spreadGiven {
		floors = append(floors, "one tick")
	}
	if len(floors) == 0 {
		return "only the spread that its bars record"
	}
	text := "the bars' own spread but at least " + joinWords(floors, "and")
	if widens {
		text += ", and five times that floor at rollover"
	}
	return text
}

// someNames lists the first few of some names, and counts the rest.
func someNames(names []string) string {
	const most = 5
	names = distinct(names)
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return joinWords(names, "and")
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func joinWords(words []string, conjunction string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

func plainNumber(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func roundSignificant(value float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64) // It reads back what it wrote.
	return rounded
}
