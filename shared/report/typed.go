package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// ParseLevels reads the value of --quantiles.
func ParseLevels(texts []string) ([]Typed, error) {
	return ParseNumbers("quantiles", texts, 1, "a level between 0 and 1, such as 0.05")
}

// ParseNumbers reads a flag's numbers, which lie above 0 and below a bound, and gives them in order.
func ParseNumbers(flag string, texts []string, bound float64, wanted string) (numbers []Typed, _ error) {
	for _, text := range texts {
		value, err := strconv.ParseFloat(text, 64)
		inRange := value > 0 && value < bound
		if err != nil || !inRange {
			return nil, fmt.Errorf("--%s: %q is not %s", flag, text, wanted)
		}
		numbers = append(numbers, Typed{Text: text, Value: value})
	}
	slices.SortStableFunc(numbers, func(a, b Typed) int { return cmp.Compare(a.Value, b.Value) })
	return slices.Compact(numbers), nil
}
